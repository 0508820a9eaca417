import { renameSync } from 'node:fs';
import test from 'ava';
import { listJobs, pageOf } from '../../src/web/dashboard/listing.ts';
import { standingOf } from '../../src/web/dashboard/standing.ts';
import type { JobView } from '../../src/web/job-view.ts';
import { createWorld, deadAddress, idle } from '../support/index.ts';
import { startOperator } from '../support/operator.ts';
import { ask } from './support.ts';

const WELL = { outcome: 'deployed', drift: 'in-sync', health: 'healthy', rolling: false, suspended: null };
const job = (fields: object) =>
  ({ region: 'eu', namespace: 'default', file: '', summary: '', ...WELL, ...fields }) as JobView;

test('a job is in order only if its outcome, drift and health all are', (t) => {
  const cases = {
    ok: [{}, { outcome: 'completed', health: 'none' }, { outcome: 'pruned', health: 'none' }],
    rolling: [{ outcome: 'waiting', rolling: true, health: 'down' }],
    attention: [
      { outcome: 'waiting' },
      { drift: 'unknown' },
      { drift: 'modified' },
      { health: 'degraded' },
      { suspended: 'yes' },
      { outcome: 'waiting', rolling: true, lastSeen: '2026-03-01T14:05:09.120Z' },
    ],
    failing: [{ outcome: 'rolled-back' }, { outcome: 'unknown' }, { health: 'down' }],
  };
  for (const [standing, all] of Object.entries(cases)) {
    for (const fields of all) t.is(standingOf(job(fields)), standing, JSON.stringify(fields));
  }
});

test("among 10,000 jobs, the first page has every region's problems, and the pages have each job once", (t) => {
  const all = Array.from({ length: 10_000 }, (_, n) =>
    job({ id: `job-${n}`, region: n < 5000 ? 'eu' : 'us', outcome: n % 5000 === 4999 ? 'failed' : 'deployed' }),
  );
  const { jobs, tally } = listJobs(all, {});
  t.like(pageOf(jobs, 1), { pages: 100, items: [{ id: 'job-4999' }, { id: 'job-9999' }] });
  t.deepEqual(tally, { failing: 2, attention: 0, rolling: 0, ok: 9998 });
  t.is(new Set(Array.from({ length: 100 }, (_, n) => pageOf(jobs, n + 1).items).flat()).size, 10_000);
  t.is(pageOf(jobs, 101).page, 100);
});

test('an operator that has not reached Nomad does not answer that all is well', async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad.hcl': idle('a') } });
  const { url } = await startOperator(w, [], { env: { NOMAD_ADDR: await deadAddress() } });
  t.is((await ask(`${url}/api/v1/jobs?standing=failing`)).status, 503);
  t.regex((await ask(url)).body, /Drover is not up to date.*Waiting for Nomad/s);
});

test('the API and the front page filter alike, refuse a mistyped filter, and tell of a failed fetch', async (t) => {
  const files = { 'a.nomad.hcl': idle('a'), 'b.nomad.hcl': idle('b', { region: 'us' }) };
  const w = await createWorld(t, { files });
  const operator = await startOperator(w, ['--repo', w.dir, '--interval', '1s']);
  for (const id of ['a', 'b']) await operator.job(id, { outcome: 'deployed', drift: 'in-sync' });
  const api = async (query: string) => JSON.parse((await ask(`${operator.url}/api/v1/jobs?${query}`)).body);
  t.like(await api('offset=1&limit=1'), { schema: 1, commit: await w.repo.head(), total: 2, jobs: [{ id: 'b' }] });

  const wanted = {
    '': ['a', 'b'],
    'region=us': ['b'],
    'q=EU+a.nomad': ['a'],
    'standing=failing': [],
    'drift=in-sync&outcome=': ['a', 'b'],
  };
  for (const [query, ids] of Object.entries(wanted)) {
    const { body } = await ask(`${operator.url}/?${query}`);
    t.deepEqual(
      [...body.matchAll(/class="name" href="[^"]+\/(\w)"/g)].map(([, id]) => id),
      ids,
      query,
    );
    t.deepEqual(
      (await api(query)).jobs.map(({ id }) => id),
      ids,
      query,
    );
  }
  t.regex((await api('outcome=faild')).error, /"faild" is no outcome.*failed/);
  const refused = {
    '/?page=-1': 400,
    '/commits/zz': 400,
    [`/commits/${'0'.repeat(40)}`]: 404,
    '/jobs/eu/x/%E0%A4%A': 404,
    '/assets/constructor': 404,
  };
  for (const [path, status] of Object.entries(refused)) t.is((await ask(operator.url + path)).status, status, path);

  renameSync(w.dir, `${w.dir}-gone`);
  await operator.until(async () => (await api('')).sources[0].fetchError);
  t.regex((await ask(operator.url)).body, /Drover is not up to date.*Cannot read Git/s);
});
