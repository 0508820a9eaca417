import { gate } from '../decide/gate.js';
import { awaitsPromotion, deploymentOf, isActive } from '../decide/judge.js';
import { isUnproved } from '../decide/old-records.js';
import { whyNotRetried } from '../decide/retries.js';
import { pinOf } from '../kinds/job/submit.js';
import { readVitals } from '../kinds/job/vitals.js';
import { DroverError } from '../model/errors.js';
import { isResourceKey, type JobKey, keyText, type ResourceKey } from '../model/identity.js';
import { keepsRunning } from '../model/job.js';
import { isGood, isPending } from '../model/outcome.js';
import { holds, isHeld, withHistory } from '../model/record.js';
import { readJob } from '../nomad/jobs.js';
import { readDeployments } from '../nomad/rollouts.js';
import {
  type Actor,
  happeningOf,
  managedRecord,
  managedResource,
  note,
  refuseIfRollbackIsDue,
  requireSameRollout,
  requireSeen,
  RUN_AGAIN,
  SEE_STATUS,
  type Seen,
} from './actor.js';

/** Asks the next pass to submit a held spec again. The version that was `seen` is the one that was judged. */
export async function retry(
  actor: Actor,
  key: JobKey,
  { restart, ...seen }: Seen & { restart: boolean },
): Promise<string> {
  if (isResourceKey(key)) return retryResource(actor, key, { restart, ...seen });
  const { cluster } = actor;
  const [record, live] = await Promise.all([managedRecord(cluster, key), readJob(cluster.nomad, key)]);
  const { verdict, pin } = record.rollout;
  requireSeen(seen, { version: pin?.version, commit: record.commit });
  refuseIfRollbackIsDue(record);
  const unmoved = live !== null && live.JobModifyIndex === pin?.jobModifyIndex && !isUnproved(record);
  if (
    !verdict ||
    isPending(verdict.outcome) ||
    verdict.outcome === 'completed' ||
    (isGood(verdict.outcome) && unmoved && (await readVitals(cluster, key))?.state !== 'down')
  ) {
    throw new DroverError(
      `${keyText(key)} has nothing to retry: ${verdict?.summary ?? 'it has no verdict yet'}`,
      verdict?.outcome === 'completed' ? RUN_AGAIN : SEE_STATUS,
    );
  }
  const deployment = unmoved && deploymentOf(live, { deployments: await readDeployments(cluster.nomad, key) });
  if (deployment && isActive(deployment) && awaitsPromotion(deployment)) {
    throw new DroverError(
      `v${live.Version} of ${keyText(key)} runs as canaries, and a restart would put it in place of every allocation`,
      `Correct the job or its checks in Git, or end the rollout with "drover abort ${keyText(key)}". --recheck judges it again.`,
    );
  }
  if (unmoved && !restart) {
    const what = `v${live.Version} of ${keyText(key)} already is this spec, so registering it again would do nothing`;
    const how = keepsRunning(record.kind)
      ? 'stops the job and registers it, with no canaries. If it has replaced every allocation, --recheck only judges it again'
      : 'stops the job and registers it, which runs it again';
    throw new DroverError(what, `"drover retry --restart ${keyText(key)}" ${how}.`);
  }
  const summary = `${isHeld(record) ? 'lifted the hold' : 'asked for another try'}${restart ? ', with a restart' : ''}`;
  const over = live && pinOf(live, record.keepCount);
  const request = { retry: restart ? 'restart' : 'register', retriedOver: over?.fingerprint ?? '' } as const;
  await note(cluster, key, happeningOf(actor, 'retry', summary), (now) => {
    refuseIfRollbackIsDue(now);
    requireSameRollout(now, record);
    return { ...now, ...request };
  });
  const control = cluster.ledger(key.region).control();
  const conditions = { control, owners: () => [record.owner], windows: [], now: cluster.nomad.now() };
  const block = gate({ do: 'apply', key, file: record.file, obstacle: null }, conditions);
  const obstacle = whyNotRetried(record, over) ?? block?.summary;
  if (obstacle) return `${summary}, but it is not submitted yet: ${obstacle}`;
  return `${summary}; a running operator submits it now, or else the next sync`;
}

async function retryResource(
  actor: Actor,
  key: ResourceKey,
  { restart, ...seen }: Seen & { restart: boolean },
): Promise<string> {
  const { cluster } = actor;
  if (restart) throw new DroverError(`${keyText(key)} is not a job, and cannot be restarted`, 'Leave --restart out.');
  const record = await managedResource(cluster, key);
  const { verdict, startedAt } = record.rollout;
  requireSeen(seen, record);
  if (!holds(verdict))
    throw new DroverError(
      `${keyText(key)} has nothing to retry: ${verdict?.summary ?? 'a change to it is under way'}`,
      SEE_STATUS,
    );
  await cluster.ledger(key.region).updateResource(key, (latest) => {
    if (latest.rollout.startedAt === startedAt)
      return withHistory({ ...latest, retry: true }, happeningOf(actor, 'retry', 'lifted the hold'));
    throw new DroverError(`a new change to ${keyText(key)} has just begun`, SEE_STATUS);
  });
  await cluster.ledger(key.region).poke();
  return 'lifted the hold; a running operator tries it again now, or else the next sync';
}
