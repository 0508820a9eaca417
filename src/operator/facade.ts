/** All that the web layer sees of the operator. Every text in it is already masked. */
import type { Actor, Asker } from '../control/actor.js';
import type { FailedOutput } from '../control/logs/failed.js';
import type { CommitResults, Trail } from '../model/commit-results.js';
import type { ClusterKey } from '../model/identity.js';
import type { Push } from '../model/push.js';
import type { HistoryEntry } from '../model/record.js';
import type { AnyRecord } from '../model/resource.js';
import type { LoggedStatus } from '../model/status-log.js';
import type { Audit, Happened } from './audit.js';
import type { Identities } from '../cluster/identities.js';
import type { TargetStatus } from './target-status.js';

export type { Sessions } from '../ledger/sessions.js';
export type { Capability, Holder, Place } from '../nomad/rights.js';
export type { Identities };

export interface OperatorState {
  /** This process, as a lease names its holder. */
  readonly instance: string;
  /** It leads at least one source. A dry run never does. */
  readonly leader: boolean;
  /** `no leader`: it does not lead, and knows of nobody who does, as when Nomad cannot be reached. */
  readonly role: 'leader' | 'standby' | 'no leader' | 'dry run';
  /** It has read Nomad, and has looked at every source or found out why it cannot. A standby is ready too. */
  readonly ready: boolean;
  /** Why it is not ready, as a sentence; null if it is. */
  readonly notReady: string | null;
  readonly dryRun: boolean;
  readonly regions: readonly string[];
}

export interface StoredJob {
  /** Null if it has never been submitted, or its record is damaged. */
  readonly record: AnyRecord | null;
  /** The job's own and its region's, oldest first. */
  readonly history: readonly HistoryEntry[];
  /** The base of links into Nomad's UI; null for an address that no browser can open, such as a socket. */
  readonly nomadAddress: string | null;
}

/** What one source's ledger has on a commit. */
export interface StoredCommit {
  readonly sha: string;
  /** The name of the source. */
  readonly source: string;
  readonly cluster: string | undefined;
  readonly results: CommitResults | null;
  readonly statuses: readonly LoggedStatus[];
}

export type Activity = Happened & {
  readonly cluster: string | undefined;
  /** Of its commit, if that is still known. */
  readonly author: string | null;
};

/** What the web layer needs before it knows who asks. */
export interface Door {
  /** One for each cluster. */
  readonly identities: readonly Identities[];
  readonly audit: Audit;
}

/** Methods that return no promise answer from memory. */
export interface Facade {
  state(): OperatorState;
  targets(): readonly TargetStatus[];
  job(key: ClusterKey): StoredJob;
  /** Asks Nomad each time. Only for those who may read logs. */
  failedOutput(key: ClusterKey, showSecrets: boolean): Promise<FailedOutput>;
  /** The commits whose SHA starts with `start`, once for each source that knows them. */
  commits(start: string): StoredCommit[];
  /** The newest lines of history of this operator's sources, newest first. */
  activity(most: number, shows?: (line: Activity) => boolean): readonly Activity[];
  /** Null before the source has been fetched. */
  trail(source: string): Promise<Trail> | null;
  /** Controls work on a standby too. Throws a `DroverError` in a dry run. */
  actor(asker: Asker, on: ClusterKey): Actor;
  /** Those of the live job, which is at this version. */
  images(key: ClusterKey, version: number): Promise<readonly string[]>;
  /** Has the leader fetch and make a pass that trusts no cache. Returns at once. */
  syncNow(): void;
  /** Has the leader fetch the sources that follow one of its branches. Returns at once. */
  pushed(push: Push): void;
  metrics(): Promise<{ readonly contentType: string; readonly text: string }>;
}
