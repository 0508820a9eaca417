import { isLive, outdated } from '../decide/allocations.js';
import { withRecheck } from '../decide/changed-checks.js';
import { awaitsPromotion, deploymentOf, isActive, placedCanaries } from '../decide/judge.js';
import { pinOf } from '../kinds/job/submit.js';
import { DroverError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import { keepsRunning, kindOf, type LiveJob } from '../model/job.js';
import { isPending } from '../model/outcome.js';
import { readJob } from '../nomad/jobs.js';
import { readAllocations, readDeployments } from '../nomad/rollouts.js';
import {
  type Actor,
  happeningOf,
  managedRecord,
  note,
  requireSameRollout,
  requireSeen,
  RUN_AGAIN,
  SEE_STATUS,
  type Seen,
} from './actor.js';

/** Asks the next pass to judge the live version again, as it is now. That registers nothing. */
export async function recheck(actor: Actor, key: JobKey, seen: Seen): Promise<string> {
  const { cluster } = actor;
  const [record, live] = await Promise.all([managedRecord(cluster, key), readJob(cluster.nomad, key)]);
  const { verdict, pin: judged } = record.rollout;
  const [name, pin] = [keyText(key), live && pinOf(live, record.keepCount)];
  requireSeen(seen, { version: judged?.version, commit: record.commit });
  if (!keepsRunning(record.kind))
    throw new DroverError(
      `${name} is not a service, so its verdict cannot change`,
      verdict?.outcome === 'completed' ? RUN_AGAIN : `"drover retry --restart ${name}" runs it again.`,
    );
  const isStuck = record.rollout.verification?.smokes.some(({ result }) => result === 'lost');
  if (!isStuck && (!verdict || isPending(verdict.outcome)))
    throw new DroverError(`${name} has no verdict yet`, SEE_STATUS);
  if (!live || !pin || pin.fingerprint !== judged?.fingerprint) {
    throw new DroverError(
      `the version of ${name} that was judged no longer runs`,
      `"drover retry ${name}" submits it again.`,
    );
  }
  if (pin.size === 0)
    throw new DroverError(`${name} has a count of 0, so there is nothing to judge`, 'Scale it up first.');
  await requireRollout(actor, key, live);
  const now = cluster.nomad.now(key.region);
  await note(cluster, key, happeningOf(actor, 'retry', `asked for v${pin.version} to be judged again`), (latest) => {
    requireSameRollout(latest, record);
    if (latest.rollout.undo && !latest.rollout.verdict?.final)
      throw new DroverError(
        `${name} is to be rolled back, so it is not judged again`,
        `If a check is at fault, correct it in Git. Otherwise run "drover retry ${name}" once the job has been rolled back.`,
      );
    return withRecheck(latest, pin, now);
  });
  return `v${pin.version} will be judged again; a running operator does that now, or else the next sync`;
}

/** A recheck that could never pass would still lift the hold. */
async function requireRollout({ cluster: { nomad } }: Actor, key: JobKey, live: LiveJob): Promise<void> {
  const [name, deployments] = [keyText(key), await readDeployments(nomad, key)];
  const [deployment, allocations] = [deploymentOf(live, { deployments }), await readAllocations(nomad, key)];
  const restart = `"drover retry --restart ${name}" puts the version in place of every allocation, with no canaries`;
  const back = `"drover rollback ${name}" goes back`;
  if (deployment && isActive(deployment)) {
    // Nomad goes on counting a canary that is gone as healthy.
    const placed = placedCanaries(live, { deployments });
    if (placed.length === 0 || allocations.some((one) => placed.includes(one.ID) && isLive(one))) return;
    throw new DroverError(
      `no canary of ${name} runs, so there is nothing to judge`,
      `"nomad job eval" has Nomad replace one that is gone, and ${back}.`,
    );
  }
  if (deployment?.Status === 'failed' && awaitsPromotion(deployment)) {
    throw new DroverError(
      `the canaries of ${name} were never promoted, and their deployment has failed, so there is nothing to judge`,
      `${restart}. A change in Git makes new ones.`,
    );
  }
  if (kindOf(live) === 'service' && outdated(live, { allocations }).length > 0) {
    throw new DroverError(
      `v${live.Version} of ${name} has not replaced the older allocations, and has no deployment that will, so it cannot pass`,
      `A change in Git tries again, and ${back}. ${restart}.`,
    );
  }
}
