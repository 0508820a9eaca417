/** Whether a service or a system job serves right now, by its allocations of any version. */
import type { LiveJob, TaskGroup } from '../model/job.js';
import type { Allocation } from '../model/live.js';
import { isLive, type Scheduling } from './allocations.js';
import type { CheckReading } from './checks.js';
import { hasCrashed, LASTING_RUN } from './crashes.js';
import { explained } from './evidence.js';
import { nanosToMs } from '../model/duration.js';
import { CHECKS_GRACE, healthyDeadline, LEAVE_CHECKS_OUT, minHealthyTime, runningSince } from './health.js';
import { placementReasons, taskFailures } from './reasons.js';

/** Its texts are not masked. */
export interface Vitals {
  readonly live: LiveJob;
  readonly state: 'up' | 'starting' | 'down' | 'unknown';
  readonly summary: string;
  readonly reasons: string[];
}

export type Condition = Pick<Vitals, 'state' | 'reasons'>;

export const UP: Condition = { state: 'up', reasons: [] };

/** Whether its tasks run. After a crash, they have to run for `min_healthy_time` to show that it is no crash loop. */
export function runsSteadily(allocation: Allocation, group: TaskGroup, now: number): boolean {
  const rescheduled = Boolean(allocation.RescheduleTracker?.Events?.length);
  const since = runningSince(allocation, group);
  return since < Infinity && (!(rescheduled || hasCrashed(allocation)) || since + minHealthyTime(group) <= now);
}

export interface GroupEvidence {
  readonly job: LiveJob;
  readonly group: TaskGroup;
  /** The group's own, of every version. */
  readonly allocations: readonly Allocation[];
  /** Of those that run steadily. None of them is passing. */
  readonly readings: readonly CheckReading[];
  readonly scheduling: Scheduling;
  readonly now: number;
}

/** How a group stands that has no allocation which is known to serve. */
export function conditionOf(evidence: GroupEvidence): Condition {
  const { job, group, allocations, readings, scheduling, now } = evidence;
  const label = `group "${group.Name}"`;
  const isNew = ({ allocation }: CheckReading): boolean => runningSince(allocation, group) + CHECKS_GRACE > now;
  const unread = readings.filter((one) => one.state === 'unreadable' && !(isNew(one) && isUntried(one.allocation)));
  if (unread.length > 0)
    return { state: 'unknown', reasons: [...unread.flatMap((one) => one.reasons), LEAVE_CHECKS_OUT] };
  if (allocations.some((one) => one.DesiredStatus === 'run' && one.ClientStatus === 'unknown')) {
    return { state: 'unknown', reasons: [`${label}: its node is disconnected. Check that the node is up.`] };
  }

  const live = allocations.filter(isLive);
  const newest = allocations.toSorted((a, b) => b.CreateIndex - a.CreateIndex).slice(0, Math.max(1, group.Count ?? 1));
  const failures = taskFailures(job, [...new Set([...live, ...newest])]).reasons;
  const beingPlaced = live.length === 0 && failures.length === 0 && scheduling.pending && !scheduling.blocked;
  if (beingPlaced || live.some((one) => isStarting(one, evidence))) {
    return { state: 'starting', reasons: [`${label} has an allocation on its way`] };
  }
  const short = placementReasons(scheduling.failures).filter((reason) => reason.startsWith(`${label} `));
  const reasons = [...readings.flatMap((one) => one.reasons), ...failures, ...short];
  return { state: 'down', reasons: reasons.length > 0 ? reasons : [`${label} has no running allocation`] };
}

/** Whether Nomad has yet to call it healthy or unhealthy. */
function isUntried({ DeploymentStatus }: Allocation): boolean {
  return (DeploymentStatus?.Healthy ?? null) === null;
}

function isStarting(allocation: Allocation, { group, allocations, readings, now }: GroupEvidence): boolean {
  const reading = readings.find((one) => one.allocation === allocation);
  const isYoung = (nanos: number): boolean => nanosToMs(nanos) + healthyDeadline(group) > now;
  if (reading?.state === 'failing')
    return isUntried(allocation) && !hasCrashed(allocation) && isYoung(allocation.CreateTime);
  if (!reading && hasCrashed(allocation)) return false;
  // In the place of another version that crashed, it has yet to last, and that can take longer than its deadline.
  const replaced = allocations.find(({ NextAllocation }) => NextAllocation === allocation.ID);
  const since = runningSince(allocation, group);
  if (replaced && replaced.JobVersion !== allocation.JobVersion && since < Infinity && since + LASTING_RUN > now)
    return true;
  const events = Object.values(allocation.TaskStates ?? {}).flatMap(({ Events }) => Events ?? []);
  const restarts = events.filter(({ Type }) => Type === 'Restart Signaled').map(({ Time }) => Time);
  return isYoung(Math.max(allocation.CreateTime, ...restarts));
}

const HEADLINES = {
  down: 'matches Git, but is down',
  unknown: 'matches Git, but its health cannot be read',
  starting: 'matches Git, and is starting',
} as const;

/** A job is as well as its worst group. */
export function vitalsOf(live: LiveJob, groups: readonly Condition[]): Vitals {
  for (const state of ['down', 'unknown', 'starting'] as const) {
    const reasons = [...new Set(groups.filter((one) => one.state === state).flatMap((one) => one.reasons))];
    const summary = explained(`v${live.Version} ${HEADLINES[state]}`, reasons);
    if (reasons.length > 0) return { live, state, summary, reasons };
  }
  return { live, state: 'up', summary: `v${live.Version} matches Git`, reasons: [] };
}
