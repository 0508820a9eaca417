/** Whether a reader that was not well before a Variable changed has come up on the new value. */
import { groupsOf } from '../../model/job.js';
import type { Allocation, Evaluation } from '../../model/live.js';
import { isLive } from '../allocations.js';
import { healthyDeadline } from '../health.js';
import type { Vitals } from '../vitals.js';
import { settleTime } from './restarts.js';

/** How long a reader gets to come up, once it has had its chance to run on the new value. */
const COMES_UP_WITHIN = 60_000;

/** One look at one reader. */
export interface Sighting {
  readonly vitals: Pick<Vitals, 'live' | 'state'>;
  /** How long after the write its nodes have acted on it. */
  readonly delay: number;
  /** As `nextRunIn` gives it. */
  readonly runsIn: number;
}

/** Its times count from the write. */
export interface Recovering {
  /** `wait`: it may yet recover, or has not been up for long enough. */
  readonly is: 'up' | 'wait' | 'down';
  readonly upSince: number | null;
  readonly deadline: number;
  /** Nomad will not run it by the deadline. */
  readonly isStranded: boolean;
  /** It has been `down` at some look. */
  readonly hasMissed: boolean;
}

/** How long until Nomad runs the job's tasks again: 0 if it is at that now, and Infinity if it has given up. */
export function nextRunIn(allocations: readonly Allocation[], evaluations: readonly Evaluation[], now: number): number {
  if (allocations.some(isLive)) return 0;
  const due = evaluations.filter(({ Status }) => Status === 'pending' || Status === 'blocked');
  return Math.min(...due.map(({ WaitUntil }) => Math.max(0, (Date.parse(WaitUntil ?? '') || now) - now)));
}

/** A task that has just started shows nothing yet, and neither does one that may still have the old value. */
export function recoveryAt(
  before: Recovering | undefined,
  { vitals: { live, state }, delay, runsIn }: Sighting,
  { waited, timeout }: { waited: number; timeout: number },
): Recovering {
  const groups = groupsOf(live);
  const patience = Math.min(timeout, Math.max(...groups.map(healthyDeadline)));
  const chance = Math.max(delay, runsIn < patience ? waited + runsIn : 0);
  const deadline = before?.deadline ?? Math.min(timeout, chance + COMES_UP_WITHIN);
  const upSince = state === 'up' ? (before?.upSince ?? Math.max(waited, delay)) : null;
  const isStranded = state === 'down' && waited + runsIn > deadline;
  // Allocations and evaluations are not read as one snapshot, so one look could miss a replacement.
  const isLate = (isStranded && before?.isStranded) || waited >= (state === 'starting' ? timeout : deadline);
  // Readers that crash by turns would otherwise be waited for without end.
  const isFlapping = before?.hasMissed && waited >= deadline + COMES_UP_WITHIN;
  const hasLasted = upSince !== null && waited - upSince >= settleTime(groups);
  const is = hasLasted ? 'up' : (upSince === null && isLate) || isFlapping ? 'down' : 'wait';
  return { is, upSince, deadline, isStranded, hasMissed: is === 'down' || before?.hasMissed === true };
}
