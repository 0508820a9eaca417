/** Every route. guard.ts says who may use each. */
import { type ErrorHandler, Hono } from 'hono';
import { etag } from 'hono/etag';
import { secureHeaders } from 'hono/secure-headers';
import type { Secret } from '../config/secrets.js';
import { asset, isAssetName } from './dashboard/assets.js';
import { Links } from './dashboard/links.js';
import type { Door, Facade } from '../operator/facade.js';
import { Access, type AccessRules } from './access.js';
import { actionRoutes } from './actions.js';
import { apiRoutes } from './api.js';
import { asRefusal, type Env, Refusal } from './context.js';
import { Guard, RULES } from './guard.js';
import { logRoutes } from './logs.js';
import { pageRoutes, refusalPage } from './pages.js';
import { signInRoutes } from './sign-in.js';
import { webhookHandler } from './webhook.js';

export interface AppOptions extends AccessRules {
  readonly webhookSecret: Secret;
  readonly onError: (error: unknown) => void;
}

const [SELF, NONE] = [["'self'"], ["'none'"]];
const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    ...{ defaultSrc: NONE, baseUri: NONE, frameAncestors: NONE },
    ...{ scriptSrc: SELF, styleSrc: SELF, imgSrc: SELF, connectSrc: SELF, formAction: SELF },
  },
  // Under `no-referrer`, a form's Origin is "null".
  referrerPolicy: 'same-origin',
  xFrameOptions: 'DENY',
  // That is for whatever ends TLS to decide: it binds the whole host.
  strictTransportSecurity: false,
});
const ROUTES =
  /^\/((jobs|resources\/[^/]+)(\/[^/]+){3}|(commits|assets|sign-in)\/[^/]+$|api\/v1\/|(metrics|healthz|readyz|webhook|sign-in|sign-out|activity|environments)?$)/;
const FOR_PROGRAMS = /^\/(api|metrics|webhook|assets)(\/|$)/;

export function createApp(facade: Facade & Door, options: AppOptions): Hono<Env> {
  const links = new Links(options.publicUrl?.pathname.replace(/\/+$/, '') ?? '');
  const access = new Access(options, facade.identities, links.base);
  const guard = new Guard(facade, access);
  const app = new Hono<Env>({ getPath: (request) => pathUnder(links.base, request) });
  app.use(HEADERS, (c, next) => {
    c.header('Cache-Control', 'no-store');
    return next();
  });

  app.get('/healthz', (c) => c.text('ok\n'));
  app.get('/readyz', (c) => {
    const lacksSource = c.req.query('sources') === 'all' && facade.targets().some(({ source }) => !source.passedAt);
    return facade.state().ready && !lacksSource ? c.text('ok\n') : c.text('not ready\n', 503);
  });
  app.post('/webhook', webhookHandler(facade, options.webhookSecret));
  app.get('/assets/:name', (c) => {
    const name = c.req.param('name');
    if (!isAssetName(name)) return c.notFound();
    const { type, text, version } = asset(name);
    // During an upgrade, a replica may be asked for another version's.
    if (c.req.query('v') === version) c.header('Cache-Control', 'max-age=31536000, immutable');
    return c.body(text, 200, { 'Content-Type': type });
  });
  app.route('/', signInRoutes(access, guard, links));

  for (const [method, path, action] of RULES) app.on(method, path, guard.for(action));
  app.get('*', etag());
  app.get('/metrics', async (c) => {
    const { contentType, text } = await c.var.facade.metrics();
    return c.body(text, 200, { 'Content-Type': contentType });
  });
  app.route('/api/v1', apiRoutes());
  app.route('/api/v1', logRoutes());
  app.route('/api/v1', actionRoutes());
  app.route('/', pageRoutes(access, links));

  const refuse: ErrorHandler<Env> = (error, c) => {
    const known = asRefusal(error, 400);
    if (!known) options.onError(error);
    const refusal = known ?? new Refusal(500, "Something went wrong. The operator's log has the cause.");
    if (!FOR_PROGRAMS.test(c.req.path)) return refusalPage(c, links, refusal);
    if (refusal.status === 401 && c.req.path !== '/webhook') c.header('WWW-Authenticate', 'Bearer');
    return c.json({ error: refusal.message }, refusal.status);
  };
  app.notFound((c) => refuse(new Refusal(404, `Nothing answers to ${c.req.method} at this address.`), c));
  return app.onError(refuse);
}

/**
 * A proxy may pass on the path of the public URL, or take it off, and that path may itself look like a route, as `/jobs`
 * does. So it is taken off only where a route is left. The path stays encoded until a route reads it.
 */
function pathUnder(base: string, request: Request): string {
  const { pathname } = new URL(request.url);
  const rest = `${pathname}/`.startsWith(`${base}/`) ? pathname.slice(base.length) || '/' : pathname;
  return ROUTES.test(rest) || !ROUTES.test(pathname) ? rest : pathname;
}
