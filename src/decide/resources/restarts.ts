/** Judges what a changed Variable does to the tasks that read it. Nomad makes no deployment of that, and no verdict. */
import { type JobKey, keyText } from '../../model/identity.js';
import { groupsOf, keepsRunning, kindOf, type LiveJob, type TaskGroup } from '../../model/job.js';
import type { Allocation, TaskEvent, TaskState } from '../../model/live.js';
import { isLive } from '../allocations.js';
import type { CheckReading } from '../checks.js';
import { hasLasted, isInCrashLoop, LASTING_RUN } from '../crashes.js';
import { healthyDeadline, minHealthyTime, runningSince } from '../health.js';
import { taskFailures } from '../reasons.js';
import { mayRead, names, templatesOf, usesAny } from './readers.js';

/** For the node to report what it has done. */
const MARGIN = 4000;

/** One job before the change. It is kept with the old value, so that any process can judge. */
export interface Baseline {
  readonly key: JobKey;
  readonly version: number;
  /** A template of it names the Variable. Otherwise only a restart shows that it reads it. */
  readonly certain: boolean;
  /** It is a service or a system job. */
  readonly lasts: boolean;
  /** How long after a change its nodes have acted on it, how long it must then run, and how long that may take. */
  readonly delay: number;
  readonly settle: number;
  readonly deadline: number;
  /** The newest allocation that it had. */
  readonly newest: number;
  /** Those that were well, or only between two runs. `since` is the time of the last event, by the node's own clock. */
  readonly allocations: Readonly<Record<string, { group: string; since: number; mustReact: readonly string[] }>>;
}

/** One job as it is now. */
export interface Reading {
  readonly job: LiveJob | null;
  readonly allocations: readonly Allocation[];
  /** Of each allocation whose tasks all run. */
  readonly checks: ReadonlyMap<string, CheckReading>;
}

export interface Change {
  readonly variable: JobKey;
  readonly items: readonly string[];
  /** There was no such Variable. A task may still have what it rendered from an earlier one, and need no restart. */
  readonly isNew: boolean;
  /** By Nomad's clock. */
  readonly now: number;
}

/** Null if nothing of the job that works can be reached by the change. */
export function baselineOf(key: JobKey, { job, allocations, checks }: Reading, change: Change): Baseline | null {
  const templates = job ? templatesOf(job).filter((one) => mayRead(one, key, change.variable)) : [];
  const naming = templates.filter((one) => names(one, key, change.variable));
  const groups = job ? groupsOf(job).filter(({ Name }) => templates.some(({ group }) => group === Name)) : [];
  const isRunning = (one: Allocation): boolean =>
    (checks.get(one.ID)?.state ?? 'failing') !== 'failing' && !isInCrashLoop(one, allocations, change.now);
  const well = allocations.filter(
    (one) => groups.some(({ Name }) => Name === one.TaskGroup) && (isRunning(one) || isBetweenRuns(one)),
  );
  if (!job || well.length === 0) return null;
  const describe = (allocation: Allocation): Baseline['allocations'][string] => {
    const { TaskGroup: group, TaskStates, JobVersion } = allocation;
    const isSure = !change.isNew && JobVersion === job.Version && isRunning(allocation);
    return {
      group,
      since: Math.max(0, ...Object.values(TaskStates ?? {}).map(({ Events }) => Events?.at(-1)?.Time ?? 0)),
      mustReact: naming
        .filter((one) => isSure && one.group === group && one.reacts && usesAny(one, change.items))
        .map(({ task }) => task),
    };
  };
  return {
    key,
    version: job.Version,
    certain: naming.length > 0,
    lasts: keepsRunning(kindOf(job)),
    delay: Math.max(...templates.map(({ delay }) => delay)) + MARGIN,
    settle: settleTime(groups),
    deadline: Math.max(...groups.map(healthyDeadline)),
    newest: allocations.reduce((most, one) => Math.max(most, one.CreateIndex), 0),
    allocations: Object.fromEntries(well.map((one) => [one.ID, describe(one)])),
  };
}

export function settleTime(groups: readonly TaskGroup[]): number {
  return Math.max(LASTING_RUN, ...groups.map(minHealthyTime));
}

/** Its tasks wait to be restarted, and one of their last two runs lasted. A crash loop is no fault of the next value. */
function isBetweenRuns(allocation: Allocation): boolean {
  const waiting = Object.values(allocation.TaskStates ?? {}).filter(({ State }) => State === 'pending');
  return isLive(allocation) && waiting.length > 0 && waiting.every(hasLasted);
}

function eventsAfter({ Events }: TaskState, since: number): TaskEvent[] {
  return (Events ?? []).filter(({ Time }) => Time > since);
}

function isReaction({ Type, DisplayMessage }: TaskEvent): boolean {
  return /^(Restart Signaled|Signaling|Task hook message)$/.test(Type) && /template/i.test(DisplayMessage);
}

/** Nomad keeps ten events, so those that a task in a crash loop has left are all its own. */
function hasReacted(state: TaskState | undefined, since: number): boolean {
  const events = state ? eventsAfter(state, since) : [];
  return events.some(isReaction) || events.length >= 10;
}

function hasCrashed(state: TaskState, since: number): boolean {
  const events = eventsAfter(state, since);
  // What asked for the first restart may have dropped out of the list.
  let isAsked = events.length >= 10;
  for (const { Type, DisplayMessage } of events) {
    if (Type === 'Restart Signaled' && DisplayMessage.includes('healthcheck')) return true;
    if (Type === 'Restarting' && !isAsked) return true;
    if (Type === 'Restart Signaled' || Type === 'Restarting' || Type === 'Started')
      isAsked = Type === 'Restart Signaled';
  }
  return state.Failed;
}

