/** What Drover remembers about a job. This is a stored format: see docs/ledger.md before changing it. */
import type { Inputs, KnownRender, Spec } from './desired.js';
import type { JobKey, SourceId } from './identity.js';
import { type JobType, runsToCompletion } from './job.js';
import type { Outcome } from './outcome.js';
import type { Redacted } from './secrets.js';
import type { Verification } from './verification.js';

/** One version of one job. A job that is purged and created again counts from 0, under a new `createIndex`. */
export interface Pin {
  readonly createIndex: number;
  readonly version: number;
  readonly jobModifyIndex: number;
  /** A hash of the job as Nomad stored it, less what Nomad adds and the counts that are kept live. */
  readonly fingerprint: string;
  /** How many allocations it asks for. */
  readonly size: number;
  /** Whether its allocations must be read to know that it is up: it has checks that count, or a group of several tasks. */
  readonly checked?: boolean;
  /** The groups whose count is kept live, and is 0. Left out if there are none. */
  readonly scaledToZero?: readonly string[];
}

/** A `Verdict<string>` quotes Nomad as it spoke. Only `maskedVerdict` makes it one that can be stored or reported. */
export interface Verdict<Text = Redacted> {
  readonly outcome: Outcome;
  readonly summary: string;
  readonly reasons: readonly Text[];
  readonly rolledBackTo: number | null;
  /** False while Nomad has not had its last word. */
  readonly final: boolean;
}

/** `found`: a version that Drover did not submit, and that matches Git. */
export type Cause = 'git' | 'heal' | 'retry' | 'found';

/** The instants that a rollout's timers run from, in epoch milliseconds. */
export interface Clock {
  /** Set again when it moves on after waiting for a person or for capacity. */
  readonly startedAt: number;
  /** When its soak began. */
  readonly healthyAt: number | null;
  /** For a version that is soaked or verified: how many of the job's allocations had failed at the last look. */
  readonly failures?: number;
  /** How many of the allocations that its soak or verification began with still ran then. */
  readonly watched?: number;
  /** The `CreateIndex` of the deployment that was seen at the last look. */
  readonly deployment?: number;
}

/** A register call that may be on its way to Nomad. */
export interface Intent {
  /** By Nomad's clock: when the call has landed, or has been given up. */
  readonly until: number;
  /** The ledger index at which the intent was first written, once the record has been written again since. */
  readonly index?: number;
  /** What the record said before, so that any process can put that back if nothing comes of the call. */
  readonly replaced?: Replaced;
}

export type Replaced = Pick<
  JobRecord,
  'inputs' | 'specHash' | 'commit' | 'kind' | 'keepCount' | 'hadSecrets' | 'rollout'
>;

/** Git no longer has the job. */
export interface Removal {
  /** The commit whose pass found that. */
  readonly commit: string;
  /** By Nomad's clock: until when a stop call may be on its way. Without it, the prune waits. */
  readonly until?: number;
  /** A person confirmed the prune. */
  readonly confirmed?: boolean;
  /** It was removed with too many others. That holds however few of them are left. */
  readonly mass?: boolean;
}

/** A version that Drover deployed. */
export interface EarlierVersion {
  /** It did not end well, or was rolled back, so Drover never chooses to go back to it. */
  readonly failed?: boolean;
  /** With `failed`: it had gone well, and later failed a check, which left it running. */
  readonly failedLater?: boolean;
  /** The groups that were at 0 when it was verified. */
  readonly postponed?: readonly string[];
  /** Its record's `checks` and `formerCommits`. */
  readonly checks?: string;
  readonly formerCommits?: readonly string[];
  /** For one that a rollback has restored: the number that its commit gave it. */
  readonly firstVersion?: number;
  /** It was made of committed files alone. */
  readonly fromGit?: boolean;
  readonly version: number;
  readonly commit: string | null;
  /** Null for one that is known only from the history, or only by its commit. */
  readonly fingerprint: string | null;
  readonly spec: Spec | null;
}

/** The way back from a rollout's version to an earlier one. */
export interface Undo {
  /** Completes "rolled back to v3", and has the check that failed, or who asked and why. */
  readonly why: string;
  readonly reasons: readonly Redacted[];
  /** `check`: a failed verification. `person`: `drover rollback`. `revert`: `nomad job revert`. */
  readonly by: 'check' | 'person' | 'revert';
  /** Its version is -1 for a commit that was never deployed. */
  readonly to: EarlierVersion;
  /** The live version that is replaced. The register call enforces its index, which is 0 for a job that is gone. */
  readonly base: Pick<Pin, 'jobModifyIndex' | 'fingerprint'>;
  /** The version that was made. Null until then. */
  readonly pin: Pin | null;
  readonly startedAt: number;
}

