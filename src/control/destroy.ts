/** `drover destroy`. A record goes after its job, so a run that is cut short can be made again. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../cluster/cluster.js';
import { isDeployedBy } from '../decide/prune.js';
import { hasTasksLeft } from '../kinds/job/stop.js';
import type { Ledger } from '../ledger/ledger.js';
import { suspensionOf } from '../model/control.js';
import { describeError, DroverError } from '../model/errors.js';
import { sameSource, type SourceId } from '../model/identity.js';
import { isIntent, isUnreadable, type JobRecord } from '../model/record.js';
import type { JobEntry } from '../model/report.js';
import { listJobs, readJob, stopJob } from '../nomad/jobs.js';

const PATIENCE = 60_000;

export interface Destroyed extends JobEntry {
  readonly preview: string;
  readonly outcome: 'pruned' | 'unknown';
}

/** The previews of a source, each with when anything last happened to it. */
export function previewsOf(ledgers: readonly Ledger[], of: SourceId): Map<string, number> {
  const traces = ledgers.flatMap((ledger) => [
    ...ledger.heads().map(({ source, commit }) => ({ source, at: commit?.seenAt ?? 0 })),
    ...ledger.records().map(({ source, history }) => ({ source, at: history.at(-1)?.at ?? 0 })),
  ]);
  const own = traces.filter(
    ({ source }) => source.preview !== undefined && sameSource(source, { ...of, preview: source.preview }),
  );
  return new Map(own.sort((a, b) => a.at - b.at).map(({ source, at }) => [source.preview ?? '', at]));
}

/**
 * The head goes first. A sync that is under way writes its intent and then reads the head, so it either stops, or has
 * a record that is found here.
 */
export async function destroyPreview(
  cluster: Cluster,
  ledgers: readonly Ledger[],
  source: SourceId & { preview: string },
): Promise<Destroyed[]> {
  const isOwn = (one: { source: SourceId }): boolean => sameSource(one.source, source);
  const destroy = async (record: JobRecord): Promise<Destroyed> => {
    const entry = { ...record.key, file: record.file, preview: source.preview };
    try {
      return { ...entry, outcome: 'pruned', summary: await destroyJob(cluster, record) };
    } catch (error) {
      return { ...entry, outcome: 'unknown', summary: `not destroyed: ${describeError(error)}` };
    }
  };
  const inRegion = async (ledger: Ledger): Promise<Destroyed[]> => {
    for (const { owner: name, source: own } of ledger.heads().filter(isOwn))
      await ledger.deleteHead({ name, source: own });
    await ledger.refresh(null);
    const results = await Promise.all(ledger.records().filter(isOwn).map(destroy));
    await ledger.refresh(null);
    if (!ledger.heads().some(isOwn)) return results;
    throw new DroverError(`a sync has begun the preview "${source.preview}" again meanwhile`, 'Run this again.');
  };
  return (await Promise.all(ledgers.map(inRegion))).flat();
}

async function destroyJob(cluster: Cluster, record: JobRecord): Promise<string> {
  const [{ nomad }, { key, rollout }] = [cluster, record];
  const ledger = cluster.ledger(key.region);
  const control = ledger.control();
  if (isUnreadable(control)) throw new DroverError(control.unreadable);
  if (suspensionOf(control, key, nomad.now(key.region), () => [record.owner]))
    throw new DroverError('it is suspended', 'Resume it first.');
  // A sync may be about to register it.
  if (isIntent(record))
    await sleep(Math.min(PATIENCE, Math.max(0, (rollout.intent?.until ?? 0) - nomad.now(key.region))));

  const live = await readJob(nomad, key);
  const isOurs = live !== null && isDeployedBy(record, live);
  if (isOurs && !live.Stop) await stopJob(nomad, key);
  const { value: namesakes } = await listJobs(nomad, key.region, key.namespace, `${key.id}/`);
  const children =
    live && !isOurs
      ? []
      : namesakes.filter(({ ParentID }) => ParentID === key.id).map(({ ID }) => ({ ...key, id: ID }));
  await Promise.all(children.map((child) => stopJob(nomad, child)));
  const deadline = performance.now() + PATIENCE;
  for (const job of [...children, ...(isOurs ? [key] : [])]) {
    while (await hasTasksLeft(nomad, job)) {
      if ((await readJob(nomad, job))?.Stop === false)
        throw new DroverError('it has been started again', 'Run this again.');
      if (performance.now() > deadline)
        throw new DroverError('it is stopped, but its tasks have not ended', 'Run this again.');
      await sleep(250);
    }
    await stopJob(nomad, job, { purge: true });
  }
  await ledger.updateRecord(key, (latest) => {
    if (latest.specHash === record.specHash && latest.rollout.baseIndex === rollout.baseIndex) return null;
    throw new DroverError('a sync has deployed it again meanwhile', 'Run this again.');
  });
  return isOurs
    ? 'stopped and purged'
    : live
      ? 'left as it is, since the preview did not make this job'
      : 'it was gone already';
}
