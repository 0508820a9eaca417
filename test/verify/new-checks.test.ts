// A commit changes the checks of a version that already has its verdict.
import test from 'ava';
import { startGitHub } from '../support/forges/index.ts';
import { createWorld, eventually, filePrometheus, good, idle, startOperator, type World } from '../support/index.ts';
import { ERRORS, hasSucceeded, liveVersion, scale, settings, SMOKE, web } from './support.ts';
import { slowTest, variants } from '../support/quick.ts';

const upTo = (max: number, more = '') => settings(ERRORS.replace('0.1', String(max)), more);
const versionOf = async (w: World) => (await w.eu.job('web')).Version;
const waitFor = async (w: World, sha: string) => (await w.drover(`wait --json --commit ${sha}`)).job('web').outcome;

/** Version 2 runs with half of its requests failing, under no checks. */
async function uncheckedWorld(t, more = '') {
  const w = await createWorld(t);
  const github = await startGitHub(t);
  Object.assign(w.env, github.env, { DROVER_PROMETHEUS_URL: (await filePrometheus()).address });
  await w.deploy({ ...(await web(1, 0)), 'drover.toml': `[[jobs]]\npath = "web.nomad.hcl"\n${more}` });
  const sha = await w.commit(await web(2, 0.5));
  await w.sync();
  return { w, github, sha };
}

test('a new check judges the running version and undoes nothing, and a corrected one judges it again', async (t) => {
  const { w, github, sha } = await uncheckedWorld(t);
  const strict = await w.commit(upTo(0.1));
  t.regex((await w.drover('plan')).output, /nothing is restarted, but the live version is verified/);
  const failed = await w.sync();
  t.like(failed, { code: 3, json: { jobs: [{ outcome: 'failed', version: 1 }] } });
  t.regex(github.status(strict)!.description, /1 failed|errors/);
  t.false(github.statuses(strict).some(({ state }) => state === 'success'));

  const loose = await w.commit(upTo(1));
  t.regex((await w.sync()).job('web').summary, /v1, and verified/);
  t.is((await w.sync()).job('web').outcome, 'unchanged');
  t.is(await versionOf(w), 1);
  t.true(github.statuses(loose).some(({ description }) => description === 'matches Git, and verified'));
  const commits = [sha, strict, loose];
  t.deepEqual(
    commits.map((one) => github.status(one)?.state),
    ['success', 'failure', 'success'],
  );
  t.deepEqual(await Promise.all(commits.map((one) => waitFor(w, one))), ['deployed', 'failed', 'deployed']);
});

test('taking the checks away, and putting the same ones back, asks nothing of a version that passed', async (t) => {
  const { w } = await uncheckedWorld(t);
  await w.deploy(upTo(1));
  for (const toml of [{ 'drover.toml': '' }, upTo(1)]) {
    await w.commit(toml);
    t.is((await w.sync()).job('web').outcome, 'unchanged');
  }
});

test('reverting the check that a running version failed makes it good again', async (t) => {
  const { w, github } = await uncheckedWorld(t);
  await w.commit(upTo(0.1));
  await w.sync();
  const revert = await w.commit({ 'drover.toml': '' });
  t.like((await w.sync()).job('web'), { outcome: 'unchanged', held: false });
  t.is(github.status(revert)?.state, 'success');
  t.is(await versionOf(w), 1);
});

test('a rollback turns red every commit that was green by the version, whatever their checks', async (t) => {
  const { w, github, sha } = await uncheckedWorld(t);
  const checked = await w.commit(upTo(1));
  await w.sync();
  const later = await w.commit(await web(3, 0));
  await w.sync();
  t.is((await w.drover(`rollback web --to ${sha}`)).code, 0);
  const states = () => [sha, checked, later].map((one) => github.status(one)?.state);
  t.deepEqual(states(), ['success', 'success', 'failure']);
  await w.drover('retry web');
  await w.sync();
  t.is((await w.drover('rollback web --to v0')).code, 0);
  t.deepEqual(states(), ['failure', 'failure', 'failure']);
});

slowTest('a tighter check counts though its pass left the job out while the old check was passed', async (t) => {
  const { w, github } = await uncheckedWorld(t);
  const lasting = { 'drover.toml': upTo(1)['drover.toml'].replace('verify_for = "1s"', 'verify_for = "6s"') };
  await w.commit({ ...lasting, ...(await web(3, 0.5)), 'other.nomad.hcl': idle('other') });
  const older = w.spawn('sync --json');
  await eventually(async () => /is being verified/.test((await w.drover('status')).stdout));
  const strict = await w.commit(upTo(0.1));
  await w.drover('sync --only other');
  await older.done;
  t.regex((await w.sync()).job('web').outcome, /^(failed|rolled-back)$/);
  t.is(github.status(strict)?.state, 'failure');
});

test('a check that comes during a rollout without any judges that rollout', async (t) => {
  const w = await createWorld(t);
  w.env.DROVER_PROMETHEUS_URL = (await filePrometheus()).address;
  const update = { canary: 1 };
  const remote = await w.publish();
  await w.deploy(await web(1, 0, { update }));
  await w.commit(await web(2, 0.5, { update }));
  const operator = await startOperator(w, `--interval 1s --repo ${remote.cloneUrl}`);
  await operator.job('web', { outcome: 'awaiting-promotion' });
  const strict = await w.commit(upTo(0.1));
  await operator.job('web', { outcome: 'rolled-back' });
  await operator.until(async () => (await remote.status(strict))?.state === 'failure');
  t.is(await liveVersion(w), 1);
});

