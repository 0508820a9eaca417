import { STATUS_CODES } from 'node:http';
import { Hono } from 'hono';
import { commitPage } from './dashboard/commit-page.js';
import { environmentsPage } from './dashboard/environments-page.js';
import { jobPage } from './dashboard/job-page.js';
import { barePage, livePage, type Page, type Viewer } from './dashboard/layout.js';
import type { Links } from './dashboard/links.js';
import { readCount, readQuery } from './dashboard/listing.js';
import { overviewPage } from './dashboard/overview.js';
import { missingPage, refusedPage } from './dashboard/small-pages.js';
import { commitDetails, jobDetails } from './details.js';
import type { Facade } from '../operator/facade.js';
import type { Access } from './access.js';
import type { Call, Env, Refusal } from './context.js';
import { KEY_PATHS, keyOf, NO_COMMIT, NO_JOB, readSha } from './parameters.js';

type Answer = Response | Promise<Response>;

export function pageRoutes(facade: Facade, access: Access, links: Links): Hono<Env> {
  const app = new Hono<Env>();
  const viewerOf = (c: Call): Viewer => {
    const role = access.sessionName(c) !== null ? 'signed-in' : access.hasToken ? 'signed-out' : 'reader';
    return { links, role, here: here(c) };
  };
  const show = (c: Call, page: Page, status: 200 | 404 = 200): Answer =>
    c.html(livePage(viewerOf(c), facade.state(), page), status);
  // It is live too: a replica that has only just started may know better in a moment.
  const missing = (c: Call, message: string): Answer =>
    show(c, missingPage(links, facade.state().notReady ?? message), 404);
  const pageNumber = (c: Call): number => readCount('page', c.req.query('page'), 1) ?? 1;

  app.get('/', (c) => show(c, overviewPage(facade, links, readQuery(c.req.query()), pageNumber(c))));
  app.get('/environments', async (c) => show(c, await environmentsPage(facade, links, pageNumber(c))));
  app.get('/commits/:sha', (c) => {
    const details = commitDetails(facade, readSha(c.req.param('sha')));
    return details ? show(c, commitPage(facade, links, details, pageNumber(c))) : missing(c, NO_COMMIT);
  });
  app.on('GET', KEY_PATHS, (c) => {
    const given = c.req.query('commit');
    const [details, sha] = [jobDetails(facade, keyOf(c)), given ? readSha(given) : undefined];
    if (details) return show(c, jobPage(facade, viewerOf(c), details, sha));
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
