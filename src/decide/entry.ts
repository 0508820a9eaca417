/** What a reconciler knows of one resource. `next` in transitions.ts is the only thing that changes it. */
import type { Spec } from '../model/desired.js';
import type { JobKey } from '../model/identity.js';
import { isGood } from '../model/outcome.js';
import type { JobSettings } from '../model/project.js';
import type { JobResult, Progress } from '../model/report.js';
import { type Block, blockedResult } from './gate.js';

/** What one look at a resource found, as far as its entry cares. */
export interface Finding {
  readonly key: JobKey;
  readonly file: string;
  /** What Git wants; null if it wants the resource gone. */
  readonly spec: Spec | null;
  /** How it is to be rolled out. A setback may have been their fault. */
  readonly settings?: JobSettings;
  /** `resume` takes up a rollout that the ledger has. `record` brings the ledger up to date, and starts nothing. */
  readonly work: 'none' | 'apply' | 'heal' | 'remove' | 'resume' | 'record';
  /** With no work, the result. Otherwise the ledger's last word on this spec, if it has one that still counts. */
  readonly result: JobResult | null;
  /** The work is on a version that Drover did not submit. */
  readonly found: boolean;
  /** It was well, and was found not to be before its commit's pass was over. */
  readonly fell?: boolean;
  /** The service that its work is to replace is down. */
  readonly isDown?: boolean;
  /** Its version is being judged again, so what was last reported of it counts no longer. */
  readonly isReopened?: boolean;
  /** Another spec, whose rollout is to be followed to its verdict while this one cannot go. */
  readonly unfinished: Spec | null;
}

/** One try at the work that a finding calls for. */
export interface Run {
  /** The tick at which it began. Ticks are the reconciler's own count, and put events in order. */
  readonly id: number;
  readonly spec: Spec | null;
  /** Those of the finding that it began with. */
  readonly settings?: JobSettings;
  readonly found: boolean;
  readonly progress: Progress | null;
  /** Its latest word. `result` is null once a verdict that was not final no longer holds. */
  readonly said: { readonly result: JobResult | null; readonly tick: number } | null;
}

/** An ended run stays until the look that follows it, so that its result does not flicker. */
export type Active = { readonly is: 'running' | 'ended'; readonly run: Run };

export type State =
  | { readonly is: 'settled' }
  /** It has work, which the gate has yet to see, or which waits after a setback. */
  | { readonly is: 'due' }
  | { readonly is: 'blocked'; readonly block: Block }
  | Active;

/** A run that came to nothing. Its result stands until another gets further. */
export interface Setback {
  readonly result: JobResult;
  readonly failures: number;
  readonly retryAt: number;
}

export interface Entry<F extends Finding = Finding> {
  readonly finding: F;
  readonly state: State;
  /** The run of a spec that Git has moved on from. An entry never has this and a run of its own. */
  readonly outdated: Active | null;
  /** The tick at which the look behind `finding` began. */
  readonly lookedAt: number;
  /** Nothing starts on a look that began at or before this tick. */
  readonly staleUntil: number;
  readonly setback: Setback | null;
  /** When an outdated run may be tried again. */
  readonly followAgainAt: number;
  /** How many runs in a row found that things had moved under them. */
  readonly staleRuns: number;
  /** When a change by hand was first seen. */
  readonly driftSince: number | null;
  /** The last result that was reported for this spec, under these checks. */
  readonly reported: JobResult | null;
  /** It belongs to a single pass, which takes a setback for the last word. */
  readonly once: boolean;
}

export function activeOf({ state }: Entry): Active | null {
  return state.is === 'running' || state.is === 'ended' ? state : null;
}

export function awaitsLook({ lookedAt, staleUntil }: Entry): boolean {
  return lookedAt <= staleUntil;
}

/** Whether it has something to ask of the gate. */
export function isWaiting(entry: Entry): boolean {
  const { state, finding, outdated } = entry;
  if (state.is === 'settled') return finding.unfinished !== null && outdated === null && !awaitsLook(entry);
  return activeOf(entry) === null && !awaitsLook(entry);
}

/** Null while it is queued or rolling out. */
export function resultOf({ state, finding, setback }: Entry): JobResult | null {
  switch (state.is) {
    case 'settled':
      return whileDown(finding.result, finding);
    case 'due':
      return setback?.result ?? null;
    case 'blocked':
      return whileDown(blockedResult(finding, state.block, finding.spec === null ? 'remove' : 'apply'), finding);
    default:
      return state.run.said?.result ?? null;
  }
}

export function isWell(entry: Entry): boolean {
  const result = resultOf(entry);
  return result !== null && isGood(result.outcome) && result.outcome !== 'drifted' && !awaitsLook(entry);
}

/** A wait that would end by itself is news once the service is down. */
function whileDown(result: JobResult | null, { isDown }: Finding): JobResult | null {
  if (!isDown || result?.outcome !== 'waiting') return result;
  return { ...result, summary: `it is down, and its change waits: ${result.summary}`, needsPerson: true };
}

/**
 * What to show. Looking again at something already reported must not turn its commit pending, nor must an autoscaler's
 * every move, so the last word stands until there is a new one.
 */
export function shownResult(entry: Entry): JobResult | null {
  const { state, setback, finding, reported } = entry;
  const result = resultOf(entry);
  if (result || (state.is === 'blocked' && state.block.reason !== 'standby')) return result;
  const run = activeOf(entry)?.run;
  if (!run?.said) return setback?.result ?? finding.result;
  return run.found && reported && isGood(reported.outcome) ? reported : null;
}
