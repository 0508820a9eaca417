// Rollouts that fail or are stopped while Drover is not looking, and whose deployments Nomad collects.
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createWorld, eventually, FOREVER, good, idle, privateNomad, REGISTER, type World } from '../support/index.ts';
import { slowTest } from '../support/quick.ts';
import { hasSucceeded, liveVersion, scale } from './support.ts';
import { CANARY, collect, interrupted, runningAt, SLOW, verifiedFor } from './unwatched.ts';

/** Long enough to fail the deployment on a busy machine. */
const SLOWER = { ...SLOW, min_healthy_time: '20s' };

/** v0 is rolling out, and nobody follows it. */
async function abandoned(t): Promise<World> {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  await w.commit({ 'web.nomad.hcl': good('web', { update: SLOWER }) });
  const sync = w.spawn('sync');
  await sync.until(async () => (await w.eu.running('web')).length);
  await sync.kill('SIGKILL');
  return w;
}

/** Nomad keeps a deployment for as long as one of its allocations runs. */
async function loseDeployment(w: World, version = 0) {
  const id = await runningAt(w, version);
  await w.eu.post(`/v1/allocation/${id}/stop`, {});
  await eventually(async () => (await w.eu.running('web')).some((one) => one !== id));
  await collectDeployment(w, version);
}

const collectDeployment = (w: World, version: number) =>
  eventually(async () => {
    await w.eu.put('/v1/system/gc');
    return (await w.eu.get('/v1/job/web/deployments')).every(({ JobVersion }) => JobVersion !== version);
  });

async function failDeployment(w: World) {
  const { ID } = await w.eu.get('/v1/job/web/deployment');
  await w.eu.post(`/v1/deployment/fail/${ID}`, { DeploymentID: ID });
}

slowTest('an aborted rollout is failed though Nomad has collected its deployment', async (t) => {
  const w = await abandoned(t);
  const following = (await w.proxy()).hold(/^GET \/v1\/job\/web\/evaluations/);
  const abort = w.spawn('abort web');
  await abort.until(async () => following.hits > 0);
  await abort.kill('SIGKILL');
  following.lift();
  await loseDeployment(w);
  t.like((await w.sync()).job('web'), { outcome: 'failed', summary: 'v0 failed: someone aborted its rollout' });
});

slowTest('a deployment that failed and was collected unseen is unknown, until a recheck', async (t) => {
  const w = await abandoned(t);
  await failDeployment(w);
  await loseDeployment(w);
  for (let round = 0; round < 2; round++) {
    const { outcome, summary } = (await w.sync()).job('web');
    t.is(outcome, 'unknown');
    t.regex(summary, /^the deployment of v0 may have failed/);
  }
  t.is((await w.drover('retry --recheck web')).code, 0);
  t.is((await w.sync()).job('web').outcome, 'deployed');
  // The same version is found again.
  await w.commit({ 'drover.toml': '[defaults]\nkeep_count = ["*"]' });
  t.is((await w.sync()).code, 0);
});

slowTest('a version that was run by hand, and whose failed deployment was collected, is unknown', async (t) => {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  const job = good('web', { update: SLOWER });
  await w.commit({ 'web.nomad.hcl': job });
  await w.eu.run(job);
  await eventually(async () => (await w.eu.running('web')).length);
  await failDeployment(w);
  await loseDeployment(w);
  t.is((await w.sync()).job('web').outcome, 'unknown');
  t.like((await w.sync()).job('web'), { outcome: 'unknown', held: true });
});

async function loseCanaries(w: World) {
  const id = await runningAt(w, 1);
  await failDeployment(w);
  await eventually(async () => !(await w.eu.running('web')).includes(id));
  await collect(w, id);
  await collectDeployment(w, 1);
}

slowTest('canaries that Nomad makes anew, having collected their failed deployment, are not promoted', async (t) => {
  const w = await interrupted(t, CANARY);
  await loseCanaries(w);
  await w.eu.post('/v1/job/web/evaluate', { JobID: 'web' });
  await eventually(() => runningAt(w, 1));
  t.regex((await w.sync()).job('web').summary, /^an earlier deployment of v1 may have failed/);
});

