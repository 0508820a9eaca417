/** Tells a revert from any other change by hand. */
import { type Action, type Comparison, mayBeRevert } from '../../decide/action.js';
import type { Inspection } from '../../decide/assessment.js';
import { earlierVersionsOf, isChangedSincePin, revertedTo } from '../../decide/rollback.js';
import { holds, type JobRecord } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { rememberedEvaluations } from '../../nomad/events.js';
import { readVersions, wasScaledTo } from '../../nomad/jobs.js';
import { readEvaluations } from '../../nomad/rollouts.js';
import { findByCommit } from './old-versions.js';
import type { Recall } from './restore.js';
import { pinOf } from './submit.js';

type Traces = Pick<Comparison, 'buriedRevert' | 'hasUnseenVersions'>;

/** `found` with what further calls show. Each is made only while it could change the action. */
export async function withReverts(
  { nomad, recall }: { nomad: NomadClient; recall: Recall },
  record: JobRecord,
  found: Inspection,
  actionGiven: (inspection: Inspection) => Action,
): Promise<Inspection> {
  const { live } = found;
  const isTakenForEdit = mayBeRevert(actionGiven(found), record, found);
  if (!live) return isTakenForEdit ? { ...found, ...(await tracesInEvaluations(nomad, record, found)) } : found;
  let inspection = found;
  if (isTakenForEdit) {
    const byCommit = live.stopped ? null : await findByCommit({ nomad, recall }, record, live.jobModifyIndex);
    inspection = { ...inspection, byCommit };
  }
  const action = actionGiven(inspection);
  const isSpared = action.do === 'follow' ? action.reverted : action.do === 'report' && inspection.byCommit === null;
  if (isSpared && inspection.onlyCounts)
    inspection = { ...inspection, wasScaled: await wasScaledTo(nomad, record.key, live.jobModifyIndex) };
  const mayBeBuried = (isTakenForEdit || inspection.wasScaled) && live.version > (record.rollout.pin?.version ?? 0) + 1;
  if (!mayBeBuried) return inspection;
  const traces = await tracesInVersions(nomad, record);
  // Whatever came before, the job has Git's spec now, and the last word on its count was a scale.
  const isPlain = inspection.onlyCounts || inspection.onlyStopped;
  return { ...inspection, ...traces, ...(isPlain && { hasUnseenVersions: false }) };
}

/** For a job that Git changes before any pass has seen a revert. That decides nothing, but the commit that it undid turns red. */
export async function withUnseenRevert(nomad: NomadClient, record: JobRecord, found: Inspection): Promise<Inspection> {
  const [{ live }, { pin, undo, verdict }] = [found, record.rollout];
  if (!live || !pin || undo || holds(verdict) || !isChangedSincePin(record, live)) return found;
  if (earlierVersionsOf(record).length === 0 || found.undoesOurs || found.buriedRevert) return found;
  const to = revertedTo(record, live);
  const isRevert = to && !live.stopped && !(await wasScaledTo(nomad, record.key, live.jobModifyIndex));
  return { ...found, buriedRevert: isRevert ? to : (await tracesInVersions(nomad, record)).buriedRevert };
}

/** For a job that someone went on to scale, edit or stop before a pass had seen a revert. */
async function tracesInVersions(nomad: NomadClient, record: JobRecord): Promise<Traces> {
  const { key, keepCount, rollout } = record;
  const versions = (await readVersions(nomad, key)).map((one) => pinOf(one, keepCount));
  for (const [at, pin] of versions.entries()) {
    if (pin.fingerprint === rollout.pin?.fingerprint || pin.jobModifyIndex <= (rollout.pin?.jobModifyIndex ?? Infinity))
      return {};
    const next = versions[at - 1];
    const to = next && revertedTo(record, pin);
    if (to && !(await wasScaledTo(nomad, key, pin.jobModifyIndex, next.jobModifyIndex))) return { buriedRevert: to };
  }
  const hasGap = (versions.at(-1)?.version ?? 0) > (rollout.pin?.version ?? Infinity) + 1;
  return { hasUnseenVersions: hasGap && earlierVersionsOf(record).length > 0 };
}

/** A purge takes a job's versions and allocations with it. Its evaluations still show that someone had registered it. */
async function tracesInEvaluations(nomad: NomadClient, record: JobRecord, before: Traces): Promise<Traces> {
  const { pin, mayBeReverted } = record.rollout;
  if (mayBeReverted || before.hasUnseenVersions) return { hasUnseenVersions: true };
  if (!pin || earlierVersionsOf(record).length === 0) return {};
  const kept = await readEvaluations(nomad, record.key);
  // Nomad collects the oldest first.
  const isWhole = kept.some(({ JobModifyIndex }) => JobModifyIndex === pin.jobModifyIndex);
  // A replay takes a second, so an operator makes it once.
  const all =
    isWhole || before.hasUnseenVersions === false
      ? kept
      : [...kept, ...(await rememberedEvaluations(nomad, record.key))];
  const hasUnseenVersions = all.some(
    ({ TriggeredBy, JobModifyIndex = 0 }) => TriggeredBy === 'job-register' && JobModifyIndex > pin.jobModifyIndex,
  );
  return { hasUnseenVersions };
}
