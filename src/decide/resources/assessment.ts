import type { JobKey, ResourceKey } from '../../model/identity.js';
import type { Outcome } from '../../model/outcome.js';
import type { Cause } from '../../model/record.js';
import type { Change } from '../../model/report.js';
import type { DesiredResource, ResourceRecord } from '../../model/resource.js';
import type { Prerequisite } from '../order.js';
import type { Fate } from '../removal.js';

export interface Trouble {
  readonly outcome: Outcome;
  readonly summary: string;
}

/** A resource as Nomad has it, without its content. */
export interface Live {
  /** It changes whenever the resource does. */
  readonly mark: string;
  readonly ref: string | null;
  /** For a volume that cannot be used yet, or any more. */
  readonly trouble?: Trouble | null;
}

/** How a resource in Nomad stands to Git's. Its texts are already masked. */
export interface Sight {
  /** Null if there is none; undefined if the token may not know. */
  readonly live: Live | null | undefined;
  readonly differs: boolean;
  readonly changes: readonly Change[];
  /** Why Nomad will not take Git's. */
  readonly refusal: string | null;
  /** Why the two could not be compared, for want of a right or a key. `differs` and `changes` then go by Git's history. */
  readonly doubt: Trouble | null;
}

export type ResourceAction =
  /** The record's verdict stands. */
  | { readonly do: 'keep' }
  /** The record has a write or a rollout with no verdict, of whichever spec. */
  | { readonly do: 'resume' }
  /** It matches Git, and the ledger has yet to say so. */
  | { readonly do: 'follow' }
  | { readonly do: 'apply'; readonly cause: Exclude<Cause, 'found'> }
  | ({ readonly do: 'report' } & Trouble)
  /** Git no longer has it. */
  /** `users`: the jobs and resources that still use it, by key as text. */
  | { readonly do: 'remove'; readonly fate: Fate; readonly needed: string | null; readonly users: readonly string[] }
  /** Git no longer has it, and it is to stay as it is. */
  | { readonly do: 'leave'; readonly fate: Fate };

/** A running job that reads a Variable. */
export interface Affected {
  readonly key: JobKey;
  /** Empty for a job that Drover does not manage. */
  readonly file: string;
  /** Its templates may restart or signal its tasks. */
  readonly restarts: boolean;
}

/** One resource that Git wants or that the ledger has, and what follows from that. */
export interface ResourceAssessment {
  readonly key: ResourceKey;
  readonly file: string;
  /** Null if Git no longer has it, or its file is broken. */
  readonly desired: DesiredResource | null;
  readonly record: ResourceRecord | null;
  readonly recordIndex: number;
  readonly sight: Sight | null;
  readonly action: ResourceAction;
  readonly needs: readonly Prerequisite[];
  readonly readers: readonly Affected[];
}