slowTest('a second deployment is unknown though Drover never saw the first, and nothing of it is left', async (t) => {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  await w.deploy({ 'web.nomad.hcl': good('web') });
  await w.commit({ 'web.nomad.hcl': good('web', { version: 2, ...CANARY }) });
  const reply = (await w.proxy()).holdReply(REGISTER);
  const sync = w.spawn('sync');
  await sync.until(() => runningAt(w, 1));
  await sync.kill('SIGKILL');
  reply.lift();
  const { JobModifyIndex } = await w.eu.job('web');
  await eventually(async () => (await w.eu.get('/v1/job/web/deployment')).TaskGroups.app.HealthyAllocs);
  await sleep(2000);
  await loseCanaries(w);
  await eventually(async () => {
    await w.eu.put('/v1/system/gc');
    return (await w.eu.get('/v1/job/web/evaluations')).every(({ CreateIndex }) => CreateIndex !== JobModifyIndex);
  });
  await w.eu.post('/v1/job/web/evaluate', { JobID: 'web' });
  await eventually(async () => {
    const { ID } = await w.eu.get('/v1/job/web/deployment');
    return w.eu.post(`/v1/deployment/promote/${ID}`, { DeploymentID: ID, All: true });
  });
  await hasSucceeded(w, 1);
  t.regex((await w.sync()).job('web').summary, /^an earlier deployment of v1 may have failed/);
  t.is((await w.drover('retry --recheck web')).code, 0);
  t.is((await w.sync()).job('web').outcome, 'deployed');
});

slowTest('rollouts that wait for capacity unseen outlive their first evaluations', async (t) => {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  const [{ ID }] = await w.eu.get('/v1/nodes');
  const setNode = (Eligibility: string) => w.eu.post(`/v1/node/${ID}/eligibility`, { Eligibility });
  await setNode('ineligible');
  const ids = ['a', 'b', 'c', 'd'];
  await w.commit(Object.fromEntries(ids.map((id) => [`${id}.nomad.hcl`, good(id)])));
  const replies = (await w.proxy()).holdReply(REGISTER);
  const sync = w.spawn('sync');
  await sync.until(async () => (await w.eu.get('/v1/deployments')).length === ids.length);
  await sync.kill('SIGKILL');
  replies.lift();
  await eventually(async () => {
    await w.eu.put('/v1/system/gc');
    return (await w.eu.get('/v1/evaluations')).every(({ TriggeredBy }) => TriggeredBy !== 'job-register');
  });
  await setNode('eligible');
  const result = await w.sync();
  t.deepEqual(
    ids.map((id) => result.job(id).outcome),
    Array(ids.length).fill('deployed'),
  );
});

slowTest('canaries whose failed deployment was collected stay held, through a recheck and a stop', async (t) => {
  const w = await interrupted(t, CANARY);
  await loseCanaries(w);
  const { outcome, summary } = (await w.sync()).job('web');
  t.is(outcome, 'unknown');
  t.regex(summary, /an older version still runs: "drover rollback"/);
  t.regex((await w.drover('retry --recheck web')).stderr, /has not replaced the older allocations/);
  await w.eu.stop('web');
  t.true((await w.sync()).job('web').held);
  t.true((await w.eu.job('web')).Stop);
});

for (const [command, outcome] of [
  ['rollback', 'rolled-back'],
  ['retry', 'deployed'],
]) {
  slowTest(
    `a job that is stopped before its canaries are promoted is not healed, and ${command} starts it`,
    async (t) => {
      const w = await interrupted(t, CANARY);
      await w.eu.stop('web');
      t.regex((await w.sync()).job('web').summary, /^stopped before its canaries were promoted/);
      t.true((await w.eu.job('web')).Stop);
      t.is((await w.drover(`${command} web`)).code, 0);
      await w.commit(verifiedFor('1s'));
      t.is((await w.sync()).job('web').outcome, outcome);
    },
  );
}

