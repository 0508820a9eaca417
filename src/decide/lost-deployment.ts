/**
 * Nomad collects a failed deployment once its allocations have ended. Those that replaced them then look like a success,
 * and the next evaluation can even begin another deployment of the same version.
 */
import { nanosToMs } from '../model/duration.js';
import { groupsOf, kindOf, type LiveJob } from '../model/job.js';
import type { Deployment } from '../model/live.js';
import { verdictOf } from '../model/record.js';
import { allocationsOf, isLive, outdated, schedulingOf } from './allocations.js';
import type { Ended, Evidence } from './evidence.js';
import { deploymentOf, isActive } from './judge.js';
import type { Following } from './step.js';

/** A deployment does not begin, fail, end its tasks, get collected and give way to another within either of these. */
const AT_ONCE = { raftEntries: 5, ms: 2000 };

/** For the rollout's clock. */
export function deploymentSeen({ pin, clock }: Following, evidence: Evidence): number | undefined {
  const job = evidence.versions.find(({ Version }) => Version === pin.version);
  return (job && deploymentOf(job, evidence)?.CreateIndex) ?? clock.deployment;
}

export function lostDeployment(following: Following, evidence: Evidence): Ended | null {
  const [{ pin, isKnown, rechecks, clock }, [job]] = [following, evidence.versions];
  if (isKnown || rechecks || clock.healthyAt !== null) return null;
  if (job?.CreateIndex !== pin.createIndex || job.Version !== pin.version || job.Stop) return null;
  const hasDeployments =
    kindOf(job) === 'service' && groupsOf(job).some(({ Update, Count }) => Update?.MaxParallel && Count);
  if (!hasDeployments || !isFirstLost(following, job, evidence)) return null;
  const deployment = deploymentOf(job, evidence);
  const doubt = `${deployment ? 'an earlier' : 'the'} deployment of v${job.Version} may have failed, and been collected by Nomad`;
  const way =
    outdated(job, evidence).length > 0 && !(deployment && isActive(deployment))
      ? 'an older version still runs: "drover rollback" goes back, and a change in Git tries again'
      : '"drover retry --recheck" judges what runs now, and "drover rollback" goes back';
  return { verdict: verdictOf('unknown', `${doubt}; ${way}`) };
}

/** A deployment that succeeds marks its version stable. A version that had none still runs what its first evaluation placed. */
function isFirstLost({ clock, cause }: Following, job: LiveJob, evidence: Evidence): boolean {
  const { evaluations, deployments, allocations } = evidence;
  const deployment = deploymentOf(job, evidence);
  const { pending, blocked } = schedulingOf(job, evidence);
  const isToCome = (pending || blocked) && allocationsOf(job, evidence).length === 0;
  if (isToCome || (job.Stable && !deployment)) return false;
  // After a scale, the one that was seen is that of the version before.
  const seen = clock.deployment ?? 0;
  if (seen > job.JobModifyIndex) return !deployments.some(({ CreateIndex }) => CreateIndex === seen);
  const first = evaluations.find(
    ({ JobModifyIndex, CreateIndex, TriggeredBy }) =>
      JobModifyIndex === job.JobModifyIndex && (CreateIndex === JobModifyIndex || TriggeredBy === 'job-scaling'),
  );
  // A version that was found running can have outlived its first allocations by months.
  if (!first) return !deployment || (cause !== 'found' && !beganAtOnce(deployment, job));
  const namesLost = Boolean(first.DeploymentID) && !deployments.some(({ ID }) => ID === first.DeploymentID);
  return namesLost && !allocations.some((one) => one.EvalID === first.ID && isLive(one));
}

function beganAtOnce({ CreateIndex, CreateTime }: Deployment, { JobModifyIndex, SubmitTime }: LiveJob): boolean {
  const delay = CreateTime && SubmitTime ? nanosToMs(CreateTime - SubmitTime) : Infinity;
  return CreateIndex - JobModifyIndex <= AT_ONCE.raftEntries || delay <= AT_ONCE.ms;
}
