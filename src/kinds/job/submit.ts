/** Registers a job at most once, and finds out which version that became. */
import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { isLive } from '../../decide/allocations.js';
import { describeChanges, type RawChange } from '../../decide/changes.js';
import { essenceOf, isKept, sizeOf } from '../../decide/counts.js';
import { backoff } from '../../model/backoff.js';
import type { JobKey } from '../../model/identity.js';
import { groupsOf, mayAilWhileRunning, type Job, type LiveJob } from '../../model/job.js';
import type { Evaluation } from '../../model/live.js';
import type { JobSettings } from '../../model/project.js';
import type { Pin } from '../../model/record.js';
import { stableJson } from '../../model/stable-json.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import {
  planJob,
  readHistory,
  readJob,
  readVersions,
  registerJob,
  type Registration,
  stopJob,
} from '../../nomad/jobs.js';
import { readAllocations, readEvaluations } from '../../nomad/rollouts.js';

const RETRY_FOR = 15_000;
const STOP_PATIENCE = 30_000;

export type Submitted =
  /** `version` has the spec. It is the old one if Nomad saw nothing to change. `live` is the newest. */
  | { readonly result: 'registered'; readonly version: LiveJob; readonly live: LiveJob }
  /** Nothing was registered, because someone else changed the job first, or Nomad has undone the call. */
  | { readonly result: 'overtaken' }
  /** It was not to be sent after all, and no try is known to have landed. */
  | { readonly result: 'withheld' }
  /** It was registered, and purged or collected before it could be read. */
  | { readonly result: 'vanished' };

export interface Precautions {
  /** Asked just before each try. */
  maySend(): Promise<boolean>;
  /** Whether a try whose reply was lost may have made a job that is gone again. */
  cameAndWent(): Promise<boolean>;
}

/** A register whose reply is lost may have been applied, so each retry first looks for the version that it made. */
export async function submitJob(
  nomad: NomadClient,
  key: JobKey,
  registration: Registration,
  { precautions, onLanded }: { precautions?: Precautions; onLanded?: () => void } = {},
): Promise<Submitted> {
  const { job, baseIndex } = registration;
  const deadline = performance.now() + RETRY_FOR;
  let inDoubt = false;
  for (let tries = 0; ; tries++) {
    if (precautions && !(await precautions.maySend())) return { result: 'withheld' };
    let index: number;
    try {
      index = (await registerJob(nomad, key, registration)).JobModifyIndex;
    } catch (error) {
      if (!isNomadError(error)) throw error;
      if (error.kind !== 'transient' && error.kind !== 'conflict') throw Object.assign(error, { unapplied: true });
      if (error.kind === 'transient') await sleep(backoff(tries, 100, 2000, Math.random()));
      const found = await findSubmitted(nomad, key, baseIndex, () => job);
      inDoubt ||= error.kind === 'transient';
      if (inDoubt && (await precautions?.cameAndWent())) return { result: 'vanished' };
      if (found !== 'untouched') return found;
      if (performance.now() > deadline) throw error;
      continue;
    }
    onLanded?.();
    const live = await readJob(nomad, key);
    if (live?.JobModifyIndex === index) return { result: 'registered', version: live, live };
    const { versions, undone } = await readHistory(nomad, key);
    if (undone.some((one) => one.JobModifyIndex === index)) return { result: 'overtaken' };
    const at = (wanted: number): LiveJob | undefined => versions.find((one) => one.JobModifyIndex === wanted);
    const version = at(index) ?? at(baseIndex);
    return version ? { result: 'registered', version, live: versions[0] ?? version } : { result: 'vanished' };
  }
}

/**
 * Whether the version after `baseIndex` is the job that `jobFor` gives. The job carries no mark of ours, so Nomad is
 * asked: two jobs are the same if each differs from the live one in the same way.
 */
export async function findSubmitted(
  nomad: NomadClient,
  key: JobKey,
  baseIndex: number,
  jobFor: (candidate: LiveJob) => Job,
): Promise<Submitted | 'untouched'> {
  for (let tries = 0; tries < 3; tries++) {
    const versions = await readVersions(nomad, key);
    const [live] = versions;
    if ((live?.JobModifyIndex ?? 0) === baseIndex) return 'untouched';
    const version = versions.findLast((one) => one.JobModifyIndex > baseIndex);
    if (!live || !version) break;
    const [ours, theirs] = await Promise.all([
      changesAgainst(nomad, key, jobFor(version), live),
      version === live ? [] : changesAgainst(nomad, key, version, live),
    ]);
    if (ours === null || theirs === null) continue;
    return isDeepStrictEqual(ours, theirs) ? { result: 'registered', version, live } : { result: 'overtaken' };
  }
  return { result: 'overtaken' };
}

/** Null if `live` is no longer the newest version. */
export async function changesAgainst(
  nomad: NomadClient,
  key: JobKey,
  job: Job,
  live: LiveJob,
): Promise<RawChange[] | null> {
  const plan = await planJob(nomad, key, job);
  return plan.JobModifyIndex === live.JobModifyIndex ? describeChanges(plan.Diff, job, live) : null;
}

export function pinOf(live: LiveJob, keepCount: JobSettings['keepCount']): Pin {
  const idle = groupsOf(live).filter((group) => group.Count === 0 && isKept(group, keepCount));
  return {
    createIndex: live.CreateIndex,
    version: live.Version,
    jobModifyIndex: live.JobModifyIndex,
    fingerprint: hash('sha256', stableJson(essenceOf(live, keepCount), 'drop')).slice(0, 32),
    size: sizeOf(live),
    checked: mayAilWhileRunning(live),
    ...(idle.length > 0 && { scaledToZero: idle.map(({ Name }) => Name) }),
  };
}

/** One that is to replace a failed allocation stays pending for the whole reschedule delay. */
export function isUpcoming({ Status, TriggeredBy }: Evaluation): boolean {
  return Status === 'pending' && TriggeredBy !== 'alloc-failure';
}

/** Stops a job and waits for the scheduler to act on that, or it would see only the version that follows. */
export async function stopAndSettle(nomad: NomadClient, key: JobKey, signal: AbortSignal): Promise<void> {
  await stopJob(nomad, key);
  for (
    const deadline = performance.now() + STOP_PATIENCE;
    performance.now() < deadline;
    await sleep(100, undefined, { signal })
  ) {
    const pending = (await readEvaluations(nomad, key)).some(isUpcoming);
    if (!pending && !(await readAllocations(nomad, key)).some(isLive)) return;
  }
}
