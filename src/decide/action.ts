/** What to do about one job that Git wants. */
import type { KnownRender, Spec } from '../model/desired.js';
import { keyText } from '../model/identity.js';
import { runsToCompletion } from '../model/job.js';
import type { JobStub } from '../model/live.js';
import { isGood, type Outcome } from '../model/outcome.js';
import type { JobSettings } from '../model/project.js';
import {
  type Cause,
  type EarlierVersion,
  isHeld,
  isIntent,
  isPruned,
  type JobRecord,
  type Verdict,
  wasAborted,
} from '../model/record.js';
import { owesChecks } from './changed-checks.js';
import type { Comparison } from './comparison.js';
import { whyMayBeReverted, whyTooEarlyToHeal } from './healing.js';
import type { Lack } from './lack.js';
import { isUnproved } from './old-records.js';
import { claimOn, describeManager, type Owner } from './ownership.js';
import { revertSinceRetry, whyNotRetried } from './retries.js';
import { goesFurtherBack, isChangedSincePin, revertedTo } from './rollback.js';

export interface Situation {
  readonly desired: KnownRender & { readonly settings: Pick<JobSettings, 'keepCount' | 'onDrift' | 'checksMark'> };
  readonly record: JobRecord | null;
  readonly stub: Pick<JobStub, 'JobModifyIndex' | 'ParentID'> | null;
  /** Null until `compare` has been asked for. It is newer than `stub`, and wins. */
  readonly comparison: Comparison | null;
  /** The record is that of another folder of this repository, which is still there. */
  readonly neighbours?: boolean;
  /** Why Git's new spec may be new only for want of a variable's value. */
  readonly lack?: Lack | null;
}

export interface Overrides {
  readonly force: boolean;
  readonly adopt: boolean;
  readonly resetVars: boolean;
}

export type Action =
  /** The list and the record do not settle it: read the job, plan it, and ask again. */
  | { readonly do: 'compare' }
  /** The record's verdict stands. */
  | { readonly do: 'keep' }
  /** The record's rollout has no last word yet, or none by the checks that Git has now. */
  | { readonly do: 'resume' }
  /** The live version matches Git and has no verdict on record. */
  /** With `reverted`, it is that earlier version, which a person has put back. */
  | { readonly do: 'follow'; readonly reverted?: EarlierVersion }
  | { readonly do: 'apply'; readonly cause: Exclude<Cause, 'found'> }
  | {
      readonly do: 'report';
      readonly outcome: Outcome;
      readonly summary: string;
      /** Set for a wait that only a person can end. */
      readonly waitsFor?: Lack['of'] | 'prune' | 'undoing' | 'scaling';
    };

const COMPARE = { do: 'compare' } as const;
const KEEP = { do: 'keep' } as const;
const RETRY = '"drover retry" deploys what Git has';

function report(outcome: Outcome, summary: string): Action {
  return { do: 'report', outcome, summary };
}

/** Equal inputs count too: a newer Nomad may parse the same file into more fields, and that is no change in Git. */
export function isSameSpec(a: Spec, b: Spec): boolean {
  return a.specHash === b.specHash || a.inputs.hash === b.inputs.hash;
}

function keepsSameCounts({ desired, record }: Pick<Situation, 'desired' | 'record'>): boolean {
  return JSON.stringify(record?.keepCount) === JSON.stringify(desired.settings.keepCount);
}

/** The live `JobModifyIndex`, or 0 if there is no job. */
function liveIndex({ stub, comparison }: Pick<Situation, 'stub' | 'comparison'>): number {
  return (comparison ? comparison.live?.jobModifyIndex : stub?.JobModifyIndex) ?? 0;
}

export function decideAction(situation: Situation, owner: Owner, overrides: Overrides): Action {
  const { desired, record, stub } = situation;
  if (stub?.ParentID) return report('conflict', `it is a child of "${stub.ParentID}"; give the job another id`);
  const claim = claimOn(record, owner);
  if (record && (claim === 'foreign' || (claim === 'moved' && (situation.neighbours || !overrides.adopt)))) {
    const how =
      claim === 'foreign' || situation.neighbours
        ? `to move it here, take it out of that source first, and then run "drover release ${keyText(desired.key)}"`
        : `if that source has ${record.owner === owner.name || record.owner === null ? 'moved here' : 'only changed its name'}, "drover sync --adopt" takes it over`;
    const copy = 'To run a second copy, give this one another namespace or id';
    const isOpen = claim === 'moved' && !record.rollout.verdict?.final;
    const open = isOpen ? ', whose rollout of it has no verdict yet' : '';
    return report('conflict', `it is managed by ${describeManager(record)}${open}. ${copy}; ${how}`);
  }
  // What is known about this very spec still holds when its job changes hands.
  const inherits = record !== null && !isPruned(record) && isSameSpec(record, desired);
  if (!record || (claim === 'free' && !inherits)) return decideUnmanaged(situation, overrides);
  return isSameSpec(record, desired)
    ? decideSameSpec(situation, record, overrides)
    : decideNewSpec(situation, record, overrides);
}

