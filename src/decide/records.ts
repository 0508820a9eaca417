/** How a job's record changes. */
import type { DesiredJob } from '../model/desired.js';
import { type JobType, keepsRunning } from '../model/job.js';
import { isGood } from '../model/outcome.js';
import {
  type Cause,
  type HistoryEntry,
  isIntent,
  isPruned,
  type JobRecord,
  mayHoldPrivate,
  type Pin,
  type Rollout,
  type Undo,
  verdictOf,
  withHistory,
} from '../model/record.js';
import { truncate } from '../model/text.js';
import { isSameSpec } from './action.js';
import type { Assessment } from './assessment.js';
import { VERIFIED_AGAIN, withChecks, withCommit } from './changed-checks.js';
import { outsideBefore, quotedNames } from './lack.js';
import { isUnproved } from './old-records.js';
import { hasLaterStage } from './order.js';
import { inheritedVersions, isContinuedBy, verificationFor } from './owed-checks.js';
import { type Owner, sourceToRecord } from './ownership.js';
import { nameOfVersion, versionsPast, withNoted } from './rollback.js';
import { replacedBy, withoutRemoval } from './settle.js';
import {
  beforeReplacement,
  DURING_ROLLBACK,
  formerOwnersOf,
  formerStandInsOf,
  withoutUndone,
  withUndoneCommits,
} from './undone.js';

export interface Attribution {
  readonly owner: Owner;
  /** Null for files that are not exactly a commit's. */
  readonly commit: string | null;
  readonly now: number;
}

type Wishes = Omit<JobRecord, 'commit' | 'kind' | 'rollout' | 'retry' | 'history'>;

function wishesOf(desired: DesiredJob, owner: Owner, previous: JobRecord | null): Wishes {
  const { key, file, inputs, specHash, settings, secrets } = desired;
  const { name, defaults } = owner;
  const formerOwners = previous && formerOwnersOf(previous, name);
  const formerStandIns = previous && formerStandInsOf(previous, desired);
  return {
    key,
    owner: name,
    source: sourceToRecord(owner, previous),
    ...(defaults !== undefined && { defaults }),
    file,
    inputs,
    specHash,
    protect: settings.protect,
    keepCount: settings.keepCount,
    hadSecrets: secrets.length > 0,
    ...privacyOf(desired, previous),
    ...(formerOwners && { formerOwners }),
    ...(formerStandIns && { formerStandIns }),
  };
}

const MOST_FLAG_MARKS = 32;

function privacyOf(desired: DesiredJob, previous: JobRecord | null): Pick<JobRecord, 'hadPrivate' | 'flagMarks'> {
  const { given } = desired;
  const before =
    previous !== null && (isSameSpec(previous, desired) && given ? previous.hadPrivate : mayHoldPrivate(previous));
  if (!before && !given?.arePrivate) return given ? { hadPrivate: false } : {};
  const [now, earlier] = [given?.flagMarks ?? [], previous?.flagMarks ?? []];
  return { hadPrivate: true, flagMarks: [...new Set([...now, ...earlier])].slice(0, MOST_FLAG_MARKS) };
}

const OPENING_EVENTS: Record<Cause, string> = { git: 'submit', heal: 'heal', retry: 'submit', found: 'found' };
const OPENING_SUMMARIES: Record<Cause, string> = {
  git: 'submitted as Git has it',
  heal: 'changed by hand, so submitted again',
  retry: 'submitted again, on request',
  found: 'the live version matches Git',
};

export interface Opening {
  readonly cause: Cause;
  readonly kind: JobType;
  readonly baseIndex: number;
  readonly pin: Pin | null;
  /** For an intent: by Nomad's clock, until when its register call may land. */
  readonly until?: number;
}

