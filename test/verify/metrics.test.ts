// Checks by query, against a real Prometheus.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { slowTest } from '../support/quick.ts';
import {
  bad,
  ANY,
  createWorld,
  deadAddress,
  eventually,
  filePrometheus,
  FOREVER,
  good,
  startOperator,
  startProxy,
} from '../support/index.ts';
import { ERRORS, hasSucceeded, liveVersion, scale, settings, SMOKE, verifiedWorld, web } from './support.ts';

const CANARY = { count: 2, update: { canary: 1 } };

test('a version that serves errors is rolled back, with the reading on its commit, and a fix deploys', async (t) => {
  const w = await verifiedWorld(t, settings(ERRORS, 'keep_count = ["app"]'));
  const remote = await w.publish();
  await w.eu.scale('web', 'app', 2);
  const sha = await w.commit(await web(2, 0.5));
  const result = await w.sync();
  t.is(result.code, 3, result.output);
  t.like(result.job('web'), { outcome: 'rolled-back', reasons: ['check "errors": it read 0.5, above its max of 0.1'] });
  t.is((await remote.status(sha))?.state, 'failure');
  t.regex((await remote.status(sha))!.description, /failed but rolled back to v\d: check "errors": it read 0.5/);
  t.is(await liveVersion(w), 1);
  t.is((await w.eu.running('web')).length, 2);

  const { Version } = await w.eu.job('web');
  t.like((await w.sync()).job('web'), { outcome: 'rolled-back', held: true });
  t.is((await w.eu.job('web')).Version, Version);
  t.regex((await w.deploy(await web(3, 0.01))).job('web').summary, /^deployed v\d, and verified/);
});

test('bad canaries are never promoted, and good ones are with no person', async (t) => {
  const w = await verifiedWorld(t, settings(), CANARY);
  const before = await w.eu.running('web');
  await w.commit(await web(2, 0.5, CANARY));
  const result = await w.sync();
  t.is(result.job('web').outcome, 'rolled-back', result.output);
  t.deepEqual(await w.eu.running('web'), before);
  t.is((await w.eu.allocations('web')).length, 3);

  t.is((await w.deploy(await web(3, 0, CANARY))).job('web').outcome, 'deployed');
  t.false((await w.eu.running('web')).some((id) => before.includes(id)));
  t.regex((await w.drover('history web')).stdout, /canaries promoted, having passed their checks/);
});

test('canaries that have passed are still watched until they are promoted', async (t) => {
  const w = await verifiedWorld(t, settings(ERRORS, 'promote_after = "10m"'), CANARY);
  const { publish } = await filePrometheus();
  const script = `${publish('error_ratio', 0)}; until [ -e ${w.tmp}/ail ]; do sleep 0.3; done; ${publish('error_ratio', 1)}; ${FOREVER}`;
  await w.commit({ 'web.nomad.hcl': good('web', { ...CANARY, version: 2, script }) });
  const sync = w.spawn('sync --json');
  await sync.waitFor(/verifying[^]*web: canaries/);
  writeFileSync(join(w.tmp, 'ail'), '');
  t.is((await sync.done).job('web').outcome, 'rolled-back', sync.stderr);
});

test('a change that was run by hand and then committed is verified, and not undone', async (t) => {
  const w = await verifiedWorld(t);
  const files = await web(2, 0.5);
  await w.eu.run(files['web.nomad.hcl']);
  await w.commit(files);
  t.like((await w.sync()).job('web'), {
    outcome: 'failed',
    reasons: ['check "errors": it read 0.5, above its max of 0.1'],
  });
  t.is(await liveVersion(w), 2);
});

test('a first version that fails its check has nothing to go back to', async (t) => {
  const w = await verifiedWorld(t);
  await w.commit({ 'web.nomad.hcl': (await web(1, 0.5))['web.nomad.hcl'].replace('"web"', '"new"') });
  const { outcome, summary } = (await w.sync()).job('new');
  t.is(outcome, 'failed');
  t.regex(summary, /it read 0.5.*no good version to go back to/);
});

