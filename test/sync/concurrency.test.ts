import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { createWorld, EVENT_STREAM, gated, good, type NomadApi } from '../support/index.ts';

/** The Raft indexes at which the region's rollouts began and ended, in order: an exact clock. */
async function rollouts(api: NomadApi): Promise<{ began: number; ended: number }[]> {
  const deployments = await api.get('/v1/deployments');
  return deployments.map((d) => ({ began: d.JobCreateIndex, ended: d.ModifyIndex })).sort((a, b) => a.began - b.began);
}

test('concurrency = 1 starts a rollout only when the one before has its verdict', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'a.nomad': good('a'), 'b.nomad': good('b'), 'drover.toml': 'concurrency = 1\n' });
  const [first, second] = await rollouts(w.eu);
  t.true(first.ended < second.began);
});

test('region_concurrency caps each region, while regions go side by side on one stream each', async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  await w.commit({
    'a.nomad': good('a', gated(gate)),
    'b.nomad': good('b', gated(gate)),
    'drover.toml': 'region_concurrency = 1\n[defaults]\nregions = ["eu", "us"]\n',
  });
  const proxy = await w.proxy();
  const sync = w.spawn('sync --json');
  await sync.until(async () => (await rollouts(w.eu)).length && (await rollouts(w.us)).length);
  writeFileSync(gate, '');

  const result = await sync.done;
  t.is(result.code, 0, result.output);
  for (const api of [w.eu, w.us]) {
    const [first, second] = await rollouts(api);
    t.true(first.ended < second.began);
  }
  t.deepEqual(
    proxy
      .seen(EVENT_STREAM)
      .map(({ query }) => query.get('region'))
      .sort(),
    ['eu', 'us'],
  );
});
