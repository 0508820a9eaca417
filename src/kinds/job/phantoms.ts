/** A snapshot brings back Nomad's list of allocations, and not their processes. Nomad never finds that out by itself. */
import type { Cluster } from '../../cluster/cluster.js';
import { isLive } from '../../decide/allocations.js';
import type { Condition } from '../../decide/vitals.js';
import { nanosToMs } from '../../model/duration.js';
import { describeError } from '../../model/errors.js';
import type { JobKey } from '../../model/identity.js';
import { keepsRunning } from '../../model/job.js';
import type { Allocation } from '../../model/live.js';
import { isUnreadable, type JobRecord } from '../../model/record.js';
import { readLastSignOfLife } from '../../nomad/rollouts.js';

/** The time of a restore that the service's allocations have yet to be confirmed after; otherwise null. */
export function unconfirmedRestore(cluster: Pick<Cluster, 'ledger'>, record: JobRecord | null): number | null {
  const control = record && cluster.ledger(record.key.region).control();
  if (!record || !control || isUnreadable(control) || control.restoredAt === undefined) return null;
  const knownAt = record.confirmedAt ?? record.history[0]?.at ?? 0;
  return keepsRunning(record.kind) && knownAt < control.restoredAt ? control.restoredAt : null;
}

/** What is wrong with those of a group's allocations that Nomad has listed as running since before `restoredAt`. */
export async function findPhantoms(
  { nomad }: Cluster,
  key: JobKey,
  allocations: readonly Allocation[],
  restoredAt: number,
): Promise<Condition | null> {
  const running = allocations.filter((one) => isLive(one) && one.ClientStatus === 'running');
  const doubts = running.map(async (one) => {
    if (nanosToMs(one.CreateTime) > restoredAt) return [];
    const about = `group "${one.TaskGroup}": allocation ${one.ID.slice(0, 8)} is from a restored snapshot`;
    try {
      const measuredAt = await readLastSignOfLife(nomad, key, one);
      if (measuredAt !== null && measuredAt > restoredAt) return [];
      const isDead = measuredAt === 0;
      const doubt = isDead ? 'does not run it' : 'has not shown since that it runs it';
      const stop = `nomad alloc stop -region ${key.region} -namespace ${key.namespace} ${one.ID.slice(0, 8)}`;
      return [{ isDead, reason: `${about}, and its node ${doubt}. To replace it, run "${stop}"` }];
    } catch (error) {
      return [{ isDead: false, reason: `${about}, and its node cannot be asked: ${describeError(error)}` }];
    }
  });
  const found = (await Promise.all(doubts)).flat();
  if (found.length === 0) return null;
  const state = found.filter(({ isDead }) => isDead).length === running.length ? 'down' : 'unknown';
  return { state, reasons: found.map(({ reason }) => reason) };
}
