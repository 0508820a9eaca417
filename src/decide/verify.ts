/** Holds a new version to its checks: before its canaries are promoted, or else once it is healthy. A soak is part of that. */
import { formatDuration, nanosToMs } from '../model/duration.js';
import { groupsOf, type Job, keepsRunning, kindOf } from '../model/job.js';
import { holdTime, type JobSettings } from '../model/project.js';
import { type Verdict, verdictOf } from '../model/record.js';
import { isQuery, type Verification } from '../model/verification.js';
import { allocationsOf, isLive } from './allocations.js';
import { isKept } from './counts.js';
import { type Evidence, explained, hasEnded } from './evidence.js';
import { awaitsPromotion, deploymentOf, isActive, judge, judgeSoak } from './judge.js';
import { dueAt, standingOf } from './readings.js';
import { type Following, type FollowPolicy, isFirstJudgement, nextStep, type Step, watchedSince } from './step.js';
import { doubtAboutCanaries, fallenCanary } from './unwatched.js';

/** How soon canaries that have passed are looked at again, since a suspension may have been lifted. */
const RESUMED_WITHIN = 3000;
const NOT_AGAIN = 'and not verified again, as it is the last good version';

export interface VerifiedStep<Text = string> extends Step<Text> {
  readonly verification?: Verification;
  /** The verdict is a failed verification, and the last good version is to be restored. */
  readonly restores?: boolean;
}

/** The `update` settings of each group that has canaries. */
export function canaryUpdates(job: Job): NonNullable<Job['Update']>[] {
  const updates = groupsOf(job).map(({ Update }) => ({
    ...job.Update,
    ...Object.fromEntries(Object.entries(Update ?? {}).filter(([, value]) => value !== null)),
  }));
  return updates.filter(({ Canary }) => Canary);
}

/** Why the job cannot be verified as it is written; null if it can. */
export function verificationProblem(job: Job, settings: JobSettings): string | null {
  if (holdTime(settings) === null || !keepsRunning(kindOf(job))) return null;
  const canaried = canaryUpdates(job);
  return canaried.length > 0 && canaried.every(({ AutoPromote }) => AutoPromote)
    ? 'with auto_promote, Nomad would promote its canaries before they are verified. Take auto_promote out: passing the checks promotes'
    : null;
}

export function verifiedStep(following: Following, policy: FollowPolicy, evidence: Evidence): VerifiedStep {
  const [{ verification: stored, pin }, holdFor] = [following, holdTime(policy)];
  const job = evidence.versions.find(({ Version }) => Version === pin.version);
  const groups = job ? groupsOf(job) : [];
  const idle = groups.filter(({ Count }) => Count === 0);
  const isStillIdle = stored?.postponed?.every((name) => idle.some(({ Name }) => Name === name));
  const isReturn = stored?.returns === true && (isStillIdle ?? true);
  if (!stored || holdFor === null || job?.Stop || isStillIdle || isReturn) {
    const promoteAfter = isReturn && holdFor !== null && !policy.suspended ? 0 : null;
    const plain = nextStep(following, { ...policy, promoteAfter: policy.promoteAfter ?? promoteAfter }, evidence);
    const isInDoubt = stored && isStillIdle && hasFled(stored, evidence);
    if (isInDoubt) return whileIdle(plain, stored, pin.version);
    const isSpared = isReturn && !stored.postponed && plain.verdict?.outcome === 'deployed' && plain.verdict;
    const verdict = isSpared ? { ...isSpared, summary: `${isSpared.summary}, ${NOT_AGAIN}` } : plain.verdict;
    return { ...plain, verdict, verification: stored };
  }

  const { postponed: _, returns: __, ...verification } = stored;
  const runs = !job || idle.length < groups.length;
  const step = runs
    ? stepOnVersion({ ...following, verification }, policy, evidence, holdFor)
    : whileIdle(nextStep(following, policy, evidence), verification, pin.version);
  // Only Git raises a count that is not kept, and that is verified anyway.
  const postponed = idle.filter((group) => !runs || isKept(group, policy.keepCount ?? null)).map(({ Name }) => Name);
  if (step.verdict?.outcome !== 'deployed' || postponed.length === 0) return step;
  const owing = { ...(step.verification ?? verification), postponed };
  if (hasFled(owing, evidence)) return whileIdle(step, owing, pin.version);
  const summary = `${step.verdict.summary}; ${runs ? 'a group with a count of 0' : 'it'} is verified once it runs`;
  return { ...step, verdict: { ...step.verdict, summary }, verification: owing };
}

