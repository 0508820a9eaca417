import type { Assessment } from '../decide/assessment.js';
import type { Attribution } from '../decide/records.js';
import type { FollowPolicy } from '../decide/step.js';
import type { JobResult, Progress } from '../model/report.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Freshness } from '../reconcile/head-guard.js';
import type { Turn } from '../reconcile/queue.js';

export type Ending =
  /** Its result was reported, and is in the ledger. */
  | { readonly ended: 'recorded' }
  /** Things have moved since the assessment. Make a new one. */
  | { readonly ended: 'stale' }
  /** It came to nothing that the ledger holds, and may be tried again later. */
  | { readonly ended: 'setback'; readonly result: JobResult };

export const RECORDED = { ended: 'recorded' } as const;
export const STALE = { ended: 'stale' } as const;

/** What a rollout needs from the reconciler, and tells it. */
export interface RolloutHost {
  attribution(): Attribution;
  policy(): FollowPolicy;
  /** Whether no newer commit has been synced. */
  isCurrent(freshness: Freshness): Promise<boolean>;
  /** The same, and whether nothing bars the job. Asked with the slot in hand, before the intent and again after it. */
  mayStart(freshness: Freshness): Promise<boolean>;
  /** Something to add to the job's history as it is submitted, such as a window that was overridden. */
  note(): { event: string; summary: string; by: string } | null;
  /** Whether to fetch the stderr of a failed task. */
  readonly wantsLogs: boolean;
  progress(progress: Progress): void;
  /** `result` is null when a verdict that was not final no longer holds. */
  verdict(result: JobResult | null, stderrTail: readonly string[]): void;
}

/** One try at acting on one assessment. */
export interface Run {
  readonly cluster: Cluster;
  readonly assessment: Assessment;
  readonly turn: Turn;
  readonly host: RolloutHost;
}
