import test from 'ava';
import { counter } from '../../order/support.ts';
import { batch, createWorld, eventually, good, type JobOptions, privateNomad } from '../../support/index.ts';
import { expectOutcome } from '../expect.ts';

const sysbatch = (script: string, options: JobOptions = {}) => ({
  'prep.nomad': batch('prep', script, { type: 'sysbatch', ...options }),
});
const SLOW_KILL = { inTask: 'kill_timeout = "9s"' };
const NOWHERE = {
  datacenters: { inJob: 'datacenters = ["nowhere"]' },
  constraint: { inJob: 'constraint {\nattribute = "${attr.kernel.name}"\nvalue = "plan9"\n}' },
};

for (const [what, options] of Object.entries(NOWHERE)) {
  test(`a sysbatch job that ran before is unplaceable when no node fits its new ${what}`, async (t) => {
    const w = await createWorld(t);
    await w.deploy(sysbatch('true'));
    await w.commit(sysbatch('true', options));
    expectOutcome(t, await w.sync(), 'prep', 'unplaceable');
  });
}

test('a sysbatch change that Nomad does not rerun is completed, and says that nothing ran', async (t) => {
  const w = await createWorld(t);
  const { script, runs } = counter(w);
  await w.deploy(sysbatch(script));
  await w.commit(sysbatch(script, SLOW_KILL));
  t.regex(expectOutcome(t, await w.sync(), 'prep', 'completed').summary, /^completed v1; nothing ran/);
  t.is(runs(), 1);
  t.is((await w.eu.jobs()).length, 1);
});

test('a failed sysbatch run is not mended by a change that Nomad does not rerun', async (t) => {
  const w = await createWorld(t, { files: sysbatch('exit 3') });
  expectOutcome(t, await w.sync(), 'prep', 'failed');
  await w.commit(sysbatch('exit 3', SLOW_KILL));
  t.regex(expectOutcome(t, await w.sync(), 'prep', 'failed').summary, /exit code 3; nothing ran/);
});

test('a sysbatch job that was purged and is registered again says whether it ran', async (t) => {
  const w = await createWorld(t);
  const { script, runs } = counter(w);
  await w.eu.run(sysbatch(script)['prep.nomad']);
  await eventually(async () => (await w.eu.allocations('prep'))[0].ClientStatus === 'complete');
  await w.eu.purge('prep');
  await w.commit(sysbatch(script));
  // Older servers keep the purged job's allocation, and take it for the new job's.
  const { summary } = expectOutcome(t, await w.sync(), 'prep', 'completed');
  t.is(runs(), summary.includes('nothing ran') ? 1 : 2);
});

test('a sysbatch job of which one group changes is completed', async (t) => {
  const w = await createWorld(t);
  const two = (version: number) => sysbatch('true', { groups: [{ name: 'same' }, { name: 'changed', version }] });
  await w.deploy(two(1));
  await w.commit(two(2));
  t.regex(expectOutcome(t, await w.sync(), 'prep', 'completed').summary, /no reason to repeat 1 run/);
});

test('a sysbatch change that never reached its node is not completed by the earlier run', async (t) => {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  const { script, runs } = counter(w);
  await w.deploy(sysbatch(script));
  const [{ ID }] = await w.eu.get('/v1/nodes');
  await w.eu.post(`/v1/node/${ID}/eligibility`, { Eligibility: 'ineligible' });
  await w.commit(sysbatch(script, { version: 2 }));
  expectOutcome(t, await w.sync(), 'prep', 'unplaceable');
  // Older servers run it once the node is back, and newer ones do not.
  await w.eu.post(`/v1/node/${ID}/eligibility`, { Eligibility: 'eligible' });
  const { outcome } = expectOutcome(t, await w.sync(), 'prep', 'unplaceable', 'completed');
  t.is(runs(), outcome === 'completed' ? 2 : 1);
});

test("neither a batch job nor a system job passes on its earlier version's allocations", async (t) => {
  const w = await createWorld(t);
  const files = (options = {}) => ({
    'once.nomad': batch('once', 'true', options),
    'agent.nomad': good('agent', { type: 'system', ...options }),
    'drover.toml': '[defaults]\nplacement_timeout = "1s"\n',
  });
  await w.deploy(files());
  await w.commit(files(NOWHERE.datacenters));
  const result = await w.sync();
  for (const id of ['once', 'agent']) expectOutcome(t, result, id, 'unplaceable');
});
