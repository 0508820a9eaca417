import type { Handler } from 'hono';
import type { Secret } from '../config/secrets.js';
import type { Facade } from '../operator/facade.js';
import { MAX_WEBHOOK_BYTES, readWebhook } from './webhook-proof.js';
import { readBody } from './body.js';
import { type Env, Refusal } from './context.js';

/** A signature can be checked only once the body is in, so anyone can make us hold bodies. This bounds them all. */
const MOST_BYTES_HELD = 2 * MAX_WEBHOOK_BYTES;
/** A body this small is always read, so that a few large ones cannot shut ordinary pushes out. */
const SMALL_BODY = 64 * 1024;

/** A delivery is only a prompt to fetch: its names of branches and of a repository say only what to fetch first. */
export function webhookHandler(facade: Facade, webhookSecret: Secret): Handler<Env> {
  let held = 0;
  return async (c) => {
    const secret = webhookSecret();
    if (secret === undefined) throw new Refusal(401, 'No webhook secret is set. Set DROVER_WEBHOOK_SECRET.');
    let own = 0;
    const body = await readBody(c, MAX_WEBHOOK_BYTES, (bytes) => {
      own += bytes;
      held += bytes;
      if (own > SMALL_BODY && held > MOST_BYTES_HELD) throw new Refusal(503, 'Too many large deliveries at once.');
    }).finally(() => (held -= own));

    const webhook = readWebhook(c.req.raw.headers, body, secret);
    if (webhook.kind === 'refused') throw new Refusal(webhook.status, webhook.reason);
    if (webhook.kind === 'ignored') return c.json({ summary: 'no branch moved' });
    facade.pushed(webhook);
    return c.json({ summary: 'fetching' }, 202);
  };
}
