/** Which allocations someone means who asks for a job's output. */
import { nanosToMs } from '../model/duration.js';
import { groupsOf, type LiveJob } from '../model/job.js';
import type { Allocation, TaskState } from '../model/live.js';
import { type JobRecord, remadePin } from '../model/record.js';

/** The bad outcomes that are about what a version did, and not about what kept it from starting. */
const FAILURES: readonly string[] = ['failed', 'rolled-back', 'rollback-failed', 'timed-out', 'unplaceable', 'unknown'];
/** Stored times go by Nomad's `Date` header, which has whole seconds. */
const SLACK = 2000;

export interface Failure {
  readonly version: number;
  readonly outcome: string;
  /** For the record's own verdict: the `CreateIndex` of the job that it is about. */
  readonly createIndex?: number;
  /** For one that only the history has: when it was recorded. */
  readonly at?: number;
}

export function recordedFailure({ rollout, history }: JobRecord): Failure | null {
  const [{ pin, verdict }, remade] = [rollout, remadePin(rollout)];
  // Of a job that was made anew, only the restored version can have allocations.
  if (verdict?.outcome === 'rollback-failed' && remade)
    return { version: remade.version, outcome: verdict.outcome, createIndex: remade.createIndex };
  if (pin && verdict && FAILURES.includes(verdict.outcome)) {
    return { version: pin.version, outcome: verdict.outcome, createIndex: pin.createIndex };
  }
  const entry = history.findLast(({ event, version }) => version !== null && FAILURES.includes(event));
  return entry?.version == null ? null : { version: entry.version, outcome: entry.event, at: entry.at };
}

/** It failed, or it was restarted after an exit that nobody asked for. */
export function hasCrashed({ Failed, Restarts, Events }: TaskState): boolean {
  const isCrash = ({ Type, Details }: NonNullable<typeof Events>[number], index: number): boolean =>
    Type === 'Terminated' && Details?.['exit_code'] !== '0' && Events?.[index - 1]?.Type === 'Started';
  return Failed || (Restarts > 0 && (Events ?? []).some(isCrash));
}

export function crashed(allocations: readonly Allocation[]): Allocation[] {
  return allocations.filter(
    (one) => one.ClientStatus === 'failed' || Object.values(one.TaskStates ?? {}).some(hasCrashed),
  );
}

export function ofNewestVersion(allocations: readonly Allocation[]): Allocation[] {
  const newest = allocations.reduce((most, { JobVersion }) => Math.max(most, JobVersion), 0);
  return allocations.filter(({ JobVersion }) => JobVersion === newest);
}

/** Those that run, and the newest version's that have ended with nothing in their place. */
export function presentAllocations(allocations: readonly Allocation[]): Allocation[] {
  const newest = new Set(ofNewestVersion(allocations));
  const present = allocations.filter(
    (one) => one.ClientStatus === 'running' || (newest.has(one) && one.DesiredStatus === 'run' && !one.NextAllocation),
  );
  return present.length > 0 ? present : [...newest];
}

/** Crashes that no verdict tells of, and that came after the last one that does. */
export function crashedSince(failure: Failure | null, allocations: readonly Allocation[]): Allocation[] {
  if (failure && failure.at === undefined) return [];
  const isLater = (one: Allocation): boolean =>
    !failure || one.JobVersion > failure.version || !existedAt(one, failure);
  return ofNewestVersion(crashed(allocations).filter(isLater));
}

function existedAt({ CreateTime }: Allocation, { at = Infinity }: Failure): boolean {
  return nanosToMs(CreateTime) <= at + SLACK;
}

/** The version's allocations that crashed, or all of them if none did. A job that was purged counts from 0 again. */
export function allocationsBehind(failure: Failure, live: LiveJob, allocations: readonly Allocation[]): Allocation[] {
  if ((failure.createIndex ?? live.CreateIndex) !== live.CreateIndex) return [];
  const own = allocations.filter((one) => one.JobVersion === failure.version && existedAt(one, failure));
  const culprits = crashed(own);
  const later = allocations.filter(({ JobVersion }) => JobVersion > failure.version);
  return [...(culprits.length > 0 ? culprits : own), ...(failure.outcome === 'rollback-failed' ? crashed(later) : [])];
}

/** Those that ran the version, and have a later one's number because it changed nothing that restarts a task. */
export function updatedInPlace(
  failure: Failure,
  versions: readonly LiveJob[],
  allocations: readonly Allocation[],
): Allocation[] {
  const numbered = (number: number): LiveJob | undefined => versions.find(({ Version }) => Version === number);
  const [failed, next] = [numbered(failure.version), numbered(failure.version + 1)];
  if (!failed || !next || (failure.createIndex ?? failed.CreateIndex) !== failed.CreateIndex) return [];
  return allocations.filter((one) => {
    const now = one.JobVersion > failure.version ? numbered(one.JobVersion) : undefined;
    const isOldEnough = one.CreateIndex < next.JobModifyIndex && existedAt(one, failure);
    return now && isOldEnough && tasksOf(now, one.TaskGroup) === tasksOf(failed, one.TaskGroup);
  });
}

function tasksOf(job: LiveJob, name: string): string {
  const group = groupsOf(job).find(({ Name }) => Name === name);
  const tasks = group?.Tasks?.map(({ Services, Constraints, Affinities, KillTimeout, LogConfig, ...task }) => task);
  return JSON.stringify([job.Meta, group?.['Meta'], group?.['Networks'], group?.Volumes, tasks]);
}
