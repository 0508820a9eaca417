import { join } from 'node:path';
import test from 'ava';
import { createWorld, gated, good, idle, startOperator, type World } from '../support/index.ts';
import { replaceFile } from '../support/replace-file.ts';
import { defaults, expectOutcome } from './expect.ts';

const HOUR = 3_600_000;

/** Sets the clock of every later command wrong by `ms`, and of those that were started since the first call. */
function skew(w: World, ms: number): void {
  const file = join(w.tmp, 'clock');
  replaceFile(file, String(ms));
  w.env.DROVER_TEST_CLOCK_FILE = file;
  w.env.NODE_OPTIONS = `--import=${new URL('../support/wrong-clock.js', import.meta.url)}`;
}

test('a clock that is behind does not time a rollout out', async (t) => {
  const w = await createWorld(t);
  skew(w, -2 * HOUR);
  await w.commit({ 'web.nomad.hcl': good('web', { update: { min_healthy_time: '1s' } }) });
  expectOutcome(t, await w.sync(), 'web', 'deployed');
});

test('a clock that is ahead does not put a timeout off', async (t) => {
  const w = await createWorld(t);
  skew(w, 2 * HOUR);
  await w.commit({ 'web.nomad.hcl': good('web', gated(join(w.tmp, 'never'))), ...defaults('timeout = "2s"') });
  expectOutcome(t, await w.sync(), 'web', 'timed-out');
});

test('a suspension from a machine whose clock is behind lasts as long as was asked', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': good('web') } });
  skew(w, -2 * HOUR);
  await w.drover(`suspend eu/${w.namespace}/web --for 1h`);
  delete w.env.NODE_OPTIONS;
  expectOutcome(t, await w.sync(), 'web', 'waiting');
});

test('a sync gives up on a Nomad that is away, though its clock is set back meanwhile', async (t) => {
  const w = await createWorld(t, { files: { 'rpc.nomad.hcl': idle('rpc') } });
  const nomad = await w.proxy();
  nomad.outage();
  skew(w, 0);
  const sync = w.spawn(['sync']);
  await sync.until(() => nomad.count() > 0, 'the first call');
  skew(w, -3 * HOUR);
  t.is((await sync.done).code, 1);
});

test('an operator whose clock is set back during an outage deploys when it is over', async (t) => {
  const w = await createWorld(t, { files: { 'rpc.nomad.hcl': idle('rpc') } });
  const nomad = await w.proxy();
  skew(w, 0);
  const operator = await startOperator(w);
  await operator.job('rpc', { outcome: 'deployed' });

  const outage = nomad.outage();
  await w.commit({ 'next.nomad.hcl': idle('next') });
  await operator.job('rpc', { drift: 'unknown' });
  skew(w, -3 * HOUR);
  outage.lift();
  await operator.job('next', { outcome: 'deployed' });
  t.like(await operator.job('rpc', { drift: 'in-sync' }), { lastSeen: null });
});
