/** What became of one version of a job. `Status`, `Stable` and the summary counters all lie, and prove no success. */
import {
  groupsOf,
  type Job,
  type JobType,
  kindOf,
  type LiveJob,
  runsToCompletion,
  type TaskGroup,
} from '../model/job.js';
import type { Deployment } from '../model/live.js';
import { type Pin, verdictOf } from '../model/record.js';
import {
  allocationsOf,
  currentAllocations,
  failedVerdict,
  hasStumbled,
  isLive,
  isPerNode,
  judgeAllocations,
  rescheduledSince,
  schedulingOf,
  successVerdict,
} from './allocations.js';
import { withStandingRuns } from './earlier-runs.js';
import { type Ended, type Evidence, explained, hasEnded, type Judgement, type Underway } from './evidence.js';
import { nanosToMs } from '../model/duration.js';
import { checkReasons, judgeChecks } from './health.js';
import { placementReasons, taskFailures } from './reasons.js';

type Subject = Pick<Pin, 'createIndex' | 'version'> & Partial<Pick<Pin, 'jobModifyIndex'>>;

export function judge(subject: Subject, kind: JobType, evidence: Evidence): Judgement {
  const [live] = evidence.versions;
  if (live?.CreateIndex !== subject.createIndex) return judgeGone(subject, kind);
  const job = evidence.versions.find((one) => one.Version === subject.version);
  // Nomad gives the number of a version that it has undone to the next.
  if (!job || job.JobModifyIndex !== (subject.jobModifyIndex ?? job.JobModifyIndex))
    return superseded(subject.version, live);
  const judgement = judgeVersion(job, evidence);
  const deployment = deploymentOf(job, evidence);
  const target = deployment ? deployment.revertsTo : autoRevertAfter(job, evidence);
  return target === null ? judgement : judgeRollback(job, target, evidence);
}

/** Nomad collects a finished batch job, which then looks just like one that was purged before it ran. */
function judgeGone({ version }: Subject, kind: JobType): Ended {
  return {
    verdict: runsToCompletion(kind)
      ? verdictOf('unknown', `v${version} was purged or collected before its result was seen`)
      : verdictOf('superseded', `v${version} was purged before a verdict`),
  };
}

function superseded(version: number, live: LiveJob): Ended {
  const what = live.Stop ? 'was stopped' : `was superseded by v${live.Version}`;
  return { verdict: verdictOf('superseded', `v${version} ${what} before a verdict`) };
}

/** Never the evaluation's deployment, nor the latest: both can belong to another version. */
export function deploymentOf(job: LiveJob, { deployments }: Pick<Evidence, 'deployments'>): Deployment | undefined {
  return deployments
    .filter((one) => one.JobVersion === job.Version && one.JobCreateIndex === job.CreateIndex)
    .sort((a, b) => b.CreateIndex - a.CreateIndex)[0];
}

/** Whether Nomad made this version itself, to undo the one before it. */
export function isRollback(job: LiveJob, evidence: Pick<Evidence, 'deployments' | 'versions'>): boolean {
  const before = evidence.versions.find((one) => one.Version === job.Version - 1);
  return (
    before !== undefined && (deploymentOf(before, evidence)?.revertsTo ?? autoRevertAfter(before, evidence)) !== null
  );
}

export function isActive({ Status }: Deployment): boolean {
  return !['successful', 'failed', 'cancelled'].includes(Status);
}

export function awaitsPromotion({ TaskGroups }: Deployment): boolean {
  return Object.values(TaskGroups ?? {}).some((group) => group.DesiredCanaries > 0 && !group.Promoted);
}

/** The ids of the version's canaries, those that are gone included. None once they are promoted. */
export function placedCanaries(job: LiveJob, evidence: Pick<Evidence, 'deployments'>): string[] {
  const groups = Object.values(deploymentOf(job, evidence)?.TaskGroups ?? {});
  return groups.flatMap(({ PlacedCanaries, Promoted }) => (Promoted ? [] : (PlacedCanaries ?? [])));
}

/** Whether the job by itself is the whole answer, so that nothing else needs reading. */
export function isSelfEvident(job: LiveJob): boolean {
  return startsNothing(job, { isNew: job.Version === 0 });
}

export function startsNothing(job: Job, { isNew }: { isNew: boolean }): boolean {
  const kind = kindOf(job);
  return kind === 'periodic' || kind === 'parameterized' || (isNew && groupsOf(job).every(({ Count }) => Count === 0));
}

/** The groups whose health Drover has to judge itself. */
export function unwatchedGroups(job: LiveJob, evidence: Evidence): TaskGroup[] {
  const deployment = deploymentOf(job, evidence);
  if (deployment && (deployment.Status === 'failed' || isActive(deployment))) return [];
  // A successful deployment vouches only for the groups in it, and not even for those of a system job.
  const vouched = deployment?.Status === 'successful' && !isPerNode(job) ? (deployment.TaskGroups ?? {}) : {};
  return groupsOf(job).filter((group) => !Object.hasOwn(vouched, group.Name));
}

