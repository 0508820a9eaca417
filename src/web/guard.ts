/** The rule of every route, and the middleware that holds a caller to it. A route with no rule gets no facade. */
import type { MiddlewareHandler } from 'hono';
import type { ClusterKey } from '../model/identity.js';
import type { AuditEvent } from '../operator/audit.js';
import type { Door, Facade } from '../operator/facade.js';
import { type Access, addressOf } from './access.js';
import { JOB_ACTIONS } from './actions.js';
import { type Action, asRefusal, type Call, type Env, Refusal } from './context.js';
import { jobDetails } from './details.js';
import { KEY_PATHS, keyOf, LOGS_PATH, NO_JOB } from './parameters.js';
import { authorize, nameOf, type Principal } from './principal.js';
import { facadeFor } from './scope.js';
import { Throttle } from './throttle.js';

/** These show nothing of any job, or go by a proof of their own. */
export const OPEN_ROUTES = [
  ...['/healthz', '/readyz', '/assets/:name', '/sign-in', '/sign-in/oidc', '/sign-in/callback'].map(
    (path) => `GET ${path}`,
  ),
  ...['/webhook', '/sign-in', '/sign-out'].map((path) => `POST ${path}`),
];

const inApi = (path: string): string => `/api/v1${path}`;
const PAGES = ['/', '/environments', '/activity', '/commits/:sha', ...KEY_PATHS];
const DOCUMENTS = [
  '/jobs',
  '/resources',
  '/activity',
  '/sources',
  '/sources/:name/trail',
  '/commits/:sha',
  ...KEY_PATHS,
];

export const RULES: readonly (readonly [method: 'GET' | 'POST', path: string, action: Action])[] = [
  ...[...PAGES, ...DOCUMENTS.map(inApi)].map((path) => ['GET', path, 'read'] as const),
  ['GET', '/metrics', 'scrape'],
  ['GET', inApi(LOGS_PATH), 'read-logs'],
  ['POST', inApi('/sync'), 'sync'],
  ...JOB_ACTIONS.flatMap((name) => KEY_PATHS.map((path) => ['POST', inApi(`${path}/${name}`), 'act'] as const)),
];

const DENIALS: Record<Action, string> = {
  read: 'This token is only for /metrics.',
  scrape: 'The metrics need DROVER_METRICS_TOKEN or DROVER_API_TOKEN.',
  sync: "Syncing every source needs the API token, or a management token of Nomad's.",
  act: "Your token may not do that. It needs submit-job in the job's namespace.",
  'read-logs': "Your token may not read that. It needs read-logs in the job's namespace, and a node that answers.",
};

export class Guard {
  /** Anyone can be refused, and must not fill the log by that. */
  private readonly strangers = new Throttle();

  constructor(
    private readonly operator: Facade & Door,
    private readonly access: Access,
  ) {}

  for(action: Action): MiddlewareHandler<Env> {
    return async (c, next) => {
      const isLook = action === 'read' || action === 'scrape';
      const name = action === 'act' ? c.req.path.replace(/.*\//, '') : action;
      const job = isLook || action === 'sync' ? null : keyOf(c);
      const subject = { action: name, job, cluster: job?.cluster };
      let principal: Principal | undefined;
      try {
        principal = await this.access.identify(c, { mayBeAnyone: isLook });
        await this.admit(c, principal, action, job);
      } catch (error) {
        // A browser that is yet to sign in has tried nothing.
        if (principal || !isLook || c.req.header('authorization'))
          this.audit(c, { ...subject, by: principal ? nameOf(principal) : null }, error);
        throw error;
      }
      await next();
      if (!isLook) this.audit(c, { ...subject, by: nameOf(principal), ...c.var.deed }, c.error);
    };
  }

  /** `error` is undefined for what was done. */
  audit(c: Call, event: Omit<AuditEvent, 'result'>, error?: unknown): void {
    const address = addressOf(c);
    if (event.by === null && this.strangers.wait(address, performance.now()) > 0) return;
    if (event.by === null) this.strangers.fail(address, performance.now());
    const refusal = asRefusal(error, 400);
    const result = error === undefined ? 'done' : refusal && refusal.status < 500 ? 'refused' : 'failed';
    this.operator.audit({ ...event, address, result, summary: refusal?.message ?? event.summary });
  }

  private async admit(c: Call, principal: Principal, action: Action, given: ClusterKey | null): Promise<void> {
    // A browser attaches a cookie unasked, but never a bearer token.
    if (c.req.method === 'POST' && 'via' in principal && principal.via === 'dashboard')
      this.access.requireSameOrigin(c);
    const deny = (): Refusal => new Refusal(403, DENIALS[principal.is === 'scraper' ? 'read' : action]);
    if (!(await authorize(principal, given ? 'read' : action, null))) throw deny();
    const facade = await facadeFor(principal, this.operator);
    // A job that the caller may not see is answered as one that does not exist.
    const key = given && jobDetails(facade, given)?.key;
    if (key === undefined) throw new Refusal(404, NO_JOB);
    if (key && !(await authorize(principal, action, key))) throw deny();
    c.set('facade', facade);
    c.set('may', (other, resource) => authorize(principal, other, resource).catch(() => false));
    c.set('who', (name) => nameOf(principal, name));
  }
}