const CHANGES_BY_HAND = {
  scale: (w: World) => scale(w, 2).then(() => hasSucceeded(w, 2)),
  stop: (w: World) => w.eu.stop('web'),
  purge: (w: World) => w.eu.purge('web'),
};

for (const [what, change] of variants(Object.entries(CHANGES_BY_HAND))) {
  test(`a ${what} by hand is no way round a new check`, async (t) => {
    const { w, github, sha } = await uncheckedWorld(t, 'keep_count = ["app"]');
    await change(w);
    const strict = await w.commit(upTo(0.1, 'keep_count = ["app"]'));
    t.is((await w.sync()).job('web').outcome, 'failed');
    t.is(await liveVersion(w), 2);
    t.deepEqual([github.status(sha)?.state, github.status(strict)?.state], ['success', 'failure']);
  });
}

test('a new check that could never pass is invalid, and leaves the verdict alone', async (t) => {
  const { w } = await uncheckedWorld(t);
  const canaried = { update: { canary: 1, auto_promote: true } };
  await w.commit(settings(ERRORS.replace('error_ratio', 'sum(')));
  for (const command of ['plan', 'sync']) t.is((await w.drover(`${command} --json`)).job('web').outcome, 'invalid');
  await w.commit({ 'drover.toml': '' });
  t.is((await w.sync()).job('web').outcome, 'unchanged');
  await w.deploy({ 'web.nomad.hcl': good('web', { version: 3, ...canaried }) });
  await w.commit(upTo(1));
  t.regex((await w.sync()).job('web').summary, /Take auto_promote out/);
});

test('a smoke test that comes with its check is waited for, and is not run again for another check', async (t) => {
  const { w } = await uncheckedWorld(t);
  await w.commit({ ...settings(SMOKE), 'smoke.nomad.hcl': idle('smoke', { script: 'exit 0' }) });
  t.is((await w.sync()).job('web').outcome, 'deployed');
  await w.commit(settings(SMOKE + ERRORS.replace('0.1', '1')));
  t.is((await w.sync()).job('web').outcome, 'deployed');
  t.is((await w.eu.get('/v1/jobs?prefix=smoke/')).length, 1);
});

slowTest('a retry under a looser check belongs to the commit that loosened it', async (t) => {
  const { w } = await uncheckedWorld(t);
  await w.commit({ ...upTo(0.1), ...(await web(3, 0.5)) });
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
  const loose = await w.commit(upTo(1));
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
  await w.drover('retry web');
  t.is((await w.sync()).job('web').outcome, 'deployed');
  await w.deploy({ 'other.nomad.hcl': idle('other') });
  t.is(await waitFor(w, loose), 'deployed');
});

test('an operator keeps a commit pending until the running version has faced its new check', async (t) => {
  const w = await createWorld(t);
  w.env.DROVER_PROMETHEUS_URL = (await filePrometheus()).address;
  const remote = await w.publish();
  await w.commit(await web(1, 0));
  const operator = await startOperator(w, `--interval 1s --repo ${remote.cloneUrl}`);
  await operator.job('web', { outcome: 'deployed' });
  const misspelt = await w.commit(settings(ERRORS.replace('error_ratio', 'misspelt'), 'timeout = "4s"'));
  t.is(await waitFor(w, misspelt), 'timed-out');
  await operator.until(async () => (await remote.status(misspelt))?.state === 'failure');
  const mended = await w.commit(upTo(1));
  t.is(await waitFor(w, mended), 'deployed');
  t.false((await remote.statuses(misspelt)).some(({ state }) => state === 'success'));
  t.is(await waitFor(w, misspelt), 'timed-out');
});

test('a change by hand that is only reported keeps a commit with a new check from being green', async (t) => {
  const { w, github } = await uncheckedWorld(t, 'on_drift = "report"');
  await scale(w, 2);
  const strict = await w.commit(upTo(0.1, 'on_drift = "report"'));
  t.regex((await w.sync()).job('web').summary, /its new checks cannot run/);
  t.is(github.status(strict)?.state, 'pending');
  await w.drover('retry web');
  t.is((await w.sync()).job('web').outcome, 'failed');
  t.is(await liveVersion(w), 2);
});

slowTest('nothing goes back past a version that only a later check has failed', async (t) => {
  const { w } = await uncheckedWorld(t);
  const ends = async (outcome: string) => {
    t.is((await w.sync()).job('web').outcome, outcome);
    t.is(await liveVersion(w), 2);
  };
  await w.commit(upTo(0.1));
  await ends('failed');
  await w.drover('retry --restart web');
  await ends('failed');
  await w.commit(await web(3, 0.5));
  await ends('failed');
  await w.commit({ ...upTo(0.6), ...(await web(4, 0.9)) });
  await ends('rolled-back');
});

test('a rollback that a suspension has kept back is called off when the check is corrected', async (t) => {
  const { w } = await uncheckedWorld(t);
  await w.commit({ ...settings(ERRORS.replace('error_ratio', 'misspelt'), 'timeout = "4s"'), ...(await web(3, 0.5)) });
  await eventually(async () => (await w.sync()).job('web').summary.includes('not verified'));
  await w.commit(settings(ERRORS.replace('error_ratio', 'sum(')));
  t.is((await w.sync()).job('web').outcome, 'invalid');
  await w.drover('suspend web');
  await w.commit(upTo(0.1));
  t.regex((await w.sync()).job('web').summary, /not rolled back while it is suspended/);
  await w.commit(upTo(1));
  await w.drover('resume web');
  t.is((await w.sync()).job('web').outcome, 'deployed');
  t.is(await liveVersion(w), 3);
});
