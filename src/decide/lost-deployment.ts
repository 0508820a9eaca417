/**
 * Nomad collects a failed deployment once its allocations have ended. Those that replaced them then look like a success,
 * and the next evaluation can even begin another deployment of the same version.
 */
import { nanosToMs } from '../model/duration.js';
import { groupsOf, kindOf, type LiveJob } from '../model/job.js';
import { verdictOf } from '../model/record.js';
import { allocationsOf, isLive, outdated, schedulingOf } from './allocations.js';
import type { Ended, Evidence } from './evidence.js';
import { deploymentOf, placedCanaries } from './judge.js';
import type { Following } from './step.js';

export function lostDeployment(following: Following, evidence: Evidence): Ended | null {
  const [{ pin, isKnown, rechecks, clock }, [job]] = [following, evidence.versions];
  if (isKnown || rechecks || clock.healthyAt !== null) return null;
  if (job?.CreateIndex !== pin.createIndex || job.Version !== pin.version || job.Stop) return null;
  const hasDeployments =
    kindOf(job) === 'service' && groupsOf(job).some(({ Update, Count }) => Update?.MaxParallel && Count);
  if (!hasDeployments || !(isFirstLost(job, evidence) || hasOtherCanaries(following, job, evidence))) return null;
  const doubt = `the deployment of v${job.Version} may have failed, and Nomad has since collected it`;
  const way =
    outdated(job, evidence).length > 0
      ? 'an older version still runs: "drover rollback" goes back, and a change in Git tries again'
      : '"drover retry --recheck" judges what runs now, and "drover rollback" goes back';
  return { verdict: verdictOf('unknown', `${doubt}; ${way}`) };
}

/** A deployment that succeeds marks its version stable. A version that had none still runs what its first evaluation placed. */
function isFirstLost(job: LiveJob, evidence: Evidence): boolean {
  const { evaluations, deployments, allocations } = evidence;
  const deployment = deploymentOf(job, evidence);
  const { pending, blocked } = schedulingOf(job, evidence);
  const isToCome = (pending || blocked) && allocationsOf(job, evidence).length === 0;
  if (isToCome || (job.Stable && !deployment)) return false;
  const first = evaluations.find(
    ({ JobModifyIndex, CreateIndex, TriggeredBy }) =>
      JobModifyIndex === job.JobModifyIndex && (CreateIndex === JobModifyIndex || TriggeredBy === 'job-scaling'),
  );
  if (!first) return !deployment;
  const namesLost = Boolean(first.DeploymentID) && !deployments.some(({ ID }) => ID === first.DeploymentID);
  return namesLost && !allocations.some((one) => one.EvalID === first.ID && isLive(one));
}

/** A deployment lists every canary that it has placed, so the one that was being verified would name an older one. */
function hasOtherCanaries({ verification }: Following, job: LiveJob, evidence: Evidence): boolean {
  const [window, placed] = [verification?.window, placedCanaries(job, evidence)];
  if (window?.of !== 'canaries' || placed.length === 0) return false;
  return placed.every((id) =>
    evidence.allocations.some((one) => one.ID === id && nanosToMs(one.CreateTime) > window.since),
  );
}
