/** The one place that says how a resource stands: from its entry, or else from the ledger. */
import type { UnrecordedResult } from '../model/head.js';
import { isGood, OUTCOMES } from '../model/outcome.js';
import { holdTime } from '../model/project.js';
import { isHolding, type JobRecord, type Managed } from '../model/record.js';
import { type DriftEntry, entryLabel, type JobEntry, type JobResult, locate, type Located } from '../model/report.js';
import type { CommitPart, PassStatus, ResourceStatus, Role } from '../model/status.js';
import { isSameSpec } from './action.js';
import { type Assessment, isQuiet } from './assessment.js';
import { hasOtherChecks } from './changed-checks.js';
import { isBroughtBy } from './first-commit.js';
import { driftOf, driftOfOrphan, GONE, unknownDrift } from './drift.js';
import { activeOf, type Entry, shownResult } from './entry.js';
import type { FullFinding } from './findings.js';
import type { StatusEntry } from './ledger-status.js';
import { sinceVerdict, withSaid } from './moved-on.js';
import { recordOfSpec } from './resources/action.js';
import type { ResourceAssessment } from './resources/assessment.js';
import { driftOfResource } from './resources/status.js';
import { asUnchanged, plainResult, recordedResult } from './results.js';
import { cleanCommit, type Survey, type SurveyedOrphan } from './survey.js';
import { formerOwnersOf } from './undone.js';

export interface StatusContext {
  readonly survey: Survey;
  readonly role: Role;
  /** What the head records keep of results that no job's record holds, by label. */
  readonly stored: ReadonlyMap<string, UnrecordedResult>;
  /** Those results are about the survey's commit. */
  readonly storedIsCurrent: boolean;
}

const NO_VERDICT = { held: false, version: null, rolledBackTo: null, reasons: [] };
const DELETED = { ...GONE, summary: 'it was removed from Git, and from Nomad' };
const NOTHING_MORE = { provisional: false, progress: null, liveVersion: null, updatedAt: null, healing: false };

export function statusOf(entry: Entry<FullFinding>, context: StatusContext): ResourceStatus {
  const { assessment, orphan, resource } = entry.finding;
  const result = leadersResult(entry, context) ?? shownResult(entry);
  if (resource) return statusOfResource(entry, resource, result, context);
  return assessment ? statusOfJob(entry, assessment, result, context) : statusOfOrphan(entry, orphan, result, context);
}

/** Whether the status that was made of an earlier entry, in an earlier pass, is this entry's too. */
export function isStillTrue(
  before: { readonly entry: Entry<FullFinding>; readonly status: ResourceStatus },
  { finding, state, outdated }: Entry<FullFinding>,
  { survey }: StatusContext,
): boolean {
  const { assessment } = finding;
  const isAtRest = state.is === 'settled' && before.entry.state.is === 'settled' && !outdated && !before.entry.outdated;
  if (!isAtRest || finding !== before.entry.finding || !assessment || !isQuiet(assessment)) return false;
  return before.status.part?.changed === (assessment.record?.commit === cleanCommit(survey));
}

/** One pass calls `unchanged` what an earlier one deployed. The operator is all one pass. */
export function asReported(entry: Entry, result: JobResult): JobResult {
  return entry.once && !activeOf(entry) ? asUnchanged(result) : result;
}

/** Whether a change that the commit asked for is still queued or rolling out. */
export function isUnfinished(status: PassStatus | undefined): boolean {
  return status?.resources.some(({ part, healing }) => part?.changed && part.result === null && !healing) ?? false;
}

/** For a pass that is over. A job that is still rolling out is `unknown`. */
export function lastResult(status: ResourceStatus): JobResult {
  return status.result ?? { ...locate(status), ...NO_VERDICT, outcome: 'unknown', summary: 'it has no verdict yet' };
}

/** For a file that did not render, or a job that could not be read. */
export function statusOfProblem(result: JobResult, context: StatusContext): ResourceStatus {
  const entry = locate(result);
  const token = result.summary.slice(-60);
  return {
    ...entry,
    ...NOTHING_MORE,
    result,
    drift: unknownDrift(result),
    commit: commitSince(entry, token, context),
    part: { entry, result, changed: true, headline: result.summary },
    unrecorded: { token },
  };
}

/** For a job that no entry covers. `drift` is what a survey found of it, if anything. */
export function statusOfRecord(entry: StatusEntry, record: Managed | undefined, drift?: DriftEntry): ResourceStatus {
  const { owner, commit, updatedAt, suspended, ...result } = entry;
  const where = locate(entry);
  const isRolling = entry.outcome === 'waiting' && record?.rollout.verdict === null;
  const uncompared = unknownDrift({ ...where, summary: 'it has not been compared with Git' });
  return {
    ...where,
    ...NOTHING_MORE,
    result: isRolling ? null : result,
    drift: drift ?? (entry.outcome === 'pruned' ? { ...where, ...GONE } : uncompared),
    commit,
    updatedAt: updatedAt === null ? null : Date.parse(updatedAt),
    part: null,
    unrecorded: null,
  };
}

