// What a version's earlier verdict still counts for, while it is judged again and afterwards.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { startGitHub } from '../support/forges/index.ts';
import { createWorld, eventually, filePrometheus, good, idle, startOperator, type World } from '../support/index.ts';
import { ERRORS, liveVersion, settings, web } from './support.ts';

const upTo = (max: number, more = '') => settings(ERRORS.replace('0.1', String(max)), more);
const MISSPELT = settings(ERRORS.replace('error_ratio', 'misspelt'), 'timeout = "2s"');
const outcomeOf = async (w: World) => (await w.sync()).job('web').outcome;
const waited = async (w: World, flags = '') => (await w.drover(`wait --json ${flags}`.trim())).job('web').outcome;

async function measuredWorld(t): Promise<World> {
  const w = await createWorld(t);
  w.env.DROVER_PROMETHEUS_URL = (await filePrometheus()).address;
  return w;
}

async function nowReads(w: World, value: number | string): Promise<void> {
  const prometheus = await filePrometheus();
  for (const alloc of await w.eu.running('web')) await prometheus.override(alloc, value);
}

test('a version whose new check has no verdict is still the one to go back to', async (t) => {
  const w = await measuredWorld(t);
  await w.deploy(await web(1, 0));
  await w.deploy(await web(2, 0));
  const running = await w.eu.running('web');
  await w.commit(MISSPELT);
  t.is(await outcomeOf(w), 'timed-out');
  await w.commit({ ...upTo(0.1), ...(await web(3, 1, { update: { canary: 1 } })) });
  t.like((await w.sync()).job('web'), { outcome: 'rolled-back', rolledBackTo: 1 });
  t.true((await w.eu.running('web')).includes(running[0]));
});

test('so is one whose recheck has none, also for a person', async (t) => {
  const w = await measuredWorld(t);
  await w.deploy(await web(1, 0));
  await w.drover('retry web --recheck');
  await w.deploy(await web(2, 0));
  t.is((await w.drover('rollback web')).code, 0);
  t.is(await liveVersion(w), 1);
});

test('nothing goes back past a version that a later check failed, whatever was left unfinished since', async (t) => {
  const w = await measuredWorld(t);
  await w.deploy(await web(1, 0));
  await w.deploy(await web(2, 0.5));
  await w.commit(upTo(0.1));
  t.is(await outcomeOf(w), 'failed');
  for (const unfinished of [{}, await web(3, 0.5)]) {
    await w.commit({ ...MISSPELT, ...unfinished });
    t.is(await outcomeOf(w), 'timed-out');
  }
  await w.commit({ ...upTo(0.1), ...(await web(2, 0.5)) });
  t.is(await outcomeOf(w), 'failed');
  t.is(await liveVersion(w), 2);
  await w.commit(upTo(1));
  t.is(await outcomeOf(w), 'deployed');
});

test("a pruned job's first version is none to go back to", async (t) => {
  const w = await measuredWorld(t);
  await w.deploy({
    ...(await web(1, 0)),
    'other.nomad.hcl': idle('other'),
    'drover.toml': 'name = "shop"\nprune = true',
  });
  await w.deploy({ 'web.nomad.hcl': null });
  await w.commit({ 'drover.toml': `name = "shop"\n${upTo(0.1)['drover.toml']}`, ...(await web(2, 1)) });
  t.regex((await w.sync()).job('web').summary, /there is no good version to go back to/);
  t.is(await liveVersion(w), 2);
});

test('another check lifts no hold that a crash has caused', async (t) => {
  const w = await measuredWorld(t);
  const crash = join(w.tmp, 'crash');
  const script = `until rm '${crash}'; do sleep 0.2; done; exit 1`;
  const watchedFor = (time: string) => ({ 'drover.toml': `[defaults]\nverify_for = "${time}"` });
  await w.commit({ ...watchedFor('5m'), 'web.nomad.hcl': good('web', { script }) });
  const sync = w.spawn('sync --json');
  await eventually(async () => /is being verified/.test((await w.drover('status')).stdout));
  writeFileSync(crash, '');
  const { summary } = (await sync.done).job('web');
  await w.commit(watchedFor('1s'));
  t.like((await w.sync()).job('web'), { outcome: 'failed', held: true, summary });
});

