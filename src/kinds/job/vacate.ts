/** Clears the way for `retry --restart` where a stop alone would not. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isKept } from '../../decide/counts.js';
import type { DesiredJob } from '../../model/desired.js';
import type { JobKey } from '../../model/identity.js';
import { groupsOf, kindOf, type LiveJob, type TaskGroup } from '../../model/job.js';
import type { NomadClient } from '../../nomad/client.js';
import { registerJob } from '../../nomad/jobs.js';
import { readAllocations, readEvaluations } from '../../nomad/rollouts.js';
import { isUpcoming } from './submit.js';

const PATIENCE = 30_000;

/**
 * A service's failed allocation that is out of reschedules keeps its place through a stop, and the same spec then
 * starts nothing. A version in which its group has count 0 frees the place, though not on Nomad 1.6. A group whose live
 * count wins is left out: if the process died here, the next one would keep the 0.
 */
export async function vacateDeadPlaces(
  nomad: NomadClient,
  { key, settings }: DesiredJob,
  live: LiveJob,
  signal: AbortSignal,
): Promise<void> {
  if (kindOf(live) !== 'service') return;
  const dead = (await readAllocations(nomad, key)).filter(
    (one) => one.ClientStatus === 'failed' && one.DesiredStatus === 'run' && !one.NextAllocation,
  );
  const isStuck = (group: TaskGroup): boolean =>
    !group.ReschedulePolicy?.Unlimited &&
    !isKept(group, settings.keepCount) &&
    dead.some((one) => one.TaskGroup === group.Name);
  if (groupsOf(live).some(isStuck)) await emptyGroups(nomad, key, { live, isStuck, signal });
}

/** Registers a version in which these groups have count 0, and waits for the scheduler to act on it. */
export async function emptyGroups(
  nomad: NomadClient,
  key: JobKey,
  { live, isStuck, signal }: { live: LiveJob; isStuck: (group: TaskGroup) => boolean; signal: AbortSignal },
): Promise<void> {
  const TaskGroups = groupsOf(live).map((group) => (isStuck(group) ? { ...group, Count: 0, Scaling: null } : group));
  await registerJob(nomad, key, { job: { ...live, TaskGroups }, submission: null, baseIndex: live.JobModifyIndex });
  await awaitScheduler(nomad, key, { after: live.JobModifyIndex, signal });
}

export async function awaitScheduler(
  nomad: NomadClient,
  key: JobKey,
  { after, signal }: { after: number; signal: AbortSignal },
): Promise<void> {
  for (
    const deadline = performance.now() + PATIENCE;
    performance.now() < deadline;
    await sleep(100, undefined, { signal })
  ) {
    const evaluations = await readEvaluations(nomad, key);
    if (!evaluations.some((one) => isUpcoming(one) && one.CreateIndex > after)) return;
  }
}
