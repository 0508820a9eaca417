/** Applies a job's timers to a judgement: wait, promote, or give a verdict. */
import { formatDuration } from '../model/duration.js';
import { groupsOf, type JobType, runsToCompletion } from '../model/job.js';
import type { JobSettings } from '../model/project.js';
import { type Cause, type Clock, type Pin, type Verdict, verdictOf } from '../model/record.js';
import type { Progress } from '../model/report.js';
import type { Verification } from '../model/verification.js';
import { judgeAllocations } from './allocations.js';
import { type Culprit, type Evidence, explained, hasEnded, type Judgement, type Underway } from './evidence.js';
import { judge, judgeSoak } from './judge.js';
import { unplaceableVerdict } from './silence.js';
import { collectedCrash, turnedHealthyAt } from './unwatched.js';

export interface FollowPolicy extends Pick<
  JobSettings,
  'onUnplaceable' | 'placementTimeout' | 'promoteAfter' | 'timeout' | 'soak' | 'verify' | 'verifyFor' | 'checksMark'
> {
  readonly keepCount?: JobSettings['keepCount'];
  /** Give no verdict for canaries that need a person until `timeout`. */
  readonly waitForPromotion: boolean;
  /** Nothing is promoted, dispatched or restored meanwhile. */
  readonly suspended?: boolean;
  /** Git has gone back from this version, so its canaries are not promoted. */
  readonly withdrawn?: boolean;
  readonly restoredAt?: number;
}

export interface Following {
  readonly pin: Pick<Pin, 'createIndex' | 'version'>;
  readonly kind: JobType;
  readonly cause?: Cause;
  /** The version was there before, and needs no deployment to vouch for it, as when its spec has gone well. */
  readonly isKnown?: boolean;
  readonly clock: Clock;
  readonly verification?: Verification;
  readonly rechecks?: boolean;
  /** What the last step said. */
  readonly verdict: Verdict<string> | null;
  /** Whether the last step found it waiting for a person or for capacity. */
  readonly stalled?: boolean;
}

export interface Step<Text = string> {
  /** What to report; null while there is nothing to say yet. */
  readonly verdict: Verdict<Text> | null;
  readonly culprit?: Culprit;
  readonly progress: Progress<Text> | null;
  readonly clock: Clock;
  /** The deployment whose canaries are to be promoted now. */
  readonly promote?: string;
  readonly stalled: boolean;
  /** Whether it is replacing allocations, which is what the limit on rollouts in flight is for. */
  readonly busy: boolean;
  /** Milliseconds until a timer runs out. */
  readonly changesIn: number;
}

export function nextStep(following: Following, policy: FollowPolicy, evidence: Evidence): Step {
  const { clock } = following;
  const crash = clock.healthyAt === null ? null : collectedCrash(following, clock.healthyAt, evidence);
  const judgement = crash ?? recoverableIfFound(judge(following.pin, following.kind, evidence), following);
  const idle = { progress: null, clock, stalled: false, busy: false, changesIn: Infinity };
  if (!hasEnded(judgement) && clock.healthyAt === null) return stepUnderway(following, policy, judgement, evidence.now);
  const settled = hasEnded(judgement) ? judgement : null;
  // Once a soak has begun, it is the soak that judges the checks.
  const soaks = settled?.verdict.outcome === 'deployed' || (settled?.byChecks && clock.healthyAt !== null);
  if (settled && (!soaks || policy.soak === 0)) return { ...idle, ...settled };

  const healthyAt = clock.healthyAt ?? evidence.now;
  const broken = judgeSoak(following.pin, clock.healthyAt ?? watchedSince(following, evidence), evidence);
  if (broken) return { ...idle, ...broken };
  const left = healthyAt + policy.soak - evidence.now;
  if (left <= 0) {
    // A deployment stays successful when its allocations have since been drained or stopped.
    const job = following.kind === 'service' ? evidence.versions[0] : undefined;
    const last = settled && job && !job.Stop ? judgeAllocations(job, groupsOf(job), evidence) : judgement;
    if (hasEnded(last)) return { ...idle, ...last };
    const afterSoak = { healthyAt, startedAt: Math.max(clock.startedAt, healthyAt + policy.soak) };
    return stepUnderway({ ...following, clock: afterSoak }, policy, last, evidence.now);
  }
  const running = evidence.allocations.filter(
    (one) => one.JobVersion === following.pin.version && one.ClientStatus === 'running',
  ).length;
  const progress = { phase: 'soaking', healthy: running, desired: running, reasons: [] } as const;
  return {
    ...idle,
    verdict: null,
    progress: { ...progress, version: following.pin.version, startedAt: clock.startedAt },
    clock: { ...clock, healthyAt },
    changesIn: left,
  };
}

