import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import test from 'ava';
import { createWorld, gated, good, type World } from '../support/index.ts';
import { defaults, expectOutcome } from './expect.ts';

const HOUR = 3_600_000;

/** Sets the clock of every later command wrong by `ms`. */
function skew(w: World, ms: number): void {
  const file = join(w.tmp, 'skew.mjs');
  writeFileSync(file, `const now = Date.now; Date.now = () => now() + ${ms};`);
  w.env.NODE_OPTIONS = `--import=${pathToFileURL(file)}`;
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