export interface Rollout {
  readonly cause: Cause;
  /** The live `JobModifyIndex` before the register call, which enforces it; 0 if there was no job. */
  readonly baseIndex: number;
  /** Null while this is only an intent. */
  readonly pin: Pin | null;
  readonly intent?: Intent;
  readonly clock: Clock;
  readonly soaks: boolean;
  readonly verification?: Verification;
  readonly undo?: Undo;
  /** `drover retry --recheck` asked for a verdict that leaves aside what Nomad once said of this version. */
  readonly rechecks?: boolean;
  /** Nomad once showed that a revert may have come after this version. That outlasts what Nomad remembers. */
  readonly mayBeReverted?: boolean;
  /** The job is gone, and was not reverted up to this `JobModifyIndex`, its last. That too outlasts what Nomad remembers. */
  readonly goneAfter?: number;
  /** For a version that was `found`: it was shown to match Git. */
  readonly planned?: boolean;
  readonly verdict: Verdict | null;
  /** The fields in which the job still differed from Git right after it was registered. */
  readonly diverges: readonly string[];
}

export interface HistoryEntry {
  readonly at: number;
  /** An outcome, or something done: `submit`, `heal`, `verify`, `adopt`, `promote`, `abort`, `retry`, `suspend`, `resume`. */
  readonly event: string;
  readonly summary: string;
  readonly commit: string | null;
  readonly version: number | null;
  /** Who asked, where a person did. */
  readonly by: string | null;
  readonly reason: string | null;
}

/** A name that the job's owner has had, with the job's commit when it changed. */
export interface FormerOwner {
  readonly name: string | null;
  readonly commit: string | null;
}

/** What statuses called a job whose id is withheld, with the job's commit when that changed. */
export interface FormerStandIn {
  readonly id: string;
  readonly commit: string | null;
}

/** A commit whose version was undone, or failed its checks, and whose statuses may have yet to hear of it. */
export interface UndoneCommit extends Pick<Verdict, 'outcome' | 'summary' | 'reasons'> {
  readonly commit: string;
  /** The owner's name under which it has its statuses. */
  readonly name: string | null;
  /** What they call the job, if that has changed since. */
  readonly standIn?: string;
  readonly version: number | null;
}

/** What the records of every kind have. */
export interface Managed {
  readonly key: JobKey;
  readonly file: string;
  /** `name` in drover.toml. */
  readonly owner: string | null;
  readonly source: SourceId;
  /** The default `region/namespace` of the pass that wrote it. */
  readonly defaults?: string;
  /** The commit that brought this spec or its checks, or that pruned it; null if it came from uncommitted files. */
  readonly commit: string | null;
  readonly protect: boolean;
  readonly rollout: Pick<Rollout, 'cause' | 'verdict'>;
  readonly removal?: Removal;
  /** Nobody manages the job. The record is kept only to remember that this spec of a batch job has run. */
  readonly released?: boolean;
  /** Oldest first. */
  readonly history: readonly HistoryEntry[];
}

export interface JobRecord extends KnownRender, Managed {
  readonly kind: JobType;
  readonly keepCount: readonly string[] | null;
  /** Whether the render took values from outside Git, which the live job then holds. */
  readonly hadSecrets: boolean;
  /** Whether any version took one that was no ordinary `--var`. It stays, since Nomad can go back to that version. */
  readonly hadPrivate?: boolean;
  /** With `hadPrivate`: short hashes of the latest values of an ordinary `--var`, which a diff may still show. */
  readonly flagMarks?: readonly string[];
  /** Where `commit` is null: the commit that the uncommitted files lay on. */
  readonly checkedOut?: string;
  /** Oldest first. */
  readonly formerOwners?: readonly FormerOwner[];
  readonly formerStandIns?: readonly FormerStandIn[];
  /** Each stays, whatever becomes of the job, until a process with a forge has logged its red statuses. */
  readonly undoneCommits?: readonly UndoneCommit[];
  /** The values from outside Git of the last spec that went well, where the record's own spec takes fewer. */
  readonly outsideBefore?: Pick<Inputs, 'outside' | 'overridden'>;
  /** After a restore: when the nodes showed that they run the allocations which Nomad lists. */
  readonly confirmedAt?: number;
  readonly rollout: Rollout;
  /** Set by `drover retry`, and cleared by the pass that acts on it. */
  readonly retry: 'register' | 'restart' | null;
  /** The live job's fingerprint when that retry was asked for, which tells a later revert from an earlier one. */
  readonly retriedOver?: string;
  /** A hash of the checks that judge its version. Left out if there are none. */
  readonly checks?: string;
  /** The commits that this spec went well for under other checks, oldest first. */
  readonly formerCommits?: readonly string[];
  /** Those before the rollout's own, oldest first, and its own with any earlier verdict. */
  readonly earlierVersions?: readonly EarlierVersion[];
}

