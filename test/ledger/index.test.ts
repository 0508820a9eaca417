// The index of the ledger is only a cache.
import test from 'ava';
import { createWorld, idle } from '../support/index.ts';

const READS = /^GET \/v1\/var\/(?!drover\/(heads|control|commits))/;

test('many unchanged resources cost a few reads, and a stale, damaged or lost index changes no result', async (t) => {
  const files = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`vars/v${n}.yaml`, `n: "${n}"`]));
  const w = await createWorld(t, { files });
  await w.deploy({ 'drover.toml': '[[resources]]\nkind = "variable"\npath = "vars"', 'a.nomad.hcl': idle('a') });
  const proxy = await w.proxy();
  const drift = async () => {
    proxy.reset();
    const { json } = await w.drover('drift --json');
    return { reads: proxy.count(READS), found: [...json.jobs, ...json.resources].map(({ drift }) => drift) };
  };
  t.deepEqual(await drift(), { reads: 1, found: Array(61).fill('in-sync') });
  t.is((await w.sync()).code, 0);
  t.is(proxy.count(/^(PUT|DELETE) /), 0);

  await w.deploy({ 'vars/v7.yaml': 'n: "seven"' });
  t.deepEqual(await drift(), { reads: 2, found: Array(61).fill('in-sync') });
  await w.drover('release a');
  t.is((await w.drover('status --json')).json.jobs.length, 0);

  await w.eu.put('/v1/var/drover/index/1-of-1', { Items: { format: '1', data: 'rubbish' } });
  t.like(await drift(), { reads: 61, found: Array(61).fill('in-sync') });
  await w.deploy({});
  t.is((await drift()).reads, 1);
});
