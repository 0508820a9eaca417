/** When an allocation of a service or a system job is healthy, by its tasks and its checks. */
import { formatDuration, nanosToMs } from '../model/duration.js';
import { countedChecks, groupsOf, type LiveJob, type TaskGroup } from '../model/job.js';
import type { Allocation } from '../model/live.js';
import { verdictOf } from '../model/record.js';
import type { CheckState } from './checks.js';
import { type Ended, type Evidence, explained } from './evidence.js';

const DEFAULT_MIN_HEALTHY_TIME = 10_000;
const DEFAULT_HEALTHY_DEADLINE = 300_000;
/** After an update in place, the old version's checks go on passing until the node has replaced them. */
const SHORTEST_PASS = 3000;
/** How long checks may be unreadable before that is reported. Those of a new task take a moment to be registered. */
export const CHECKS_GRACE = 10_000;

export const LEAVE_CHECKS_OUT = 'To judge by the tasks alone, set health_check = "task_states" in the update block.';

export function minHealthyTime({ Update }: TaskGroup): number {
  return nanosToMs(Update?.MinHealthyTime ?? DEFAULT_MIN_HEALTHY_TIME * 1e6);
}

export function healthyDeadline({ Update }: TaskGroup): number {
  return nanosToMs(Update?.HealthyDeadline || DEFAULT_HEALTHY_DEADLINE * 1e6);
}

/** Since when all of the group's tasks have been running in this allocation; Infinity if they are not. */
export function runningSince(allocation: Allocation, group: TaskGroup): number {
  const { TaskGroup, DesiredStatus, ClientStatus, TaskStates } = allocation;
  if (TaskGroup !== group.Name || DesiredStatus !== 'run' || ClientStatus !== 'running') return Infinity;
  const starts = (group.Tasks ?? []).map(({ Name, Lifecycle }) => {
    const state = TaskStates?.[Name];
    if (Lifecycle?.Hook === 'poststop') return 0;
    if (state?.State === 'running') return Date.parse(state.StartedAt ?? '') || Infinity;
    return state?.State === 'dead' && !state.Failed && Lifecycle && !Lifecycle.Sidecar ? 0 : Infinity;
  });
  return Math.max(0, ...starts);
}

/** With `max_parallel = 0`, Nomad's mark goes by the `migrate` block, whose checks and deadline are not the ones that count. */
export function isMarkedUnhealthy(allocation: Allocation, group: TaskGroup, now: number): boolean {
  if (allocation.DeploymentStatus?.Healthy !== false) return false;
  return group.Update?.MaxParallel !== 0 || runningSince(allocation, group) + minHealthyTime(group) > now;
}

/** When its tasks will have run, and its checks passed, for `min_healthy_time`; Infinity if they do not. */
export function healthyFrom(allocation: Allocation, job: LiveJob, group: TaskGroup, { checks, now }: Evidence): number {
  // Its deployment, which has since been collected, never passed it.
  if (isMarkedUnhealthy(allocation, group, now) || allocation.DeploymentStatus?.Canary) return Infinity;
  const byTasks = runningSince(allocation, group) + minHealthyTime(group);
  if (countedChecks(job, group).length === 0) return byTasks;
  const reading = checks?.get(allocation.ID);
  if (reading?.state !== 'passing') return Infinity;
  return Math.max(byTasks, reading.since + Math.max(minHealthyTime(group), SHORTEST_PASS));
}

export function checkReasons(
  allocations: readonly Allocation[],
  { checks }: Evidence,
  ...states: CheckState[]
): string[] {
  const readings = allocations.flatMap(({ ID }) => checks?.get(ID) ?? []);
  return [...new Set(readings.filter(({ state }) => states.includes(state)).flatMap(({ reasons }) => reasons))];
}

/** A verdict if some of these allocations are past their deadline with checks that do not pass, or cannot be read. */
export function judgeChecks(job: LiveJob, allocations: readonly Allocation[], evidence: Evidence): Ended | null {
  const { checks, now } = evidence;
  const arrived = arrivalOf(job, evidence);
  for (const group of groupsOf(job)) {
    const deadline = healthyDeadline(group);
    const late = allocations.filter(
      (one) => one.TaskGroup === group.Name && Math.max(nanosToMs(one.CreateTime), arrived) + deadline <= now,
    );
    // A check is also pending for a moment when its node's agent restarts.
    const stuck = late.filter((one) => checks?.get(one.ID)?.state === 'failing' || hasLasted(one, evidence));
    const reasons = checkReasons(stuck, evidence, 'failing', 'pending');
    if (reasons.length === 0) continue;
    const headline = `v${job.Version} failed its checks at the healthy_deadline of ${formatDuration(deadline)}`;
    return { verdict: verdictOf('failed', explained(headline, reasons), { reasons }), byChecks: true };
  }
  const lasting = allocations.filter((one) => hasLasted(one, evidence));
  const reasons = checkReasons(lasting, evidence, 'unreadable');
  if (reasons.length === 0) return null;
  const summary = explained(`cannot read the checks of v${job.Version}`, reasons);
  const open = { reasons: [...reasons, LEAVE_CHECKS_OUT], final: false };
  return { verdict: verdictOf('unknown', summary, open), byChecks: true };
}

function hasLasted({ ID }: Allocation, { checks, now }: Evidence): boolean {
  return (checks?.get(ID)?.since ?? now) + CHECKS_GRACE <= now;
}

/** An update in place keeps its allocations, and a rollback keeps the old `SubmitTime`, so neither dates the version. */
function arrivalOf(job: LiveJob, { evaluations }: Evidence): number {
  const [first] = evaluations
    .filter((one) => one.CreateIndex >= job.JobModifyIndex)
    .sort((a, b) => a.CreateIndex - b.CreateIndex);
  return nanosToMs(Math.max(job.SubmitTime, first?.ModifyTime ?? 0));
}