for (const [what, { ratio = 0, checks = ERRORS, isDown = false }, why] of [
  ['a misspelt metric', { checks: ERRORS.replace('error_ratio', 'eror_ratio') }, /has no data/],
  ["an idle service's NaN", { ratio: 'NaN' }, /NaN/],
  ['a Prometheus outage', { isDown: true }, /Prometheus cannot be reached/],
] as const) {
  test(`${what} gives no green, and promotes and undoes nothing`, async (t) => {
    const w = await verifiedWorld(t, settings(checks, 'timeout = "8s"'), CANARY);
    if (isDown) w.env.DROVER_PROMETHEUS_URL = await deadAddress();
    await w.commit(await web(2, ratio, CANARY));
    let result = await w.sync();
    // On a busy machine the canary itself can take that long.
    while (!/verified/.test(result.job('web').summary) && result.job('web').outcome === 'timed-out')
      result = await w.sync();
    t.not(result.code, 0);
    t.is(result.job('web').outcome, 'timed-out', result.output);
    t.regex(result.job('web').summary, why);
    t.is(await liveVersion(w), 2);
    t.like(await w.eu.deployment('web'), { Status: 'running', TaskGroups: { app: { Promoted: false } } });
  });
}

test('the operator plots the readings, and goes on once Prometheus is back', async (t) => {
  const w = await verifiedWorld(t, settings(ERRORS, 'timeout = "5m"'));
  const proxy = await startProxy(t, (await filePrometheus()).address);
  const env = { DROVER_PROMETHEUS_URL: proxy.url, DROVER_PROMETHEUS_TOKEN: 'prom-Hs81kqPz' };
  const outage = proxy.outage();
  await w.commit(await web(2, 0.05));
  const operator = await startOperator(w, [], { env });
  const path = `/jobs/eu/${w.namespace}/web`;
  const checks = async () => (await (await operator.fetch(`/api/v1${path}`)).json()).checks;
  await operator.until(async () => (await checks())[0].readings.length > 1);
  t.like((await checks())[0], { name: 'errors', min: null, max: 0.1, readings: [{ value: null, state: 'none' }] });
  t.like(await operator.job('web'), { rolling: true, progress: { phase: 'verifying' } });
  outage.lift();
  await operator.job('web', { outcome: 'deployed' });
  t.like((await checks())[0].readings.at(-1), { value: 0.05, state: 'good' });
  const page = await (await operator.fetch(path)).text();
  t.regex(page, /aria-label="errors: last read 0.05; max 0.1"/);
  const times = (await checks())[0].readings.map(({ at }) => at.slice(11, 19));
  t.regex(page, new RegExp(`class="axis".*>${times[0]}</text>.*>${times.at(-1)}</text>`));
  t.is(proxy.seen().at(-1)!.headers.authorization, 'Bearer prom-Hs81kqPz');
  t.false(operator.process.stderr.includes('prom-Hs81kqPz'));
});

const SCALES = { count: 1, inGroup: 'scaling {\nmin = 0\nmax = 5\n}' };

/** `ratio` is that of a second group, and `own` that of the first. */
async function withWorker(version: number, ratio: number, own = 0, count = 0) {
  const [main, worker] = [await web(version, own, SCALES), await web(version, ratio, { ...SCALES, count })];
  const group = /group "app"[^]*(?=\})/.exec(worker['web.nomad.hcl'])![0].replace('"app"', '"worker"');
  return { 'web.nomad.hcl': main['web.nomad.hcl'].replace(/\}\s*$/, () => `${group}}`) };
}

