import { createHmac } from 'node:crypto';
import { ForgeError } from '../forges/forge.js';
import { exchange, networkProblem, requestedWait } from '../forges/transport.js';
import { confirmedUrl, discordBody } from './discord.js';
import { publicEntries } from '../../model/report.js';
import type { Message, NotifyEvent } from './message.js';
import { slackBody } from './slack.js';
import { statusInBody, teamsBody } from './teams.js';

const BODIES = {
  slack: slackBody,
  discord: discordBody,
  teams: teamsBody,
  webhook: (message: Message) => ({ ...message, ...publicEntries(message.jobs) }),
};

export interface NotifyTarget {
  readonly kind: keyof typeof BODIES;
  /** A secret, so it appears in no message. Like `secret`, it is asked for on each attempt. */
  readonly url: () => string;
  /** Signs a `webhook`'s requests. */
  readonly secret?: () => string | undefined;
  /** `USUAL_EVENTS` if left out. */
  readonly events?: readonly NotifyEvent[];
}

/** One attempt. Its errors say nothing of the URL, and nothing of the answer's body, which may repeat the URL. */
export async function postMessage(target: NotifyTarget, message: Message, signal: AbortSignal): Promise<void> {
  const address = target.url().trim();
  const url = URL.canParse(address) ? new URL(address) : null;
  if (!url || !/^https?:$/.test(url.protocol)) throw new ForgeError('its URL is not an http or https URL', 'access');
  const body = JSON.stringify(BODIES[target.kind](message));
  const headers = { ...basicAuth(url), ...(target.kind === 'webhook' && proof(message, body, target.secret?.())) };
  const to = target.kind === 'discord' ? confirmedUrl(url) : url;
  const reply = await exchange(to, { method: 'POST', headers, body, signal }).catch((error: unknown) => {
    const cause = (error as NodeJS.ErrnoException).code ?? networkProblem(error);
    throw new ForgeError(`it cannot be reached (${cause})`, 'transient');
  });
  const status = (target.kind === 'teams' && statusInBody(reply.text)) || reply.status;
  if (status >= 200 && status < 300) return;
  const problem = `it answered ${status}`;
  if (status >= 500 || status === 408 || status === 429) {
    throw new ForgeError(problem, 'transient', { retryAfterMs: requestedWait(reply) });
  }
  if ([400, 413, 415, 422].includes(status)) throw new ForgeError(problem, 'refused');
  throw new ForgeError(problem, 'access', { hint: 'Check its URL and secret. Redirects are not followed.' });
}

function basicAuth({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { authorization: `Basic ${Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64')}` };
}

/** The time is signed with the body, so that a receiver can turn away a replay. */
function proof({ id, event }: Message, body: string, secret: string | undefined): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = secret && createHmac('sha256', secret).update(`${timestamp}.${body}`).digest('hex');
  return {
    'x-drover-event': event,
    'x-drover-delivery': id,
    'x-drover-timestamp': timestamp,
    ...(signature && { 'x-drover-signature': `sha256=${signature}` }),
  };
}
