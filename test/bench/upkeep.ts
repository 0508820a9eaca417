// What the operator costs over time: its requests when nothing of its own changes, and its memory over many commits.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { startGitHub } from '../support/forges/index.ts';
import { batch, type Nomad, type SeenRequest, startProxy } from '../support/index.ts';
import { released } from './fleet.ts';
import { median, momentOf, PATIENCE, type Scope } from './measure.ts';
import { Replica } from './replica.ts';
import { emptyNomad, type Stage } from './stage.ts';

export const COMMITS = 500;
const IDLE_PASSES = 4;

/** The lease and the watch for incident commands keep their own time, whether or not there is a pass. */
const isHeartbeat = ({ path, query }: SeenRequest) => path.includes('/drover/leases/') || query.has('wait');

/** Someone else's jobs: ten times a second one is registered anew, and now and then one runs. Returns the way to stop. */
function keepBusy({ api }: Nomad): () => Promise<number> {
  let [stopped, count] = [false, 0];
  const loop = (async () => {
    for (; !stopped; count++) {
      await api.run(batch(`other-${count % 10}`, 'true', { version: count, count: count % 10 === 0 ? 1 : 0 }));
      await sleep(100);
    }
    return count;
  })();
  loop.catch(() => {});
  return () => {
    stopped = true;
    return loop;
  };
}

export async function measureIdle(scope: Scope, stage: Stage, nomad: Nomad): Promise<void> {
  const proxy = await startProxy(scope, nomad.address);
  const env = { NOMAD_ADDR: proxy.url, DROVER_REPO: `file://${stage.repo.dir}`, DROVER_INTERVAL: '3s' };
  const operator = await Replica.start(scope, env);
  await operator.settled(stage.size);
  const stop = keepBusy(nomad);
  scope.teardown(async () => void (await stop()));
  await operator.passes(2);
  proxy.reset();
  const started = performance.now();
  for (let pass = 0; pass < IDLE_PASSES; pass++) {
    const before = proxy.count((request) => !isHeartbeat(request));
    await operator.passes(1);
    stage.note('idle requests', proxy.count((request) => !isHeartbeat(request)) - before);
  }
  stage.note('heartbeats', proxy.count(isHeartbeat) / ((performance.now() - started) / 60_000));
  assert.ok((await stop()) > IDLE_PASSES, 'the other jobs were not busy');
}

/** The most that an operator ever holds: every job is new, so all of them are rendered at once. */
export async function measureFirstDeploy(scope: Scope, stage: Stage): Promise<void> {
  const nomad = await emptyNomad(scope);
  const forge = await startGitHub(scope);
  const sha = await stage.repo.head();
  const operator = await Replica.start(scope, { ...nomad.env, ...forge.env, DROVER_REPO: `file://${stage.repo.dir}` });
  const isGreen = () => forge.status(sha, 'drover/bench')?.state === 'success';
  await momentOf('the first commit to turn green', isGreen, 100, PATIENCE);
  assert.equal((await nomad.api.jobs()).length, stage.size);
  stage.note('memory deploying', (await operator.memory()).peak);
}

/** Each commit changes one job, and is followed to its green status before the next is made. */
export async function measureCommits(scope: Scope, stage: Stage, nomad: Nomad): Promise<void> {
  const forge = await startGitHub(scope);
  const operator = await Replica.start(scope, { ...nomad.env, ...forge.env, DROVER_REPO: `file://${stage.repo.dir}` });
  await operator.settled(stage.size);
  const jobs = stage.sample(COMMITS);
  const resident: number[] = [];
  for (let commit = 0; commit < COMMITS; commit++) {
    const job = jobs[commit % jobs.length];
    const sha = await stage.repo.commit(released(stage.fleet, job, `commit-${commit}`));
    await operator.pushed();
    await momentOf(`commit ${sha} to turn green`, () => forge.status(sha, 'drover/bench')?.state === 'success');
    assert.equal((await nomad.api.job(job.id)).TaskGroups[0].Tasks[0].Env.RELEASE, `commit-${commit}`);
    resident.push((await operator.memory()).now);
  }
  // The first hundred are left out: V8 is still sizing its heap and compiling.
  stage.note('memory early', median(resident.slice(100, 200)));
  stage.note('memory late', median(resident.slice(-100)));
  stage.note('memory over commits', (await operator.memory()).peak);
}
