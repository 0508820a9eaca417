import test from 'ava';
import { bad, createWorld, good, idle } from '../../support/index.ts';
import { defaults, expectOutcome, untilDeployment } from '../expect.ts';

const canary = (version: number, more = {}) => ({
  'api.nomad.hcl': good('api', { version, update: { canary: 1, ...more } }),
});
const PROMOTE = /^(POST|PUT) \/v1\/deployment\/promote\//;

test('promote_after promotes a group-level canary once it has been healthy that long', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  await w.deploy({ ...canary(1), ...defaults('promote_after = "3s"') });
  const sha = await w.commit(canary(2));
  const promotion = (await w.proxy()).hold(PROMOTE);

  const sync = w.spawn('sync --json');
  await sync.until(() => promotion.hits);
  const asked = Date.now();
  const { DeploymentStatus } = (await w.eu.allocations('api')).find((alloc) => alloc.JobVersion === 1);
  t.true(DeploymentStatus.Healthy);
  t.true(asked - Date.parse(DeploymentStatus.Timestamp) >= 3000, 'not promoted early');
  t.not((await remote.status(sha))?.state, 'success');
  promotion.lift();

  expectOutcome(t, await sync.done, 'api', 'deployed');
  t.like(await w.eu.deployment('api'), { Status: 'successful', TaskGroups: { app: { Promoted: true } } });
  t.is((await remote.status(sha))?.state, 'success');
});

test('auto_promote is waited through', async (t) => {
  const w = await createWorld(t);
  await w.deploy(canary(1, { auto_promote: true }));
  await w.commit(canary(2, { auto_promote: true }));
  expectOutcome(t, await w.sync(), 'api', 'deployed');
  t.like(await w.eu.deployment('api'), { JobVersion: 1, Status: 'successful' });
});

test('a canary that crashes is never promoted, and the old allocation keeps running', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...canary(1), ...defaults('promote_after = "1s"') });
  const before = await w.eu.running('api');
  await w.commit({ 'api.nomad.hcl': bad('api', { update: { canary: 1, auto_revert: true } }) });
  expectOutcome(t, await w.sync(), 'api', 'rolled-back');
  t.deepEqual(await w.eu.running('api'), before);
});

test('a manual canary gives up its slot, and its commit turns green after promotion', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  await w.deploy(canary(1));
  const sha = await w.commit({ ...canary(2), 'worker.nomad.hcl': idle('worker') });

  const first = await w.sync('--concurrency', '1');
  expectOutcome(t, first, 'api', 'awaiting-promotion');
  t.is(first.job('worker').outcome, 'deployed');
  t.is((await remote.status(sha))?.state, 'pending');
  expectOutcome(t, await w.sync(), 'api', 'awaiting-promotion');

  await w.eu.promote('api');
  await untilDeployment(w.eu, 'api', 1, 'successful');
  expectOutcome(t, await w.sync(), 'api', 'deployed', 'unchanged');
  t.is((await remote.status(sha))?.state, 'success');
  t.is((await remote.status(sha, `drover/default/eu/${w.namespace}/api`))?.state, 'success');
});

test('--wait-for-promotion waits for a person, while queued jobs go ahead', async (t) => {
  const w = await createWorld(t);
  await w.deploy(canary(1));
  await w.commit({ ...canary(2), 'worker.nomad.hcl': idle('worker') });

  const sync = w.spawn('sync --json --wait-for-promotion --concurrency 1');
  await sync.until(() => w.eu.job('worker'));
  await sync.waitFor(/promot/);
  await sync.until(async () =>
    (await w.eu.allocations('api')).some((a) => a.JobVersion && a.DeploymentStatus?.Healthy),
  );
  await w.eu.promote('api');
  expectOutcome(t, await sync.done, 'api', 'deployed');
});
