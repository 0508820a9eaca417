/** A revert in Nomad takes a good verdict back at once, though only a pass writes that into the ledger. */
import type { Cluster } from '../cluster/cluster.js';
import { isSameRollout } from '../decide/records.js';
import { beforeReplacement, type UnseenRevert } from '../decide/undone.js';
import { findTraces, liveOf, mayHideRevert } from '../kinds/job/reverts.js';
import { readable } from '../ledger/ledger.js';
import type { Head } from '../model/head.js';
import { keyText } from '../model/identity.js';
import { type JobRecord, verdictOf } from '../model/record.js';
import { entryLabel } from '../model/report.js';
import type { AnyRecord } from '../model/resource.js';
import { isNomadError } from '../nomad/errors.js';
import { readJob } from '../nomad/jobs.js';

const NO_TRACE =
  'it was purged or collected, or has changed too often to show whether it was reverted; the next pass looks into that';
export const HIDDEN =
  'this token may not read it, so a revert would go unseen; give it list-jobs and read-job, or use --operator';

/** Records by key as text, each with the verdict that it has now. */
export interface UnseenReverts {
  /** `failed` where there was a revert, and `unknown` where there may have been one. */
  readonly reverted: ReadonlyMap<string, JobRecord>;
  /** Those whose jobs the token may not read. */
  readonly hidden: ReadonlyMap<string, JobRecord>;
}

/** Only a job whose index has moved since its record is read. */
export async function findUnseenReverts(cluster: Cluster, records: readonly JobRecord[]): Promise<UnseenReverts> {
  const [reverted, hidden] = [new Map<string, JobRecord>(), new Map<string, JobRecord>()];
  const candidates = records.filter((record) => mayHideRevert(record) && !isUnderWay(record));
  const regions = [...new Set(candidates.map(({ key }) => key.region))].map(async (region) => {
    const [stubs, closed] = [await cluster.listJobs(region).catch(nullIfForbidden), new Set<string>()];
    for (const record of candidates.filter(({ key }) => key.region === region)) {
      const [{ key, rollout }, name] = [record, keyText(record.key)];
      const stub = stubs?.get(name);
      if (stub && stub.JobModifyIndex === (rollout.undo?.pin ?? rollout.pin)?.jobModifyIndex) continue;
      const now = closed.has(key.namespace) ? null : await asItStands(cluster, record).catch(nullIfForbidden);
      if (now === null) closed.add(key.namespace);
      if (now === null && isGreen(record)) hidden.set(name, inDoubt(record, HIDDEN));
      if (now && now !== record) reverted.set(name, now);
    }
  });
  await Promise.all(regions);
  return { reverted, hidden };
}

export function asReverted<R extends AnyRecord>(records: readonly R[], { reverted }: UnseenReverts): (R | JobRecord)[] {
  return records.map((record) => reverted.get(keyText(record.key)) ?? record);
}

/** Nomad's `auto_revert` and Drover's own rollback look like a revert until they have a verdict. */
function isUnderWay({ rollout: { verdict, undo, cause } }: JobRecord): boolean {
  return !verdict?.final && (undo !== undefined || cause === 'git' || cause === 'retry');
}

function isGreen({ rollout, retry }: JobRecord): boolean {
  return rollout.verdict?.outcome === 'deployed' && retry === null;
}

async function asItStands(cluster: Cluster, record: JobRecord): Promise<JobRecord> {
  const [{ nomad }, { key, rollout }] = [cluster, record];
  const job = await readJob(nomad, key);
  const isSameJob = job !== null && job.CreateIndex === rollout.pin?.createIndex;
  const { buriedRevert, hasUnseenVersions }: UnseenRevert = isSameJob
    ? await findTraces(nomad, record, liveOf(job, record))
    : { hasUnseenVersions: true };
  if (!buriedRevert && !(hasUnseenVersions && isGreen(record))) return record;
  // Drover itself may have changed the job since the record was read. It says so there first.
  const ledger = cluster.ledger(key.region);
  const latest = readable(await ledger.readRecord(key));
  if (!latest || !isSameRollout(latest, record) || latest.rollout.undo?.startedAt !== rollout.undo?.startedAt)
    return record;
  if (buriedRevert) return beforeReplacement(latest, { buriedRevert }, nomad.now(key.region));
  const isSeen = latest.removal !== undefined || ledger.heads().some((head) => tellsOf(head, latest));
  return isSeen || !isGreen(latest) ? record : inDoubt(latest, NO_TRACE);
}

/** Whether the last pass had more to say of the job than its record does. */
function tellsOf({ standing, orphaned = [] }: Head, { key }: JobRecord): boolean {
  return [...standing.results.map(entryLabel), ...orphaned].includes(keyText(key));
}

function inDoubt(record: JobRecord, why: string): JobRecord {
  return { ...record, rollout: { ...record.rollout, verdict: verdictOf('unknown', why, { final: false }) } };
}

function nullIfForbidden(error: unknown): null {
  if (isNomadError(error, 'forbidden')) return null;
  throw error;
}
