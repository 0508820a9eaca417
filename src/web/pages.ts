import { STATUS_CODES } from 'node:http';
import { Hono } from 'hono';
import type { ClusterKey } from '../model/identity.js';
import { activityPage } from './dashboard/activity-page.js';
import { commitPage } from './dashboard/commit-page.js';
import { environmentsPage } from './dashboard/environments-page.js';
import { jobPage } from './dashboard/job-page.js';
import { barePage, livePage, type Page, type Viewer } from './dashboard/layout.js';
import type { Links } from './dashboard/links.js';
import { readCount, readQuery } from './dashboard/listing.js';
import { overviewPage } from './dashboard/overview.js';
import { missingPage, refusedPage } from './dashboard/small-pages.js';
import { commitDetails, jobDetails } from './details.js';
import type { Access } from './access.js';
import type { Call, Env, Refusal } from './context.js';
import { KEY_PATHS, keyOf, NO_COMMIT, NO_JOB, readSha } from './parameters.js';

type Answer = Response | Promise<Response>;

export function pageRoutes(access: Access, links: Links): Hono<Env> {
  const app = new Hono<Env>();
  const viewerOf = async (c: Call, key: ClusterKey | null): Promise<Viewer> => {
    const { who, may } = c.var;
    const [sync, act, logs] = await Promise.all([may('sync', null), may('act', key), may('read-logs', key)]);
    const role = who() !== null ? 'signed-in' : access.canSignIn ? 'signed-out' : 'reader';
    return { links, role, name: who(), may: { sync, act, logs }, here: here(c) };
  };
  const show = async (c: Call, page: Page, status: 200 | 404 = 200): Promise<Response> =>
    c.html(livePage(await viewerOf(c, null), c.var.facade.state(), page), status);
  // It is live too: a replica that has only just started may know better in a moment.
  const missing = (c: Call, message: string): Answer =>
    show(c, missingPage(links, c.var.facade.state().notReady ?? message), 404);
  const pageNumber = (c: Call): number => readCount('page', c.req.query('page'), 1) ?? 1;

  app.get('/', (c) => show(c, overviewPage(c.var.facade, links, readQuery(c.req.query()), pageNumber(c))));
  app.get('/environments', async (c) => show(c, await environmentsPage(c.var.facade, links, pageNumber(c))));
  app.get('/activity', (c) => show(c, activityPage(c.var.facade, links, pageNumber(c))));
  app.get('/commits/:sha', (c) => {
    const details = commitDetails(c.var.facade, readSha(c.req.param('sha')));
    return details ? show(c, commitPage(c.var.facade, links, details, pageNumber(c))) : missing(c, NO_COMMIT);
  });
  app.on('GET', KEY_PATHS, async (c) => {
    const [{ facade }, given] = [c.var, c.req.query('commit')];
    const [details, sha] = [jobDetails(facade, keyOf(c)), given ? readSha(given) : undefined];
    if (details) return show(c, jobPage(facade, await viewerOf(c, details.key), details, sha));
    // The job is gone, but the commit's statuses may still say what happened to it.
    return sha && facade.commits(sha).length > 0 ? c.redirect(links.commit(sha), 303) : missing(c, NO_JOB);
  });
  return app;
}

export function refusalPage(c: Call, links: Links, { status, message }: Refusal): Answer {
  if (status === 401) return c.redirect(links.to('/sign-in', { next: here(c) }), 303);
  return c.html(barePage(links, refusedPage(links, STATUS_CODES[status] ?? 'Error', message)), status);
}

function here(c: Call): string {
  return c.req.path + new URL(c.req.url).search;
}