/** A record that is damaged, or of a newer format. Its job is left alone. */
export interface Unreadable {
  readonly unreadable: string;
}

export function isUnreadable(value: object | null): value is Unreadable {
  return value !== null && 'unreadable' in value;
}

const HOLDS: readonly Outcome[] = ['failed', 'rolled-back', 'rollback-failed'];

export function isHolding(outcome: Outcome | undefined): boolean {
  return outcome !== undefined && HOLDS.includes(outcome);
}

/** A final `unknown` is a batch job whose evidence is gone: it may have run, so it must not run again unasked. */
export function holds(verdict: Verdict<string> | null): boolean {
  return verdict !== null && (isHolding(verdict.outcome) || (verdict.outcome === 'unknown' && verdict.final));
}

/** Whether the spec is not submitted again unasked. So is a batch job that was stopped or replaced while it ran. */
export function isHeld({ kind, rollout: { pin, verdict } }: Pick<JobRecord, 'kind' | 'rollout'>): boolean {
  return holds(verdict) || (runsToCompletion(kind) && pin !== null && verdict?.outcome === 'superseded');
}

/** Whether it is not yet known what came of the register call. */
export function isIntent({ rollout: { pin, verdict } }: Pick<JobRecord, 'rollout'>): boolean {
  return pin === null && verdict === null;
}

/** A record of an earlier Drover does not say which way its values came. */
export function mayHoldPrivate({ hadPrivate, hadSecrets }: JobRecord): boolean {
  return hadPrivate ?? hadSecrets;
}

/** This version or an earlier one. `hadPrivate` is there, if only as false, while the job has an ordinary `--var`. */
export function tookOutsideValues({ hadSecrets, hadPrivate }: JobRecord): boolean {
  return hadSecrets || hadPrivate !== undefined;
}

/** Whether the record's spec was made of committed files alone. */
export function isAllFromGit({ commit, hadSecrets }: JobRecord): boolean {
  return commit !== null && !hadSecrets;
}

export function wasAborted({ history }: JobRecord, version: number | undefined): boolean {
  const last = history.findLast(({ event }) => /^(submit|heal|found|retry|abort)$/.test(event));
  return last?.event === 'abort' && last.version === version;
}

/** The version that a rollback has restored, if the job was gone. Nomad then counts its versions from 0 again. */
export function remadePin({ pin, undo }: Rollout): Pin | null {
  return undo?.pin && undo.pin.createIndex !== pin?.createIndex ? undo.pin : null;
}

export function isPruned(record: Managed): boolean {
  return record.rollout.verdict?.outcome === 'pruned';
}

export function verdictOf<Text = Redacted>(
  outcome: Outcome,
  summary: string,
  rest: Partial<Verdict<Text>> = {},
): Verdict<Text> {
  return { outcome, summary, reasons: [], rolledBackTo: null, final: true, ...rest };
}

const HISTORY_LENGTH = 20;

export type Happening = Pick<HistoryEntry, 'at' | 'event' | 'summary'> & Partial<HistoryEntry>;

export function remember(history: readonly HistoryEntry[], happening: Happening): HistoryEntry[] {
  return [...history, { commit: null, version: null, by: null, reason: null, ...happening }].slice(-HISTORY_LENGTH);
}

/** `record` with one more line of history, about its current commit and version unless the line says otherwise. */
export function withHistory<R extends Managed>(record: R, happening: Happening): R {
  const { pin }: Partial<Rollout> = record.rollout;
  const about = { commit: record.commit, version: pin?.version ?? null };
  return { ...record, history: remember(record.history, { ...about, ...happening }) };
}
