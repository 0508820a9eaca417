// `drover rollback` and `retry --recheck`.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, eventually, FOREVER, gated, startOperator } from '../support/index.ts';
import { count, liveVersion, plainWeb as web, scale } from './support.ts';

const KEEP_COUNT = { 'drover.toml': '[[jobs]]\npath = "web.nomad.hcl"\nkeep_count = ["app"]\n' };

/** The version before the live one will not become healthy again. */
async function worldWithStuckRollback(t) {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  writeFileSync(gate, '');
  await w.deploy(web(1, gated(gate)));
  await w.deploy(web(2));
  rmSync(gate);
  return w;
}

test('rollback keeps the live count, turns the commit red, and holds until Git changes the job', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  await w.deploy({ ...KEEP_COUNT, ...web(1) });
  const sha = await w.commit(web(2));
  await w.sync();
  await scale(w, 2);
  const result = await w.drover(['rollback', 'web', '--reason', 'checkout is broken']);
  t.is(result.code, 0, result.output);
  t.regex(result.stdout, /rolled back to v0 by .*: checkout is broken/);
  t.deepEqual([await liveVersion(w), await count(w)], [1, 2]);
  t.is((await remote.status(sha))?.state, 'failure');
  t.regex((await remote.status(sha))!.description, /checkout is broken/);
  t.regex((await w.drover('rollback web')).stderr, /already been rolled back/);

  const running = await w.eu.running('web');
  const operator = await startOperator(w, '--interval 1s');
  await operator.job('web', { outcome: 'rolled-back', held: true });
  await operator.passes(2);
  t.deepEqual(await w.eu.running('web'), running);
  t.is((await remote.status(sha))?.state, 'failure');
  await w.commit(web(3));
  await operator.job('web', { outcome: 'deployed' });
  t.deepEqual([await liveVersion(w), await count(w)], [3, 2]);
});

test('rollback renders the commit when Nomad has forgotten the version', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...KEEP_COUNT, ...web(1) });
  await w.deploy(web(2));
  for (const to of [2, 1, 2, 1, 2, 1]) await scale(w, to);
  t.false((await w.eu.get('/v1/job/web/versions')).Versions.some(({ Version }) => Version === 0));
  const elsewhere = await w.drover('rollback web', { cwd: w.tmp });
  t.regex(elsewhere.stderr, /not in the job's repository/);
  t.is(await liveVersion(w), 2);
  const result = await w.drover('rollback web');
  t.is(result.code, 0, result.output);
  t.is(await liveVersion(w), 1);
});

test('the button rolls back through the canaries that going back makes, and --to goes further', async (t) => {
  const w = await createWorld(t);
  const first = await w.commit(web(1));
  await w.sync();
  await w.commit(web(2, { update: { canary: 1 } }));
  t.is((await w.sync()).job('web').outcome, 'awaiting-promotion');
  await w.eu.promote('web');
  await w.sync();
  await w.deploy(web(3));
  const operator = await startOperator(w, [], { env: { DROVER_API_TOKEN: 'a-token-for-the-button' } });
  await operator.job('web', { liveVersion: 2, rolling: false });
  const press = (body: object) =>
    operator.fetch(`/api/v1/jobs/eu/${w.namespace}/web/rollback`, { method: 'POST', body: JSON.stringify(body) });
  t.is((await press({ version: 1 })).status, 409);
  t.is((await press({ version: 2, by: 'kim' })).status, 200);
  await operator.job('web', { outcome: 'rolled-back', summary: /rolled back to v1 by kim/ });
  t.is(await liveVersion(w), 2);
  const result = await w.drover(['rollback', 'web', '--to', first.slice(0, 8)]);
  t.is(result.code, 0, result.output);
  t.is(await liveVersion(w), 1);
});

test('a rollback that fails says so, and auto_revert does not bring back the version that was escaped', async (t) => {
  const w = await createWorld(t);
  const update = { auto_revert: true, min_healthy_time: '2s', progress_deadline: '0s' };
  await w.deploy(web(1, { update, script: `[ -e ${w.tmp}/broken ] && exit 1; ${FOREVER}` }));
  await w.deploy(web(2, { update }));
  writeFileSync(join(w.tmp, 'broken'), '');
  const result = await w.drover('rollback web --json');
  t.is(result.code, 3, result.output);
  t.is(result.job('web').outcome, 'rollback-failed');
  t.is(await liveVersion(w), 1);
});

test('wait has no verdict while a rollback has none', async (t) => {
  const w = await worldWithStuckRollback(t);
  const rollback = w.spawn('rollback web');
  await rollback.until(async () => (await w.eu.job('web')).Version === 2);
  await rollback.kill('SIGKILL');
  t.regex((await w.drover('wait --timeout 1s')).stderr, /has no verdict after/);
});

test('rollback refuses what it cannot do, and changes nothing', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...web(1), 'once.nomad.hcl': batch('once') });
  for (const [args, why] of [
    ['web', /no earlier good version/],
    ['web --to v9', /neither Nomad nor the ledger has v9/],
    ['web --to v0', /already runs as v0/],
    ['web --to main~1', /neither a version nor a commit/],
    ['web --to abcdef12', /there is no commit abcdef12/],
    ['once', /would run it again/],
  ] as const) {
    const result = await w.drover(`rollback ${args}`);
    t.is(result.code, 1, args);
    t.regex(result.stderr, why);
  }
  t.is((await w.sync()).job('web').outcome, 'unchanged');
});

test('retry --recheck judges the live version again, and restarts nothing', async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  await w.commit(web(1, gated(gate)));
  const first = w.spawn('sync --json');
  await first.until(async () => (await w.eu.running('web')).length > 0);
  await w.eu.post(`/v1/deployment/fail/${(await w.eu.deployment('web')).ID}`);
  t.is((await first.done).job('web').outcome, 'failed');
  writeFileSync(gate, '');
  await eventually(async () => (await w.eu.allocations('web'))[0].TaskStates.main.State === 'running');
  const running = await w.eu.running('web');
  t.is((await w.drover('retry web --recheck')).code, 0);
  const result = await w.sync();
  t.is(result.job('web').outcome, 'deployed', result.output);
  t.deepEqual(await w.eu.running('web'), running);
  t.is((await w.eu.job('web')).Version, 0);
});

test("rollback keeps to the job's own timeout", async (t) => {
  const w = await worldWithStuckRollback(t);
  await w.deploy({ 'drover.toml': '[defaults]\ntimeout = "1s"\n' });
  const result = await w.drover('rollback web --json');
  t.is(result.code, 3, result.output);
  t.regex(result.job('web').summary, /the rollback to v0 has not finished/);
});
