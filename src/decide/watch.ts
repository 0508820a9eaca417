/** Carries a soak or a verification from one look to the next, which after an interruption can be much later. */
import { nanosToMs } from '../model/duration.js';
import type { Allocation } from '../model/live.js';
import { isBad } from '../model/outcome.js';
import { isLive } from './allocations.js';
import type { Evidence } from './evidence.js';
import type { Following, FollowPolicy } from './step.js';
import { type VerifiedStep, verifiedStep } from './verify.js';

/** Its time begins again if an allocation that ran at the last look is gone, since nothing shows how that one did. */
export function watchedStep(following: Following, policy: FollowPolicy, evidence: Evidence): VerifiedStep {
  const first = verifiedStep(following, policy, evidence);
  if (first.verdict?.final && isBad(first.verdict.outcome)) return first;
  const { clock, verification } = following;
  const since = beginningOf(following);
  const isInSight = since === null || ranAt(since, evidence).length >= (clock.watched ?? 0);
  const afresh: Following = {
    ...following,
    clock: { ...clock, startedAt: evidence.now, healthyAt: null },
    verification: verification && { ...verification, window: null },
  };
  const step = isInSight ? first : verifiedStep(afresh, policy, evidence);
  const { startedAt, healthyAt } = step.clock;
  const [{ failures }, watched] = [evidence, ranAt(beginningOf(step), evidence).filter(isLive).length];
  const seen = { ...(failures !== undefined && { failures }), ...(watched > 0 && { watched }) };
  return { ...step, clock: { startedAt, healthyAt, ...seen } };
}

function beginningOf({ clock, verification }: Pick<Following, 'clock' | 'verification'>): number | null {
  return clock.healthyAt ?? verification?.window?.since ?? null;
}

function ranAt(time: number | null, { allocations }: Evidence): Allocation[] {
  return allocations.filter(
    (one) => time !== null && nanosToMs(one.CreateTime) <= time && (isLive(one) || nanosToMs(one.ModifyTime) > time),
  );
}
