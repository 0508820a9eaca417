/** Carries a soak or a verification from one look to the next, which after an interruption can be much later. */
import { nanosToMs } from '../model/duration.js';
import type { Allocation } from '../model/live.js';
import { isBad } from '../model/outcome.js';
import { isHolding } from '../model/record.js';
import { isLive } from './allocations.js';
import type { Evidence } from './evidence.js';
import { deploymentSeen, lostDeployment } from './lost-deployment.js';
import { type Following, type FollowPolicy, isFirstJudgement } from './step.js';
import { doubtAboutRollout } from './unwatched.js';
import { type VerifiedStep, verifiedStep } from './verify.js';

/** Its time begins again if an allocation that ran at the last look is gone, since nothing shows how that one did. */
export function watchedStep(following: Following, policy: FollowPolicy, evidence: Evidence): VerifiedStep {
  const first = verifiedStep(following, policy, evidence);
  const { clock, verification } = following;
  const isOver = first.verdict !== null || first.clock.healthyAt !== null;
  const doubt =
    (awaitsWatch(following, first, evidence) && doubtAboutRollout(following, evidence, { isOver })) ||
    (!isHolding(first.verdict?.outcome) && lostDeployment(following, evidence));
  if (doubt) return { ...first, ...doubt, clock, verification, progress: null, busy: false };
  if (first.verdict?.final && isBad(first.verdict.outcome)) return first;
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
  const deployment = deploymentSeen(following, evidence);
  const seen = {
    ...(failures !== undefined && { failures }),
    ...(watched > 0 && { watched }),
    ...(deployment !== undefined && { deployment }),
  };
  return { ...step, clock: { startedAt, healthyAt, ...seen } };
}

/** Whether the version has not failed, and has a soak or a verification before it that had not begun at the last look. */
function awaitsWatch(following: Following, { verdict }: VerifiedStep, { failures }: Evidence): boolean {
  const { returns, canariesPassed } = following.verification ?? {};
  const isOwed = failures !== undefined && !returns && !canariesPassed && isFirstJudgement(following);
  return isOwed && beginningOf(following) === null && !isHolding(verdict?.outcome);
}

function beginningOf({ clock, verification }: Pick<Following, 'clock' | 'verification'>): number | null {
  return clock.healthyAt ?? verification?.window?.since ?? null;
}

function ranAt(time: number | null, { allocations }: Evidence): Allocation[] {
  return allocations.filter(
    (one) => time !== null && nanosToMs(one.CreateTime) <= time && (isLive(one) || nanosToMs(one.ModifyTime) > time),
  );
}
