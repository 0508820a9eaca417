/** How things stand. The API, pages, metrics, commit statuses and notifications all read these values, and nothing else. */
import type { ScopeName } from './control.js';
import type { FormerOwner } from './record.js';
import type { DriftEntry, JobResult, Located, Progress } from './report.js';
import type { Commit } from './snapshot.js';
import type { Withheld } from './withheld.js';

/**
 * - `sync`: one pass, which waits for its results.
 * - `leader`: an operator that acts. It lets drift stand for `heal_after`, and tries again after a setback.
 * - `standby`: an operator that watches the leader's rollouts, and writes nothing.
 * - `dry-run`: an operator that only says what it would do.
 */
export type Role = 'sync' | 'leader' | 'standby' | 'dry-run';

/** What the commit that is being applied has to say of one resource. */
export interface CommitPart {
  readonly entry: Located;
  /** Null while it is queued or rolling out. A job that has gone down or been healed since the commit deployed it keeps that verdict here. */
  readonly result: JobResult | null;
  /** The commit changed it. */
  readonly changed: boolean;
  /** What was last said of its rollout, such as that its canaries are healthy, no longer holds. */
  readonly reopened?: boolean;
  /** Its version has been rolled back, so what becomes of the job is told on that version's commit too. */
  readonly isUndone?: boolean;
  /** Earlier commits have their statuses under those names. */
  readonly formerOwners?: readonly FormerOwner[];
  /** Words for its commit status that stay the same on later passes: "deployed v3". */
  readonly headline: string;
}

/** What is stored beside a result that no record holds. */
export interface Unrecorded {
  /** It changes when Git changes the resource. */
  readonly token: string;
  /** The service went down before its commit's pass was over, so its good verdict does not make that commit green. */
  readonly fell?: boolean;
}

/** Every text in it is already masked. */
export interface ResourceStatus extends Located {
  /** Null while it is queued or rolling out. Its version is the one that was judged. */
  readonly result: JobResult | null;
  /** A late verdict may yet replace the result. */
  readonly provisional: boolean;
  readonly progress: Progress | null;
  /** Set while it has no result because another has none yet. The summary names that one. */
  readonly awaits?: { readonly summary: string };
  /** The version that Nomad has now, if that is known. */
  readonly liveVersion: number | null;
  readonly drift: DriftEntry;
  /** The commit that last changed it. */
  readonly commit: string | null;
  /** When its history last grew, in epoch milliseconds. */
  readonly updatedAt: number | null;
  /** Null for one that only the ledger has. */
  readonly part: CommitPart | null;
  /** Its result comes of a change by hand or of the heal that followed, and so belongs to no commit. */
  readonly healing: boolean;
  /** Null for a result that the job's record holds. */
  readonly unrecorded: Unrecorded | null;
  /** `text` says who suspended it, why, and until when. */
  readonly suspension?: { readonly text: string; readonly of: ScopeName };
  /** When its region was last read, if that was not lately. Its drift and health are then `unknown`. */
  readonly lastSeen?: number;
}

/** What a reconciler has made of the last files that it could read. */
export interface PassStatus {
  readonly commit: Commit | null;
  /** The files are exactly that commit's. */
  readonly clean: boolean;
  readonly branch: string | null;
  /** `--only` was given. */
  readonly partial: boolean;
  /** A newer commit that another process has synced. `atOnce`: before this pass had begun anything. */
  readonly overtaken: { readonly by: string; readonly atOnce: boolean } | null;
  readonly warnings: readonly string[];
  readonly resources: readonly ResourceStatus[];
  /** The labels of what Git no longer has, and is left in Nomad without waiting for a prune. */
  readonly orphaned: readonly string[];
  /** What the files took to render, and whether some did not render and may take more. */
  readonly renderCost: { readonly size: number; readonly mayBeMore: boolean };
  /** What commit statuses and notifications must leave out. */
  readonly withheld: Withheld;
}

export interface ToldResult extends JobResult {
  /** The commit that last changed the job. */
  readonly commit?: string;
  /** It says how the job stands now, and is no verdict on that commit. */
  readonly isPresent?: boolean;
}
