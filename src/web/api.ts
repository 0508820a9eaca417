/** The reading half of /api/v1. docs/api.md is its contract: add fields, never change one. */
import { hash } from 'node:crypto';
import { Hono } from 'hono';
import { publicEntries, publicResource } from '../model/report.js';
import { MOST_ACTIVITY } from './dashboard/activity-page.js';
import { listJobs, readCount, readQuery } from './dashboard/listing.js';
import { checkViews } from './check-view.js';
import { commitDetails, jobDetails } from './details.js';
import type { Facade } from '../operator/facade.js';
import { jobViews } from './job-view.js';
import { type Env, Refusal } from './context.js';
import { KEY_PATHS, keyOf, NO_COMMIT, NO_JOB, readSha } from './parameters.js';

/** An empty list from an operator that has not looked yet would read as "nothing is failing". */
function whyBlind(facade: Facade, cluster: string | undefined): string | null {
  const there = facade
    .targets()
    .flatMap(({ source }) => (cluster !== undefined && source.cluster === cluster ? source : []));
  if (there.length > 0 && there.every(({ passedAt }) => passedAt === null))
    return there[0]?.passError ?? 'that cluster has not been read yet';
  return jobViews(facade).length === 0 ? facade.state().notReady : null;
}

export function apiRoutes(): Hono<Env> {
  const app = new Hono<Env>();
  app.on('GET', ['/jobs', '/resources'], (c) => {
    const { facade } = c.var;
    const query = readQuery(c.req.query());
    const offset = readCount('offset', c.req.query('offset'), 0) ?? 0;
    const limit = readCount('limit', c.req.query('limit'), 0) ?? Infinity;
    const [operator, sources] = [facade.state(), facade.targets().map(({ source }) => source)];
    const { jobs, tally } = listJobs(jobViews(facade), query, ({ kind }) => !kind);
    const others = listJobs(jobViews(facade), query, ({ kind }) => Boolean(kind));
    const resources = others.jobs.slice(offset, offset + limit).map(publicResource);
    const [only, another] = sources.filter(({ name }) => name === (query.source ?? name));
    const commit = another ? null : (only?.appliedCommit ?? null);
    const page = { schema: 1, commit, jobs: jobs.slice(offset, offset + limit), total: jobs.length, counts: tally };
    const blind = whyBlind(facade, query.cluster);
    const rest = { resources, resourceTotal: others.jobs.length, resourceCounts: others.tally, sources, operator };
    const text = JSON.stringify({ ...page, ...rest, ...(blind && { error: blind }) });
    // Left to the middleware, the tag would take several more copies of a text of megabytes.
    const headers = { 'Content-Type': 'application/json', ETag: `"${hash('sha1', text)}"` };
    return c.body(text, blind ? 503 : 200, headers);
  });
  app.on('GET', KEY_PATHS, (c) => {
    const details = jobDetails(c.var.facade, keyOf(c));
    if (!details) throw new Refusal(404, NO_JOB);
    const { job, record, history, nomadUrl } = details;
    return c.json({
      schema: 1,
      ...(job.kind ? { resource: publicResource(job) } : { job, checks: checkViews(record) }),
      history: history.map(withIsoTime),
      nomadUrl,
    });
  });
  app.get('/commits/:sha', (c) => {
    const details = commitDetails(c.var.facade, readSha(c.req.param('sha')));
    if (!details) throw new Refusal(404, NO_COMMIT);
    const { sha, commit, statuses, ...rest } = details;
    return c.json({
      schema: 1,
      commit: sha,
      subject: commit?.subject ?? null,
      author: commit?.author ?? null,
      ...rest,
      ...publicEntries(rest.jobs),
      statuses: statuses.map(({ context, state, description, at, delivered }) =>
        withIsoTime({ context, state, description, at, delivered }),
      ),
    });
  });
  return app.route('/', operatorRoutes());
}

function operatorRoutes(): Hono<Env> {
  const app = new Hono<Env>();
  app.get('/sources', (c) => {
    const { facade } = c.var;
    return c.json({ schema: 1, sources: facade.targets().map(({ source }) => source), operator: facade.state() });
  });
  app.get('/sources/:name/trail', async (c) => {
    const trail = await c.var.facade.trail(c.req.param('name'));
    if (!trail) throw new Refusal(404, 'Drover has no such source, or has not fetched it yet.');
    return c.json({ schema: 1, trail });
  });
  app.get('/activity', (c) => {
    const limit = Math.min(readCount('limit', c.req.query('limit'), 0) ?? 100, MOST_ACTIVITY);
    const activity = c.var.facade.activity(limit).map(({ key, ...line }) => {
      const { kind = null, namespace = null, id = null } = key ?? {};
      return withIsoTime({ ...line, kind, namespace, id });
    });
    return c.json({ schema: 1, activity });
  });
  return app;
}

function withIsoTime<T extends { readonly at: number }>(entry: T): Omit<T, 'at'> & { at: string } {
  return { ...entry, at: new Date(entry.at).toISOString() };
}
