import type { SourceId } from './identity.js';
import type { JobResult } from './report.js';
import type { Unrecorded } from './status.js';
import type { LoggedStatus } from './status-log.js';

/** The newest commit that a source has synced. */
export interface SyncedCommit {
  readonly sha: string;
  /** Its committer time, and when a pass first saw it. Neither says which of two commits is the newer. */
  readonly time: number;
  readonly seenAt: number;
  readonly branch?: string;
  /** The starts of its latest ancestors' ids, so that a shallow clone of one of them need not ask its origin. */
  readonly ancestors?: readonly string[];
  /** It was synced from a checkout before the origin had it, so a tip that is behind it is no sign of a force-push. */
  readonly unpushed?: boolean;
  /** The commit that it replaced without proof that it is the newer one. */
  readonly rival?: string;
}

export interface UnrecordedResult extends JobResult {
  /** The commit that last changed the job, which later commits keep while `token` stays the same. */
  readonly since?: Unrecorded & { readonly commit: string | null };
}

/** What a new process could not ask the forge: whether the ledger, with its head at this commit, had lost a deployment. */
export interface Question extends Pick<SyncedCommit, 'sha' | 'seenAt'> {
  /** Those whose statuses would show it. */
  readonly commits: readonly string[];
  /** The owner's name at that commit, if it has changed since. */
  readonly formerName?: string | null;
}

/** What one owner and source has come to, as one region remembers it. A stored format: see docs/ledger.md. */
export interface Head {
  readonly owner: string | null;
  readonly source: SourceId;
  readonly commit: SyncedCommit | null;
  /** Where its jobs go, so that a region that is down is not taken for a typing error. */
  readonly regions: readonly string[];
  readonly statuses: readonly LoggedStatus[];
  /** Outcomes of the last whole pass that no job's record holds, such as `waiting` and `invalid`. */
  readonly standing: { readonly at: number; readonly results: readonly UnrecordedResult[] };
  /** By label, what the last whole pass found in Nomad and no longer in Git, and left there. */
  readonly orphaned?: readonly string[];
  /** A later commit of which an operator could deploy nothing, and why. */
  readonly refused?: { readonly sha: string; readonly problem: string };
  /** Whether the forge has shown only this ledger's statuses under the owner's name. Once false, it stays so. */
  readonly reportsAlone?: boolean;
  /** While it stands, no changed batch job runs and no status is posted, which could cover the answer. */
  readonly question?: Question;
  /** What the source takes to render, in KiB. A pass may take as much on top of its allowance. */
  readonly renderCost?: number;
  /** A hash of the newest commit's stored results, and the commits whose results still await a verdict. */
  readonly results?: { readonly digest: string; readonly open: readonly string[] };
}

/** Takes the place of `results.digest` after a pass on that commit with uncommitted changes. */
export function editedDigest(sha: string | undefined): string {
  return `edited ${sha ?? ''}`;
}
