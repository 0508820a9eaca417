import test from 'ava';
import { createWorld, eventually, freePort, good, privateNomad, REGISTER, type World } from '../../support/index.ts';
import { defaults, expectOutcome, explanation } from '../expect.ts';
import { variants } from '../../support/quick.ts';

const TOO_MUCH = 900_000;
const NO_SUCH_NODE = 'constraint {\n attribute = "${attr.kernel.name}"\n value = "plan9"\n}';

/** A network block whose static port the job "squatter" holds, on every address: Nomad would fall back to ::1. */
async function takenPort(w: World): Promise<string> {
  const [{ ID }] = await w.eu.get('/v1/nodes');
  const { NodeNetworks } = (await w.eu.get(`/v1/node/${ID}`)).NodeResources;
  const count = NodeNetworks.flatMap((network) => network.Addresses ?? []).length;
  const inGroup = `network {\n port "http" { static = ${await freePort()} }\n}`;
  await w.eu.run(good('squatter', { inGroup, count }));
  await eventually(async () => (await w.eu.get('/v1/job/squatter/evaluations')).some((e) => e.Status === 'complete'));
  return inGroup;
}

/** Three groups: one fits, one wants too much memory, one wants a port that another job holds. */
async function crowded(w: World): Promise<string> {
  const inGroup = await takenPort(w);
  return good('shop', { groups: [{ name: 'fits' }, { name: 'hungry', memory: TOO_MUCH }, { name: 'edge', inGroup }] });
}

test('groups that cannot be placed are named, with what is short, while sync still waits', async (t) => {
  const w = await createWorld(t);
  await w.commit({ 'shop.nomad.hcl': await crowded(w), ...defaults('placement_timeout = "1h"') });
  const sync = w.spawn('sync');
  await sync.waitFor(/hungry.*memory/);
  await sync.waitFor(/edge.*port/);
  t.is(sync.child.exitCode, null);
});

test('on_unplaceable = "fail" registers nothing and leaves the running version alone', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'shop.nomad.hcl': good('shop', { name: 'fits' }), ...defaults('on_unplaceable = "fail"') });
  const before = await w.eu.running('shop');
  await w.commit({ 'shop.nomad.hcl': await crowded(w) });
  const proxy = await w.proxy();

  const job = expectOutcome(t, await w.sync(), 'shop', 'unplaceable');
  t.regex(explanation(job), /hungry.*memory/);
  t.regex(explanation(job), /edge.*port/);
  t.is(proxy.count(REGISTER), 0);
  t.is((await w.eu.job('shop')).Version, 0);
  t.deepEqual(await w.eu.running('shop'), before);
});

test('capacity that comes while sync waits gives deployed and a green commit', async (t) => {
  const w = await createWorld(t, { nomad: await privateNomad(t, { memory: 256 }) });
  const remote = await w.publish();
  await w.eu.run(good('hog', { memory: 200 }));
  await eventually(async () => (await w.eu.running('hog')).length);
  const sha = await w.commit({ 'web.nomad.hcl': good('web', { memory: 200 }) });

  const sync = w.spawn('sync --json');
  await sync.until(async () => (await w.eu.get('/v1/job/web/evaluations')).some((e) => e.Status === 'blocked'));
  await sync.waitFor(/memory/);
  await w.eu.stop('hog');

  expectOutcome(t, await sync.done, 'web', 'deployed');
  t.is((await remote.status(sha))?.state, 'success');
});

test('capacity that comes after placement_timeout corrects the verdict on the next pass', async (t) => {
  const w = await createWorld(t);
  const inGroup = await takenPort(w);
  await w.commit({ 'web.nomad.hcl': good('web', { inGroup }), ...defaults('placement_timeout = "1s"') });
  t.regex(explanation(expectOutcome(t, await w.sync(), 'web', 'unplaceable')), /app.*port/);

  await w.eu.purge('squatter');
  await eventually(async () => (await w.eu.deployment('web')).Status === 'successful');
  t.like(expectOutcome(t, await w.sync(), 'web', 'deployed', 'unchanged'), { version: 0 });
});

for (const type of variants(['system', 'sysbatch', 'batch'] as const)) {
  for (const [short, options, reason] of [
    ['a constraint', { inGroup: NO_SUCH_NODE }, /kernel\.name/],
    ['memory', { memory: TOO_MUCH }, /memory/],
  ] as const) {
    test(`a ${type} job that ${short} keeps off every node is unplaceable, on later passes too`, async (t) => {
      const files = { 'agent.nomad.hcl': good('agent', { type, ...options }), ...defaults('placement_timeout = "1s"') };
      const w = await createWorld(t, { files });
      t.regex(explanation(expectOutcome(t, await w.sync(), 'agent', 'unplaceable')), reason);
      expectOutcome(t, await w.sync(), 'agent', 'unplaceable');
    });
  }
}
