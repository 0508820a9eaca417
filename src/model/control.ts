import { GlobSet } from '../glob/glob-set.js';
import { type JobKey, keyText, spellings } from './identity.js';
import { type HistoryEntry, isPruned, isUnreadable, type Managed, remember, type Unreadable } from './record.js';

/** Part of a region, whatever is in it now or later. With neither field, it is the whole region. */
export interface Group {
  readonly glob?: string;
  readonly owner?: string;
}

/** What a suspension is of. A group has a null `job`, so a Drover that knows no groups suspends the whole region. */
export interface Scope extends Group {
  readonly job: Omit<JobKey, 'region'> | null;
}

export type ScopeName = 'job' | 'glob' | 'owner' | 'region';

export interface Suspension extends Scope {
  readonly at: number;
  readonly until: number | null;
  readonly by: string;
  readonly reason: string | null;
}

/** What people have asked of one region. A stored format; a running operator watches it. */
export interface Control {
  readonly suspensions: readonly Suspension[];
  /** Suspending and resuming the whole region, or a group. A job's own history is in its record. */
  readonly history: readonly (HistoryEntry & Group)[];
  /** Moves with every command, so that an operator wakes and rereads the records. */
  readonly pokedAt: number;
  /** When the region was last known to have been restored from a snapshot. */
  readonly restoredAt?: number;
}

/** The names of those who own a resource, or are about to. It is asked only while an owner is suspended. */
export type Owners = (key: JobKey) => readonly (string | null)[];

export const NO_CONTROL: Control = { suspensions: [], history: [], pokedAt: 0 };

/** What an owner without a `name` is called, as in its commit statuses. */
export const UNNAMED_OWNER = 'default';
export const LONGEST_GLOB = 200;

export function isInForce(suspension: Suspension, now: number): boolean {
  return suspension.until === null || suspension.until > now;
}

export const RESTORED = 'the ledger has gone back to an earlier state, as after restoring a snapshot';

/** When the last restore was noted. */
export function lastRestore(control: Control | Unreadable): number | undefined {
  return isUnreadable(control) ? undefined : control.restoredAt;
}

export function isRestoredSince(control: Control | Unreadable, time: number): boolean {
  return (lastRestore(control) ?? -1) >= time;
}

/**
 * The ledger has forgotten what ran and what was rolled back, so a person has to say what is deployed again. Gives
 * `control` itself if it already tells of a restore since then.
 */
export function afterRestore(control: Control, lostSince: number, at: number): Control {
  if (isRestoredSince(control, lostSince)) return control;
  const region = { job: null };
  const isLasting = control.suspensions.some((one) => isSameScope(one, region) && one.until === null);
  const suspension = { ...region, at, until: null, by: 'Drover', reason: RESTORED };
  return {
    ...control,
    suspensions: isLasting
      ? control.suspensions
      : [...control.suspensions.filter((one) => !isSameScope(one, region)), suspension],
    history: remember(control.history, {
      at,
      event: 'restore',
      summary: 'suspended the region',
      by: 'Drover',
      reason: RESTORED,
    }),
    pokedAt: at,
    restoredAt: at,
  };
}

export function suspensionOf(control: Control, key: JobKey, now: number, owners: Owners): Suspension | undefined {
  return control.suspensions.find((one) => isInForce(one, now) && covers(one, key, owners));
}

/** The owner that a record names, unless it has let go. */
export function recordedOwner(record: Managed | null): (string | null)[] {
  return record === null || record.released || isPruned(record) ? [] : [record.owner];
}

export function covers(scope: Scope, key: JobKey, owners: Owners): boolean {
  return scope.job ? isSameScope(scope, { job: key }) : isInGroup(scope, key, owners);
}

const compiled = new WeakMap<Group, GlobSet>();

export function isInGroup(group: Group, key: JobKey, owners: Owners): boolean {
  const { glob, owner } = group;
  if (owner !== undefined) return owners(key).some((name) => (name ?? UNNAMED_OWNER) === owner);
  if (glob === undefined) return true;
  // A glob is of jobs, unless it names a kind.
  if (key.kind && !glob.startsWith(`${key.kind}/`)) return false;
  const set = compiled.get(group) ?? new GlobSet([glob], { negators: '!^' });
  compiled.set(group, set);
  return spellings(key).some((name) => set.matches(name));
}

export function isSameScope(a: Scope, b: Scope): boolean {
  const isSameJob = a.job?.id === b.job?.id && a.job?.namespace === b.job?.namespace && a.job?.kind === b.job?.kind;
  return isSameJob && a.glob === b.glob && a.owner === b.owner;
}

export function scopeName({ job, glob, owner }: Scope): ScopeName {
  return job ? 'job' : owner !== undefined ? 'owner' : glob !== undefined ? 'glob' : 'region';
}

export function scopeText({ job, glob, owner }: Scope, region: string): string {
  if (job) return keyText({ region, ...job });
  const group = owner !== undefined ? `owner ${owner} in ` : glob !== undefined ? `${quoted(glob)} in ` : '';
  return `${group}region ${region}`;
}

/** The command that lifts it, in quotes. */
export function resumeCommand({ job, glob, owner }: Scope, region: string): string {
  if (job) return `"drover resume ${keyText({ region, ...job })}"`;
  const what = owner !== undefined ? `--owner ${owner}` : glob !== undefined ? quoted(glob) : `--region ${region}`;
  return `"drover resume ${what}"`;
}

/** For a shell. */
function quoted(glob: string): string {
  return `'${glob.replaceAll("'", "'\\''")}'`;
}