test('a group that is scaled to 0 after a bad reading keeps its version from passing until it runs again', async (t) => {
  const w = await verifiedWorld(t, settings(ERRORS, 'timeout = "5m"'));
  const proxy = await startProxy(t, (await filePrometheus()).address);
  const reading = { status: 'success', data: { resultType: 'vector', result: [{ metric: {}, value: [0, '0.5'] }] } };
  await w.commit(await withWorker(2, 0, 0, 1));
  let [asked, isUp] = [0, false];
  const fault = proxy.add(/query/, async ({ response }) => {
    const isFirst = isUp && asked++ === 0;
    response.writeHead(isFirst ? 200 : 503).end(isFirst ? JSON.stringify(reading) : '');
  });
  w.env.DROVER_PROMETHEUS_URL = proxy.url;
  const sync = w.spawn('sync --json');
  await sync.until(async () => /check "errors"/.test((await w.drover('status')).output));
  isUp = true;
  await sync.until(() => asked > 1);
  await eventually(() => w.eu.scale('web', 'worker', 0));
  fault.lift();
  t.is((await sync.done).job('web').outcome, 'timed-out');
  t.is((await w.sync()).job('web').outcome, 'timed-out');
  await eventually(() => w.eu.scale('web', 'worker', 1));
  t.is((await w.sync()).job('web').outcome, 'deployed');
});

test('a version that arrives at a count of 0 is verified once it runs, and is until then none to go back to', async (t) => {
  const w = await verifiedWorld(t, settings(), SCALES);
  await scale(w, 0);
  t.regex((await w.deploy(await web(2, 0.5, SCALES))).job('web').summary, /verified once it runs/);
  await w.deploy(await web(3, 0.5, SCALES));
  await scale(w, 1);
  const result = await w.sync();
  t.is(result.job('web').outcome, 'rolled-back', result.output);
  t.is(await liveVersion(w), 1);
});

test('an autoscaled group that is at 0 while the others are verified is verified once it runs', async (t) => {
  const w = await verifiedWorld(t);
  await w.deploy(await withWorker(2, 0));
  t.regex((await w.deploy(await withWorker(3, 0.5))).job('web').summary, /count of 0 is verified once it runs/);
  await w.commit(await withWorker(4, 0.5, 0.5));
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
  await w.deploy(await withWorker(3, 0.5));
  await scale(w, 2);
  t.notRegex((await w.sync()).output, /verifying/);
  await eventually(() => w.eu.scale('web', 'worker', 1));
  const result = await w.sync();
  // Version 2 had that group at 0 too.
  t.is(result.job('web').outcome, 'failed', result.output);
  t.regex(result.job('web').summary, /^it is back at v\d, which was never verified with a group that runs now/);
  t.is(await liveVersion(w), 2);
  t.regex((await w.deploy(await withWorker(2, 0))).job('web').summary, /verified/);
});

test('a job that has vanished is verified again as it is healed, and its commit fails with its checks', async (t) => {
  const w = await verifiedWorld(t);
  const remote = await w.publish();
  const sha = await w.commit(await withWorker(2, 0));
  await w.sync();
  await w.eu.purge('web');
  t.regex((await w.sync()).job('web').summary, /and verified/);
  await w.eu.purge('web');
  const proxy = await startProxy(t, (await filePrometheus()).address);
  const reading = { status: 'success', data: { resultType: 'vector', result: [{ metric: {}, value: [0, '0.5'] }] } };
  proxy.answer(/query/, 200, JSON.stringify(reading));
  w.env.DROVER_PROMETHEUS_URL = proxy.url;
  t.is((await w.sync()).code, 3);
  t.like(await remote.status(sha), { state: 'failure' });
  t.regex((await remote.status(sha))!.description, /it read 0.5/);
});

test('auto_revert to a version that was never verified is no rollback, and "rollback" goes past it', async (t) => {
  const options = { ...SCALES, update: { auto_revert: true } };
  const w = await verifiedWorld(t, settings(), options);
  await scale(w, 0);
  await w.deploy(await web(2, 0.5, options));
  await scale(w, 1);
  await eventually(async () => (await w.eu.job('web')).Stable && (await w.eu.running('web')).length === 1);
  await w.commit({ 'web.nomad.hcl': bad('web', { version: 3, ...options }) });
  const job = (await w.sync()).job('web');
  t.is(job.outcome, 'failed');
  t.regex(job.summary, /never verified/);
  t.is((await w.drover('rollback web')).code, 0);
  t.is(await liveVersion(w), 1);
});

