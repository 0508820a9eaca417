/** Tells a revert from any other change by hand. */
import type { Cluster } from '../../cluster/cluster.js';
import { type Action, mayBeRevert } from '../../decide/action.js';
import type { Inspection } from '../../decide/assessment.js';
import type { Comparison } from '../../decide/comparison.js';
import { isKept } from '../../decide/counts.js';
import { earlierVersionsOf, goesFurtherBack, isChangedSincePin, revertedTo } from '../../decide/rollback.js';
import type { SurveyedOrphan } from '../../decide/survey.js';
import { withRevertOfOrphan } from '../../decide/undone.js';
import { groupsOf, type LiveJob } from '../../model/job.js';
import { holds, isPruned, type JobRecord, type Pin } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { readJob, readVersions, wasScaledTo } from '../../nomad/jobs.js';
import { tracesOfGone } from './gone.js';
import { findByCommit } from './old-versions.js';
import type { Recall } from './restore.js';
import { pinOf } from './submit.js';

type Traces = Pick<Comparison, 'buriedRevert' | 'hasUnseenVersions'>;
type Live = (Pin & { readonly stopped: boolean }) | null;

/** `found` with what further calls show. Each is made only while it could change the action. */
export async function withReverts(
  { nomad, recall }: { nomad: NomadClient; recall: Recall },
  record: JobRecord,
  found: Inspection,
  actionGiven: (inspection: Inspection) => Action,
): Promise<Inspection> {
  const { live } = found;
  const isTakenForEdit = mayBeRevert(actionGiven(found), record, found);
  if (!live) return isTakenForEdit ? { ...found, ...(await tracesOfGone(nomad, record, found)) } : found;
  let inspection = found;
  if (isTakenForEdit) {
    const byCommit = live.stopped ? null : await findByCommit({ nomad, recall }, record, live.jobModifyIndex);
    inspection = { ...inspection, byCommit };
  }
  const action = actionGiven(inspection);
  const isSpared = action.do === 'follow' ? action.reverted : action.do === 'report' && inspection.byCommit === null;
  if (isSpared && (inspection.onlyCounts || holds(record.rollout.verdict)))
    inspection = { ...inspection, wasScaled: await wasScaledTo(nomad, record.key, live.jobModifyIndex) };
  const isNamesake = live.createIndex !== record.rollout.pin?.createIndex;
  const mayBeBuried = isNamesake || live.version > firstAfterPin(record, live.createIndex);
  if (!mayBeBuried || !(isTakenForEdit || inspection.wasScaled)) return inspection;
  const traces = await tracesInVersions(nomad, record);
  // Whatever came before, the job has Git's spec now, and the last word on its count was a scale.
  if (inspection.onlyCounts || inspection.onlyStopped) return { ...inspection, ...traces, hasUnseenVersions: false };
  inspection = { ...inspection, ...traces };
  return isNamesake && !traces.buriedRevert
    ? { ...inspection, ...(await tracesOfGone(nomad, record, inspection)) }
    : inspection;
}

/** The number of the first version that came after the record's. A job that was purged counts from 0 again. */
function firstAfterPin({ rollout: { pin } }: JobRecord, createIndex: number): number {
  return pin?.createIndex === createIndex ? pin.version + 1 : 0;
}

/** For a job that Git changes, or someone retries, before any pass has seen a revert. That decides nothing, but the commit that it undid turns red. */
export async function withUnseenRevert(nomad: NomadClient, record: JobRecord, found: Inspection): Promise<Inspection> {
  const isKnown =
    found.undoesOurs === true || found.buriedRevert !== undefined || found.hasUnseenVersions !== undefined;
  return isKnown || !mayHideRevert(record) ? found : { ...found, ...(await findUnseen(nomad, record, found.live)) };
}

/** The live index at which each orphan's record has been looked at, so that an operator does it once. */
const examined = new WeakMap<JobRecord, number>();

/** The same for a job that Git no longer has. */
export async function noteRevertOfOrphan(cluster: Cluster, { record, stub }: SurveyedOrphan): Promise<void> {
  const { key, commit, history, rollout } = record;
  const isNoted = history.some(
    (one) => one.event === 'rollback' && one.commit === commit && one.at > rollout.clock.startedAt,
  );
  const seenAt = examined.get(record) ?? rollout.pin?.jobModifyIndex;
  if (!stub || isNoted || !mayHideRevert(record) || stub.JobModifyIndex === seenAt) return;
  const job = await readJob(cluster.nomad, key);
  const unseen = await findUnseen(cluster.nomad, record, job && liveOf(job, record));
  await cluster
    .ledger(key.region)
    .updateRecord(key, (latest) => withRevertOfOrphan(latest, record, unseen, cluster.nomad.now(key.region)));
  examined.set(record, stub.JobModifyIndex);
}

export function liveOf(job: LiveJob, { keepCount }: JobRecord): Pin & { readonly stopped: boolean } {
  return { ...pinOf(job, keepCount), stopped: job.Stop === true };
}

export function mayHideRevert(record: JobRecord): boolean {
  const least = isLeftAlready(record) ? 2 : 1;
  return record.rollout.pin !== null && !isPruned(record) && earlierVersionsOf(record).length >= least;
}

function isLeftAlready({ rollout: { undo, verdict } }: JobRecord): boolean {
  return undo !== undefined || holds(verdict);
}

async function findUnseen(nomad: NomadClient, record: JobRecord, live: Live): Promise<Traces> {
  if (!live) return isLeftAlready(record) ? {} : tracesOfGone(nomad, record, {});
  // Many versions by hand are no sign of a revert where the job still runs: a scale makes one each time.
  const { buriedRevert } = await findTraces(nomad, record, live);
  return buriedRevert ? { buriedRevert } : {};
}

/** Where the record's own version has been given up, a revert matters only if it goes further back. */
export async function findTraces(nomad: NomadClient, record: JobRecord, live: NonNullable<Live>): Promise<Traces> {
  if (!isChangedSincePin(record, live)) return {};
  const to = revertedTo(record, live);
  const isRevert = to && !live.stopped && !(await wasScaledTo(nomad, record.key, live.jobModifyIndex));
  const traces = isRevert ? { buriedRevert: to } : await tracesInVersions(nomad, record);
  const isNews = !isLeftAlready(record) || (traces.buriedRevert && goesFurtherBack(record, traces.buriedRevert));
  return isNews ? traces : {};
}

/** For a job that someone went on to scale, edit or stop before a pass had seen a revert. */
async function tracesInVersions(nomad: NomadClient, record: JobRecord): Promise<Traces> {
  const { key, keepCount, rollout } = record;
  const jobs = await readVersions(nomad, key);
  const versions = jobs.map((one) => pinOf(one, keepCount));
  // A scale can then have made no version equal to an earlier one.
  const areAllKept = jobs.every((one) => groupsOf(one).every((group) => isKept(group, keepCount)));
  for (const [at, pin] of versions.entries()) {
    if (pin.fingerprint === rollout.pin?.fingerprint || pin.jobModifyIndex <= (rollout.pin?.jobModifyIndex ?? Infinity))
      return {};
    const next = versions[at - 1];
    const to = next && revertedTo(record, pin);
    if (to && (areAllKept || !(await wasScaledTo(nomad, key, pin.jobModifyIndex, next.jobModifyIndex))))
      return { buriedRevert: to };
  }
  const oldest = versions.at(-1);
  const hasGap = oldest !== undefined && oldest.version > firstAfterPin(record, oldest.createIndex);
  return { hasUnseenVersions: hasGap && earlierVersionsOf(record).length > 0 };
}
