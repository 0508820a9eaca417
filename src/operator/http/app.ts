import { Hono } from 'hono';
import type { Secret } from '../../config/secrets.js';
import type { Facade } from '../facade.js';
import { Access, type AccessRules } from './access.js';
import { type Env, Refusal } from './context.js';
import { webhookHandler } from './webhook.js';

export interface AppOptions extends AccessRules {
  readonly webhookSecret: Secret;
  readonly onError: (error: unknown) => void;
}

export function createApp(facade: Facade, options: AppOptions): Hono<Env> {
  const access = new Access(options);
  const app = new Hono<Env>();
  app.get('/healthz', (c) => c.text('ok\n'));
  app.get('/readyz', (c) => (facade.state().ready ? c.text('ok\n') : c.text('not ready\n', 503)));
  app.post('/webhook', webhookHandler(facade, options.webhookSecret));
  app.use(async (c, next) => {
    c.set('caller', access.identify(c));
    access.requireReader(c);
    await next();
  });
  app.get('/metrics', async (c) => {
    const { contentType, text } = await facade.metrics();
    return c.body(text, 200, { 'Content-Type': contentType });
  });
  app.get('/api/v1/jobs', (c) => {
    const sources = facade.sources();
    const commit = sources.length === 1 ? (sources[0]?.appliedCommit ?? null) : null;
    return c.json({ schema: 1, commit, jobs: facade.jobs(), sources, operator: facade.state() });
  });
  app.onError((error, c) => {
    if (error instanceof Refusal) return c.json({ error: error.message }, error.status);
    options.onError(error);
    return c.json({ error: "Something went wrong. The operator's log has the cause." }, 500);
  });
  return app;
}
