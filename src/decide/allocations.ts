/** Judges a version by its allocations, for what no deployment watches: batch and system jobs, and `max_parallel = 0`. */
import { nanosToMs } from '../model/duration.js';
import { groupsOf, kindOf, type LiveJob, runsToCompletion, type TaskGroup } from '../model/job.js';
import type { Allocation, Evaluation, PlacementFailures } from '../model/live.js';
import { verdictOf } from '../model/record.js';
import { type Ended, type Evidence, explained, type Judgement } from './evidence.js';
import { checkReasons, healthyFrom, isMarkedUnhealthy, judgeChecks } from './health.js';
import { placementReasons, ranTooLong, systemShortfall, taskFailures } from './reasons.js';
import { judgeSilence, unplaceableVerdict, wasScheduled } from './silence.js';

export function isPerNode(job: LiveJob): boolean {
  return job.Type === 'system' || job.Type === 'sysbatch';
}

export function allocationsOf(job: LiveJob, { allocations }: Evidence): Allocation[] {
  return allocations.filter((one) => one.JobVersion === job.Version && one.CreateIndex >= job.CreateIndex);
}

/** The last allocation in each place: one that was replaced says nothing about how things stand. */
export function currentAllocations(job: LiveJob, evidence: Evidence): Allocation[] {
  const all = allocationsOf(job, evidence);
  const replaced = new Set(all.flatMap((one) => one.RescheduleTracker?.Events?.map((e) => e.PrevAllocID) ?? []));
  const standing = all.filter((one) => !one.NextAllocation && !replaced.has(one.ID));
  const place = (one: Allocation): string => (isPerNode(job) ? `${one.TaskGroup} ${one.NodeID}` : one.Name);
  // Nomad can give two running allocations one name, so a name alone does not show that one replaced the other.
  const newest = new Map(standing.toSorted((a, b) => a.CreateIndex - b.CreateIndex).map((one) => [place(one), one]));
  return standing.filter((one) => isLive(one) || newest.get(place(one)) === one);
}

export function isLive({ DesiredStatus, ClientStatus }: Allocation): boolean {
  return DesiredStatus === 'run' && (ClientStatus === 'running' || ClientStatus === 'pending');
}

/** Whether one of its tasks has failed after that time, or restarted without being asked to. */
export function hasStumbled({ TaskStates }: Allocation, since: number): boolean {
  return Object.values(TaskStates ?? {}).some((task) =>
    task.Events?.some(
      (event) =>
        nanosToMs(event.Time) > since &&
        (event.FailsTask || (event.Type === 'Restarting' && event.RestartReason !== '')),
    ),
  );
}

/** The ids of the allocations in its place that have failed and been rescheduled after that time. */
export function rescheduledSince({ RescheduleTracker }: Allocation, since: number): string[] {
  const events = RescheduleTracker?.Events ?? [];
  return events.filter(({ RescheduleTime }) => nanosToMs(RescheduleTime) > since).map(({ PrevAllocID }) => PrevAllocID);
}

/** The allocations that still run an older version. */
export function outdated(job: LiveJob, { allocations }: Pick<Evidence, 'allocations'>): Allocation[] {
  return allocations.filter((one) => one.JobVersion < job.Version && isLive(one));
}

export interface Scheduling {
  readonly pending: boolean;
  /** Nomad is waiting for capacity. */
  readonly blocked: boolean;
  /** What did not fit the last time that the scheduler tried. */
  readonly failures: PlacementFailures | null;
}

/** The register's own evaluation keeps its failures for ever, so only the latest one says how things stand. */
export function schedulingOf(job: LiveJob, { evaluations }: Pick<Evidence, 'evaluations'>): Scheduling {
  const own = evaluations.filter((one) => one.ModifyIndex >= job.JobModifyIndex);
  const has = (status: string): boolean => own.some((one) => one.Status === status);
  const latest = own
    .filter((one) => one.Status === 'complete' || one.FailedTGAllocs)
    .reduce<Evaluation | undefined>((a, b) => (a && a.ModifyIndex > b.ModifyIndex ? a : b), undefined);
  const failures = latest?.FailedTGAllocs ?? null;
  return { pending: has('pending'), blocked: failures !== null && has('blocked'), failures };
}

/** A `complete` allocation may have been killed half-way, by a drain or a stop. */
export function succeeded(allocation: Allocation, group: TaskGroup): boolean {
  if (allocation.ClientStatus !== 'complete' || ranTooLong(allocation)) return false;
  const main = Object.entries(allocation.TaskStates ?? {})
    .filter(([name]) => !group.Tasks?.find((task) => task.Name === name)?.Lifecycle)
    .map(([, state]) => new Set(state.Events?.map((event) => event.Type)));
  return (
    main.length > 0 &&
    main.every((seen) => seen.has('Leader Task Dead') || (seen.has('Terminated') && !seen.has('Killing')))
  );
}

interface Tally {
  readonly desired: number;
  readonly good: number;
  readonly failed: readonly Allocation[];
  /** The allocations whose own progress may still change the verdict. */
  readonly working: readonly Allocation[];
  /** When the next allocation turns healthy, if nothing happens. */
  readonly nextGoodAt: number;
}

