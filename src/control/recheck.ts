import { isLive } from '../decide/allocations.js';
import { withRecheck } from '../decide/changed-checks.js';
import { awaitsPromotion, deploymentOf, isActive, placedCanaries } from '../decide/judge.js';
import { pinOf } from '../kinds/job/submit.js';
import { DroverError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import { keepsRunning } from '../model/job.js';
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
      `"drover retry --restart ${name}" runs it again.`,
    );
  const isStuck = record.rollout.verification?.smokes.some(({ result }) => result === 'lost');
  if (!isStuck && (!verdict || isPending(verdict.outcome)))
    throw new DroverError(`${name} has no verdict yet`, SEE_STATUS);
  if (!pin || pin.fingerprint !== judged?.fingerprint) {
    throw new DroverError(
      `the version of ${name} that was judged no longer runs`,
      `"drover retry ${name}" submits it again.`,
    );
  }
  if (pin.size === 0)
    throw new DroverError(`${name} has a count of 0, so there is nothing to judge`, 'Scale it up first.');
  const deployment = live && deploymentOf(live, { deployments: await readDeployments(cluster.nomad, key) });
  if (deployment?.Status === 'failed' && awaitsPromotion(deployment)) {
    throw new DroverError(
      `the canaries of ${name} were never promoted, and their deployment has failed, so there is nothing to judge`,
      `"drover retry --restart ${name}" puts the version in place of every allocation, with no canaries. A change in Git makes new ones.`,
    );
  }
  if (live && deployment && isActive(deployment))
    await requireCanaries(actor, key, placedCanaries(live, { deployments: [deployment] }));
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

/** Nomad goes on counting a canary that is gone as healthy, so a recheck would wait for nothing. */
async function requireCanaries({ cluster }: Actor, key: JobKey, placed: readonly string[]): Promise<void> {
  if (placed.length === 0) return;
  if ((await readAllocations(cluster.nomad, key)).some((one) => placed.includes(one.ID) && isLive(one))) return;
  throw new DroverError(
    `no canary of ${keyText(key)} runs, so there is nothing to judge`,
    `"nomad job eval" has Nomad replace one that is gone, and "drover rollback ${keyText(key)}" goes back.`,
  );
}
