import { entryLabel } from '../../model/report.js';
import { oneLine, truncate } from '../../model/text.js';
import { isWholeCommit, type ListedJob, type Message } from './message.js';

/** Slack splits a longer message, which would leave its second half outside the code block. */
const LIST_LIMIT = 3000;

/** The body for Slack's incoming webhooks, and for the services that copy them. Users' text is always inside code. */
export function slackBody({ name, title, jobs, total, url }: Message): object {
  const lines: string[] = [];
  let length = 0;
  for (const line of jobs.map(jobLines)) {
    length += line.length + 1;
    if (length > LIST_LIMIT) break;
    lines.push(line);
  }
  if (total > lines.length) lines.push(`and ${total - lines.length} more`);
  const text = [
    `\`drover/${inert(truncate(name, 80))}\` ${title}`,
    ...(lines.length > 0 ? ['```', ...lines, '```'] : []),
    ...(url ? [url.replaceAll('&', '&amp;')] : []),
  ].join('\n');
  return { text, unfurl_links: false, unfurl_media: false };
}

function jobLines(job: ListedJob): string {
  const head = isWholeCommit(job) ? job.summary : `${truncate(entryLabel(job), 150)}: ${job.summary}`;
  const reason = 'reasons' in job ? job.reasons.find((text) => !job.summary.includes(text)) : undefined;
  return reason ? `${inert(head)}\n  ${inert(reason)}` : inert(head);
}

/** Slack reads `<!channel>` even in code, a backtick would end the code, and others read `@all` anywhere. */
function inert(text: string): string {
  return oneLine(text)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('`', "'")
    .replace(/(?<![a-z\d])@|@(?=everyone|here)/gi, '@\u200b');
}