function decideUnmanaged({ stub, comparison, record }: Situation, { adopt, force }: Overrides): Action {
  if (!comparison) return stub ? COMPARE : { do: 'apply', cause: 'git' };
  const { live, differs, refusal } = comparison;
  if (refusal !== null) return report('invalid', refusal);
  if (live && !differs) return { do: 'follow' };
  // A record of another spec shows that Git has changed it since it was stopped.
  if (live && runsToCompletion(live.kind) && comparison.onlyStopped && !record && !force) {
    return report(
      'unknown',
      'this batch job is in Nomad and stopped, so it may have run; "drover sync --force" runs it',
    );
  }
  if (live && !live.stopped && !adopt) {
    const state = runsToCompletion(live.kind) ? 'in Nomad' : 'running';
    return report('conflict', `it is ${state}, unmanaged and differs from Git; "drover sync --adopt" takes it over`);
  }
  return { do: 'apply', cause: 'git' };
}

/** Whether Git is back at a batch spec that has run, after a change of which it is unknown whether Nomad ever had it. */
function undoesDoubtfulChange({ kind, rollout: { pin, intent } }: JobRecord, desired: KnownRender): boolean {
  return (
    runsToCompletion(kind) && pin === null && intent?.replaced !== undefined && isSameSpec(intent.replaced, desired)
  );
}

function decideNewSpec(situation: Situation, record: JobRecord, { resetVars, force }: Overrides): Action {
  const { desired, comparison, lack } = situation;
  if (lack && !resetVars) return { do: 'report', outcome: 'waiting', summary: lack.summary, waitsFor: lack.of };
  if (!comparison) return COMPARE;
  const { live, differs, refusal } = comparison;
  if (refusal !== null) return report('invalid', refusal);
  if (!live && !force && record.retry === null && undoesDoubtfulChange(record, desired)) {
    const doubt = 'this spec has run before, and the change that it undoes may never have reached Nomad';
    return report('unknown', `${doubt}; "drover sync --force" runs it again`);
  }
  // Plan misses some changes, so if what runs is known to be the old spec, the register call gets the last word.
  const runsOldSpec = live !== null && live.fingerprint === record.rollout.pin?.fingerprint;
  // A change with no effect, as of a count that is kept live, is one more try of the spec that failed.
  const idle = runsOldSpec && !differs && awaitingScale(record, live);
  if (idle) return idle;
  // Not so for a batch job: once its version is tagged, Nomad runs even an identical spec again.
  const mayDiffer = differs || (runsOldSpec && !runsToCompletion(record.kind));
  return live && !mayDiffer ? { do: 'follow' } : { do: 'apply', cause: 'git' };
}

function decideSameSpec(situation: Situation, record: JobRecord, { force }: Overrides): Action {
  const { desired, comparison } = situation;
  const { pin, verdict, cause, baseIndex } = record.rollout;
  if (record.retry !== null || (force && isHeld(record))) return comparison ? decideRetry(record, comparison) : COMPARE;
  if (isIntent(record) && liveIndex(situation) === baseIndex) {
    return comparison ? applyUnlessRefused(comparison, cause === 'found' ? 'git' : cause) : COMPARE;
  }
  if (!verdict?.final) return { do: 'resume' };

  const unmoved = liveIndex(situation) === pin?.jobModifyIndex;
  const asRecorded = unmoved && record.specHash === desired.specHash && keepsSameCounts(situation);
  // A version that is still the live one was not superseded, whatever a bad read once said.
  if (asRecorded && verdict.outcome !== 'superseded' && !isUnproved(record)) return standing(record, verdict, desired);
  return comparison ? decideCompared({ desired, force }, record, verdict, comparison) : COMPARE;
}

function decideRetry(record: JobRecord, comparison: Comparison): Action {
  const reverted = revertSinceRetry(record, comparison);
  if (reverted) return { do: 'follow', reverted };
  return awaitingScale(record, comparison.live) ?? applyUnlessRefused(comparison, 'retry');
}

function awaitingScale(record: JobRecord, live: Comparison['live']): Action | null {
  const summary = whyNotRetried(record, live);
  return summary === null ? null : { do: 'report', outcome: 'waiting', summary, waitsFor: 'scaling' };
}

function standing(record: JobRecord, verdict: Verdict, { settings }: Situation['desired']): Action {
  const { diverges } = record.rollout;
  if (owesChecks(record, settings)) return { do: 'resume' };
  return diverges.length > 0 && isGood(verdict.outcome) ? report('drifted', notConverging(diverges)) : KEEP;
}

