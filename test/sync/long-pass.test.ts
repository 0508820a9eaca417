// A pass that waits for a slow job must not go by what it found of the others before.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import test from 'ava';
import { batch, createWorld, eventually, good, idle, type World } from '../support/index.ts';
import { expectOutcome } from './expect.ts';

const until = (file: string) => `until [ -e ${file} ]; do sleep 0.2; done`;

/** Syncs a commit that also adds a slow batch job. Once `db` is deployed, `meanwhile` happens, and then that job ends. */
async function syncAround(w: World, files: Record<string, string | null>, meanwhile: () => Promise<unknown>) {
  const done = join(w.tmp, 'done');
  const sha = await w.commit({ ...files, 'slow.nomad.hcl': batch('slow', until(done)) });
  const sync = w.spawn('sync --json');
  await sync.waitFor(/db.*deployed/);
  await meanwhile();
  // Evidence counts as fresh for this long.
  await sleep(2100);
  writeFileSync(done, '');
  return { sha, result: await sync.done };
}

function crashing(w: World) {
  const flag = join(w.tmp, 'crash');
  const crash = async () => {
    writeFileSync(flag, '');
    await eventually(async () => (await w.eu.running('db')).length === 0);
  };
  return { files: { 'db.nomad.hcl': good('db', { script: `${until(flag)}; exit 1` }) }, crash };
}

test('a service that dies before the pass is over keeps the old job, its dependant and the commit back', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const settings = 'name = "prod"\nprune = true\n';
  await w.deploy({ 'drover.toml': settings, 'old.nomad.hcl': idle('old'), 'kept.nomad.hcl': idle('kept') });
  const { files, crash } = crashing(w);
  const order = `${settings}[[jobs]]\npath = "web.nomad.hcl"\ndepends_on = ["db", "slow"]`;
  const { sha, result } = await syncAround(
    w,
    { ...files, 'drover.toml': order, 'web.nomad.hcl': idle('web'), 'old.nomad.hcl': null },
    crash,
  );
  t.deepEqual(
    ['db', 'web', 'old'].map((id) => result.job(id).outcome),
    ['failed', 'skipped', 'waiting'],
  );
  t.false((await w.eu.job('old')).Stop);
  t.falsy(await w.eu.job('web'));
  t.is((await remote.status(sha, `drover/prod/eu/${w.namespace}/db`))?.state, 'failure');
  await w.sync();
  t.is((await remote.status(sha, `drover/prod/eu/${w.namespace}/db`))?.state, 'failure');
});

test('with nothing that waits for it, it is still failed at the end, and its commit is never green', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const { files, crash } = crashing(w);
  const { sha, result } = await syncAround(w, files, crash);
  t.false((await remote.statuses(sha, 'drover/default')).some(({ state }) => state === 'success'));
  t.like(result, { code: 3 });
  t.regex(result.job('db').summary, /is down/);
});

test('a job that is stopped by hand meanwhile is healed before the pass ends', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'rpc.nomad.hcl': idle('rpc') });
  const { result } = await syncAround(w, { 'db.nomad.hcl': idle('db') }, () => w.eu.stop('rpc'));
  for (const id of ['rpc', 'db']) expectOutcome(t, result, id, 'deployed');
  t.false((await w.eu.job('rpc')).Stop);
});

test('a service is down once its main task is, though a sidecar keeps its allocation running', async (t) => {
  const w = await createWorld(t);
  const flag = join(w.tmp, 'crash');
  const sidecar = /task "main" \{.*\n {4}\}/s.exec(good('x'))![0].replace('"main"', '"sidecar"');
  const job = good('web', { script: `${until(flag)}; exit 1`, inGroup: sidecar });
  await w.deploy({ 'web.nomad.hcl': job.replace('attempts = 0', 'attempts = 1\ndelay = "5m"\ninterval = "30m"') });
  writeFileSync(flag, '');
  await eventually(async () => (await w.eu.allocations('web'))[0].TaskStates.main.State === 'pending');
  t.is((await w.eu.allocations('web'))[0].ClientStatus, 'running');
  expectOutcome(t, await w.sync(), 'web', 'failed');
});

test('a service that was stopped by hand, and is left so, keeps its dependant and a prune back', async (t) => {
  const w = await createWorld(t);
  const settings =
    'name = "prod"\nprune = true\n[defaults]\non_drift = "report"\n[[jobs]]\npath = "web.nomad.hcl"\ndepends_on = ["db"]';
  await w.deploy({
    'drover.toml': settings,
    'db.nomad.hcl': good('db'),
    'web.nomad.hcl': idle('web'),
    'old.nomad.hcl': idle('old'),
  });
  await w.eu.stop('db');
  await w.commit({ 'web.nomad.hcl': idle('web', { version: 2 }), 'old.nomad.hcl': null });
  const [plan, result] = [await w.drover('plan --json'), await w.sync()];
  t.like(result.job('db'), { outcome: 'drifted', down: true });
  for (const each of [plan, result])
    t.deepEqual(
      ['web', 'old'].map((id) => each.job(id).outcome),
      ['skipped', 'waiting'],
    );
});