function judgeVersion(job: LiveJob, evidence: Evidence): Judgement {
  const live = evidence.versions[0] ?? job;
  const replaced = live.Version > job.Version;
  const kind = kindOf(job);
  if (job.Stop) return successVerdict(job, ' (stopped)');
  if (kind === 'periodic' || kind === 'parameterized') {
    return replaced ? superseded(job.Version, live) : successVerdict(job, ` (${kind})`);
  }

  const deployment = deploymentOf(job, evidence);
  if (deployment?.Status === 'failed') return deploymentFailure(job, deployment, evidence);
  if (deployment && isActive(deployment)) return judgeActive(job, deployment, evidence);
  if (deployment?.Status === 'cancelled' && replaced) return superseded(job.Version, live);

  const unwatched = unwatchedGroups(job, evidence);
  if (unwatched.length === 0) return successVerdict(job);
  const judgement = withStandingRuns(job, evidence, (all) => judgeAllocations(job, unwatched, all));
  if (!replaced) return judgement;
  // A newer version takes allocations over or stops them, so only what had already ended still counts.
  const ended = hasEnded(judgement) && ['completed', 'failed'].includes(judgement.verdict.outcome);
  return ended ? { ...judgement, verdict: { ...judgement.verdict, final: true } } : superseded(job.Version, live);
}

function deploymentFailure(job: LiveJob, deployment: Deployment | undefined, evidence: Evidence): Ended {
  const allocations = allocationsOf(job, evidence);
  const { reasons: tasks, culprit } = taskFailures(job, allocations);
  const next = evidence.versions.find((one) => one.Version === job.Version + 1)?.JobModifyIndex ?? Infinity;
  const evaluations = evidence.evaluations.filter((one) => one.ModifyIndex < next);
  const short = placementReasons(schedulingOf(job, { ...evidence, evaluations }).failures);
  const checks = checkReasons(allocations, evidence, 'failing');
  const reasons = [...checks, ...tasks, ...short, ...(deployment ? [`Nomad: ${deployment.StatusDescription}`] : [])];
  return { verdict: verdictOf('failed', explained(`v${job.Version} failed`, reasons), { reasons }), culprit };
}

function judgeActive(job: LiveJob, deployment: Deployment, evidence: Evidence): Underway {
  const groups = Object.values(deployment.TaskGroups ?? {});
  const canaried = groups.filter((group) => group.DesiredCanaries > 0);
  const unpromoted = canaried.filter((group) => !group.Promoted);
  const wanted = groups.map((group) => (unpromoted.includes(group) ? group.DesiredCanaries : group.DesiredTotal));
  const scheduling = schedulingOf(job, evidence);
  const short = scheduling.blocked ? placementReasons(scheduling.failures) : [];
  const counted = groups.reduce((sum, group, index) => sum + Math.min(group.HealthyAllocs, wanted[index] ?? 0), 0);
  const died = currentAllocations(job, evidence).filter((one) => !isLive(one) && one.DeploymentStatus?.Healthy);
  const state = {
    healthy: Math.max(0, counted - died.length),
    desired: wanted.reduce((sum, count) => sum + count, 0),
    reasons: [...short, ...taskFailures(job, allocationsOf(job, evidence)).reasons],
  };
  if (deployment.Status === 'paused') return { ...state, phase: 'paused' };
  if (short.length > 0) return { ...state, phase: 'waiting for capacity' };
  if (unpromoted.length === 0) return { ...state, phase: 'rolling out' };
  // Groups without canaries roll at once. Nothing is promoted while one of them is unfinished or failing.
  const behind = groups.some((group) => !unpromoted.includes(group) && group.HealthyAllocs < group.DesiredTotal);
  if (behind || currentAllocations(job, evidence).some((one) => one.ClientStatus === 'failed')) {
    return { ...state, phase: 'canaries' };
  }

  // A canary that crashes later is still counted as healthy, so look at the allocations themselves.
  const sound = unpromoted.map((group) =>
    evidence.allocations.filter(
      (one) =>
        group.PlacedCanaries?.includes(one.ID) &&
        one.DeploymentStatus?.Healthy &&
        isLive(one) &&
        one.ClientStatus === 'running',
    ),
  );
  const ready = unpromoted.every((group, index) => (sound[index]?.length ?? 0) >= group.DesiredCanaries);
  // One group that wants a person stops Nomad from promoting any of them.
  if (!ready || canaried.every((group) => group.AutoPromote)) return { ...state, phase: 'canaries' };
  const since = sound
    .flat()
    .flatMap((one) => [
      Date.parse(one.DeploymentStatus?.Timestamp ?? '') || evidence.now,
      ...Object.values(one.TaskStates ?? {}).map((task) =>
        task.Restarts === 0 ? 0 : task.State === 'pending' ? evidence.now : Date.parse(task.StartedAt ?? '') || 0,
      ),
    ]);
  const canaries = { deployment: deployment.ID, healthyFor: Math.max(0, evidence.now - Math.max(...since)) };
  return { ...state, phase: 'awaiting promotion', canaries };
}

