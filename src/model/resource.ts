/** The resources other than jobs: as Git wants them, and as the ledger remembers them. */
import type { Spec } from './desired.js';
import type { KindName, ResourceKey } from './identity.js';
import type { ResourceSettings, Variables } from './project.js';
import type { Cause, JobRecord, Managed, Verdict } from './record.js';

/** In the words of the kind's HCL file. Durations are in nanoseconds, and sizes in bytes. */
export type Fields = Variables;

export type Items = Readonly<Record<string, string>>;

/** Where the old value of a Variable is kept while the new one is tried. No policy on `drover/*` reaches it. */
export const UNDO_ROOT = 'drover-undo/';

export function isNamespaced(kind: KindName): boolean {
  return kind === 'volume' || kind === 'variable';
}

export function isAcl(kind: KindName): boolean {
  return kind.startsWith('acl-');
}

export interface Encryption {
  readonly format: 'yaml' | 'json' | 'dotenv';
  /** The key services that the file names, as its metadata spells them. */
  readonly services: readonly string[];
}

/** What one file declares. */
export interface Declaration {
  readonly name: string;
  /** As the file names it. */
  readonly namespace: string | null;
  /** A Variable's are its items, with the ciphertext in place of each value if the file is encrypted. */
  readonly fields: Fields;
  readonly encryption: Encryption | null;
  readonly text: string;
}

/** One resource in one region, as Git wants it. Its hashes are of what Git has, and never of a decrypted value. */
export interface DesiredResource extends Spec {
  readonly key: ResourceKey;
  readonly file: string;
  readonly settings: ResourceSettings;
  readonly declaration: Declaration;
}

export interface ResourceRollout {
  readonly cause: Cause;
  /** By Nomad's clock. With the spec, it tells one rollout from another. */
  readonly startedAt: number;
  /** A token of the live resource as this rollout left it, which changes whenever it does. Null before the write. */
  readonly mark: string | null;
  readonly intent?: {
    /** The mark before the write; null if there was no such resource. */
    readonly base: string | null;
    /** When the write has landed, or has been given up. */
    readonly until: number;
    readonly replaced?: Pick<ResourceRecord, 'inputs' | 'specHash' | 'commit' | 'rollout' | 'retry'>;
  };
  /** Jobs read the Variable, and its old value is kept until the verdict. */
  readonly watched?: boolean;
  /** Why the old value is being put back, and the versions of the jobs that were scaled to 0 to bring them back. */
  readonly undoing?: { readonly failure: Verdict; readonly emptied: Readonly<Record<string, number>> };
  readonly verdict: Verdict | null;
}

/** A stored format: see docs/ledger.md before changing it. */
export interface ResourceRecord extends Managed, Spec {
  readonly key: ResourceKey;
  /** The ID that Nomad gave it, for a kind whose name does not find it. */
  readonly ref: string | null;
  readonly rollout: ResourceRollout;
  /** Set by `drover retry`, and cleared by the pass that acts on it. */
  readonly retry: boolean;
}

export type AnyRecord = JobRecord | ResourceRecord;

export function isResourceRecord(record: AnyRecord): record is ResourceRecord {
  return record.key.kind !== undefined;
}