/** A version that was found running, or is judged again, starts with a clean sheet. */
export function isFirstJudgement({ cause, rechecks, verification }: Following): boolean {
  return cause !== 'found' && !rechecks && !verification?.handovers;
}

/** From when a crash counts, for a watch that begins now. */
export function watchedSince(following: Following, evidence: Evidence, canaries?: number): number {
  return isFirstJudgement(following) ? turnedHealthyAt(following, evidence, canaries) : evidence.now;
}

/** A version that was found running may have been well for months, so a check that fails today is no last word. */
function recoverableIfFound(judgement: Judgement, { cause }: Following): Judgement {
  if (cause !== 'found' || !hasEnded(judgement) || !judgement.byChecks) return judgement;
  return { ...judgement, verdict: { ...judgement.verdict, final: false } };
}

function stepUnderway(following: Following, policy: FollowPolicy, underway: Underway, now: number): Step {
  const { phase, healthy, desired, reasons, canaries, failure } = underway;
  const stalled = phase === 'waiting for capacity' || phase === 'awaiting promotion';
  // Time spent waiting for a person or for capacity does not count against what follows.
  const wasStalled =
    following.stalled ?? ['awaiting-promotion', 'unplaceable'].includes(following.verdict?.outcome ?? '');
  // Nor does it count against a later sync that is told to wait for the person.
  const waitsAnew = following.stalled === undefined && canaries !== undefined && policy.waitForPromotion;
  const clock = wasStalled && (!stalled || waitsAnew) ? { ...following.clock, startedAt: now } : following.clock;
  const promoteIn = canaries && policy.promoteAfter !== null ? policy.promoteAfter - canaries.healthyFor : Infinity;
  const patience = patienceFor(underway, policy);
  const left = clock.startedAt + patience - now;
  const verdict =
    (left > 0 && patience > 0) || promoteIn <= 0 ? null : interimVerdict(following.pin.version, underway, policy);
  const waits = phase === 'waiting for capacity' || phase === 'paused' || (canaries && policy.promoteAfter === null);
  const timers = [underway.changesIn ?? Infinity, promoteIn, left].filter((ms) => ms > 0);
  return {
    verdict,
    culprit: failure?.culprit,
    progress: {
      phase: failure ? 'rolling back' : canaries && policy.promoteAfter !== null ? 'canaries' : phase,
      healthy,
      desired,
      reasons,
      version: following.pin.version,
      startedAt: clock.startedAt,
    },
    clock,
    promote: promoteIn <= 0 ? canaries?.deployment : undefined,
    stalled,
    busy: verdict === null && !waits && !(runsToCompletion(following.kind) && phase === 'running'),
    changesIn: Math.min(...timers),
  };
}

/** How long a rollout may stay as it is before that is reported. */
function patienceFor({ phase, canaries }: Underway, policy: FollowPolicy): number {
  if (phase === 'waiting for capacity') {
    return policy.onUnplaceable === 'fail' ? 0 : Math.min(policy.placementTimeout, policy.timeout);
  }
  return canaries && policy.promoteAfter === null && !policy.waitForPromotion ? 0 : policy.timeout;
}

function interimVerdict(version: number, underway: Underway, policy: FollowPolicy): Verdict<string> {
  const { phase, healthy, desired, reasons, canaries, failure } = underway;
  const open = { reasons, final: false };
  if (failure) {
    const state = canaries
      ? 'awaits promotion'
      : phase === 'waiting for capacity'
        ? 'cannot be placed'
        : 'has not finished';
    return verdictOf(
      'failed',
      explained(`failed, and the rollback to v${failure.rollingBackTo} ${state}`, reasons),
      open,
    );
  }
  if (phase === 'waiting for capacity') return unplaceableVerdict(reasons).verdict;
  if (canaries) {
    return verdictOf('awaiting-promotion', `v${version} has healthy canaries, and awaits "drover promote"`, open);
  }
  const headline = `v${version} had no verdict within ${formatDuration(policy.timeout)}`;
  return verdictOf('timed-out', explained(headline, reasons), {
    ...open,
    reasons: [...reasons, `${phase}, with ${healthy} of ${desired} allocations healthy`],
  });
}
