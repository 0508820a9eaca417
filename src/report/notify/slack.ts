import { markdownText } from './chat-text.js';
import type { Message } from './message.js';

/** The body for Slack's incoming webhooks, and for the services that copy them. */
export function slackBody(message: Message): object {
  const text = markdownText(message, message.url?.replaceAll('&', '&amp;') ?? null, escape);
  return { text, unfurl_links: false, unfurl_media: false };
}

/** Slack reads `<!channel>` even in code, and others read `@all` anywhere. */
function escape(line: string): string {
  return line
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replace(/(?<![a-z\d])@|@(?=everyone|here)/gi, '@\u200b');
}
