import type { JobType } from '../model/job.js';
import type { EarlierVersion, Pin } from '../model/record.js';

/** What a closer look at the live job found. */
export interface Comparison {
  /** Null if there is no such job. */
  readonly live: (Pin & { readonly kind: JobType; readonly stopped: boolean; readonly hasIdleGroup: boolean }) | null;
  readonly differs: boolean;
  readonly onlyCounts?: boolean;
  /** It differs only in that it is stopped. */
  readonly onlyStopped?: boolean;
  /** Git's job has canaries. */
  readonly hasCanaries?: boolean;
  /** It differs only in counts, and Nomad says that it was scaled. That is no revert, whatever version it equals. */
  readonly wasScaled?: boolean;
  /** The earlier version whose commit gives the live job, or null if none does. Left out until that matters. */
  readonly byCommit?: EarlierVersion | null;
  /** The earlier version that was put back, and then changed by hand into the live one, or by Git. */
  readonly buriedRevert?: EarlierVersion;
  /** Nomad has dropped or purged versions that were made by hand, and one of them may have been a revert. */
  readonly hasUnseenVersions?: boolean;
  /** The record's job is gone, and Nomad shows that it was not reverted: as `goneAfter` of a rollout. */
  readonly goneAfter?: number;
  /** The record's job is gone, and nothing shows what had become of it. */
  readonly isUntraced?: boolean;
  /** The live version is Nomad's rollback of the record's, of which no verdict tells yet. */
  readonly undoesOurs?: boolean;
  /** Why Nomad will not take Git's job. */
  readonly refusal: string | null;
}