function tally(job: LiveJob, group: TaskGroup, current: readonly Allocation[], evidence: Evidence): Tally {
  const { now } = evidence;
  const batch = runsToCompletion(kindOf(job));
  const own = current.filter((one) => one.TaskGroup === group.Name);
  const failed = own.filter(
    (one) => one.ClientStatus === 'failed' || ranTooLong(one) || (isLive(one) && isMarkedUnhealthy(one, group, now)),
  );
  const goodFrom = (one: Allocation): number =>
    batch ? (succeeded(one, group) ? 0 : Infinity) : healthyFrom(one, job, group, evidence);
  const goodAt = own.map(goodFrom);
  const placed = batch ? own.length : own.filter(isLive).length + failed.length;
  const count = group.Count ?? 1;
  const desired = isPerNode(job) && count > 0 ? Math.max(1, placed) : count;
  return {
    desired,
    good: Math.min(desired, goodAt.filter((at) => at <= now).length),
    failed,
    working: own.filter((one) => isLive(one) && goodFrom(one) > now),
    nextGoodAt: Math.min(...goodAt.filter((at) => at > now)),
  };
}

export function failedVerdict(job: LiveJob, failed: readonly Allocation[], headline = `v${job.Version} failed`): Ended {
  const { reasons, culprit } = taskFailures(job, failed);
  return { verdict: verdictOf('failed', explained(headline, reasons), { reasons }), culprit };
}

export function successVerdict(job: LiveJob, note = ''): Ended {
  const outcome = runsToCompletion(kindOf(job)) && note === '' ? 'completed' : 'deployed';
  return { verdict: verdictOf(outcome, `${outcome} v${job.Version}${note}`) };
}

export function judgeAllocations(job: LiveJob, groups: readonly TaskGroup[], evidence: Evidence): Judgement {
  const batch = runsToCompletion(kindOf(job));
  const current = currentAllocations(job, evidence);
  const scheduling = schedulingOf(job, evidence);
  const tallies = groups.map((group) => tally(job, group, current, evidence));
  const healthy = tallies.reduce((sum, one) => sum + one.good, 0);
  const desired = tallies.reduce((sum, one) => sum + one.desired, 0);
  const failed = tallies.flatMap((one) => (one.good < one.desired ? one.failed : []));

  // A batch job gets its reschedules. A service that crashed has failed, though a replacement may yet correct that.
  if (failed.length > 0 && !(batch && (scheduling.pending || scheduling.blocked))) {
    const ended = failedVerdict(job, failed);
    const final = batch || !(scheduling.pending || failed.some((one) => one.FollowupEvalID));
    return { ...ended, verdict: { ...ended.verdict, final } };
  }

  const working = tallies.flatMap((one) => one.working);
  const awaited = tallies.flatMap((one) => (one.good < one.desired ? one.working : []));
  const byChecks = judgeChecks(job, awaited, evidence);
  if (byChecks) return byChecks;

  const runs = (group: string): boolean => current.some((one) => one.TaskGroup === group);
  const short = placementReasons(isPerNode(job) ? systemShortfall(scheduling.failures, runs) : scheduling.failures);
  const causes = [
    ...taskFailures(job, allocationsOf(job, evidence)).reasons,
    ...checkReasons(awaited, evidence, 'failing'),
  ];
  const underway = { healthy, desired, reasons: [...short, ...causes] };
  const lacking = healthy < desired || isPerNode(job);
  if (lacking && short.length > 0 && scheduling.blocked) return { ...underway, phase: 'waiting for capacity' };
  // With every node ruled out, Nomad waits for nothing, and newer servers call the deployment successful.
  if (isPerNode(job) && short.length > 0 && !scheduling.pending) return unplaceableVerdict(short);

  const names = new Set(groupsOf(job).map((group) => group.Name));
  const judged = (one: Allocation): boolean =>
    !names.has(one.TaskGroup) || groups.some((g) => g.Name === one.TaskGroup);
  const stale = outdated(job, evidence).some((one) => judged(one) && !evidence.closedNodes?.includes(one.NodeID));
  // Allocations that were updated in place can show before the deployment that is going to watch them.
  const unsettled = scheduling.pending && (isPerNode(job) || (!batch && desired > 0 && !wasScheduled(job, evidence)));
  if (healthy === desired && !stale && !unsettled) {
    return successVerdict(job, desired === 0 && groups.length === names.size ? ' (count 0)' : '');
  }
  if (!scheduling.pending && working.length === 0) {
    const unplaced = groups.some((group) => group.Count !== 0 && !runs(group.Name));
    return judgeSilence(job, evidence, { ...underway, phase: 'scheduling' }, { unplaced });
  }
  const changesIn = Math.min(...tallies.map((one) => one.nextGoodAt)) - evidence.now;
  const phase = current.length === 0 ? 'scheduling' : batch ? 'running' : 'rolling out';
  return { ...underway, phase, changesIn };
}
