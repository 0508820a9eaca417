/** Reads whether a job serves right now. Every pass asks, so a job that is well costs as few calls as can be. */
import { isLive, schedulingOf } from '../../decide/allocations.js';
import type { CheckReading } from '../../decide/checks.js';
import { isInCrashLoop } from '../../decide/crashes.js';
import { type Condition, conditionOf, runsSteadily, UP, type Vitals, vitalsOf } from '../../decide/vitals.js';
import type { JobKey } from '../../model/identity.js';
import { countedChecks, groupsOf, keepsRunning, kindOf, type LiveJob, type TaskGroup } from '../../model/job.js';
import type { Allocation, Evaluation } from '../../model/live.js';
import { readJob } from '../../nomad/jobs.js';
import { readAllocationJob, readAllocations } from '../../nomad/rollouts.js';
import { readChecks } from './checks.js';
import { readEvaluationsOf } from './evidence.js';
import { findPhantoms, unconfirmedRestore } from './phantoms.js';
import { readable } from '../../ledger/ledger.js';
import type { Cluster } from '../../cluster/cluster.js';

export type { Vitals };

/** Null if there is no such job. One that is not meant to keep running, or has no group with a count, is `up`. */
export async function readVitals(cluster: Cluster, key: JobKey): Promise<Vitals | null> {
  const { nomad } = cluster;
  const live = await readJob(nomad, key);
  if (!live) return null;
  const groups = keepsRunning(kindOf(live)) ? groupsOf(live).filter(({ Count }) => Count !== 0) : [];
  if (groups.length === 0) return vitalsOf(live, []);
  if (live.Stop) return vitalsOf(live, [{ state: 'down', reasons: ['the job is stopped'] }]);

  const now = nomad.now(key.region);
  const all = await readAllocations(nomad, key);
  const restoredAt = unconfirmedRestore(cluster, readable(cluster.ledger(key.region).record(key)));
  let evaluations: Promise<Evaluation[] | null> | undefined;
  const conditions = groups.map(async (group): Promise<Condition> => {
    const allocations = all.filter((one) => one.TaskGroup === group.Name);
    const readings = await readUntilPassing({ cluster, key, live, group, now }, allocations);
    const isPassing = readings.some(({ state }) => state === 'passing');
    // A service check that passes is a sign of life already.
    const isInDoubt = restoredAt !== null && !(isPassing && countedChecks(live, group).length > 0);
    const isSystem = kindOf(live) === 'system';
    const phantoms = isInDoubt && (await findPhantoms(cluster, key, allocations, { restoredAt, isSystem }));
    if (phantoms || isPassing) return phantoms || UP;
    evaluations ??= readEvaluationsOf(nomad, key, live);
    const scheduling = schedulingOf(live, { evaluations: (await evaluations) ?? [] });
    return conditionOf({ job: live, group, allocations, readings, scheduling, now });
  });
  const found = await Promise.all(conditions);
  return (await evaluations) === null ? readVitals(cluster, key) : vitalsOf(live, found);
}

interface Subject {
  readonly cluster: Cluster;
  readonly key: JobKey;
  readonly live: LiveJob;
  readonly group: TaskGroup;
  readonly now: number;
}

/** Newest version first. An allocation is held to the tasks and checks of the version that it runs. */
async function readUntilPassing(subject: Subject, allocations: readonly Allocation[]): Promise<CheckReading[]> {
  const { cluster, key, live, now } = subject;
  const running = allocations.filter(
    (one) => isLive(one) && one.ClientStatus === 'running' && !isInCrashLoop(one, allocations, now),
  );
  const onePerVersion = new Map(running.map((one) => [one.JobVersion, one]));
  const readings: CheckReading[] = [];
  for (const [version, sample] of [...onePerVersion].sort(([a], [b]) => b - a)) {
    const job = version === live.Version ? live : await readAllocationJob(cluster.nomad, key, sample);
    const group = job && groupsOf(job).find(({ Name }) => Name === subject.group.Name);
    if (!job || !group) continue;
    const left = running.filter((one) => one.JobVersion === version && runsSteadily(one, group, now));
    // One allocation is usually enough. Doubling keeps many nodes that do not answer from being waited for one by one.
    for (let size = 1; left.length > 0; size *= 2) {
      readings.push(...(await readChecks(cluster, key, { job, group, allocations: left.splice(0, size) })));
      if (readings.some(({ state }) => state === 'passing')) return readings;
    }
  }
  return readings;
}
