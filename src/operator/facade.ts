/** All that the HTTP layer sees of the operator. Every text in it is already masked. */
import type { StatusEntry } from '../decide/status.js';
import type { JobKey } from '../model/identity.js';
import type { Outcome } from '../model/outcome.js';
import type { HistoryEntry, JobRecord } from '../model/record.js';
import type { DriftEntry, Progress } from '../model/report.js';
import type { Commit } from '../model/snapshot.js';
import type { LoggedStatus } from '../model/status-log.js';
import type { Asker, Controls } from '../control/controls.js';

export interface OperatorState {
  /** This process, as a lease names its holder. */
  readonly instance: string;
  /** It leads at least one source. A dry run never does. */
  readonly leader: boolean;
  /** It has read Nomad, and has looked at every source or found out why it cannot. A standby is ready too. */
  readonly ready: boolean;
  /** Why it is not ready, as a sentence; null if it is. */
  readonly notReady: string | null;
  readonly dryRun: boolean;
  readonly regions: readonly string[];
}

/** Times are ISO 8601, and null until it has first happened. */
export interface SourceView {
  /** As in `[[sources]]`; `default` where there is only the one of the command line. */
  readonly name: string;
  /** `name` in drover.toml. */
  readonly owner: string | null;
  /** The repository's URL without credentials, or the folder. */
  readonly location: string;
  readonly remoteUrl: string | null;
  readonly branch: string | null;
  readonly path: string;
  /** The newest commit fetched. Null outside Git, and before the first fetch. */
  readonly commit: Commit | null;
  /** The commit that its jobs are compared with: an earlier one while the newest cannot be read. */
  readonly appliedCommit: string | null;
  /** This process acts on it. */
  readonly leader: boolean;
  /** The instance that does, as far as is known. */
  readonly leaderInstance: string | null;
  /** The last fetch that worked. */
  readonly fetchedAt: string | null;
  /** Why the latest fetch failed; null if it did not. */
  readonly fetchError: string | null;
  /** The last pass that worked. */
  readonly passedAt: string | null;
  /** Why the latest pass failed, as for a broken drover.toml or a Nomad that is down; null if it did not. */
  readonly passError: string | null;
  readonly warnings: readonly string[];
  readonly undeliveredStatuses: number;
}

/** The fields of `drover status` and `drover drift`. `summary` is about the outcome. */
export interface JobView extends Omit<StatusEntry, 'outcome'>, Omit<DriftEntry, 'summary'> {
  /** `waiting` while it is queued or rolling out, as in `drover status`: `rolling` tells that apart. */
  readonly outcome: Outcome;
  /** It has no verdict yet. */
  readonly rolling: boolean;
  readonly driftSummary: string;
  /** When its region was last read, if that was not lately. Its drift and health are then `unknown`. */
  readonly lastSeen: string | null;
  /** The name of its source. */
  readonly source: string;
  /** How far its rollout has got. Only the leader knows. */
  readonly progress: Progress | null;
}

export interface JobDetail {
  /** Null if it has never been submitted, or its record is damaged. */
  readonly record: JobRecord | null;
  /** The job's own and its region's, oldest first. */
  readonly history: readonly HistoryEntry[];
  /** The base of links into Nomad's UI; null for an address that no browser can open, such as a socket. */
  readonly nomadAddress: string | null;
}

export interface CommitDetail {
  readonly sha: string;
  /** The names of the sources that know it. */
  readonly sources: readonly string[];
  /** Null if it is none of the commits that this process fetched lately. */
  readonly commit: Commit | null;
  readonly statuses: readonly LoggedStatus[];
  /** Each job whose history mentions the commit, with only those entries, oldest first. */
  readonly jobs: readonly { readonly key: JobKey; readonly file: string; readonly history: readonly HistoryEntry[] }[];
}

/** Methods that return no promise answer from memory. */
export interface Facade {
  state(): OperatorState;
  sources(): readonly SourceView[];
  /** Problems first within each source. It is the same array until something may have changed. */
  jobs(): readonly JobView[];
  /** Null if neither Git nor the ledger has such a job for any of the sources. */
  job(key: JobKey): JobDetail | null;
  /** `sha` is whole. Null if nothing is known of it. */
  commit(sha: string): CommitDetail | null;
  /** They work on a standby too. Throws a `DroverError` in a dry run. */
  controls(asker: Asker): Controls;
  /** Has the leader fetch and make a pass that trusts no cache. Returns at once. */
  syncNow(): void;
  /** Has the leader fetch the sources that follow one of these branches; all of them for none. Returns at once. */
  pushed(branches: readonly string[]): void;
  metrics(): Promise<{ readonly contentType: string; readonly text: string }>;
}
