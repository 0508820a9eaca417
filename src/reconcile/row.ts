/** What the reconciler knows about one job that Git wants. */
import { isDeepStrictEqual } from 'node:util';
import { isSameSpec } from '../decide/action.js';
import type { Assessment } from '../decide/assessment.js';
import type { Bar } from '../decide/gate.js';
import { plainResult, recordedResult, settledResult } from '../decide/results.js';
import type { DesiredJob, KnownRender } from '../model/desired.js';
import { isGood } from '../model/outcome.js';
import type { JobResult, Progress } from '../model/report.js';

/** A rollout that this process has started or is following. */
export interface Task {
  readonly spec: KnownRender;
  /** It follows a version that it did not submit. */
  readonly found: boolean;
  /** It has read the version at least once. */
  looked: boolean;
  result: JobResult | null;
  /** When `result` came, on the reconciler's own count. */
  resultTick: number;
  progress: Progress | null;
}

/** A try that came to nothing. Its result stands until another gets further. */
export interface Setback {
  readonly spec: KnownRender;
  readonly result: JobResult;
  readonly failures: number;
  readonly retryAt: number;
}

function isIdle({ action, unsettled }: Assessment): boolean {
  return !unsettled && (action.do === 'keep' || action.do === 'report');
}

export class Row {
  task: Task | null = null;
  setback: Setback | null = null;
  /** When a rollout that Git has moved on from may be followed again, after a setback. */
  followAgainAt = 0;
  bar: Bar | null = null;
  /** When a change by hand was first seen. */
  driftSince: number | null = null;
  /** How many assessments in a row were out of date by the time that they were acted on. */
  staleRuns = 0;
  /** When the assessment was begun, on the reconciler's own count. */
  assessedTick = 0;
  /** Between a task's end and the assessment that follows it. */
  reassessing = false;
  /** The last result that listeners heard of. */
  told: JobResult | null = null;
  private memo: { readonly assessment: Assessment; readonly result: JobResult | null } | undefined;

  constructor(public assessment: Assessment) {}

  /** The task, unless it is for a spec that Git has moved on from. */
  get currentTask(): Task | null {
    return this.task && isSameSpec(this.task.spec, this.assessment.desired) ? this.task : null;
  }

  get needsWork(): boolean {
    return !isIdle(this.assessment) && this.currentTask === null && !this.reassessing;
  }

  /** Every change to any job asks this of every row. */
  private get settled(): JobResult | null {
    const { assessment } = this;
    if (this.memo?.assessment !== assessment)
      this.memo = { assessment, result: assessment.unsettled ? null : settledResult(assessment) };
    return this.memo.result;
  }

  /** Null while it is queued or rolling out. */
  get result(): JobResult | null {
    const task = this.currentTask;
    if (task) return task.result;
    const { desired } = this.assessment;
    if (this.bar) return this.bar.outcome && plainResult(desired, this.bar.outcome, this.bar.summary);
    return this.settled ?? this.setback?.result ?? null;
  }

  /**
   * What to show. Looking again at something already reported must not turn its commit pending, nor must an autoscaler's
   * every move, so the last word stands until there is a new one.
   */
  get shown(): JobResult | null {
    const { result, currentTask: task } = this;
    if (result || this.bar) return result;
    const { desired, record, action, unsettled } = this.assessment;
    const recorded =
      record && !unsettled && action.do !== 'apply' && isSameSpec(record, desired)
        ? recordedResult(record, desired)
        : null;
    if (!task?.looked) return this.setback?.result ?? recorded;
    return task.found && this.told && isGood(this.told.outcome) ? this.told : null;
  }

  /** Whether its assessment would have come out the same for `other`. */
  isAbout(other: DesiredJob): boolean {
    const { specHash, inputs, settings } = this.assessment.desired;
    return specHash === other.specHash && isDeepStrictEqual([inputs, settings], [other.inputs, other.settings]);
  }

  /** Takes a new assessment, begun at `tick`. Returns true if that leaves the task with nothing to do. */
  adopt(assessment: Assessment, tick: number, now: number): boolean {
    const { action, desired } = assessment;
    if (!isSameSpec(this.assessment.desired, desired)) this.told = null;
    this.assessment = assessment;
    this.assessedTick = tick;
    this.bar = null;
    this.driftSince = action.do === 'apply' && action.cause === 'heal' ? (this.driftSince ?? now) : null;
    if (isIdle(assessment) || (this.setback && !isSameSpec(this.setback.spec, desired))) this.setback = null;
    const task = this.currentTask;
    // It was only waiting for a late verdict, and the ledger has moved on: a retry, say.
    const obsolete = task?.result != null && task.resultTick < tick && action.do !== 'resume';
    if (obsolete) this.task = null;
    return obsolete;
  }
}