test('scaling to 0 is no way past checks that have begun, and a recheck of them still rolls back', async (t) => {
  const w = await verifiedWorld(t, settings(ERRORS, 'timeout = "5m"'), SCALES);
  const proxy = await startProxy(t, (await filePrometheus()).address);
  const outage = proxy.outage();
  w.env.DROVER_PROMETHEUS_URL = proxy.url;
  await w.commit(await web(2, 0.5, SCALES));
  const sync = w.spawn('sync --json');
  await sync.until(async () => /check "errors"/.test((await w.drover('status')).output));
  await scale(w, 0);
  t.like((await sync.done).job('web'), { outcome: 'timed-out' });
  t.regex((await w.drover('retry web --recheck')).stderr, /count of 0/);
  await scale(w, 1);
  t.is((await w.drover('retry web --recheck')).code, 0);
  outage.lift();
  const result = await w.sync();
  t.is(result.job('web').outcome, 'rolled-back', result.output);
});

test('a mistyped name does not keep the operator from rolling back the version that it was verifying', async (t) => {
  const named = (name: string) => ({
    'drover.toml': `name = "${name}"\n${settings(ERRORS, 'timeout = "5m"')['drover.toml']}`,
  });
  const w = await verifiedWorld(t, named('shop'));
  const proxy = await startProxy(t, (await filePrometheus()).address);
  const outage = proxy.outage();
  await w.commit(await web(2, 0.5));
  const operator = await startOperator(w, '--interval 1s', { env: { DROVER_PROMETHEUS_URL: proxy.url } });
  await operator.job('web', { summary: 'verifying' });
  await w.commit(named('shpo'));
  await operator.job('web', { outcome: 'conflict' });
  outage.lift();
  await operator.until(async () => (await liveVersion(w)) === 1);
  await w.commit(named('shop'));
  t.regex((await operator.job('web', { outcome: 'rolled-back' })).summary, /it read 0.5/);
});

test('plan and doctor try each query, and sync starts no version that could never pass', async (t) => {
  const w = await verifiedWorld(t, settings(ERRORS.replace('error_ratio', 'eror_ratio')));
  for (const command of ['plan', 'doctor'])
    t.regex((await w.drover(command)).output, /check "errors": the query has no data/);

  await w.commit({ ...settings(ERRORS.replace('error_ratio', 'sum(error_ratio')), ...(await web(2, 0)) });
  for (const command of ['plan', 'doctor', 'sync']) {
    const result = await w.drover(command);
    t.is(result.code, 1, result.output);
    t.regex(result.output, /check "errors": the query is malformed/);
  }
  const gateway = await startProxy(t, (await filePrometheus()).address);
  gateway.answer(ANY, 400, '{"errorType": "bad_data", "error": "no tenant for prom-Hs81kqPz"}');
  const env = { DROVER_PROMETHEUS_URL: gateway.url, DROVER_PROMETHEUS_TOKEN: 'prom-Hs81kqPz' };
  t.regex((await w.drover('plan', { env })).stdout, /no tenant for \(masked\)/);
  await w.commit(settings(SMOKE));
  for (const command of ['plan', 'sync'])
    t.regex((await w.drover(command)).stdout, /(invalid|blocked)[^]*no parameterized job "smoke"/);
  await w.commit(settings());
  t.regex((await w.drover('sync', { env: { DROVER_PROMETHEUS_URL: undefined } })).output, /--prometheus-url/);
  await w.commit(await web(2, 0, { update: { canary: 1, auto_promote: true } }));
  t.regex((await w.sync()).job('web').summary, /Take auto_promote out/);
  t.is((await w.eu.job('web')).Version, 0);
});

