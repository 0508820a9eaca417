import { redactorFor, UNMASKED } from '../../decide/redactor.js';
import type { FollowPolicy } from '../../decide/step.js';
import { parseDuration } from '../../model/duration.js';
import { DroverError, UnavailableError } from '../../model/errors.js';
import type { JobKey } from '../../model/identity.js';
import { kindOf, type LiveJob } from '../../model/job.js';
import { isGood } from '../../model/outcome.js';
import { DEFAULT_JOB_SETTINGS } from '../../model/project.js';
import type { Verdict } from '../../model/record.js';
import { isNomadError } from '../../nomad/errors.js';
import { readJob, type Registration } from '../../nomad/jobs.js';
import { readStderrTail } from '../../nomad/rollouts.js';
import { followRollout, type Look } from '../../kinds/job/follow.js';
import { submitJob } from '../../kinds/job/submit.js';
import type { Invocation } from './connect.js';
import type { Flags } from './flags.js';

/** Read before anything is written, so that a bad flag changes nothing. */
export function policyOf(flags: Flags): FollowPolicy {
  const given = flags.text('timeout');
  const timeout = given === undefined ? DEFAULT_JOB_SETTINGS.timeout : parseDuration(given);
  if (!timeout) throw new DroverError(`-timeout takes a duration such as 10m, not "${given}"`);
  return {
    timeout,
    placementTimeout: DEFAULT_JOB_SETTINGS.placementTimeout,
    onUnplaceable: flags.isOn('exit-on-failure') ? 'fail' : 'wait',
    promoteAfter: flags.count('canary-auto-promote') * 1000 || null,
    waitForPromotion: true,
    soak: 0,
    verify: [],
    verifyFor: null,
  };
}

/** Registers the job, and gives the version that has its spec. */
export async function register(
  { cluster, log }: Invocation,
  key: JobKey,
  registration: Registration,
): Promise<LiveJob> {
  const submitted = await submitJob(cluster.nomad, key, registration);
  if (submitted.result === 'overtaken') {
    throw new DroverError('someone else changed the job just now, so nothing was registered', 'Try again.');
  }
  if (submitted.result !== 'registered') throw new DroverError('the job was purged as soon as it was registered');
  const { Version, JobModifyIndex } = submitted.version;
  const same = JobModifyIndex === registration.baseIndex;
  log.write('info', same ? `Nomad saw nothing to change, and keeps v${Version}` : `registered v${Version}`);
  return submitted.version;
}

/** Follows a version until it has a verdict, and logs the way there. True if the verdict is good. */
export async function follow(
  invocation: Invocation,
  key: JobKey,
  job: LiveJob,
  policy: FollowPolicy,
): Promise<boolean> {
  const { cluster, log } = invocation;
  const start = {
    pin: { createIndex: job.CreateIndex, version: job.Version },
    kind: kindOf(job),
    // It has been in sight since it was registered, or else is no work of this command's.
    isKnown: true,
    clock: { startedAt: cluster.nomad.now(key.region), healthyAt: null },
    verdict: null,
  };
  const told = new Set<string>();
  let state = '';
  for await (const look of followRollout(cluster, {
    key,
    start,
    policy: () => policy,
    signal: new AbortController().signal,
  })) {
    const { progress, verdict } = look;
    const redact = invocation.flags.isOn('show-secrets') ? UNMASKED : redactorFor([...log.secrets], job);
    if (look.promoted) log.write('info', 'promoted the canaries');
    for (const reason of (verdict ?? progress)?.reasons ?? []) {
      if (!told.has(reason)) log.write('warn', redact(reason));
      told.add(reason);
    }
    if (verdict) return conclude(invocation, key, { ...look, verdict }, redact);
    const now = progress ? `${progress.phase}, ${progress.healthy}/${progress.desired} healthy` : state;
    if (now !== state) log.write('info', (state = now));
  }
  throw new Error('a rollout ended without a verdict');
}

async function conclude(
  { cluster, log }: Invocation,
  key: JobKey,
  { verdict, culprit }: Look & { verdict: Verdict<string> },
  redact: (text: string) => string,
): Promise<boolean> {
  const good = isGood(verdict.outcome);
  // These commands keep no ledger, so they cannot tell which secrets a job holds.
  if (culprit && !good && log.masks)
    log.write('info', `"nomad alloc logs -stderr ${culprit.allocation}" has the task's output`);
  const tail = culprit && !good && !log.masks ? await readStderrTail(cluster.nomad, key, culprit) : [];
  for (const line of tail) log.write('warn', `stderr of task "${culprit?.task}": ${redact(line)}`);
  log.write(good ? 'info' : 'error', redact(verdict.summary), { outcome: verdict.outcome });
  return good;
}

/** Starts one run of a parameterized or periodic job, and follows it. */
export async function runChild(
  invocation: Invocation,
  launch: () => Promise<JobKey>,
  policy: FollowPolicy,
): Promise<boolean> {
  const key = await launch().catch((error: unknown) => {
    if (!isNomadError(error, 'transient')) throw error;
    throw new UnavailableError(error.message, 'The run may have started all the same: look before you try again.');
  });
  invocation.log.jobId = key.id;
  invocation.log.write('info', 'started');
  const child = await readJob(invocation.cluster.nomad, key);
  if (!child) throw new DroverError('the run was purged before its result was seen');
  return follow(invocation, key, child, policy);
}
