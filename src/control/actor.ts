/** What every control needs: who is asking, the job's record, and a way to say what was done. */
import type { Cluster } from '../cluster/cluster.js';
import type { Stored } from '../ledger/store.js';
import { isSameRollout } from '../decide/records.js';
import { DroverError } from '../model/errors.js';
import { type JobKey, keyText, type ResourceKey, shortSha } from '../model/identity.js';
import { type Happening, isPruned, isUnreadable, type JobRecord, type Managed, withHistory } from '../model/record.js';
import type { ResourceRecord } from '../model/resource.js';
import { oneLine, truncate } from '../model/text.js';

export interface Asker {
  readonly by: string;
  readonly reason: string | null;
}

/** A person, acting on a cluster. It all goes through Nomad, so it works with or without a running operator. */
export interface Actor {
  readonly cluster: Cluster;
  readonly asker: Asker;
}

/** A control is refused if the job is no longer at the `version` that the person saw. */
export interface Seen {
  readonly version?: number;
  /** A job that is purged counts its versions from 0 again, so the same number can be another commit's. */
  readonly commit?: string;
}

export const RUN_AGAIN = 'To run it again, change it in Git. A new "meta" value is enough.';
export const SEE_STATUS = '"drover status" shows how it stands.';

export function actorOn(cluster: Cluster, { by, reason }: Asker): Actor {
  return { cluster, asker: { by: truncate(oneLine(by), 100), reason: reason ? truncate(oneLine(reason), 200) : null } };
}

export async function managedRecord(cluster: Cluster, key: JobKey): Promise<JobRecord> {
  if (key.kind) throw new DroverError(`${keyText(key)} is not a job, and has no deployments`, SEE_STATUS);
  return managed(key, await cluster.ledger(key.region).readRecord(key));
}

export async function managedResource(cluster: Cluster, key: ResourceKey): Promise<ResourceRecord> {
  return managed(key, await cluster.ledger(key.region).readResource(key));
}

function managed<R extends Managed>(key: JobKey, { value }: Stored<R>): R {
  if (isUnreadable(value)) throw new DroverError(value.unreadable);
  if (value === null || isPruned(value)) throw notManaged(key);
  return value;
}

export function notManaged(key: JobKey): DroverError {
  return new DroverError(`${keyText(key)} is not managed by Drover`, '"drover status --all" lists the jobs that are.');
}

export function requireSeen(
  { version, commit }: Seen,
  actual: { version?: number | null; commit: string | null },
): void {
  const moved =
    version !== undefined && version !== actual.version
      ? `v${version}`
      : commit && commit !== actual.commit && `commit ${shortSha(commit)}`;
  if (!moved) return;
  throw new DroverError(`The job is no longer at ${moved}, so nothing was done`, 'Look at it again first.');
}

export function happeningOf({ cluster, asker }: Actor, event: string, summary: string): Happening {
  return { at: cluster.nomad.now(), event, summary, ...asker };
}

/** Changes a job's record, adds a line to its history, and wakes the operator. */
export async function note(
  cluster: Cluster,
  key: JobKey,
  happening: Happening,
  change: (record: JobRecord) => JobRecord,
): Promise<void> {
  await cluster.ledger(key.region).updateRecord(key, (record) => withHistory(change(record), happening));
  await cluster.ledger(key.region).poke();
}

/** For a command that would get in the way of a rollback which has yet to make its version. */
export function refuseIfRollbackIsDue({ key, rollout: { undo, verdict } }: JobRecord): void {
  if (undo?.pin !== null || verdict?.final) return;
  throw new DroverError(
    `${keyText(key)} is to be rolled back, so nothing was done`,
    `"drover rollback ${keyText(key)}" does that now, even under a suspension. If a check is at fault, correct it in Git.`,
  );
}

/** A request must not land on a newer rollout than the one that it was made for. */
export function requireSameRollout(latest: JobRecord, record: JobRecord): void {
  if (!isSameRollout(latest, record))
    throw new DroverError(`a new rollout of ${keyText(record.key)} has just begun`, SEE_STATUS);
}