/** Nomad collects a batch job that has nothing left to run, and that is no drift. */
export function isCollectable({ kind, rollout: { verdict, pin } }: JobRecord): boolean {
  return (
    verdict?.outcome === 'completed' || (runsToCompletion(kind) && verdict?.outcome === 'deployed' && pin?.size === 0)
  );
}

/** Git has the spec that the record has a final verdict on, and the live job may have moved since. */
function decideCompared(
  { desired, force }: Pick<Situation, 'desired'> & Pick<Overrides, 'force'>,
  record: JobRecord,
  verdict: Verdict,
  comparison: Comparison,
): Action {
  const { pin, diverges } = record.rollout;
  const { live, differs } = comparison;
  if (!live && isCollectable(record)) return KEEP;
  // A batch job runs once for each change in Git, whatever happens to it afterwards.
  if (verdict.outcome === 'completed') {
    return differs && !comparison.onlyStopped
      ? report('drifted', 'changed by hand after it completed, and not run again')
      : KEEP;
  }
  if (differs && live?.fingerprint === pin?.fingerprint && isUnproved(record))
    return report('unknown', `an earlier Drover took it for deployed, but it differs from Git; ${RETRY}`);
  const unmoved = live?.jobModifyIndex === pin?.jobModifyIndex && live !== null;
  if (unmoved && verdict.outcome === 'superseded') return { do: 'follow' };
  if (unmoved && (!differs || diverges.length > 0)) return standing(record, verdict, desired);
  if (isHeld(record)) return live && !unmoved ? decideHeld(record, live, comparison) : KEEP;
  if (live && !differs) return { do: 'follow' };
  const mayBeReverted = live && !live.stopped && !comparison.wasScaled;
  const reverted = (mayBeReverted && revertedTo(record, live, comparison.byCommit)) || comparison.buriedRevert;
  if (reverted) return { do: 'follow', reverted };
  if (unmoved) return applyUnlessRefused(comparison, 'git');
  const doubt = force ? null : whyMayBeReverted(record, comparison, desired.settings);
  if (doubt !== null) return report('unknown', `${doubt}; ${RETRY}`);
  if (desired.settings.onDrift === 'heal') {
    const summary = force ? null : whyTooEarlyToHeal(record, comparison);
    return summary === null
      ? applyUnlessRefused(comparison, 'heal')
      : { do: 'report', outcome: 'unknown', summary, waitsFor: 'undoing' };
  }
  const what = !live ? 'purged' : live.stopped ? 'stopped' : 'changed';
  if (!isGood(verdict.outcome)) return KEEP;
  const left = `${what} by hand, and left so by on_drift = "report"`;
  if (!owesChecks(record, desired.settings)) return report('drifted', left);
  const summary = `${left}, so its new checks cannot run; undo that, or ${RETRY}`;
  return { do: 'report', outcome: 'waiting', summary, waitsFor: 'undoing' };
}

/** For a held job that has a later version than the one that failed. */
function decideHeld(record: JobRecord, live: NonNullable<Comparison['live']>, comparison: Comparison): Action {
  const { pin, cause, undo, verdict } = record.rollout;
  // A rollback can differ from the spec that failed in ways that plan misses, so only that very spec lifts a hold.
  const again = cause === 'found' ? !comparison.differs : live.fingerprint === pin?.fingerprint;
  // A group that was scaled to nothing has stopped failing, and proves nothing.
  // Nor does an autoscaler overrule the person who aborted a version that still runs.
  const isVetoed = verdict?.outcome === 'failed' && wasAborted(record, pin?.version);
  if (again) return live.hasIdleGroup || isVetoed ? KEEP : { do: 'follow' };
  const isNomads =
    comparison.undoesOurs || (!undo && verdict?.outcome !== 'failed' && pin?.version === live.version - 1);
  const reverted = !isNomads && !live.stopped && !comparison.wasScaled && revertedTo(record, live);
  return reverted && goesFurtherBack(record, reverted) ? { do: 'follow', reverted } : KEEP;
}

/** Whether `action` takes the live job for a change by hand, which earlier versions or commits may yet show to be a revert. */
export function mayBeRevert(action: Action, record: JobRecord, { live, byCommit }: Comparison): boolean {
  const isDrift =
    action.do === 'apply'
      ? action.cause === 'heal'
      : action.do === 'report' && (action.outcome === 'drifted' || action.waitsFor === 'undoing');
  return isDrift && byCommit === undefined && (live === null || isChangedSincePin(record, live));
}

function applyUnlessRefused({ refusal }: Comparison, cause: Exclude<Cause, 'found'>): Action {
  return refusal === null ? { do: 'apply', cause } : report('invalid', refusal);
}

export function notConverging(fields: readonly string[]): string {
  return `not converging: ${fields.join(', ')} still differed right after it was applied, so it is not applied again`;
}
