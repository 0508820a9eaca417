/** A message as the lines that every chat shows. Each service's own file makes users' text harmless there. */
import { entryLabel } from '../../model/report.js';
import { oneLine, truncate } from '../../model/text.js';
import { isWholeCommit, type ListedJob, type Message } from './message.js';

/** Discord refuses more, also at the address where it takes Slack's format. */
const TEXT_LIMIT = 2000;
/** The code block's two fences, and the line that counts the jobs left out. */
const FRAME = 30;

/** Makes one line of users' text mean nothing to the service. */
type Escape = (line: string) => string;

export function senderOf({ name }: Message, escape: Escape): string {
  return `drover/${escape(oneLine(truncate(name, 80)))}`;
}

/** One entry for each job that fits in `room` characters, and then one that counts the rest. */
export function jobEntries({ jobs, total }: Message, room: number, escape: Escape): string[] {
  let length = 0;
  const entries = jobs
    .map((job) => linesOf(job).map(oneLine).map(escape).join('\n  '))
    .filter((entry) => (length += entry.length + 1) <= room);
  return total > entries.length ? [...entries, `and ${total - entries.length} more`] : entries;
}

/** For a chat that reads Markdown. Users' text is always inside code, which a backtick of theirs must not end. */
export function markdownText(message: Message, link: string | null, escape: Escape = (line) => line): string {
  const inCode: Escape = (line) => escape(line.replaceAll('`', "'"));
  const heading = `\`${senderOf(message, inCode)}\` ${message.title}`;
  const entries = jobEntries(message, TEXT_LIMIT - FRAME - heading.length - (link?.length ?? 0), inCode);
  return [heading, ...(entries.length > 0 ? ['```', ...entries, '```'] : []), ...(link ? [link] : [])].join('\n');
}

function linesOf(job: ListedJob): string[] {
  const head = isWholeCommit(job) ? job.summary : `${truncate(entryLabel(job), 150)}: ${job.summary}`;
  const reason = 'reasons' in job ? job.reasons.find((text) => !job.summary.includes(text)) : undefined;
  return reason ? [head, reason] : [head];
}