/** For a region that was not read, and may have jobs that Git no longer has. */
export function statusOfBlindSpot(problem: JobEntry): ResourceStatus {
  const result = { ...problem, ...NO_VERDICT, outcome: 'waiting' } as const;
  return {
    ...locate(problem),
    ...NOTHING_MORE,
    result,
    drift: unknownDrift(problem),
    commit: null,
    part: null,
    unrecorded: null,
  };
}

/** A prune that a person confirmed since this commit's last pass left it waiting. */
export function statusOfConfirmed(record: JobRecord): ResourceStatus {
  const entry = { ...record.key, file: record.file };
  const result = recordedResult(record);
  return {
    ...entry,
    ...NOTHING_MORE,
    result,
    drift: { ...entry, ...GONE },
    commit: record.commit,
    updatedAt: record.history.at(-1)?.at ?? null,
    part: { entry, result, changed: true, headline: result?.summary ?? 'pruned' },
    unrecorded: null,
  };
}

function statusOfJob(
  entry: Entry,
  assessment: Assessment,
  shown: JobResult | null,
  context: StatusContext,
): ResourceStatus {
  const { desired, record, action, presence, stub, inspection } = assessment;
  const { region, namespace, id } = desired.key;
  const where = { region, namespace, id, file: desired.file };
  const run = activeOf(entry)?.run;
  const own = record && isSameSpec(record, desired) ? record : null;
  const isHeldUp = entry.state.is === 'blocked' || action.do === 'report' || Boolean(presence?.trouble);
  const isOfNow = isHeldUp || sinceVerdict(assessment) !== null;
  const isUnrecorded = shown !== null && (shown === entry.setback?.result || (!run && isOfNow));
  const token = desired.inputs.hash.slice(0, 12);
  const fell = Boolean(presence?.trouble) && (entry.finding.fell ?? hasFallen(where, context));
  // A version that fails its checks is its commit's failure, however it came to be judged.
  const isCondemned = holdTime(desired.settings) !== null && !presence?.trouble && isHolding(shown?.outcome);
  const healing =
    !isCondemned &&
    (entry.finding.work === 'heal' || (own?.rollout.cause === 'heal' && !own.rollout.undo && !presence?.trouble));
  const pin = record?.rollout.pin;
  const isAtPin = pin && pin.jobModifyIndex === stub?.JobModifyIndex;
  const isOver = /^(deployed|completed|unchanged)$/.test(run?.said?.result?.outcome ?? '');
  return {
    region,
    namespace,
    id,
    file: desired.file,
    result: shown && asReported(entry, shown),
    provisional: shown !== null && !isUnrecorded && (run ? entry.state.is === 'running' : action.do === 'resume'),
    progress: run
      ? isOver
        ? null
        : run.progress
      : entry.outdated?.is === 'running'
        ? entry.outdated.run.progress
        : null,
    ...(!shown && awaited(entry)),
    liveVersion: inspection ? (inspection.live?.version ?? null) : isAtPin ? pin.version : null,
    drift: driftOf(withSaid(assessment, run?.said?.result), context.survey.owner, context.survey.snapshot.commit),
    commit: own && shown?.outcome !== 'conflict' ? own.commit : commitSince(where, token, context),
    updatedAt: record?.history.at(-1)?.at ?? null,
    part: partOf(entry, assessment, { entry: where, result: shown, fell, healing }, context.survey),
    healing,
    unrecorded: isUnrecorded ? { token, ...(fell && { fell }) } : null,
  };
}

function awaited({ state }: Entry): Pick<ResourceStatus, 'awaits'> {
  return state.is === 'blocked' && state.block.reason === 'prerequisite'
    ? { awaits: { summary: state.block.summary } }
    : {};
}

function partOf(
  entry: Entry,
  { desired, record, presence }: Assessment,
  shown: Pick<CommitPart, 'entry' | 'result'> & Record<'fell' | 'healing', boolean>,
  survey: Survey,
): CommitPart {
  const [run, commit] = [activeOf(entry)?.run, cleanCommit(survey)];
  const own = record && isSameSpec(record, desired) ? record : null;
  const isDown = !run && Boolean(presence?.trouble);
  // The record is about to name this commit, for the checks that it brings.
  const isTakenOver = own !== null && entry.finding.work !== 'none' && hasOtherChecks(own, desired.settings);
  const changed = !own || isBroughtBy(own, commit) || isDown || isTakenOver;
  const result =
    (own?.commit === commit && !own.rollout.undo && !shown.fell && (isDown || shown.healing)
      ? goodVerdict(own, desired)
      : null) ?? shown.result;
  const found = run ? run.found || result?.outcome === 'unchanged' : own?.rollout.cause === 'found';
  // A found version's number moves with an autoscaler, and is no news about the commit.
  const plain = result !== null && found && isGood(result.outcome) && result.outcome !== 'drifted';
  const formerNames = record && shown.result?.outcome !== 'conflict' && formerOwnersOf(record, survey.owner.name);
  const isChecked = own?.formerCommits && desired.settings.checksMark && own.rollout.pin?.size;
  const headline = plain ? `matches Git${isChecked ? ', and verified' : ''}` : (result?.summary ?? 'deploying');
  return {
    entry: shown.entry,
    result,
    changed,
    headline,
    ...(own?.rollout.undo && { isUndone: true }),
    ...(formerNames && { formerOwners: formerNames }),
    reopened: result === null && run?.said != null && entry.reported !== null,
  };
}

