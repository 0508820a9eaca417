/** What happened to a healthy version while nobody looked. Nomad may have collected the allocations since. */
import { nanosToMs } from '../model/duration.js';
import { groupsOf, kindOf, type LiveJob } from '../model/job.js';
import type { Allocation } from '../model/live.js';
import { type Clock, type Pin, verdictOf } from '../model/record.js';
import {
  allocationsOf,
  currentAllocations,
  failedVerdict,
  hasStumbled,
  isLive,
  isPerNode,
  rescheduledSince,
} from './allocations.js';
import { isSameButForCounts, sizeOf } from './counts.js';
import { type Ended, type Evidence, explained } from './evidence.js';
import { deploymentOf, placedCanaries } from './judge.js';

interface Watched {
  readonly pin: Pick<Pin, 'createIndex' | 'version'>;
  readonly clock: Clock;
}

/** When Nomad first had the version's canaries, or else all of it, healthy. That can be long before Drover looks. */
export function turnedHealthyAt({ pin, clock }: Watched, evidence: Evidence, canaries = Infinity): number {
  const job = versionOf(pin, evidence);
  if (!job || !hasDeployments(job)) return evidence.now;
  const times = allocationsOf(job, evidence)
    .flatMap(({ DeploymentStatus: status }) => (status?.Healthy ? Date.parse(status.Timestamp) || evidence.now : []))
    .sort((a, b) => a - b);
  return Math.max(clock.startedAt, times.slice(0, canaries).at(-1) ?? 0);
}

/** For a version that has been healthy `since`, and may have been scaled. Only Nomad's count of failures tells of it. */
export function collectedCrash({ pin, clock }: Watched, since: number, evidence: Evidence): Ended | null {
  const job = unchanged(pin, evidence);
  if (!job || !hasCollectedFailure(clock.failures, since, evidence)) return null;
  // The old version can still fail while it shuts down.
  const steady = ofSpec(job, evidence).filter((one) => isLive(one) && nanosToMs(one.CreateTime) <= since);
  if (!isPerNode(job) && steady.length >= sizeOf(job)) return null;
  const reasons = ['an allocation failed, and Nomad has since collected it'];
  const summary = explained(`v${job.Version} turned unhealthy during its soak`, reasons);
  return { verdict: verdictOf('failed', summary, { reasons }) };
}

/**
 * For a rollout that went on unseen. A scale or a collection takes away the marks that show when its allocations turned
 * healthy. A crash may then have come before that, or have been the old version's.
 */
export function doubtAboutRollout(
  { pin, clock }: Watched,
  evidence: Evidence,
  { isOver }: { isOver: boolean },
): Ended | null {
  const job = unchanged(pin, evidence);
  if (!job || !hasDeployments(job) || sizeOf(job) === 0) return null;
  const hasEndedWell = isOver && (deploymentOf(job, evidence)?.Status ?? 'successful') === 'successful';
  const marked = allocationsOf(job, evidence).filter((one) => one.DeploymentStatus?.Healthy);
  const isUnmarked = hasEndedWell && marked.length < sizeOf(job);
  // Nomad keeps an evaluation for as long as any allocation that it placed.
  const isStartGone = !evidence.evaluations.some(({ JobModifyIndex }) => JobModifyIndex === job.JobModifyIndex);
  const hasCrashed = (one: Allocation): boolean =>
    hasStumbled(one, clock.startedAt) || rescheduledSince(one, clock.startedAt).length > 0;
  const isCounted = (isUnmarked || isStartGone) && hasCollectedFailure(clock.failures ?? 0, clock.startedAt, evidence);
  if (!isCounted && !(isUnmarked && ofSpec(job, evidence).some(hasCrashed))) return null;
  const doubt = `a task crashed unseen, and Nomad no longer shows whether v${job.Version} had turned healthy by then`;
  return {
    verdict: verdictOf(
      'unknown',
      `${doubt}; "drover retry --recheck" judges what runs now, and "drover rollback" goes back`,
    ),
  };
}

/** Nomad still counts such a canary as healthy, and waits for a promotion that it would refuse. */
export function fallenCanary({ pin }: Watched, evidence: Evidence): Ended | null {
  const job = versionOf(pin, evidence);
  if (!job) return null;
  const ids = placedCanaries(job, evidence);
  const fallen = currentAllocations(job, evidence).filter(
    (one) => ids.includes(one.ID) && one.ClientStatus === 'failed' && one.DeploymentStatus?.Healthy,
  );
  return fallen.length === 0 ? null : failedVerdict(job, fallen);
}

/** Beside canaries the old version runs too, and the failure may be that one's. */
export function doubtAboutCanaries({ pin, clock }: Watched, since: number, evidence: Evidence): Ended | null {
  const job = unchanged(pin, evidence);
  const isOneGone =
    job && placedCanaries(job, evidence).some((id) => !evidence.allocations.some(({ ID }) => ID === id));
  if (!isOneGone || !hasCollectedFailure(clock.failures, since, evidence)) return null;
  const doubt = `an allocation failed that may have been a canary of v${job.Version}, and Nomad has since collected it`;
  const way = '"drover retry --recheck" judges the canaries again, for you to promote, and "drover rollback" goes back';
  return { verdict: verdictOf('unknown', `${doubt}; ${way}`) };
}

/** Whether Nomad's count has risen from `before` by more than the allocations that it shows. */
function hasCollectedFailure(
  before: number | undefined,
  since: number,
  { failures = 0, allocations }: Evidence,
): boolean {
  const shown = allocations.filter((one) => one.ClientStatus === 'failed' && nanosToMs(one.ModifyTime) > since);
  return failures - (before ?? failures) > shown.length;
}

/** The version, unless the live job differs from it in more than counts. */
function unchanged(pin: Watched['pin'], evidence: Evidence): LiveJob | undefined {
  const [live, job] = [evidence.versions[0], versionOf(pin, evidence)];
  if (!job || live?.CreateIndex !== pin.createIndex) return undefined;
  return job === live || isSameButForCounts(job, live) ? job : undefined;
}

/** A scale moves allocations on to its own version. */
function ofSpec(job: LiveJob, { allocations }: Evidence): Allocation[] {
  return allocations.filter((one) => one.JobVersion >= job.Version && one.CreateIndex >= job.CreateIndex);
}

function versionOf({ version }: Watched['pin'], { versions }: Evidence): LiveJob | undefined {
  return versions.find(({ Version }) => Version === version);
}

function hasDeployments(job: LiveJob): boolean {
  return kindOf(job) === 'service' && groupsOf(job).every(({ Update }) => Update?.MaxParallel);
}
