/** Follows one version of a job to its verdict. Events only say when to look; what is read is the truth. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { allocationsOf, outdated } from '../../decide/allocations.js';
import { type CheckHistory, extendHistory } from '../../decide/checks.js';
import { earlierRuns, standingRuns, trialOn } from '../../decide/earlier-runs.js';
import type { Evidence } from '../../decide/evidence.js';
import { runningSince } from '../../decide/health.js';
import { isSelfEvident, unwatchedGroups } from '../../decide/judge.js';
import { type Following, type FollowPolicy, nextStep, type Step } from '../../decide/step.js';
import type { JobKey } from '../../model/identity.js';
import { groupsOf, kindOf, type LiveJob } from '../../model/job.js';
import type { Allocation } from '../../model/live.js';
import { isBad } from '../../model/outcome.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import { planJob, readJob, readVersions } from '../../nomad/jobs.js';
import {
  listClosedNodes,
  readAllocations,
  readDeployments,
  readEvaluations,
  steerDeployment,
} from '../../nomad/rollouts.js';
import { type CheckReaders, readChecks } from './checks.js';
import type { EventStreams } from '../../cluster/streams.js';

/** How long Nomad may be out of reach before the outcome is `unknown`. */
const OUTAGE = 30_000;
/** A busy job's events come in bursts. */
const SHORTEST_PAUSE = 40;
/** How often a promotion is tried before its refusal is reported. */
const MOST_PROMOTIONS = 6;

export interface FollowRequest {
  readonly key: JobKey;
  readonly start: Following;
  /** Asked at every look, since settings can change during a rollout. */
  readonly policy: () => FollowPolicy;
  readonly signal: AbortSignal;
  /** The last check before canaries are promoted. */
  readonly mayPromote?: () => Promise<boolean>;
  /** The job as it was read just now, which saves reading it again. */
  readonly justRead?: LiveJob;
}

export interface Look<Text = string> extends Step<Text> {
  /** The newest version at this look. */
  readonly live: LiveJob | null;
  /** The canaries were promoted at this look. */
  readonly promoted: boolean;
}

/** Yields after every look, and ends after a final verdict. One that is not final may be corrected by a later look. */
export async function* followRollout(
  cluster: CheckReaders & { readonly streams: EventStreams },
  { key, start, policy, signal, mayPromote, justRead }: FollowRequest,
): AsyncGenerator<Look> {
  const { nomad, streams } = cluster;
  const watch = streams.watch(key);
  let following = start;
  let known = justRead;
  let promotions = 0;
  let checks: CheckHistory | undefined;
  const look = async (): Promise<Look> => {
    const gathered = await gatherEvidence(nomad, key, following.pin.version, known);
    const soaking = following.clock.healthyAt !== null;
    const evidence = await withChecks(cluster, key, gathered, { soaking, before: checks });
    checks = evidence.checks;
    known = undefined;
    return { ...nextStep(following, policy(), evidence), live: evidence.versions[0] ?? null, promoted: false };
  };
  try {
    for (;;) {
      let step = await throughOutage(look, signal);
      // The reads are not one snapshot: an allocation can show as failed before its reschedule does. So look twice.
      if (step.verdict && isBad(step.verdict.outcome) && step.verdict.outcome !== following.verdict?.outcome) {
        step = await throughOutage(look, signal);
      }
      signal.throwIfAborted();
      if (step.promote !== undefined && (!mayPromote || (await throughOutage(mayPromote, signal)))) {
        step = { ...step, promoted: await promote(nomad, key, step.promote, ++promotions) };
      }
      yield step;
      if (step.verdict?.final) return;
      following = { ...following, clock: step.clock, verdict: step.verdict, stalled: step.stalled };
      const poll = pollInterval({ streaming: streams.isConnected(key.region), reported: step.verdict !== null });
      await sleep(SHORTEST_PAUSE, undefined, { signal });
      await watch.wait(Math.min(poll, step.changesIn), signal);
    }
  } finally {
    watch.close();
  }
}

/** A stream can be up and yet silent, so it never replaces polling altogether. */
function pollInterval({ streaming, reported }: Record<'streaming' | 'reported', boolean>): number {
  if (reported) return streaming ? 30_000 : 1500;
  return streaming ? 2000 : 500;
}

async function gatherEvidence(nomad: NomadClient, key: JobKey, version: number, known?: LiveJob): Promise<Evidence> {
  const job = known ?? (await readJob(nomad, key));
  const current = job?.Version === version;
  const versions = !job ? [] : current ? [job] : await readVersions(nomad, key);
  if (!job || (current && isSelfEvident(job))) {
    return { versions, evaluations: [], deployments: [], allocations: [], now: nomad.now(key.region) };
  }
  const evaluations = await readEvaluations(nomad, key);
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

/** Checks make no events, so they are read at each look. `before` is what the last look found. */
async function withChecks(
  readers: CheckReaders,
  key: JobKey,
  evidence: Evidence,
  { soaking, before }: { readonly soaking: boolean; readonly before: CheckHistory | undefined },
): Promise<Evidence> {
  const [job] = evidence.versions;
  if (!job || job.Stop) return evidence;
  const groups = soaking ? groupsOf(job) : unwatchedGroups(job, evidence);
  const readings = await Promise.all(
    groups.map((group) => {
      const started = allocationsOf(job, evidence).filter((one) => runningSince(one, group) < Infinity);
      return readChecks(readers, key, { job, group, allocations: started });
    }),
  );
  return { ...evidence, checks: extendHistory(before, readings.flat(), evidence.now) };
}

async function throughOutage<T>(read: () => Promise<T>, signal: AbortSignal): Promise<T> {
  const deadline = Date.now() + OUTAGE;
  for (;;) {
    try {
      return await read();
    } catch (error) {
      if (!isNomadError(error, 'transient', 'no-region') || Date.now() > deadline) throw error;
      await sleep(500, undefined, { signal });
    }
  }
}

/** Nomad refuses if someone else just promoted, or a canary just failed. The next look tells which. */
async function promote(nomad: NomadClient, key: JobKey, deployment: string, tries: number): Promise<boolean> {
  try {
    await steerDeployment(nomad, key, 'promote', deployment);
    return true;
  } catch (error) {
    if (tries >= MOST_PROMOTIONS || isNomadError(error, 'forbidden')) throw error;
    return false;
  }
}
