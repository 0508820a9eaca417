/** Reads a task's events for crashes. */
import { nanosToMs } from '../model/duration.js';
import type { Allocation, TaskState } from '../model/live.js';

/** A task that cannot work often runs for some seconds first, whatever `min_healthy_time` says. */
export const LASTING_RUN = 10_000;

export function hasCrashed({ TaskStates }: Allocation): boolean {
  return Object.values(TaskStates ?? {}).some(crashed);
}

function crashed(task: TaskState): boolean {
  return task.Failed || restartedUnasked(task);
}

/** A template or a person may ask for a restart. So does `check_restart`, but that one is a failure. */
function restartedUnasked({ Events }: TaskState): boolean {
  const upToRestart = (Events ?? []).slice(0, (Events ?? []).findLastIndex(({ Type }) => Type === 'Restarting') + 1);
  const lastRun = upToRestart.slice(upToRestart.findLastIndex(({ Type }) => Type === 'Started') + 1);
  const asked = lastRun.some((one) => one.Type === 'Restart Signaled' && !one.DisplayMessage.includes('healthcheck'));
  return lastRun.length > 0 && !asked;
}

/** It runs at this instant, but has only just started, after runs that crashed as soon. */
export function isInCrashLoop(allocation: Allocation, all: readonly Allocation[], now: number): boolean {
  const replaced = all.find(({ NextAllocation }) => NextAllocation === allocation.ID);
  return Object.entries(allocation.TaskStates ?? {}).some(([name, task]) => {
    const before = task.Restarts > 0 ? task : replaced?.TaskStates?.[name];
    const isYoung = task.State === 'running' && Date.parse(task.StartedAt ?? '') + LASTING_RUN > now;
    return isYoung && before !== undefined && crashed(before) && !hasLasted(before);
  });
}

export function hasLasted({ Events }: TaskState): boolean {
  const times = (type: string): number[] => (Events ?? []).flatMap(({ Type, Time }) => (Type === type ? Time : []));
  const ends = times('Terminated');
  return times('Started')
    .slice(-2)
    .some((start) => nanosToMs((ends.find((end) => end > start) ?? start) - start) >= LASTING_RUN);
}