/** Whether a group that is at 0 ran during this verification, and so may be the cause of a bad reading. */
function hasFled({ id, postponed = [], queries }: Verification, { allocations }: Evidence): boolean {
  const wasBad = queries.some(({ readings }) => readings.some(([, , state]) => state === 'bad'));
  return wasBad && allocations.some((one) => postponed.includes(one.TaskGroup) && nanosToMs(one.CreateTime) >= id);
}

function stepOnVersion(following: Verifying, policy: FollowPolicy, evidence: Evidence, holdFor: number): VerifiedStep {
  const { verification, pin } = following;
  const job = evidence.versions.find(({ Version }) => Version === pin.version);
  const judgement = judge(pin, following.kind, evidence);
  const deployment = job && deploymentOf(job, evidence);
  const areReady = !hasEnded(judgement) && !judgement.failure && judgement.canaries !== undefined;
  const areWatched =
    verification.window?.of === 'canaries' && deployment && isActive(deployment) && awaitsPromotion(deployment);
  const idle = { progress: null, clock: following.clock, stalled: false, busy: false, changesIn: Infinity };
  if (!(areReady || areWatched)) {
    const mayHaveFallen = deployment && isActive(deployment) && isFirstJudgement(following);
    const fall =
      mayHaveFallen &&
      (fallenCanary(following, evidence) ?? doubtAboutCanaries(following, following.clock.startedAt, evidence));
    return fall ? concluded({ ...idle, ...fall }, verification) : stepOnJob(following, policy, evidence, holdFor);
  }

  // Canaries are watched until they are promoted, however long ago they first passed.
  const state = { ...opened(verification, 'canaries', evidence.now), canariesPassed: false };
  const since = state.window?.since ?? evidence.now;
  const wanted = Object.values(deployment?.TaskGroups ?? {}).reduce((sum, one) => sum + one.DesiredCanaries, 0);
  const from = areWatched ? since : watchedSince(following, evidence, wanted);
  const broken = judgeSoak(pin, from, evidence) ?? doubtAboutCanaries(following, since, evidence);
  if (broken) return concluded({ ...idle, ...broken }, state);
  const isFresh = policy.verify.filter(isQuery).every((check) => evidence.now < dueAt(state, check) + check.every);
  const watching = waiting({ ...following, verification: state }, policy, evidence, holdFor);
  if (!areReady || !isFresh || !hasPassed(state, policy, holdFor) || evidence.now < since + holdFor) return watching;
  const passed = { ...state, canariesPassed: true };
  const step = stepOnJob({ ...following, verification: passed }, policy, evidence, holdFor);
  const bar = policy.withdrawn ? 'since Git has gone back' : policy.suspended ? 'while it is suspended' : null;
  const verdict =
    step.verdict?.outcome === 'awaiting-promotion' && bar
      ? { ...step.verdict, summary: `v${pin.version} has passed its checks, and is not promoted ${bar}` }
      : step.verdict;
  return {
    ...step,
    verdict,
    verification: passed,
    changesIn: Math.min(step.changesIn, watching.changesIn, RESUMED_WITHIN),
  };
}

/** With no allocation there is nothing to check, and that is no pass. */
function whileIdle(step: Step, verification: Verification, version: number): VerifiedStep {
  const { verdict, clock } = step;
  const hasBegun = verification.queries.length + verification.smokes.length > 0;
  if (verdict?.outcome !== 'deployed' || !hasBegun) return { ...step, verification };
  const summary = `v${version} had a group scaled to 0 before it was verified; its checks go on once that runs`;
  return {
    ...step,
    verdict: verdictOf('timed-out', summary, { final: false }),
    clock: { ...clock, healthyAt: null },
    verification: { ...verification, window: null },
  };
}

type Verifying = Following & { readonly verification: Verification };

/** The soak watches the tasks and their service checks, and is kept from ending until the other checks have passed. */
function stepOnJob(following: Verifying, policy: FollowPolicy, evidence: Evidence, holdFor: number): VerifiedStep {
  const { verification } = following;
  const { canariesPassed, window } = verification;
  const length = canariesPassed ? policy.soak : Math.max(holdFor, policy.soak, 1);
  const isDone = length === 0 || (window?.of === 'job' && hasPassed(verification, policy, length === 1 ? 0 : length));
  // Canaries that a recheck has passed are still a person's to promote.
  const promotes =
    canariesPassed && (verification.promotes ?? verification.restores) && !policy.suspended && !policy.withdrawn;
  const promoteAfter = promotes ? (policy.promoteAfter ?? 0) : null;
  const step = nextStep(following, { ...policy, promoteAfter, soak: isDone ? length : Infinity }, evidence);
  const { healthyAt } = step.clock;
  if (healthyAt === null) {
    const closed = window ? { ...verification, window: null } : verification;
    const isOver =
      step.verdict?.outcome === 'failed'
        ? verification.restores && hasRolledOut(following, evidence)
        : step.verdict?.outcome === 'deployed' && canariesPassed;
    return isOver ? concluded(step, closed) : { ...step, verification: closed };
  }
  const state = opened(verification, 'job', healthyAt);
  if (step.progress?.phase !== 'soaking') return concluded(step, state);
  return waiting({ ...following, clock: step.clock, verification: state }, policy, evidence, length === 1 ? 0 : length);
}

