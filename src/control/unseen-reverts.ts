/** A revert in Nomad takes a good verdict back at once, though only a pass writes that into the ledger. */
import type { Cluster } from '../cluster/cluster.js';
import { isSameRollout } from '../decide/records.js';
import { beforeReplacement } from '../decide/undone.js';
import { mayHideRevert, readUnseenRevert } from '../kinds/job/reverts.js';
import { readable } from '../ledger/ledger.js';
import { keyText } from '../model/identity.js';
import type { JobRecord } from '../model/record.js';
import type { AnyRecord } from '../model/resource.js';
import { isNomadError } from '../nomad/errors.js';

export interface UnseenReverts {
  /** The records of the reverted jobs, by key as text, each with the verdict that the revert gives it. */
  readonly reverted: ReadonlyMap<string, JobRecord>;
  /** A job that could have been reverted is purged, or hidden from the token. */
  readonly isIncomplete: boolean;
}

/** Only a job whose index has moved since its record is read. */
export async function findUnseenReverts(cluster: Cluster, records: readonly JobRecord[]): Promise<UnseenReverts> {
  const reverted = new Map<string, JobRecord>();
  const candidates = records.filter((record) => mayHideRevert(record) && !isUnderWay(record));
  let isIncomplete = false;
  const regions = [...new Set(candidates.map(({ key }) => key.region))].map(async (region) => {
    const stubs = await cluster.listJobs(region).catch(nullIfForbidden);
    for (const record of candidates.filter(({ key }) => key.region === region)) {
      const [stub, { pin, undo }] = [stubs?.get(keyText(record.key)), record.rollout];
      if (stub && stub.JobModifyIndex === (undo?.pin ?? pin)?.jobModifyIndex) continue;
      const now = stub && (await withRevert(cluster, record).catch(nullIfForbidden));
      if (!now) isIncomplete = true;
      else if (now !== record) reverted.set(keyText(record.key), now);
    }
  });
  await Promise.all(regions);
  return { reverted, isIncomplete };
}

export function asReverted<R extends AnyRecord>(records: readonly R[], { reverted }: UnseenReverts): (R | JobRecord)[] {
  return records.map((record) => reverted.get(keyText(record.key)) ?? record);
}

/** Nomad's `auto_revert` and Drover's own rollback look like a revert until they have a verdict. */
function isUnderWay({ rollout: { verdict, undo, cause } }: JobRecord): boolean {
  return !verdict?.final && (undo !== undefined || cause === 'git' || cause === 'retry');
}

async function withRevert(cluster: Cluster, record: JobRecord): Promise<JobRecord> {
  const { buriedRevert } = await readUnseenRevert(cluster.nomad, record);
  if (!buriedRevert) return record;
  // Drover itself may have gone back to that version since the record was read. It says so there first.
  const latest = readable(await cluster.ledger(record.key.region).readRecord(record.key));
  const isAsItWas =
    latest && isSameRollout(latest, record) && latest.rollout.undo?.startedAt === record.rollout.undo?.startedAt;
  return isAsItWas ? beforeReplacement(latest, { buriedRevert }, cluster.nomad.now(record.key.region)) : record;
}

function nullIfForbidden(error: unknown): null {
  if (isNomadError(error, 'forbidden')) return null;
  throw error;
}
