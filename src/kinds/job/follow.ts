/** Follows one version of a job to its verdict. Events only say when to look; what is read is the truth. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { EventStreams } from '../../cluster/streams.js';
import type { CheckHistory } from '../../decide/checks.js';
import { pacedChecks } from '../../decide/readings.js';
import type { Evidence } from '../../decide/evidence.js';
import type { Following, FollowPolicy } from '../../decide/step.js';
import { verdictAfterRestore, whyStranded } from '../../decide/stranded.js';
import { type VerifiedStep, withoutOldVerdicts } from '../../decide/verify.js';
import { watchedStep } from '../../decide/watch.js';
import type { JobKey } from '../../model/identity.js';
import { keepsRunning, type LiveJob } from '../../model/job.js';
import { isBad } from '../../model/outcome.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import { readFailureCount } from '../../nomad/jobs.js';
import { steerDeployment } from '../../nomad/rollouts.js';
import type { CheckReaders } from './checks.js';
import { gatherEvidence, withChecks } from './evidence.js';
import type { Verifier } from './verifier.js';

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
  readonly verifier?: Verifier;
}

export interface Look<Text = string> extends VerifiedStep<Text> {
  /** The newest version at this look. */
  readonly live: LiveJob | null;
  /** That one, and the others that the look read. */
  readonly versions: readonly LiveJob[];
  /** The canaries were promoted at this look. */
  readonly promoted: boolean;
}

function paced(policy: FollowPolicy): FollowPolicy {
  return { ...policy, verify: pacedChecks(policy) };
}

/** Yields after every look, and ends after a final verdict. One that is not final may be corrected by a later look. */
export async function* followRollout(
  cluster: CheckReaders & { readonly streams: EventStreams },
  { key, start, policy, signal, mayPromote, justRead, verifier }: FollowRequest,
): AsyncGenerator<Look> {
  const { nomad, streams } = cluster;
  const watch = streams.watch(key);
  let following = start;
  let known = justRead;
  let promotions = 0;
  let checks: CheckHistory | undefined;
  const withRestore = (verdict: Look['verdict'], evidence: Evidence): Look['verdict'] => {
    const { restoredAt = 0 } = policy();
    return start.clock.startedAt < restoredAt
      ? verdictAfterRestore(verdict, whyStranded(key, following.pin.version, evidence, restoredAt))
      : verdict;
  };
  const look = async (): Promise<Look> => {
    const isHeldBack = keepsRunning(following.kind) && (following.verification !== undefined || policy().soak > 0);
    const counted = isHeldBack && { failures: await readFailureCount(nomad, key) };
    const gathered = { ...counted, ...(await gatherEvidence(nomad, key, following.pin.version, known)) };
    const soaking = following.clock.healthyAt !== null || Boolean(following.verification?.window);
    const seen = following.rechecks ? withoutOldVerdicts(gathered) : gathered;
    const evidence = await withChecks(cluster, key, seen, { version: following.pin.version, soaking, before: checks });
    const live = evidence.versions[0] ?? null;
    [checks, known] = [evidence.checks, undefined];
    if (verifier && following.verification?.window && live?.Version === following.pin.version) {
      const verification = await verifier.probe(following.verification, paced(policy()), evidence);
      following = { ...following, verification };
    }
    const step = watchedStep(following, paced(policy()), evidence);
    const verdict = step.restores ? step.verdict : withRestore(step.verdict, evidence);
    return { ...step, verdict, busy: step.busy && !verdict, live, versions: evidence.versions, promoted: false };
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
      following = {
        ...following,
        clock: step.clock,
        verdict: step.verdict,
        stalled: step.stalled,
        verification: step.verification,
      };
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

/** It always tries twice, since a process that was frozen finds that its call has timed out. */
export async function throughOutage<T>(read: () => Promise<T>, signal: AbortSignal): Promise<T> {
  const deadline = performance.now() + OUTAGE;
  for (let tries = 1; ; tries++) {
    try {
      return await read();
    } catch (error) {
      if (!isNomadError(error, 'transient', 'no-region') || (tries > 1 && performance.now() > deadline)) throw error;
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
