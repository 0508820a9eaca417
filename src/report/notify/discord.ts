import { markdownText } from './chat-text.js';
import type { Message } from './message.js';

const SUPPRESS_EMBEDS = 4;

/** The body for a Discord channel's webhook. With an empty `parse`, nothing in it notifies anyone. */
export function discordBody(message: Message): object {
  return { content: markdownText(message, message.url), allowed_mentions: { parse: [] }, flags: SUPPRESS_EMBEDS };
}

/** Unless it is asked to wait, Discord answers with success also for a message that it then fails to save. */
export function confirmedUrl(url: URL): URL {
  const confirmed = new URL(url);
  confirmed.searchParams.set('wait', 'true');
  return confirmed;
}
