/** What one commit came to. A stored format: see docs/ledger.md before changing it. */
import type { SyncedCommit } from './head.js';
import type { Outcome } from './outcome.js';
import type { JobEntry, Located } from './report.js';
import type { Commit } from './snapshot.js';

export interface CommitJob extends JobEntry {
  /** Null while it has no verdict. */
  readonly outcome: Outcome | null;
  readonly version: number | null;
  readonly reasons: readonly string[];
  /** A late verdict may yet replace this, even once newer commits have come. */
  readonly open: boolean;
}

export interface CommitResults {
  readonly commit: Commit;
  /** Why nothing of it could be deployed. */
  readonly problem: string | null;
  /** The jobs that it changed, and any others that kept it from being green. Problems come first. */
  readonly jobs: readonly CommitJob[];
  /** How many more there was no room for. */
  readonly omitted: number;
  /** A pass without `--only` has been made, so a job that is not listed was well. */
  readonly whole?: boolean;
  /** The jobs, by label, whose rollout from an earlier commit was still under way. `all` where they are too many to name. */
  readonly awaited?: readonly string[] | 'all';
  /** Likewise, those whose heal was under way or had failed. */
  readonly healing?: readonly string[] | 'all';
  /** The head's, while this commit was the newest. A force-push can make it that again, and it then starts afresh. */
  readonly seenAt?: number;
}

/** What has become of a source's commits, as far as `wait` needs to know. It is not stored. */
export interface Trail {
  /** The newest commit that has been synced, then its ancestors, each by the start of its id. */
  readonly line: readonly string[];
  readonly branch: string | null;
  /** The last pass was of that commit with uncommitted changes. */
  readonly isEdited: boolean;
  readonly commits: readonly CommitResults[];
  /** What has a record. `reads` are the inputs of its render. */
  readonly managed: readonly (Located & { readonly reads: readonly string[] })[];
  /** What is not well now, while `commit` is the newest. */
  readonly troubles: readonly (CommitJob & { readonly commit: string | null })[];
}

/** Whether these are of an earlier time at which their commit, which is the newest now, was the newest too. */
export function isFromEarlierTurn(
  { commit, problem, seenAt }: CommitResults,
  newest: SyncedCommit | null | undefined,
): boolean {
  return problem === null && commit.sha === newest?.sha && seenAt !== newest.seenAt;
}
