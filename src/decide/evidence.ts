import type { LiveJob } from '../model/job.js';
import type { Allocation, Deployment, Evaluation } from '../model/live.js';
import type { Verdict } from '../model/record.js';
import type { Phase } from '../model/report.js';
import type { CheckHistory } from './checks.js';

/**
 * What Nomad said about one job, read in the order of these fields. Each is then at least as new as those before it, so
 * a new version never shows without the failed deployment that caused it, nor a finished evaluation without its
 * allocations.
 */
export interface Evidence {
  /** For a version that is soaked or verified: how many of the job's allocations have ever failed. */
  readonly failures?: number;
  /** Newest first; empty if there is no such job. It may be only the newest, if that is the one being judged. */
  readonly versions: readonly LiveJob[];
  readonly evaluations: readonly Evaluation[];
  readonly deployments: readonly Deployment[];
  readonly allocations: readonly Allocation[];
  /** For a system job: the ineligible nodes, where Nomad leaves an older version running. */
  readonly closedNodes?: readonly string[];
  /** For a sysbatch job: the runs of earlier versions that count for the live one. */
  readonly standingRuns?: readonly Allocation[];
  /** By allocation, for those whose health Drover judges itself. One with checks and no entry is not healthy. */
  readonly checks?: CheckHistory;
  /** By Nomad's clock. */
  readonly now: number;
}

/** The task whose stderr best explains a failure. */
export interface Culprit {
  readonly allocation: string;
  readonly task: string;
}

export interface Ended {
  readonly verdict: Verdict<string>;
  readonly culprit?: Culprit;
  /** The tasks run, and the verdict rests on what their checks say at the moment. */
  readonly byChecks?: boolean;
}

export interface Underway {
  readonly phase: Phase;
  readonly healthy: number;
  readonly desired: number;
  readonly reasons: readonly string[];
  /** How many milliseconds from now the passing of time alone may change the judgement. */
  readonly changesIn?: number;
  /** Set when healthy canaries wait for a promotion that Nomad will not make itself. */
  readonly canaries?: { readonly deployment: string; readonly healthyFor: number };
  /** Set when the version failed, and what is under way is its rollback. */
  readonly failure?: Ended & { readonly rollingBackTo: number };
}

export type Judgement = Ended | Underway;

export function hasEnded(judgement: Judgement): judgement is Ended {
  return 'verdict' in judgement;
}

/** "failed: the first reason", so that a commit status explains itself. */
export function explained(headline: string, reasons: readonly string[]): string {
  return reasons[0] === undefined ? headline : `${headline}: ${reasons[0]}`;
}
