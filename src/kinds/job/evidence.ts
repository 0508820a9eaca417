/** Reads what there is to judge one version of a job by. */
import { randomUUID } from 'node:crypto';
import { allocationsOf, outdated } from '../../decide/allocations.js';
import { type CheckHistory, type CheckReading, extendHistory } from '../../decide/checks.js';
import { earlierRuns, standingRuns, trialOn } from '../../decide/earlier-runs.js';
import type { Evidence } from '../../decide/evidence.js';
import { runningSince } from '../../decide/health.js';
import { deploymentOf, isSelfEvident, unwatchedGroups } from '../../decide/judge.js';
import type { JobKey } from '../../model/identity.js';
import { groupsOf, kindOf, type LiveJob, type TaskGroup } from '../../model/job.js';
import type { Allocation, Evaluation } from '../../model/live.js';
import type { NomadClient } from '../../nomad/client.js';
import { planJob, readJob, readVersions } from '../../nomad/jobs.js';
import { listClosedNodes, readAllocations, readDeployments, readEvaluations } from '../../nomad/rollouts.js';
import { type CheckReaders, readChecks } from './checks.js';

export async function gatherEvidence(
  nomad: NomadClient,
  key: JobKey,
  version: number,
  known?: LiveJob,
): Promise<Evidence> {
  const job = known ?? (await readJob(nomad, key));
  const current = job?.Version === version;
  const versions = !job ? [] : current ? [job] : await readVersions(nomad, key);
  if (!job || (current && isSelfEvident(job))) {
    return { versions, evaluations: [], deployments: [], allocations: [], now: nomad.now(key.region) };
  }
  const evaluations = await readEvaluationsOf(nomad, key, versions[0] ?? job);
  if (!evaluations) return gatherEvidence(nomad, key, version);
  const deployments = await readDeployments(nomad, key);
  // Taken before the allocations are read, so that none is credited with time in which it was not seen.
  const now = nomad.now(key.region);
  // Older servers take the runs of a purged sysbatch job for those of its namesake.
  const allocations = await readAllocations(nomad, key, kindOf(job) === 'sysbatch' ? { all: true } : {});
  const settling = kindOf(job) === 'system' && outdated(job, { allocations }).length > 0;
  const closedNodes = settling ? await listClosedNodes(nomad, key.region) : [];
  const evidence = { versions, evaluations, deployments, allocations, closedNodes, now };
  return current ? { ...evidence, standingRuns: await findStandingRuns(nomad, key, job, evidence) } : evidence;
}

/**
 * Null if they may tell why a version later than `live` cannot be placed. An evaluation does not name its version, so its
 * words would be put down to `live`, and masked for the wrong job.
 */
export async function readEvaluationsOf(nomad: NomadClient, key: JobKey, live: LiveJob): Promise<Evaluation[] | null> {
  const evaluations = await readEvaluations(nomad, key);
  const isQuoting = evaluations.some((one) => one.FailedTGAllocs && one.ModifyIndex >= live.JobModifyIndex);
  return isQuoting && (await readJob(nomad, key))?.JobModifyIndex !== live.JobModifyIndex ? null : evaluations;
}

/** Plans only: nothing is registered. */
async function findStandingRuns(
  nomad: NomadClient,
  key: JobKey,
  job: LiveJob,
  evidence: Evidence,
): Promise<Allocation[]> {
  const candidates = earlierRuns(job, evidence);
  if (candidates.length === 0) return [];
  const id = `drover-trial-${randomUUID()}`;
  const trials = await Promise.all(
    candidates.map(async (runs) => ({ runs, plan: await planJob(nomad, { ...key, id }, trialOn(job, id, runs)) })),
  );
  return standingRuns(await planJob(nomad, key, job), trials);
}

interface CheckLook {
  /** The one that is followed. */
  readonly version: number;
  readonly soaking: boolean;
  /** What the last look found. */
  readonly before: CheckHistory | undefined;
}

/** Checks make no events, so they are read at each look. A failed deployment does not say which of them failed it. */
export async function withChecks(
  readers: CheckReaders,
  key: JobKey,
  evidence: Evidence,
  { version, soaking, before }: CheckLook,
): Promise<Evidence> {
  const [live] = evidence.versions;
  if (!live || live.Stop || evidence.allocations.length === 0) return evidence;
  const read = (job: LiveJob, groups: readonly TaskGroup[]): Promise<CheckReading[]>[] =>
    groups.map((group) => {
      const allocations = allocationsOf(job, evidence).filter((one) => runningSince(one, group) < Infinity);
      return readChecks(readers, key, { job, group, allocations });
    });
  const failed = evidence.versions.find(
    (job) => job.Version === version && deploymentOf(job, evidence)?.Status === 'failed',
  );
  const readings = await Promise.all([
    ...read(live, soaking ? groupsOf(live) : unwatchedGroups(live, evidence)),
    ...(failed ? read(failed, groupsOf(failed)) : []),
  ]);
  return { ...evidence, checks: extendHistory(before, readings.flat(), evidence.now) };
}
