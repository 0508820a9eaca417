/** Finds the allocations that a restored Nomad lists as running, and that may have no process. */
import type { Cluster } from '../../cluster/cluster.js';
import { isLive } from '../../decide/allocations.js';
import type { Assessment } from '../../decide/assessment.js';
import { unconfirmedSince } from '../../decide/restores.js';
import { replaceCommand, revertSinceRestore, whyStranded } from '../../decide/stranded.js';
import type { Condition } from '../../decide/vitals.js';
import { lastRestore } from '../../model/control.js';
import { nanosToMs } from '../../model/duration.js';
import { describeError } from '../../model/errors.js';
import type { JobKey } from '../../model/identity.js';
import type { Allocation } from '../../model/live.js';
import type { JobRecord } from '../../model/record.js';
import { readLastSignOfLife } from '../../nomad/rollouts.js';
import { gatherEvidence } from './evidence.js';

export function unconfirmedRestore(cluster: Pick<Cluster, 'ledger'>, record: JobRecord | null): number | null {
  return record && unconfirmedSince(cluster.ledger(record.key.region).control(), record);
}

/** So that `plan` says of a rollout what following it would find. */
export async function withStranded(cluster: Cluster, assessment: Assessment): Promise<Assessment> {
  const { action, record, desired } = assessment;
  const { pin, clock, undo } = record?.rollout ?? {};
  const restoredAt = action.do === 'resume' && lastRestore(cluster.ledger(desired.key.region).control());
  if (!pin || !clock || undo || !restoredAt || clock.startedAt >= restoredAt) return assessment;
  const evidence = await gatherEvidence(cluster.nomad, desired.key, pin.version);
  const stranded =
    whyStranded(desired.key, pin.version, evidence, restoredAt) ?? revertSinceRestore(pin.version, evidence);
  return stranded === null ? assessment : { ...assessment, stranded };
}

/** What is wrong with those of a group's allocations that Nomad has listed as running since before `restoredAt`. */
export async function findPhantoms(
  { nomad }: Cluster,
  key: JobKey,
  allocations: readonly Allocation[],
  { restoredAt, isSystem }: { restoredAt: number; isSystem: boolean },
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
      const where = `-region ${key.region} -namespace ${key.namespace}`;
      const then = isSystem ? ` and "nomad job eval ${where} ${key.id}"` : '';
      const advice = `To replace it, run ${replaceCommand(key, one)}${then}`;
      return [{ isDead, reason: `${about}, and its node ${doubt}. ${advice}` }];
    } catch (error) {
      return [{ isDead: false, reason: `${about}, and its node cannot be asked: ${describeError(error)}` }];
    }
  });
  const found = (await Promise.all(doubts)).flat();
  if (found.length === 0) return null;
  const state = found.filter(({ isDead }) => isDead).length === running.length ? 'down' : 'unknown';
  return { state, reasons: found.map(({ reason }) => reason) };
}