/** How one job stands at one look. Its texts are not masked. */
export interface Standing {
  readonly label: string;
  /** Why it has failed since the change. */
  readonly failures: readonly string[];
  /** Why it is not well yet, though it may become so. */
  readonly ailments: readonly string[];
  /** Some of those are checks that could not be read. */
  readonly isUnread: boolean;
  /** The tasks that should have been restarted or signalled, and have not been. */
  readonly silent: readonly string[];
  readonly reacted: boolean;
  readonly healthy: number;
  readonly desired: number;
  /** It stays the same for as long as nothing happens to the job's tasks. */
  readonly signature: string;
}

/** After the new value was written. */
export function standingAfterChange(baseline: Baseline, reading: Reading): Standing {
  const { job, allocations } = reading;
  const groups = new Set(Object.values(baseline.allocations).map(({ group }) => group));
  const isSuccessor = (one: Allocation): boolean =>
    one.CreateIndex > baseline.newest && one.JobVersion === baseline.version && groups.has(one.TaskGroup);
  const watched = allocations.filter((one) => one.ID in baseline.allocations || isSuccessor(one));
  const since = ({ ID }: Allocation): number => baseline.allocations[ID]?.since ?? 0;
  const anyTask = (one: Allocation, test: typeof hasCrashed): boolean =>
    Object.values(one.TaskStates ?? {}).some((state) => test(state, since(one)));
  const reacted = watched.some((one) => anyTask(one, hasReacted));
  const counts = reacted || (baseline.certain && baseline.lasts);
  const crashed = counts ? watched.filter((one) => one.ClientStatus !== 'lost' && anyTask(one, hasCrashed)) : [];
  const wanted = counts ? watched.filter(isLive) : [];
  const silent = wanted.flatMap((one) =>
    (baseline.allocations[one.ID]?.mustReact ?? [])
      .filter((task) => !hasReacted(one.TaskStates?.[task], since(one)))
      .map((task) => `group "${one.TaskGroup}", task "${task}"`),
  );
  const health = healthOf(baseline, reading, wanted);
  const isGone = counts && baseline.lasts && wanted.length === 0 && job?.Version === baseline.version && !job.Stop;
  return {
    ...health,
    failures: crashed.length === 0 ? [] : reasonsFor(job, crashed, 'a task ended'),
    ailments: isGone ? ['none of its allocations is running'] : health.ailments,
    silent: [...new Set(silent)],
    reacted,
  };
}

/** After the old value was written back. Each group must have as many allocations well as it had. */
export function standingAfterUndo(baseline: Baseline, reading: Reading): Standing {
  const { job, allocations, checks } = reading;
  const before = Object.values(baseline.allocations).map(({ group }) => group);
  const groups = job && !job.Stop && baseline.lasts ? groupsOf(job).filter(({ Name }) => before.includes(Name)) : [];
  const own = allocations.filter((one) => groups.some(({ Name }) => Name === one.TaskGroup));
  const health = healthOf(baseline, reading, own.filter(isLive));
  const short = groups.filter(({ Name, Count }) => {
    const had = before.filter((group) => group === Name).length;
    const well = own.filter((one) => one.TaskGroup === Name && checks.get(one.ID)?.state === 'passing').length;
    return well < (job?.Type === 'system' ? had : Math.min(had, Count ?? had));
  });
  const missing = short.map(({ Name }) => `group "${Name}" has fewer healthy allocations than it had`);
  return {
    ...health,
    desired: Math.max(health.desired, groups.length > 0 ? before.length : 0),
    failures: [],
    ailments: short.length === 0 ? [] : [...health.ailments, ...missing],
    silent: [],
    reacted: baseline.certain || standingAfterChange(baseline, reading).reacted,
  };
}

function reasonsFor(job: LiveJob | null, allocations: readonly Allocation[], otherwise: string): string[] {
  const reasons = job ? taskFailures(job, allocations).reasons : [];
  return reasons.length > 0 ? reasons : [otherwise];
}

function healthOf(
  { key }: Baseline,
  { checks }: Reading,
  allocations: readonly Allocation[],
): Omit<Standing, 'failures' | 'silent' | 'reacted'> {
  const unwell = allocations.filter(({ ID }) => checks.get(ID)?.state !== 'passing');
  const ailments = unwell.flatMap(
    (one) => checks.get(one.ID)?.reasons ?? [`group "${one.TaskGroup}" has a task that is not running`],
  );
  const lastEvents = ({ TaskStates }: Allocation): unknown[] =>
    Object.values(TaskStates ?? {})
      .map(({ Events }) => Events?.at(-1)?.Time)
      .sort();
  return {
    label: keyText(key),
    ailments: unwell.length > 0 && ailments.length === 0 ? ['its checks have not passed yet'] : [...new Set(ailments)],
    isUnread:
      unwell.length > 0 &&
      unwell.every((one) => checks.get(one.ID)?.state === 'unreadable' || one.ClientStatus === 'unknown'),
    healthy: allocations.length - unwell.length,
    desired: allocations.length,
    signature: allocations
      .map((one) => `${one.ID} ${lastEvents(one).join()} ${checks.get(one.ID)?.state}`)
      .sort()
      .join(),
  };
}

export function runsAllTasks(allocation: Allocation, job: LiveJob): boolean {
  return groupsOf(job).some((group) => runningSince(allocation, group) < Infinity);
}
