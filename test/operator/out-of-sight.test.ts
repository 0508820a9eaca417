// The operator's interval is an hour, so nothing here is found by polling.
import test, { type ExecutionContext } from 'ava';
import { Freshness } from '../../src/decide/freshness.ts';
import { browserTest, openPage } from '../support/browser.ts';
import { ANY, createWorld, good, idle, privateNomad, type RunningOperator, startOperator } from '../support/index.ts';
import { defaults } from '../sync/expect.ts';

const IN_SIGHT = { drift: 'in-sync' };
const OUT_OF_SIGHT = { drift: 'unknown', health: 'unknown', lastSeen: /^\d{4}-.*Z$/ };

async function expectOutOfSight(t: ExecutionContext, operator: RunningOperator, id: string, region: string) {
  const { lastSeen } = await operator.job(id, { region, ...OUT_OF_SIGHT });
  t.is(await operator.metric('drover_jobs_drift', { region, drift: 'unknown' }), 1);
  t.is(await operator.metric('drover_jobs_health', { region, health: 'unknown' }), 1);
  t.is(await operator.metric('drover_last_seen_timestamp_seconds', { region }), Date.parse(lastSeen) / 1000);
  t.like(await (await operator.fetch(`/api/v1/jobs?region=${region}`)).json(), { counts: { ok: 0 } });
}

test('with Nomad away, leader and standby say unknown, and afterwards show what happened meanwhile', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': good('web'), ...defaults('heal_after = "1h"') } });
  const nomad = await w.proxy();
  const replicas = [await startOperator(w), await startOperator(w)];
  for (const operator of replicas) await operator.job('web', { ...IN_SIGHT, outcome: 'deployed', health: 'healthy' });

  const outage = nomad.outage();
  await w.eu.stop('web');
  for (const operator of replicas) await expectOutOfSight(t, operator, 'web', 'eu');
  outage.lift();
  for (const operator of replicas) await operator.job('web', { drift: 'stopped', health: 'down', lastSeen: null });
});

browserTest('when reads hang, the pages say since when nothing is known, until they answer', async (t) => {
  const w = await createWorld(t, { files: { 'rpc.nomad.hcl': idle('rpc') } });
  const nomad = await w.proxy();
  // No call gives up during the test.
  const operator = await startOperator(w, '--nomad-timeout 1h');
  await operator.job('rpc', { ...IN_SIGHT, outcome: 'deployed' });
  const page = await openPage(t);
  const sees = (where: string, hasText: RegExp) => page.locator(where, { hasText }).first().waitFor();
  await page.goto(operator.url);
  await sees('h1', /Nomad matches Git/);

  const hang = nomad.hold(ANY);
  await sees(
    '#notices',
    /No recent view of region eu\. It was last seen .+, so the drift and health of its jobs are unknown/,
  );
  await sees('tbody tr', /Last seen .*unknown\s*unknown/s);
  t.is(await page.locator('#tile-ok b').innerText(), '0');
  await expectOutOfSight(t, operator, 'rpc', 'eu');
  await page.getByRole('link', { name: /rpc/ }).click();
  await sees('#facts', /Drift\s*unknown\s*Health\s*unknown\s*Last seen/);

  hang.lift();
  await sees('#facts', /Drift\s*in sync/);
  t.notRegex(await page.locator('main').innerText(), /last seen/i);
});

test("a dead region's jobs are unknown, and the other's are not", async (t) => {
  const nomad = await privateNomad(t, { regions: ['eu', 'us'], client: false });
  const w = await createWorld(t, { nomad });
  await w.commit({ 'rpc.nomad.hcl': idle('rpc'), ...defaults('regions = ["eu", "us"]') });
  const operator = await startOperator(w);
  for (const region of ['eu', 'us']) await operator.job('rpc', { region, ...IN_SIGHT, outcome: 'deployed' });

  await nomad.agent('us').kill();
  await expectOutOfSight(t, operator, 'rpc', 'us');
  t.like(
    (await operator.jobs()).find(({ region }) => region === 'eu'),
    { ...IN_SIGHT, lastSeen: null },
  );
});

test('an idle operator keeps its jobs in sight, though it writes nothing', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'rpc.nomad.hcl': idle('rpc') });
  const operator = await startOperator(w, '--dry-run');
  await operator.job('rpc', IN_SIGHT);
  const seenAt = () => operator.metric('drover_last_seen_timestamp_seconds', { region: 'eu' });
  const [first, drifts] = [await seenAt(), new Set<string>()];
  await operator.until(async () => {
    drifts.add((await operator.jobs())[0].drift);
    return (await seenAt()) > first + 25;
  });
  t.deepEqual([...drifts], ['in-sync']);
});

test('a region that was lost is found again only by a pass', (t) => {
  const freshness = new Freshness();
  freshness.passed(['eu', 'us'], 0);
  freshness.heard('eu', 9000);
  freshness.heard('eu', 21_000);
  freshness.heard('us', 22_000);
  t.deepEqual([freshness.lostSince('eu'), freshness.lostSince('us'), freshness.needsPass(22_000)], [null, 0, true]);
  freshness.passed(['us'], 23_000);
  t.deepEqual([freshness.lostSince('eu'), freshness.lostSince('us')], [21_000, null]);
});

test('a sighting in the future is not a recent one', (t) => {
  const freshness = new Freshness();
  freshness.passed(['eu'], 3_600_000);
  t.deepEqual([freshness.needsPass(0), freshness.expire(0), freshness.lostSince('eu')], [true, true, 3_600_000]);
});