/** The record for a new rollout: an intent, or with a pin, a version that was found running. */
export function openRollout(
  assessment: Pick<Assessment, 'desired' | 'record' | 'earlierVersions'> & Partial<Pick<Assessment, 'inspection'>>,
  opening: Opening,
  { owner, commit, now }: Attribution,
): JobRecord {
  const { desired, inspection } = assessment;
  const stored = assessment.record && withNoted(assessment.record, assessment);
  const { cause, kind, baseIndex, pin, until } = opening;
  const isReplaced = stored && (!isContinuedBy(stored, desired) || (cause === 'retry' && inspection?.buriedRevert));
  const record = isReplaced ? beforeReplacement(stored, inspection, now) : stored;
  const replaced = stored && replacedBy(stored, baseIndex);
  const continues = record !== null && isContinuedBy(record, desired);
  // Scaling a job during its soak makes a new version, which must not be a way round the soak.
  const owesSoak =
    continues && record.rollout.soaks && !(record.rollout.verdict && isGood(record.rollout.verdict.outcome));
  const soaks =
    hasLaterStage(desired) && desired.settings.soak > 0 && (cause === 'git' || cause === 'retry' || owesSoak);
  const verification = verificationFor({ ...assessment, record }, opening, now);
  const rollout: Rollout = {
    cause,
    baseIndex,
    pin,
    clock: { startedAt: now, healthyAt: null },
    soaks,
    ...(verification && { verification }),
    ...(cause === 'found' && { planned: true }),
    verdict: null,
    diverges: [],
    ...(until !== undefined && { intent: { until, ...(replaced && { replaced }) } }),
  };
  const isAsJudged = continues && isJudgedAsBefore(record, desired, kind);
  const before = record && carriedOver(record, desired, isAsJudged ? record.commit : commit);
  const fields: JobRecord = {
    ...before,
    ...wishesOf(desired, owner, record),
    commit: isAsJudged ? (record.commit ?? commit) : commit,
    ...(commit === null && desired.checkedOut !== undefined && { checkedOut: desired.checkedOut }),
    kind,
    rollout,
    ...(record && { earlierVersions: inheritedVersions(record) }),
    retry: null,
    history: record ? closeUnfinished(record, now).history : [],
  };
  const opened = withChecks(fields, desired.settings);
  if (continues && isIntent(record)) return opened;
  if (continues && cause === 'found')
    return isAsJudged || !verification ? opened : withHistory(opened, { at: now, ...VERIFIED_AGAIN });
  const { outside } = desired.inputs;
  const given = `${cause === 'git' ? 'submitted' : `${OPENING_SUMMARIES[cause]},`} with ${quotedNames(outside)} from outside Git`;
  const summary = outside.length > 0 ? truncate(given, 300) : OPENING_SUMMARIES[cause];
  return withHistory(opened, {
    at: now,
    event: OPENING_EVENTS[cause],
    summary,
    commit: cause === 'heal' ? null : commit,
  });
}

/** Taking the checks away from a version that went well asks nothing new of it. */
function isJudgedAsBefore({ checks, rollout }: JobRecord, { settings }: DesiredJob, kind: JobType): boolean {
  const wentWell = !rollout.undo && rollout.verdict?.outcome === 'deployed';
  return checks === settings.checksMark || !keepsRunning(kind) || (wentWell && settings.checksMark === undefined);
}

/** What a new rollout, for `commit`, keeps of the record. That commit is judged anew. */
function carriedOver(record: JobRecord, desired: DesiredJob, commit: string | null): JobRecord {
  const isNewSpec = !isContinuedBy(record, desired);
  const anew = withoutUndone(withCommit(record, commit), (one) => one.commit === commit);
  const { released, removal, outsideBefore: kept, formerCommits, retriedOver, ...rest } = anew;
  const outside = !isNewSpec ? kept : isPruned(record) || released ? undefined : outsideBefore(record, desired);
  return { ...rest, ...(outside && { outsideBefore: outside }), ...(formerCommits && !isNewSpec && { formerCommits }) };
}

function closeUnfinished(record: JobRecord, now: number): JobRecord {
  const { pin, verdict, undo } = record.rollout;
  if (undo && !verdict)
    return withHistory(record, {
      at: now,
      event: 'failed',
      summary: truncate(`${DURING_ROLLBACK}${undo.why}`, 300),
    });
  if (pin === null || verdict?.final || verdict?.outcome === 'failed') return record;
  return withHistory(record, {
    at: now,
    event: 'superseded',
    summary: `v${pin.version} was superseded before a verdict`,
  });
}

/** Two processes that follow one rollout may both write; one that follows a replaced rollout must not. */
export function isSameRollout(a: JobRecord, b: JobRecord): boolean {
  return (
    isSameSpec(a, b) &&
    a.rollout.baseIndex === b.rollout.baseIndex &&
    (a.rollout.pin === null || b.rollout.pin === null || a.rollout.pin.jobModifyIndex === b.rollout.pin.jobModifyIndex)
  );
}

/** `record` with what following its rollout has found. A final verdict is never taken back. */
export function advanceRollout(record: JobRecord, rollout: Rollout, now: number): JobRecord {
  const { verdict: before, cause, undo, verification: stored } = record.rollout;
  // Whoever follows the version itself has no say once it is being undone, or is being judged anew.
  if (before?.final || (undo && undo.startedAt !== rollout.undo?.startedAt) || stored?.id !== rollout.verification?.id)
    return record;
  const { intent, ...rest } = rollout;
  // Only the ledger knows which smoke tests have been claimed.
  const begun = rest.verification
    ? { ...rest, verification: { ...rest.verification, smokes: stored?.smokes ?? [] } }
    : rest;
  // A call of which nothing is known may never have landed, so what it was to replace still counts.
  const moved = { ...record, rollout: rollout.pin === null ? rollout : begun };
  const { verdict } = rollout;
  const next = verdict?.summary === before?.summary ? moved : withUndoneCommits(moved);
  if (!verdict || verdict.outcome === before?.outcome) return next;
  // An autoscaler makes versions all day, and they would push everything else out of the history.
  if (cause === 'found' && isGood(verdict.outcome) && record.history.at(-1)?.event === verdict.outcome) return next;
  return withHistory(next, {
    at: now,
    event: verdict.outcome,
    summary: truncate(verdict.summary, 300),
    ...(cause === 'heal' && !rollout.undo && { commit: null }),
  });
}

