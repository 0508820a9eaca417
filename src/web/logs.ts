/** A failed task's last output. It is read from Nomad when someone asks, and kept nowhere. */
import { Hono } from 'hono';
import type { FailedOutput } from '../control/logs/failed.js';
import { keyText } from '../model/identity.js';
import { inTime } from './actions.js';
import { asRefusal, type Env, Refusal } from './context.js';
import { jobDetails } from './details.js';
import { keyOf, LOGS_PATH, NO_JOB } from './parameters.js';

export function logRoutes(): Hono<Env> {
  /** In an incident, many people ask about the same job at once. */
  const underWay = new Map<string, Promise<FailedOutput>>();
  return new Hono<Env>().get(LOGS_PATH, async (c) => {
    const { facade } = c.var;
    const { key } = jobDetails(facade, keyOf(c)) ?? {};
    if (!key) throw new Refusal(404, NO_JOB);
    const secrets = c.req.query('secrets');
    if (secrets !== undefined && secrets !== 'show')
      throw new Refusal(400, 'Give "secrets=show", or leave "secrets" out.');
    const showSecrets = secrets === 'show';
    if (showSecrets) c.set('deed', { action: 'show-secrets' });
    const name = JSON.stringify([key.cluster, keyText(key), showSecrets]);
    const reading = underWay.get(name) ?? facade.failedOutput(key, showSecrets).finally(() => underWay.delete(name));
    underWay.set(name, reading);
    try {
      return c.json({ schema: 1, ...(await inTime(reading, 'Nomad has not answered. Try again.')) });
    } catch (error) {
      throw asRefusal(error, 404) ?? error;
    }
  });
}
