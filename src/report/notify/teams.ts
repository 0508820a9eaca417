import { jobEntries, senderOf } from './chat-text.js';
import type { Message } from './message.js';

/** Teams takes 28 KB. At three bytes a character, this leaves room for the card around them. */
const LIST_LIMIT = 6000;

/** An Adaptive Card, as the webhook of a Teams workflow takes it. It lists no entities, so it can mention nobody. */
export function teamsBody(message: Message): object {
  const { title, url } = message;
  const entries = jobEntries(message, LIST_LIMIT, escape);
  const content = {
    type: 'AdaptiveCard',
    version: '1.2',
    msteams: { width: 'Full' },
    body: [
      plainText(`${senderOf(message, escape)}: ${title}`, { weight: 'Bolder' }),
      ...entries.flatMap((entry) => entry.split('\n')).map((line) => plainText(line, { fontType: 'Monospace' })),
    ],
    actions: url ? [{ type: 'Action.OpenUrl', title: 'Open in Drover', url }] : [],
  };
  return { type: 'message', attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', content }] };
}

/** An older connector's webhook answers 200 whatever happens, and puts the true status in its body. */
export function statusInBody(text: string): number | undefined {
  const status = /endpoint returned HTTP error (\d{3})/i.exec(text)?.[1];
  return status === undefined ? undefined : Number(status);
}

/** A `TextBlock` would be read as Markdown. A `TextRun` is not. */
function plainText(text: string, style: object): object {
  return { type: 'RichTextBlock', spacing: 'Small', inlines: [{ type: 'TextRun', text, ...style }] };
}

/** Even in a `TextRun`, `{{DATE(…)}}` is a function and `<at>` marks a mention. */
function escape(line: string): string {
  return line.replace(/\{(?=\{)|<(?=\/?at\b)/gi, '$&\u200b');
}