/** `record` with its version being undone. Its verdict, even a final one, is open again until that is over. */
export function withUndo(
  record: JobRecord,
  undo: Undo,
  asker: Partial<Pick<HistoryEntry, 'by' | 'reason'>> = {},
): JobRecord {
  const summary = {
    check: truncate(`going back to ${nameOfVersion(undo.to)}${undo.why}`, 300),
    person: `going back to ${nameOfVersion(undo.to)}`,
    revert: `reverted to ${nameOfVersion(undo.to)} in Nomad`,
  }[undo.by];
  const past = record.rollout.undo?.pin && { earlierVersions: versionsPast(record, record.rollout.undo.to) };
  const undone = { ...record, ...past, retry: null, rollout: { ...record.rollout, undo, verdict: null } };
  return withHistory(undone, { at: undo.startedAt, event: 'rollback', summary, ...asker });
}

/** A rollout writes the whole record itself. It may be barred for long, though, and these fields cannot wait. */
export function canAwaitRollout(record: JobRecord, { desired, action, inspection }: Assessment): boolean {
  const isHeal = action.do === 'apply' && action.cause === 'heal';
  const hasProof = isHeal && inspection?.goneAfter !== record.rollout.goneAfter;
  return record.protect === desired.settings.protect && !record.removal && !hasProof;
}

/** The record brought up to date with settings and inputs that changed while the job did not. */
export function refreshed(stored: JobRecord, assessment: Assessment, owner: Owner): JobRecord {
  const { desired, inspection, presence } = assessment;
  const confirmed = presence?.confirmedAt !== undefined && { confirmedAt: presence.confirmedAt };
  const record = { ...withNoted(withoutRemoval(stored), assessment), ...confirmed };
  if (!isSameSpec(record, desired)) return { ...record, protect: desired.settings.protect };
  const checked = presence?.checked;
  const pin = record.rollout.pin && { ...record.rollout.pin, ...(checked !== undefined && { checked }) };
  const live = inspection?.live;
  const seen = pin && live?.jobModifyIndex === pin.jobModifyIndex;
  const wishes = wishesOf(desired, owner, record);
  // The fingerprint depends on which counts are kept, so the two change together.
  if (!seen)
    return { ...record, ...wishes, keepCount: record.keepCount, rollout: { ...withTraces(record, assessment), pin } };
  const proof = isUnproved(record) && inspection?.differs === false && { planned: true };
  return {
    ...record,
    ...wishes,
    rollout: { ...record.rollout, ...proof, pin: { ...pin, fingerprint: live.fingerprint } },
  };
}

/** What Nomad has shown of a revert, or of there being none. A run may have replaced the rollout since. */
function withTraces({ rollout }: JobRecord, { record, inspection }: Assessment): Rollout {
  if (!inspection || rollout.pin?.jobModifyIndex !== record?.rollout.pin?.jobModifyIndex) return rollout;
  const { hasUnseenVersions, goneAfter } = inspection;
  return {
    ...rollout,
    ...(hasUnseenVersions && { mayBeReverted: true }),
    ...(goneAfter !== undefined && { goneAfter }),
  };
}

/** `asker` is the person who confirmed the prune, if one did. */
export function prunedRecord(
  record: JobRecord,
  { commit, now }: Pick<Attribution, 'commit' | 'now'>,
  asker?: Pick<HistoryEntry, 'by' | 'reason'>,
): JobRecord {
  const verdict = verdictOf('pruned', asker ? 'stopped by "drover prune"' : 'removed from Git, and stopped');
  const { intent, ...rollout } = record.rollout;
  const removal = asker && commit !== null && { removal: { commit, confirmed: true } };
  const past = keepsRunning(record.kind) && { earlierVersions: inheritedVersions(record) };
  const pruned = {
    ...withoutRemoval(record),
    ...removal,
    ...past,
    commit,
    retry: null,
    rollout: { ...rollout, verdict },
  };
  return withHistory(pruned, { at: now, event: 'pruned', summary: verdict.summary, ...asker });
}