test('a running job that is taken over has to pass its checks, and is not undone if it fails them', async (t) => {
  const w = await createWorld(t);
  w.env.DROVER_PROMETHEUS_URL = (await filePrometheus()).address;
  const files = await web(1, 5);
  await w.eu.run(files['web.nomad.hcl']);
  await w.commit({ ...files, ...settings() });
  t.regex((await w.drover('plan')).stdout, /nothing is restarted, but the live version is verified for 1s/);
  const result = await w.sync();
  t.is(result.job('web').outcome, 'failed', result.output);
  t.like(await w.eu.job('web'), { Version: 0, Stop: false });

  const healthOnceAllRun = async (version: number) => {
    await hasSucceeded(w, version);
    return (await w.drover('drift --json')).job('web').health;
  };
  t.is(await healthOnceAllRun(0), 'degraded');
  await w.eu.scale('web', 'app', 2);
  t.is(await healthOnceAllRun(1), 'degraded');
  await w.eu.run((await web(2, 5))['web.nomad.hcl']);
  t.is(await healthOnceAllRun(2), 'unknown');
});

slowTest('a version that failed its check is no better for being asked for, and is not chosen later', async (t) => {
  const w = await verifiedWorld(t);
  await w.commit(await web(2, 0.5));
  t.like((await w.sync()).job('web'), { outcome: 'rolled-back', version: 1 });
  const asked = await w.drover('rollback web --to v1 --json');
  t.is(asked.code, 3, asked.output);
  t.regex(asked.job('web').summary, /v1, which is no good version/);
  t.is((await w.drover('drift --json')).job('web').health, 'degraded');
  await w.commit(await web(3, 0.5));
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
  t.is(await liveVersion(w), 1);
});

test("Nomad's own rollback to a version that failed its check is not called healthy", async (t) => {
  const w = await createWorld(t);
  w.env.DROVER_PROMETHEUS_URL = (await filePrometheus()).address;
  const update = { auto_revert: true };
  await w.commit({ ...settings(), ...(await web(1, 0.5, { update })) });
  t.is((await w.sync()).job('web').outcome, 'failed');
  await w.commit({ 'web.nomad.hcl': good('web', { version: 2, bad: true, update }) });
  const { outcome, summary } = (await w.sync()).job('web');
  t.is(outcome, 'failed');
  t.regex(summary, /^Nomad went back to v0, which had failed too/);
  t.is((await w.drover('drift --json')).job('web').health, 'degraded');
});

test("Nomad's revert of canaries that Drover aborted is no change by hand", async (t) => {
  const w = await createWorld(t);
  w.env.DROVER_PROMETHEUS_URL = (await filePrometheus()).address;
  const options = { update: { canary: 1, auto_revert: true } };
  await w.commit({ ...settings(), ...(await web(1, 0.5, options)) });
  await w.sync();
  await w.commit(await web(2, 0.5, options));
  t.regex((await w.sync()).job('web').summary, /no good version to go back to/);
  await hasSucceeded(w, 2);
  t.regex((await w.sync()).job('web').summary, /^Nomad's auto_revert has made v2/);
  // As once Nomad has collected them.
  (await w.proxy()).rewrite(/^GET \/v1\/job\/web\/deployments/, () => '[]');
  t.regex((await w.sync()).job('web').summary, /^Nomad's auto_revert has made v2/);
  t.like((await w.drover('drift --json')).job('web'), { drift: 'git-ahead', health: 'degraded' });
});

test('a plan that mends a check which timed out is not blocked by it', async (t) => {
  const w = await verifiedWorld(t, settings(ERRORS.replace('error_ratio', 'eror_ratio'), 'timeout = "6s"'));
  await w.commit(await web(2, 0));
  await eventually(async () => /not verified/.test((await w.sync()).job('web').summary));
  await w.commit(settings());
  const plan = await w.drover('plan --json');
  t.like(plan.job('web'), { action: 'none' }, plan.output);
  t.is((await w.sync()).job('web').outcome, 'deployed');
});