/** A version can crash between Nomad's verdict and Drover's first look. */
function hasRolledOut({ pin, kind }: Following, evidence: Evidence): boolean {
  const judgement = judge(pin, kind, evidence);
  return hasEnded(judgement) && judgement.verdict.outcome === 'deployed';
}

function opened(verification: Verification, of: 'canaries' | 'job', since: number): Verification {
  if (verification.window?.of === of) return verification;
  return {
    ...verification,
    window: { of, since },
    queries: verification.queries.map((one) => ({ ...one, heldFor: 0 })),
  };
}

function hasPassed(verification: Verification, { verify }: FollowPolicy, length: number): boolean {
  return verify.every((check) => standingOf(verification, check, length).is === 'passed');
}

/** A version that crashes while it is verified has failed, though Nomad may yet replace the allocation. */
function concluded(step: Step, verification: Verification): VerifiedStep {
  const { verdict } = step;
  if (verdict?.outcome === 'deployed') {
    return { ...step, verification, verdict: { ...verdict, summary: `${verdict.summary}, and verified` } };
  }
  if (verdict?.outcome !== 'failed') return { ...step, verification };
  const summary = verdict.summary.replace('during its soak', 'while it was verified');
  return { ...step, verification, verdict: { ...verdict, summary, final: true }, restores: verification.restores };
}

function waiting(
  { verification, pin, clock }: Verifying,
  policy: FollowPolicy,
  evidence: Evidence,
  length: number,
): VerifiedStep {
  const { now } = evidence;
  const since = verification.window?.since ?? now;
  const standings = policy.verify.map((check) => standingOf(verification, check, length));
  const wordsOf = (...states: string[]): string[] =>
    standings.flatMap(({ is, words }) => (states.includes(is) ? (words ?? []) : []));
  const job = evidence.versions.find(({ Version }) => Version === pin.version);
  const pause = job && deploymentOf(job, evidence)?.Status === 'paused' ? ['someone has paused its deployment'] : [];
  const [failures, reasons] = [wordsOf('failed'), [...pause, ...wordsOf('stuck', 'holding')]];
  const base = { clock, stalled: false, busy: false, verification };
  if (failures.length > 0) {
    const verdict = verdictOf('failed', explained(`v${pin.version} failed`, failures), { reasons: failures });
    return { ...base, verdict, progress: null, changesIn: Infinity, restores: verification.restores };
  }
  const running = job ? allocationsOf(job, evidence).filter(isLive).length : 0;
  const isStuck =
    standings.some(({ is }) => is === 'stuck') ||
    (standings.every(({ is }) => is === 'passed') && now > since + length);
  // A smoke test that a suspension kept back has its time too.
  const timeUp = Math.max(since, ...verification.smokes.map(({ claim }) => claim.at)) + policy.timeout;
  const verdict: Verdict<string> | null =
    isStuck && now >= timeUp
      ? verdictOf(
          'timed-out',
          explained(`v${pin.version} was not verified within ${formatDuration(policy.timeout)}`, reasons),
          { reasons, final: false },
        )
      : null;
  const queries = policy.verify.filter(isQuery).map((check) => Math.max(dueAt(verification, check), now + 1));
  const timers = [...queries, since + length, timeUp].map((at) => at - now).filter((ms) => ms > 0);
  return {
    ...base,
    verdict,
    progress: {
      phase: 'verifying',
      healthy: running,
      desired: running,
      reasons,
      version: pin.version,
      startedAt: clock.startedAt,
    },
    changesIn: Math.min(...timers),
  };
}

/** What Nomad once said of a version, it says for good. A recheck goes by the allocations as they are. */
export function withoutOldVerdicts(evidence: Evidence): Evidence {
  return {
    ...evidence,
    deployments: evidence.deployments.filter(isActive),
    allocations: evidence.allocations.map((one) =>
      one.DeploymentStatus?.Healthy === false
        ? { ...one, DeploymentStatus: { ...one.DeploymentStatus, Healthy: null } }
        : one,
    ),
  };
}
