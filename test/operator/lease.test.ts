import { setTimeout as sleep } from 'node:timers/promises';
import test, { type ExecutionContext } from 'ava';
import { clientForLeases, Lease } from '../../src/ledger/lease.ts';
import { createWorld, eventually, type World } from '../support/index.ts';

const PATH = '/v1/var/drover/leases/post';

function contender(t: ExecutionContext, w: World, instance: string, { ttl = 600_000, regions = ['eu', 'us'] } = {}) {
  const endpoint = { address: w.nomad.address, token: () => undefined, tls: {}, timeout: 60_000 };
  const nomad = clientForLeases({ endpoint, byRegion: {} }, 600_000);
  const about = { namespace: w.namespace, name: 'post', instance, ttl };
  const lease = new Lease({ nomad, ...about, regions: () => regions, news: () => '', changed: () => {} });
  t.teardown(() => lease.release().then(() => nomad.close()));
  return lease;
}

test('of many that start at once one leads, and one again when it lets go', async (t) => {
  const w = await createWorld(t);
  let leases = ['a', 'b', 'c', 'd', 'e'].map((instance) => contender(t, w, instance));
  while (leases.length > 0) {
    await Promise.all(leases.map((lease) => lease.look()));
    const leaders = leases.filter(({ leading }) => leading);
    t.is(leaders.length, 1);
    await leaders[0].release();
    leases = leases.filter((lease) => lease !== leaders[0]);
  }
});

test('two that led in regions cut off from each other become one when they meet', async (t) => {
  const w = await createWorld(t);
  const [east, west] = [['eu'], ['us']];
  const [a, b] = [contender(t, w, 'a', { regions: east }), contender(t, w, 'b', { regions: west })];
  await Promise.all([a.look(), b.look()]);
  t.deepEqual([a.leading, b.leading], [true, true]);
  east.push('us');
  west.unshift('eu');
  await eventually(() => !b.leading);
  t.true(a.leading);
  t.is(b.leader?.instance, 'a');
});

test("a rival is waited for by its own lease time, not by the observer's", async (t) => {
  const w = await createWorld(t);
  const json = JSON.stringify({ id: 'x', instance: 'rival', ttl: 600_000, news: '', count: 1 });
  await w.us.put(PATH, { Items: { format: '1', json } });
  const lease = contender(t, w, 'hasty', { ttl: 300, regions: ['us'] });
  await lease.look();
  await eventually(() => lease.leader?.instance === 'rival');
  await sleep(600);
  await lease.look();
  t.false(lease.leading);
});

test('a damaged lease expires like any other', async (t) => {
  const w = await createWorld(t);
  await w.eu.put(PATH, { Items: { format: '1', json: '{' } });
  const lease = contender(t, w, 'a', { ttl: 2000 });
  await lease.look();
  await eventually(() => lease.leading);
  t.is(JSON.parse((await w.eu.get(PATH)).Items.json).instance, 'a');
});