/** An automatic revert, alone among new versions, carries an older version's `SubmitTime`. That outlasts the deployment. */
function autoRevertAfter(job: LiveJob, evidence: Pick<Evidence, 'versions'>): number | null {
  const next = evidence.versions.find((one) => one.Version === job.Version + 1);
  if (!next || next.SubmitTime >= job.SubmitTime) return null;
  const original = evidence.versions.find((one) => one.Version < job.Version && one.SubmitTime === next.SubmitTime);
  return original?.Version ?? null;
}

/** Nomad marks its copy of the old version stable at once, so the rollback is judged like any other rollout. */
function judgeRollback(job: LiveJob, target: number, evidence: Evidence): Judgement {
  const failure = deploymentFailure(job, deploymentOf(job, evidence), evidence);
  const { reasons } = failure.verdict;
  const copy = evidence.versions.find((one) => one.Version === job.Version + 1);
  const original = evidence.versions.find((one) => one.Version === target);
  if (copy && original && copy.SubmitTime !== original.SubmitTime) return failure;

  const rollback = copy
    ? judgeVersion(copy, evidence)
    : ({ phase: 'scheduling', healthy: 0, desired: 0, reasons: [] } as const);
  if (!hasEnded(rollback)) {
    return { ...rollback, reasons: [...reasons, ...rollback.reasons], failure: { ...failure, rollingBackTo: target } };
  }
  const ended = (outcome: 'rolled-back' | 'rollback-failed' | 'failed', headline: string): Ended => ({
    culprit: failure.culprit,
    verdict: verdictOf(outcome, explained(headline, reasons), {
      reasons: [...reasons, ...rollback.verdict.reasons.map((reason) => `rollback: ${reason}`)],
      rolledBackTo: outcome === 'rolled-back' ? target : null,
      final: rollback.verdict.final,
    }),
  });
  if (copy?.Stop) return ended('failed', `failed, and Nomad went back to v${target}, which is stopped`);
  if (rollback.verdict.outcome === 'deployed') return ended('rolled-back', `failed but rolled back to v${target}`);
  if (rollback.byChecks && rollback.verdict.outcome === 'unknown')
    return ended('failed', `failed, and the checks of the rollback to v${target} cannot be read`);
  if (rollback.verdict.outcome === 'failed')
    return ended('rollback-failed', `failed, and so did the rollback to v${target}`);
  return ended('failed', `failed, and the rollback to v${target} did not finish`);
}

/** Whether a healthy version has stayed so. Restarts are read from task events, so none is missed between two looks. */
export function judgeSoak(subject: Subject, healthyAt: number, evidence: Evidence): Ended | null {
  const job = evidence.versions.find((one) => one.Version === subject.version);
  if (!job) return null;
  const stumbled = allocationsOf(job, evidence).filter((one) => hasStumbled(one, healthyAt));
  const down = currentAllocations(job, evidence).filter((one) => ['failed', 'lost'].includes(one.ClientStatus));
  const unhealthy = [...stumbled, ...down];
  const headline = `v${job.Version} turned unhealthy during its soak`;
  if (unhealthy.length > 0) return failedVerdict(job, unhealthy, headline);
  // Nomad may have collected an allocation that crashed. The one that replaced it still tells of that.
  // Beside canaries, it can replace an allocation of the old version with one of this.
  const canaries = placedCanaries(job, evidence);
  const isOwn = (id: string): boolean => canaries.length === 0 || canaries.includes(id);
  const heir = allocationsOf(job, evidence).find((one) => rescheduledSince(one, healthyAt).some(isOwn));
  if (heir) {
    const reasons = [`group "${heir.TaskGroup}": an allocation failed, and was rescheduled`];
    return { verdict: verdictOf('failed', explained(headline, reasons), { reasons }) };
  }
  const live = evidence.versions[0] ?? job;
  if (live.Version > job.Version) return superseded(job.Version, live);
  const running = currentAllocations(job, evidence).filter(isLive);
  // An allocation that came later, as after a drain, has until its deadline to pass its checks.
  const proven = running.filter((one) => nanosToMs(one.CreateTime) <= healthyAt || one.DeploymentStatus?.Healthy);
  const reasons = checkReasons(proven, evidence, 'failing');
  if (reasons.length === 0) return judgeChecks(job, running, evidence);
  return { verdict: verdictOf('failed', explained(headline, reasons), { reasons }) };
}
