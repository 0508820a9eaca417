/** Stops a job that Git no longer has. A pass and `drover prune` both come through here. */
import { isDeepStrictEqual } from 'node:util';
import { isDeployedBy, notPruned } from '../../decide/prune.js';
import { prunedRecord } from '../../decide/records.js';
import { plainResult, recordedResult } from '../../decide/results.js';
import { withoutRemoval } from '../../decide/settle.js';
import { readable } from '../../ledger/ledger.js';
import { describeError, DroverError } from '../../model/errors.js';
import type { JobKey } from '../../model/identity.js';
import { type HistoryEntry, isPruned, type JobRecord } from '../../model/record.js';
import type { AnyRecord } from '../../model/resource.js';
import type { NomadClient } from '../../nomad/client.js';
import { readJob, stopJob } from '../../nomad/jobs.js';
import { readAllocations } from '../../nomad/rollouts.js';
import { type Permit, RECORDED, type Turn, type Work } from '../kind.js';
import { announce } from './calls.js';
import { entering } from './context.js';
import type { Cluster } from '../../cluster/cluster.js';

export interface StopRequest {
  /** The commit that lacks the job. */
  readonly commit: string;
  /** Why the job must not be stopped after all, going by a fresh read of the head and the suspensions; null if it may. */
  objection(): Promise<string | null>;
  /** The person who confirmed it, if one did. */
  readonly asker?: Pick<HistoryEntry, 'by' | 'reason'>;
}

export async function* removeJob(cluster: Cluster, record: JobRecord, turn: Turn, permit: Permit): Work {
  await turn.acquire();
  yield entering('stopping', permit);
  try {
    const { commit } = permit.attribution();
    const early = await permit.objection('recent');
    const done =
      early === null && commit !== null
        ? await stopRemoved(cluster, record, { commit, objection: () => permit.objection('exact') })
        : (early ?? 'there are uncommitted changes');
    if (typeof done === 'string') return { ended: 'setback', result: plainResult(record, 'waiting', notPruned(done)) };
    yield { type: 'verdict', result: recordedResult(done), stderrTail: [] };
    return RECORDED;
  } catch (error) {
    return { ended: 'setback', result: plainResult(record, 'unknown', `not pruned: ${describeError(error)}`) };
  }
}

/**
 * Gives the pruned record, or why the job was not stopped. Nomad cannot make a stop conditional, so the record announces
 * it first: a newer pass that wants the job either sees that, or is seen by `objection`.
 */
export async function stopRemoved(
  cluster: Cluster,
  record: JobRecord,
  request: StopRequest,
): Promise<JobRecord | string> {
  const { key } = record;
  const { commit, objection, asker } = request;
  const { nomad } = cluster;
  const ledger = cluster.ledger(key.region);
  const { until, isFresh } = announce(cluster, key.region);
  const isOurs = (latest: JobRecord): boolean => !isPruned(latest) && isSameClaim(latest, record);
  let before = record.removal;
  await ledger.readRecord(key);
  await ledger.updateRecord(key, (latest) => {
    before = latest.removal;
    return isOurs(latest) ? { ...latest, removal: { commit, until } } : undefined;
  });
  const announced = readable(ledger.record(key));
  if (announced && isPruned(announced)) return announced;
  if (!announced || !isOurs(announced)) return 'its record changed meanwhile';

  const withdraw = (): Promise<void> =>
    ledger.updateRecord(key, (latest) =>
      latest.removal?.until === until ? { ...withoutRemoval(latest), ...(before && { removal: before }) } : undefined,
    );
  const why = await objection();
  const live = why === null ? await readJob(nomad, key) : null;
  if (why !== null) return withdraw().then(() => why);
  if (live && !isDeployedBy(record, live))
    return withdraw().then(() => 'the live job is not the one that Drover deployed');
  if (!isFresh()) {
    await withdraw();
    throw new DroverError('Nomad took too long to answer the checks before the stop', 'Try again.');
  }

  if (live && !live.Stop) await stopJob(nomad, key);
  const pruned = (latest: JobRecord): JobRecord => prunedRecord(latest, { commit, now: nomad.now(key.region) }, asker);
  await ledger.updateRecord(key, (latest) => (isOurs(latest) ? pruned(latest) : undefined));
  return pruned(announced);
}

export function isSameClaim(a: AnyRecord, b: AnyRecord): boolean {
  const claim = ({ owner, source, specHash, protect, commit }: AnyRecord): unknown => [
    owner,
    source,
    specHash,
    protect,
    commit,
  ];
  return isDeepStrictEqual(claim(a), claim(b));
}

/** Whether a task of the job may still be running, and so still has its ports and volumes. */
export async function hasTasksLeft(nomad: NomadClient, key: JobKey): Promise<boolean> {
  const allocations = await readAllocations(nomad, key);
  return allocations.some(({ ClientStatus }) => ['pending', 'running', 'unknown'].includes(ClientStatus));
}