slowTest('a deployment that succeeded and was collected unseen is deployed', async (t) => {
  const w = await abandoned(t);
  await hasSucceeded(w, 0);
  await loseDeployment(w);
  t.is((await w.sync()).job('web').outcome, 'deployed');
});

slowTest(
  'canaries that were purged just after a register that Drover did not live to record are not healed',
  async (t) => {
    const w = await createWorld(t);
    await w.deploy({ 'web.nomad.hcl': good('web') });
    await w.commit({ 'web.nomad.hcl': good('web', { version: 2, ...CANARY }) });
    const reply = (await w.proxy()).holdReply(REGISTER);
    const sync = w.spawn('sync');
    await sync.until(async () => (await w.eu.job('web')).Version === 1);
    await sync.kill('SIGKILL');
    reply.lift();
    await w.eu.purge('web');
    t.is((await w.drover('plan --json')).job('web').outcome, 'unknown');
    t.regex((await w.sync()).job('web').summary, /^stopped before its canaries were promoted; reverting the commit/);
    t.falsy(await w.eu.job('web'));
  },
);

slowTest('a rollback starts a job that is gone, from its commit', async (t) => {
  const w = await interrupted(t, CANARY);
  await w.eu.purge('web');
  t.regex((await w.sync()).job('web').summary, /"drover rollback" goes back/);
  const result = await w.drover('rollback web --json');
  t.is(result.job('web').outcome, 'rolled-back', result.output);
  t.like((await w.sync()).job('web'), { outcome: 'rolled-back', held: true });
  t.is(await liveVersion(w), 1);
  t.regex((await w.drover('rollback web')).stderr, /has already been rolled back/);
  await w.commit({ 'web.nomad.hcl': good('web', { version: 3 }), ...verifiedFor('1s') });
  t.is((await w.sync()).job('web').outcome, 'deployed');
});

slowTest('a job that a rollback has made anew goes further back by commit, and is pruned', async (t) => {
  const w = await createWorld(t, {
    files: { 'drover.toml': 'name = "shop"\nprune = true', 'api.nomad.hcl': idle('api') },
  });
  const first = (await w.deploy({ 'web.nomad.hcl': idle('web', { version: 1 }) })).json.commit;
  for (const version of [2, 3]) await w.deploy({ 'web.nomad.hcl': idle('web', { version }) });
  await w.eu.purge('web');
  t.is((await w.drover('rollback web')).code, 0);
  t.regex((await w.drover('rollback web')).stderr, new RegExp(`--to ${first.slice(0, 7)}`));
  t.is((await w.deploy({ 'web.nomad.hcl': null })).job('web').outcome, 'pruned');
});

slowTest('logs --failed finds the crash of a restored version in a job that was made anew', async (t) => {
  const w = await createWorld(t);
  const script = `if [ -e ${w.tmp}/broken ]; then echo no way >&2; sleep 1; exit 3; fi; ${FOREVER}`;
  await w.deploy({ 'web.nomad.hcl': good('web') });
  await w.deploy({ 'web.nomad.hcl': good('web', { script, logs: true, update: { min_healthy_time: '3s' } }) });
  await w.deploy({ 'web.nomad.hcl': good('web', { version: 3 }) });
  writeFileSync(`${w.tmp}/broken`, '');
  await w.eu.purge('web');
  for (const code of [3, 0]) {
    t.is((await w.drover('rollback web')).code, code);
    t.regex((await w.drover('logs web --failed')).stdout, /no way/);
  }
});

slowTest('a scale does not lift the hold of an aborted version', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': good('web', { update: SLOWER }), ...verifiedFor('1s') } });
  const sync = w.spawn('sync');
  await sync.until(() => runningAt(w, 0));
  await sync.kill('SIGKILL');
  t.regex((await w.drover('abort web')).stderr, /"drover rollback .*web" prevents that/);
  await scale(w, 2);
  await hasSucceeded(w, 1);
  t.like((await w.sync()).job('web'), { outcome: 'failed', held: true });
});