/** How the rollout of the record's commit ended, if it ended well. What has happened to the job since is no part of it. */
function goodVerdict({ history, commit }: Managed, desired: Pick<Managed, 'key' | 'file'>): JobResult | null {
  const own = history.filter((one) => one.commit === commit);
  const last = own.findLast(({ event }) => event in OUTCOMES);
  if (last?.event !== 'deployed' || !own.some(({ event }) => event === 'submit' || event === 'verify')) return null;
  return { ...plainResult(desired, 'deployed', last.summary), version: last.version };
}

function statusOfOrphan(
  entry: Entry,
  orphan: SurveyedOrphan,
  result: JobResult | null,
  context: StatusContext,
): ResourceStatus {
  const { key, file, history } = orphan.record;
  const where = { ...key, file };
  const isGone = result?.outcome === 'pruned';
  return {
    ...where,
    ...NOTHING_MORE,
    result,
    progress: result ? null : (activeOf(entry)?.run.progress ?? null),
    drift: (isGone ? undefined : driftOfOrphan(orphan)) ?? { ...where, ...GONE },
    commit: isGone ? cleanCommit(context.survey) : commitSince(where, 'removed', context),
    updatedAt: history.at(-1)?.at ?? null,
    part: { entry: where, result, changed: true, headline: result?.summary ?? 'pruning' },
    unrecorded: result && !isGone ? { token: 'removed' } : null,
  };
}

function statusOfResource(
  entry: Entry,
  resource: ResourceAssessment,
  shown: JobResult | null,
  context: StatusContext,
): ResourceStatus {
  const { key, file, desired, record, action } = resource;
  const where = { ...key, file };
  const [run, own, commit] = [activeOf(entry)?.run, recordOfSpec(resource), cleanCommit(context.survey)];
  const isGone = shown?.outcome === 'pruned';
  const isHeldUp = entry.state.is === 'blocked' || action.do === 'report';
  const isUnrecorded = shown !== null && (shown === entry.setback?.result || (!run && isHeldUp));
  const token = desired?.inputs.hash.slice(0, 12) ?? 'removed';
  const healing = entry.finding.work === 'heal' || own?.rollout.cause === 'heal';
  const result = (own?.commit === commit && healing ? goodVerdict(own, resource) : null) ?? shown;
  const changed = !own || isBroughtBy(own, commit);
  return {
    ...where,
    ...NOTHING_MORE,
    result: shown && asReported(entry, shown),
    progress: shown ? null : (run?.progress ?? null),
    drift: (isGone ? null : driftOfResource(resource, context.survey.snapshot.commit)) ?? { ...where, ...DELETED },
    commit: isGone ? commit : own && shown?.outcome !== 'conflict' ? own.commit : commitSince(where, token, context),
    updatedAt: record?.history.at(-1)?.at ?? null,
    part: { entry: where, result, changed, headline: result?.summary ?? (desired ? 'deploying' : 'pruning') },
    healing,
    unrecorded: isUnrecorded ? { token } : null,
  };
}

/** A standby cannot see the leader's setbacks, nor when the leader first saw drift, so it goes by the head record. */
function leadersResult({ state, finding }: Entry, { role, stored, storedIsCurrent }: StatusContext): JobResult | null {
  if (role !== 'standby' || state.is !== 'blocked' || !storedIsCurrent) return null;
  const kept = stored.get(entryLabel({ ...finding.key, file: finding.file }));
  if (!kept) return null;
  const { since, ...result } = kept;
  const followsFromSetback = [undefined, 'prerequisite', 'prune-guard'].includes(result.blockedBy);
  return (followsFromSetback ? state.block.outcome === null : result.blockedBy === state.block.reason) ? result : null;
}

function hasFallen(where: Located, { stored, storedIsCurrent }: StatusContext): boolean {
  return storedIsCurrent && stored.get(entryLabel(where))?.since?.fell === true;
}

/** The commit since which Git has had the resource as it is. */
function commitSince(where: Located, token: string, { stored, survey }: StatusContext): string | null {
  const since = stored.size > 0 ? stored.get(entryLabel(where))?.since : undefined;
  return (since?.token === token ? since.commit : null) ?? cleanCommit(survey);
}
