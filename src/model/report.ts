/** What commands and the operator say about jobs. These shapes are the public JSON: add fields, never change one. */
import { type JobKey, spellKey, type KindName } from './identity.js';
import type { Outcome, StatusState } from './outcome.js';
import type { Redacted } from './secrets.js';
import { plural } from './text.js';

/** `region`, `namespace` and `id` are null for a file that did not get as far as having them. */
export interface JobEntry {
  /** Set for a resource that is not a job. `publicEntries` moves those to a list of their own. */
  readonly kind?: KindName;
  readonly region: string | null;
  readonly namespace: string | null;
  readonly id: string | null;
  readonly file: string;
  /** One sentence. */
  readonly summary: string;
}

/** The one document that `--json` prints, once `publicEntries` has taken the other resources out of `jobs`. */
export interface Report<Entry> {
  readonly schema: 1;
  readonly commit: string | null;
  readonly jobs: readonly Entry[];
}

export interface JobResult extends JobEntry {
  readonly outcome: Outcome;
  /** This spec failed before, and is not submitted again. */
  readonly held: boolean;
  /** The Nomad version that the outcome is about. */
  readonly version: number | null;
  readonly rolledBackTo: number | null;
  /** Task events and placement failures, a sentence each. */
  readonly reasons: readonly Redacted[];
  /** With `waiting`: a change from Git stays undeployed until a person acts, and no person asked for the wait. */
  readonly needsPerson?: true;
  /** With `drifted`: it is a service that was stopped or purged by hand, so nothing can be built on it. */
  readonly down?: true;
  /** What kept the change from starting, if something did. */
  readonly blockedBy?: BlockReason;
}

export type BlockReason =
  | 'dry-run'
  | 'standby'
  | 'newer-commit'
  | 'suspension'
  | 'unreadable-suspensions'
  | 'window'
  | 'forge'
  | 'prerequisite'
  | 'heal-delay'
  | 'heal-limit'
  | 'prune-guard';

/** One difference between the live job (`old`) and Git (`new`). Values are already masked. */
export interface Change<Text = Redacted> {
  /** In the words of the job file: `group "web" > task "app" > resources > memory`. */
  readonly path: Text;
  readonly kind: 'added' | 'removed' | 'edited';
  /** Null for a side that has no value, and for a whole block. */
  readonly old: Text | null;
  readonly new: Text | null;
}

/** What applying a job would do to its allocations. */
export interface Effect {
  readonly create: number;
  /** Over the whole rollout, those that canaries replace included. */
  readonly restart: number;
  /** The most that are restarted together, over all groups. */
  readonly atATime: number;
  readonly inPlace: number;
  readonly canary: number;
  readonly stop: number;
}

export interface PlanEntry extends JobEntry {
  readonly action: 'create' | 'update' | 'prune' | 'none' | 'blocked';
  /** For `blocked`: the outcome that `sync` would give. */
  readonly outcome: Outcome | null;
  readonly changes: readonly Change[];
  readonly effect: Effect | null;
  /** What will not fit, a sentence for each group. Each is among the warnings too. */
  readonly unplaceable: readonly Redacted[];
  readonly warnings: readonly string[];
  /** For a resource: what could not be compared with Nomad, and why. The rest of the entry goes by Git alone. */
  readonly unknown?: string | null;
  /** For a Variable: the running jobs that read it. */
  readonly readers?: readonly string[];
}

export interface PlanReport extends Report<PlanEntry> {
  readonly name: string;
  /** Files that were looked at and are not jobs. */
  readonly passedOver: readonly string[];
  readonly warnings: readonly string[];
}

export type Drift = 'in-sync' | 'git-ahead' | 'modified' | 'stopped' | 'missing' | 'orphaned' | 'unknown';

/** Whether it works, apart from whether it matches Git. `none`: nothing is meant to run, or there is no such job. */
export type Health = 'healthy' | 'progressing' | 'degraded' | 'down' | 'none' | 'unknown';

export interface DriftEntry extends JobEntry {
  readonly drift: Drift;
  /** Which side moved since the last rollout; null if in sync or if that cannot be told. */
  readonly moved: 'git' | 'live' | 'both' | null;
  /** ISO 8601. */
  readonly since: string | null;
  readonly health: Health;
  readonly changes: readonly Change[];
}

export interface DriftReport extends Report<DriftEntry> {
  readonly name: string;
  /** ISO 8601. */
  readonly generatedAt: string;
  /** Live jobs that nobody manages. They are not drift. */
  readonly unmanaged: readonly JobKey[];
  readonly warnings: readonly string[];
}

export type Phase =
  | 'queued'
  | 'registering'
  | 'scheduling'
  | 'waiting for capacity'
  | 'rolling out'
  | 'canaries'
  | 'awaiting promotion'
  | 'paused'
  | 'running'
  | 'rolling back'
  | 'soaking'
  | 'verifying'
  | 'writing'
  | 'restarting'
  | 'stopping';

/** A rollout that has no verdict yet. */
export interface Progress<Text = Redacted> {
  readonly phase: Phase;
  readonly healthy: number;
  readonly desired: number;
  readonly version: number | null;
  /** Epoch milliseconds. */
  readonly startedAt: number;
  /** What is short or has failed so far. */
  readonly reasons: readonly Text[];
}

export interface CommitStatus {
  readonly sha: string;
  readonly context: string;
  readonly state: StatusState;
  readonly description: string;
  readonly targetUrl: string | null;
  /** GitLab needs it. */
  readonly branch: string | null;
}

/** Which job or file something is about. */
export type Located = Omit<JobEntry, 'summary'>;

export function locate({ kind, region, namespace, id, file }: Located): Located {
  return kind ? { kind, region, namespace, id, file } : { region, namespace, id, file };
}

/** Null for a file that did not get as far as having an identity. */
export function keyOfEntry({ kind, region, namespace, id }: Located): JobKey | null {
  if (region === null || namespace === null || id === null) return null;
  return kind ? { kind, region, namespace, id } : { region, namespace, id };
}

/** The key as text, or the file where there is no identity. */
export function entryLabel({ kind, region, namespace, id, file }: Located): string {
  if (id === null) return region === null ? file : `${file} (${region})`;
  if (region !== null && namespace !== null) return spellKey({ kind, region, namespace, id });
  return [kind, region, namespace, id].filter(Boolean).join('/');
}

/** "3 jobs", "1 resource", or "3 jobs and 1 resource". */
export function countEntries(entries: readonly Pick<Located, 'kind'>[]): string {
  const others = entries.filter(({ kind }) => kind).length;
  const jobs = entries.length - others;
  if (others === 0) return plural(jobs, 'job');
  return jobs === 0 ? plural(others, 'resource') : `${plural(jobs, 'job')} and ${plural(others, 'resource')}`;
}

export type Named = Pick<Located, 'kind' | 'namespace' | 'id'>;

/** In JSON, a resource has a `name` in place of an `id`, and null where its kind has no namespace. */
export function publicResource({ id, ...entry }: Named): object {
  return { kind: entry.kind, name: id, ...entry, namespace: entry.namespace || null };
}

/** The two lists of every JSON document. */
export function publicEntries<Entry extends Named>(entries: readonly Entry[]): { jobs: Entry[]; resources: object[] } {
  return {
    jobs: entries.filter(({ kind }) => !kind),
    resources: entries.filter(({ kind }) => kind).map(publicResource),
  };
}
