// Smoke tests, and Drover killed at each step of a verification.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { eventually, FOREVER, gated, good, idle, type World } from '../support/index.ts';
import { hasSucceeded, liveVersion, settings, SMOKE, verifiedWorld, web } from './support.ts';

/** It notes each run, with the version that it was told of. */
function smoke(w: World, code: number): Record<string, string> {
  const job = idle('smoke', { script: `echo v$NOMAD_META_drover_version >> ${w.tmp}/runs; exit ${code}` });
  return {
    'smoke.nomad.hcl': job.replace('parameterized {}', 'parameterized {\nmeta_required = ["drover_version"]\n}'),
  };
}

const REGISTER = /^POST \/v1\/jobs\?/;
const runs = (w: World) => readFileSync(join(w.tmp, 'runs'), 'utf8').trim().split('\n');

/** Kills a sync when Nomad has carried out this call, and before Drover has heard so. */
async function killAt(w: World, call: RegExp): Promise<void> {
  const proxy = await w.proxy();
  const held = proxy.holdReply(call, 1);
  const first = w.spawn('sync');
  await first.until(() => held.hits > 0);
  await first.kill('SIGKILL');
  held.lift();
}

test('a smoke test that fails rolls back, and two syncs at once run it once', async (t) => {
  const w = await verifiedWorld(t, settings(SMOKE));
  // The second is another version of the test's job, which its runs then have too.
  for (const code of [0, 7]) await w.deploy(smoke(w, code));
  await w.commit(await web(2, 0));
  const results = await Promise.all([w.sync(), w.sync()]);
  for (const result of results) t.is(result.job('web').outcome, 'rolled-back', result.output);
  t.regex(results[0].job('web').summary, /check "smoke": smoke\/dispatch-\S+ failed.*exit code 7/);
  t.regex((await w.drover('logs web --failed')).stderr, /"drover logs \S+\/smoke\/dispatch-\S+" shows the smoke test/);
  t.deepEqual(runs(w), ['v0', 'v1']);
  // Nomad can let two registers of the same instant through on one index, so the way back may be two equal versions.
  const { Versions } = await w.eu.get('/v1/job/web/versions');
  t.regex(Versions.map((one) => one.TaskGroups[0].Tasks[0].Env.VERSION).join(''), /^11?21$/);
});

test('a smoke test is not run again when Drover is killed as it dispatches, or its check is renamed', async (t) => {
  const w = await verifiedWorld(t, settings(SMOKE));
  await w.commit({ ...smoke(w, 0), ...(await web(2, 0)) });
  t.is((await w.drover('doctor')).code, 0);
  await killAt(w, /^(PUT|POST) \/v1\/job\/smoke\/dispatch/);
  await w.commit(settings(SMOKE.replace('name = "smoke"', 'name = "renamed"')));
  const result = await w.sync();
  t.is(result.job('web').outcome, 'deployed', result.output);
  t.deepEqual(runs(w), ['v1']);
});

test('a rollback is finished by the next sync when Drover is killed at each register call', async (t) => {
  const w = await verifiedWorld(t);
  await w.commit(await web(2, 0.5));
  await killAt(w, REGISTER);
  t.is(await liveVersion(w), 2);
  await killAt(w, REGISTER);
  const result = await w.sync();
  t.is(result.job('web').outcome, 'rolled-back', result.output);
  t.regex(result.job('web').summary, /it read 0.5/);
  t.is((await w.eu.job('web')).Version, 2);
  t.is(await liveVersion(w), 1);
});

for (const isWatched of [true, false]) {
  test(`verify_for alone rolls back a version that crashes after Nomad has called it healthy, ${isWatched ? 'while Drover watches' : 'before Drover has seen that'}`, async (t) => {
    const w = await verifiedWorld(t, { 'drover.toml': '[[jobs]]\npath = "web.nomad.hcl"\nverify_for = "5m"\n' });
    const [gate, script] = [`${w.tmp}/gate`, `echo $$ > ${w.tmp}/pid; ${FOREVER}`];
    await w.commit({ 'web.nomad.hcl': good('web', { version: 2, script, ...gated(gate) }) });
    const sync = w.spawn('sync --json');
    await sync.waitFor(/rolling out/);
    if (!isWatched) await sync.kill('SIGKILL');
    writeFileSync(gate, '');
    await (isWatched ? sync.waitFor(/verifying/) : hasSucceeded(w, 1));
    process.kill(Number(readFileSync(join(w.tmp, 'pid'), 'utf8')), 'SIGKILL');
    if (!isWatched) await eventually(async () => (await w.eu.running('web')).length === 0);
    const result = await (isWatched ? sync.done : w.sync());
    t.is(result.job('web').outcome, 'rolled-back', result.output);
    t.is(await liveVersion(w), 1);
  });
}

test('a job is not verified by the old smoke test while the file of the new one is broken', async (t) => {
  const w = await verifiedWorld(t, settings(SMOKE));
  await w.deploy(smoke(w, 0));
  await w.commit({ ...(await web(2, 0)), 'smoke.nomad.hcl': `${smoke(w, 7)['smoke.nomad.hcl']}junk {` });
  t.is((await w.sync()).job('web').outcome, 'skipped');
  await w.commit(smoke(w, 7));
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
});
