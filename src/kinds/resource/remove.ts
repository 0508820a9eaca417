/** Deletes a resource that Git no longer has. A pass and `drover prune` both come through here. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../../cluster/cluster.js';
import { notPruned } from '../../decide/prune.js';
import { prunedRecord } from '../../decide/resources/records.js';
import { resourceResult } from '../../decide/resources/status.js';
import { plainResult } from '../../decide/results.js';
import { withoutRemoval } from '../../decide/settle.js';
import { readable } from '../../ledger/ledger.js';
import { describeError, DroverError, UnavailableError } from '../../model/errors.js';
import { isPruned } from '../../model/record.js';
import type { ResourceRecord } from '../../model/resource.js';
import { isNomadError, tidy } from '../../nomad/errors.js';
import { announce } from '../job/calls.js';
import { entering } from '../job/context.js';
import { isSameClaim, type StopRequest } from '../job/stop.js';
import { type Permit, RECORDED, type Turn, type Work } from '../kind.js';
import { APIS } from './apis.js';
import { readLive } from './context.js';
import { discardUndo } from './undo.js';

/** A job that has just been stopped holds its namespace and its pool until its tasks have ended. */
const PATIENCE = 30_000;

export async function* removeResource(cluster: Cluster, record: ResourceRecord, turn: Turn, permit: Permit): Work {
  await turn.acquire();
  yield entering('stopping', permit);
  try {
    const { commit } = permit.attribution();
    const objection = (): Promise<string | null> => permit.objection('exact');
    const attempt = async (): Promise<ResourceRecord | string> =>
      commit === null ? 'there are uncommitted changes' : deleteRemoved(cluster, record, { commit, objection });
    const deadline = performance.now() + PATIENCE;
    let [wasEnding, done] = [await hasJobsEnding(cluster, record), await attempt()];
    while (typeof done === 'string' && wasEnding && performance.now() < deadline) {
      await sleep(500, undefined, { signal: turn.signal });
      [wasEnding, done] = [await hasJobsEnding(cluster, record), await attempt()];
    }
    if (typeof done === 'string') return { ended: 'setback', result: plainResult(record, 'waiting', notPruned(done)) };
    yield { type: 'verdict', result: resourceResult(done), stderrTail: [] };
    return RECORDED;
  } catch (error) {
    return { ended: 'setback', result: plainResult(record, 'unknown', `not pruned: ${describeError(error)}`) };
  }
}

async function hasJobsEnding(cluster: Cluster, { key }: ResourceRecord): Promise<boolean> {
  if (key.kind !== 'namespace' && key.kind !== 'node-pool') return false;
  const lists = await Promise.all(cluster.knownRegions().map((region) => cluster.listJobs(region).catch(() => null)));
  const stubs = lists.flatMap((list) => [...(list?.values() ?? [])]);
  return stubs.some(
    ({ Stop, Status, Namespace }) => Stop && Status !== 'dead' && (key.kind === 'node-pool' || Namespace === key.id),
  );
}

/** Gives the pruned record, or why the resource was not deleted. As with a job, the record announces the call first. */
export async function deleteRemoved(
  cluster: Cluster,
  record: ResourceRecord,
  { commit, objection, asker }: StopRequest,
): Promise<ResourceRecord | string> {
  const { key } = record;
  const ledger = cluster.ledger(key.region);
  const { until, isFresh } = announce(cluster, key.region);
  const isOurs = (latest: ResourceRecord): boolean =>
    !isPruned(latest) && latest.rollout.verdict !== null && isSameClaim(latest, record);
  await ledger.readResource(key);
  await ledger.updateResource(key, (latest) =>
    isOurs(latest) ? { ...latest, removal: { commit, until } } : undefined,
  );
  const announced = readable(ledger.resource(key));
  if (announced && isPruned(announced)) return announced;
  if (!announced || !isOurs(announced)) return 'its record changed meanwhile';

  const withdraw = async (why: string): Promise<string> => {
    await ledger.updateResource(key, (latest) =>
      latest.removal?.until === until ? { ...withoutRemoval(latest), removal: { commit } } : undefined,
    );
    return why;
  };
  let summary = asker ? 'deleted by "drover prune"' : 'removed from Git, and deleted';
  try {
    const why = await objection();
    if (why !== null) return await withdraw(why);
    const live = await readLive(cluster, { key, record });
    if (live && record.ref !== null && live.ref !== record.ref)
      return await withdraw('the one in Nomad is not the one that Drover wrote');
    if (!isFresh()) return await withdraw('Nomad took too long to answer the checks before the delete');
    if (live) await APIS[key.kind].remove(cluster.nomad, key, live);
    if (live?.fields['type'] === 'csi' && key.kind === 'volume')
      summary = 'deregistered by "drover prune"; its data stays with its provider';
  } catch (error) {
    if (isNomadError(error, 'transient')) throw error;
    const why = await withdraw(
      isNomadError(error, 'refused') ? `Nomad refuses: ${tidy(error.detail)}` : describeError(error),
    );
    if (
      isNomadError(error, 'refused', 'conflict') ||
      (error instanceof DroverError && !(error instanceof UnavailableError))
    )
      return why;
    throw error;
  }
  if (key.kind === 'variable') await discardUndo(cluster.nomad, key).catch(() => undefined);
  const pruned = (latest: ResourceRecord): ResourceRecord =>
    prunedRecord(latest, { commit, now: ledger.store.now(), summary }, asker);
  await ledger.updateResource(key, (latest) => (isOurs(latest) ? pruned(latest) : undefined));
  return pruned(announced);
}