test('a recheck that passes clears its commit for good', async (t) => {
  const w = await measuredWorld(t);
  const github = await startGitHub(t);
  Object.assign(w.env, github.env);
  const sha = await w.commit({ ...upTo(0.1), ...(await web(1, 1)) });
  t.is(await outcomeOf(w), 'failed');
  await nowReads(w, 0);
  await w.drover('retry web --recheck');
  const results = (await w.proxy()).hold(/PUT \/v1\/var\/drover\/commits/);
  const sync = w.spawn('sync');
  await sync.waitFor(/deployed/);
  t.is(await waited(w), 'deployed');
  results.lift();
  t.deepEqual([(await sync.done).code, await waited(w)], [0, 'deployed']);
  await w.deploy({ 'other.nomad.hcl': idle('other') });
  t.deepEqual([github.status(sha)?.state, await waited(w, `--commit ${sha}`)], ['success', 'deployed']);
});

test('an operator shows no success while a recheck has no verdict', async (t) => {
  const w = await measuredWorld(t);
  const remote = await w.publish();
  await w.commit(await web(1, 0));
  const operator = await startOperator(w, `--interval 1s --repo ${remote.cloneUrl}`);
  await operator.job('web', { outcome: 'deployed' });
  const sha = await w.commit(upTo(1, 'timeout = "5s"'));
  t.is(await waited(w), 'deployed');
  const successes = async () => (await remote.statuses(sha)).filter(({ state }) => state === 'success').length;
  await operator.until(async () => (await successes()) === 2);
  await nowReads(w, 'NaN');
  await w.drover('retry web --recheck');
  t.is(await waited(w), 'timed-out');
  await operator.until(async () => (await remote.status(sha))?.state === 'failure');
  t.is(await successes(), 2);
});

test('a commit that only changed a check stays green while its job awaits a heal', async (t) => {
  const w = await measuredWorld(t);
  const remote = await w.publish();
  await w.commit(await web(1, 0));
  const operator = await startOperator(w, `--interval 1s --repo ${remote.cloneUrl}`);
  await operator.job('web', { outcome: 'deployed' });
  const sha = await w.commit(upTo(1, 'heal_after = "1h"'));
  await operator.until(async () => (await remote.status(sha))?.state === 'success');
  await w.eu.stop('web');
  await operator.job('web', { outcome: 'waiting' });
  const next = await w.commit(await web(2, 0));
  await operator.until(async () => (await remote.status(next))?.state === 'success');
  t.is((await remote.status(sha))?.state, 'success');
});

test('a recheck that is overtaken is still owed when Git comes back to the version', async (t) => {
  const w = await measuredWorld(t);
  await w.deploy({ ...upTo(0.1), ...(await web(1, 0)) });
  await nowReads(w, 1);
  await w.drover('retry web --recheck');
  await w.commit(await web(2, 1, { update: { canary: 1 } }));
  t.is(await outcomeOf(w), 'rolled-back');
  await w.commit(await web(1, 0));
  t.is(await outcomeOf(w), 'failed');
});

test('wait has the failure of a recheck before any pass has stored it', async (t) => {
  const w = await measuredWorld(t);
  const commits: string[] = [];
  for (const files of [{ ...upTo(0.1), ...(await web(1, 0)) }, { 'other.nomad.hcl': idle('other') }]) {
    commits.push(await w.commit(files));
    await w.sync();
  }
  await nowReads(w, 1);
  await w.drover('retry web --recheck');
  const proxy = await w.proxy();
  const env = { NOMAD_ADDR: w.nomad.address };
  proxy.hold(({ method, path }) => method === 'PUT' && decodeURIComponent(path).includes('drover/commits'));
  w.spawn('sync');
  await eventually(async () => (await w.drover('status --json', { env })).job('web').outcome === 'failed');
  for (const commit of commits)
    t.is((await w.drover(`wait --json --commit ${commit}`, { env })).job('web').outcome, 'failed');
});

test('a recheck does not cancel a rollback that is due', async (t) => {
  const w = await measuredWorld(t);
  await w.deploy(await web(1, 0));
  await w.commit({ ...upTo(0.1, 'timeout = "2s"'), ...(await web(2, 'NaN')) });
  t.is(await outcomeOf(w), 'timed-out');
  await w.drover('suspend web');
  await nowReads(w, 1);
  await eventually(async () => /not rolled back while it is suspended/.test((await w.sync()).job('web').summary));
  t.regex((await w.drover('retry web --recheck')).stderr, /is to be rolled back/);
  await w.drover('resume web');
  await eventually(async () => (await outcomeOf(w)) === 'rolled-back');
  t.is(await liveVersion(w), 1);
});

test('a version that someone has gone back past is none to go back to', async (t) => {
  const w = await measuredWorld(t);
  for (const version of [1, 2, 3]) await w.deploy(await web(version, 0));
  await w.drover('rollback web --to v0');
  await w.drover('rollback web --to v2');
  await w.commit({ ...upTo(0.1), ...(await web(4, 1)) });
  t.is(await outcomeOf(w), 'rolled-back');
  t.is(await liveVersion(w), 1);
});
