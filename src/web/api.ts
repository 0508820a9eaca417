/** The reading half of /api/v1. docs/api.md is its contract: add fields, never change one. */
import { Hono } from 'hono';
import { listJobs, readCount, readQuery } from './dashboard/listing.js';
import { commitDetails, jobDetails } from './details.js';
import type { Facade } from '../operator/facade.js';
import { jobViews } from './job-view.js';
import { type Env, Refusal } from './context.js';
import { JOB_PATH, keyOf, NO_COMMIT, NO_JOB, readSha } from './parameters.js';

export function apiRoutes(facade: Facade): Hono<Env> {
  const app = new Hono<Env>();
  app.get('/jobs', (c) => {
    const query = readQuery(c.req.query());
    const offset = readCount('offset', c.req.query('offset'), 0) ?? 0;
    const limit = readCount('limit', c.req.query('limit'), 0) ?? Infinity;
    const [operator, sources] = [facade.state(), facade.targets().map(({ source }) => source)];
    const { jobs, tally } = listJobs(jobViews(facade), query);
    const [only, another] = sources.filter(({ name }) => name === (query.source ?? name));
    const commit = another ? null : (only?.appliedCommit ?? null);
    const page = { schema: 1, commit, jobs: jobs.slice(offset, offset + limit), total: jobs.length, counts: tally };
    // An empty list from an operator that has not looked yet would read as "nothing is failing".
    const blind = !operator.ready && jobViews(facade).length === 0;
    return c.json({ ...page, sources, operator, ...(blind && { error: operator.notReady }) }, blind ? 503 : 200);
  });
  app.get(JOB_PATH, (c) => {
    const details = jobDetails(facade, keyOf(c));
    if (!details) throw new Refusal(404, NO_JOB);
    const { job, history, nomadUrl } = details;
    return c.json({ schema: 1, job, history: history.map(withIsoTime), nomadUrl });
  });
  app.get('/commits/:sha', (c) => {
    const details = commitDetails(facade, readSha(c.req.param('sha')));
    if (!details) throw new Refusal(404, NO_COMMIT);
    const { sha, commit, statuses, ...rest } = details;
    return c.json({
      schema: 1,
      commit: sha,
      subject: commit?.subject ?? null,
      author: commit?.author ?? null,
      ...rest,
      statuses: statuses.map(({ context, state, description, at, delivered }) =>
        withIsoTime({ context, state, description, at, delivered }),
      ),
    });
  });
  app.get('/sources', (c) =>
    c.json({ schema: 1, sources: facade.targets().map(({ source }) => source), operator: facade.state() }),
  );
  return app;
}

function withIsoTime<T extends { readonly at: number }>(entry: T): Omit<T, 'at'> & { at: string } {
  return { ...entry, at: new Date(entry.at).toISOString() };
}
