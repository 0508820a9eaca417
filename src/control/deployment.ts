/** `promote` and `abort`. Both act on one deployment by its id, so neither can reach a version that came after it. */
import type { Cluster } from '../cluster/cluster.js';
import { awaitsPromotion, deploymentOf, isActive, isRollback } from '../decide/judge.js';
import { maskedVerdict } from '../decide/reasons.js';
import { advanceRollout, isSameRollout } from '../decide/records.js';
import { redactorFor } from '../decide/redactor.js';
import { isGoingBack } from '../decide/rollback.js';
import { recordedResult } from '../decide/results.js';
import { followRollout } from '../kinds/job/follow.js';
import { describeError, DroverError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import type { LiveJob } from '../model/job.js';
import type { Deployment } from '../model/live.js';
import { isGood } from '../model/outcome.js';
import { DEFAULT_JOB_SETTINGS } from '../model/project.js';
import { holds, type JobRecord, type Verdict, tookOutsideValues } from '../model/record.js';
import type { JobResult, Progress } from '../model/report.js';
import { isNomadError } from '../nomad/errors.js';
import { readJob, readVersions } from '../nomad/jobs.js';
import { readDeployments, steerDeployment } from '../nomad/rollouts.js';
import {
  type Actor,
  happeningOf,
  managedRecord,
  note,
  refuseIfRollbackIsDue,
  requireSeen,
  SEE_STATUS,
  type Seen,
} from './actor.js';

export async function promote(actor: Actor, key: JobKey, seen: Seen): Promise<string> {
  const { live, deployment } = await activeDeployment(actor.cluster, key, { verb: 'promote', seen });
  if (!awaitsPromotion(deployment)) {
    throw new DroverError(`v${live.Version} of ${keyText(key)} has no canaries that await promotion`, SEE_STATUS);
  }
  await steer(actor.cluster, key, 'promote', deployment).catch((error: unknown) => {
    throw isNomadError(error, 'refused')
      ? new DroverError(error.message, 'Wait until the canaries are healthy.')
      : error;
  });
  const summary = `promoted the canaries of v${live.Version}`;
  await noteDone(actor, key, { event: 'promote', summary, version: live.Version });
  return summary;
}

export async function abort(actor: Actor, key: JobKey, seen: Seen): Promise<{ summary: string; version: number }> {
  const { live, deployment } = await activeDeployment(actor.cluster, key, { verb: 'abort', seen });
  await steer(actor.cluster, key, 'fail', deployment);
  const done = { summary: `aborted the rollout of v${live.Version}`, version: live.Version };
  await noteDone(actor, key, { event: 'abort', ...done });
  return done;
}

/** Follows an aborted rollout to the end of its rollback, and records that. Null if the ledger has no such rollout. */
export async function followAborted(
  cluster: Cluster,
  key: JobKey,
  version: number,
  onProgress: (progress: Progress) => void,
  signal: AbortSignal,
): Promise<JobResult | null> {
  const record = await managedRecord(cluster, key);
  const { pin } = record.rollout;
  if (!pin || !isAbout(record, version)) return null;
  const start = {
    ...record.rollout,
    pin,
    kind: record.kind,
    verification: undefined,
    clock: { startedAt: cluster.nomad.now(key.region), healthyAt: null },
  };
  const policy = { ...DEFAULT_JOB_SETTINGS, waitForPromotion: false };
  for await (const look of followRollout(cluster, { key, start, policy: () => policy, signal })) {
    if (look.progress) onProgress({ ...look.progress, reasons: [] });
    if (!look.verdict) continue;
    const rollout = { ...record.rollout, verdict: maskedBlind(look.verdict, record, look.live) };
    await cluster
      .ledger(key.region)
      .updateRecord(key, (now) =>
        isSameRollout(now, record) ? advanceRollout(now, rollout, cluster.nomad.now()) : undefined,
      );
    return recordedResult({ ...record, rollout });
  }
  return null;
}

async function activeDeployment(
  cluster: Cluster,
  key: JobKey,
  { verb, seen }: { verb: 'promote' | 'abort'; seen: Seen },
): Promise<{ live: LiveJob; deployment: Deployment }> {
  const { nomad } = cluster;
  const [record, live] = await Promise.all([managedRecord(cluster, key), readJob(nomad, key)]);
  const { rollout, commit } = record;
  // Read after the job, so that the failure which made this version is among them.
  const deployments = await readDeployments(nomad, key);
  const deployment = live && deploymentOf(live, { deployments });
  const mayAbort = live && deployment && isActive(deployment) && verb === 'abort';
  if (mayAbort && isRollback(live, { deployments, versions: await readVersions(nomad, key) })) {
    throw new DroverError(
      `v${live.Version - 1} of ${keyText(key)} has already failed, and Nomad is rolling it back`,
      'Aborting the rollback would leave the failed version running, so nothing was done.',
    );
  }
  if (verb === 'abort' && isGoingBack(record)) {
    refuseIfRollbackIsDue(record);
    throw new DroverError(
      `${keyText(key)} is being rolled back`,
      `Aborting that would leave the bad version running, so nothing was done. "drover retry ${keyText(key)}" puts Git's version back.`,
    );
  }
  const isCondemned = rollout.undo?.by === 'check' || (rollout.verification !== undefined && holds(rollout.verdict));
  if (verb === 'promote' && isCondemned && rollout.pin?.version === live?.Version) {
    throw new DroverError(
      `v${live?.Version} of ${keyText(key)} has failed its checks, so nothing was done`,
      rollout.undo
        ? 'If a check is at fault, correct it in Git.'
        : `If a check was at fault, "drover retry --recheck ${keyText(key)}" judges the version again.`,
    );
  }
  requireSeen(seen, { version: live?.Version, commit });
  if (live && deployment && isActive(deployment)) return { live, deployment };
  const soaking = verb === 'abort' && rollout.verdict === null && rollout.clock.healthyAt !== null;
  throw new DroverError(
    `${keyText(key)} has no deployment under way to ${verb}`,
    soaking
      ? 'It is soaking: "drover suspend" keeps it from the later stages, and "drover rollback" takes it back.'
      : SEE_STATUS,
  );
}

/** A call whose reply is lost may have been carried out, so the deployment has the last word. */
async function steer({ nomad }: Cluster, key: JobKey, verb: 'promote' | 'fail', { ID }: Deployment): Promise<void> {
  try {
    await steerDeployment(nomad, key, verb, ID);
  } catch (error) {
    const after = (await readDeployments(nomad, key).catch(() => [])).find((one) => one.ID === ID);
    if (!after || (verb === 'fail' ? after.Status !== 'failed' : awaitsPromotion(after))) throw error;
  }
}

/** Nomad has already acted, and an error must not suggest otherwise. */
async function noteDone(
  actor: Actor,
  key: JobKey,
  done: { event: string; summary: string; version: number },
): Promise<void> {
  const { cluster } = actor;
  const { event, summary, version } = done;
  try {
    await note(cluster, key, { ...happeningOf(actor, event, summary), version }, (record) =>
      isAbout(record, version) ? reopened(record, cluster.nomad.now(key.region)) : record,
    );
  } catch (error) {
    throw new DroverError(`${summary}, but could not record that: ${describeError(error)}`);
  }
}

/** Whether that version is the record's own or its rollback, and not one that somebody registered by hand. */
function isAbout({ rollout: { pin, verdict } }: JobRecord, version: number): boolean {
  if (pin?.version === version) return !(verdict && isGood(verdict.outcome));
  return pin?.version === version - 1 && holds(verdict) && !verdict?.final;
}

/** A rollout that was waiting for a person is under way again, with a fresh timeout. */
function reopened(record: JobRecord, now: number): JobRecord {
  const { rollout } = record;
  if (rollout.verdict === null || rollout.verdict.final || holds(rollout.verdict)) return record;
  return { ...record, rollout: { ...rollout, verdict: null, clock: { ...rollout.clock, startedAt: now } } };
}

/** With no render at hand, the job's secrets are not known, so if it has any, nothing that its tasks said is kept. */
function maskedBlind(verdict: Verdict<string>, record: JobRecord, live: LiveJob | null): Verdict {
  if (tookOutsideValues(record)) return { ...verdict, summary: verdict.summary.replace(/: .*/s, ''), reasons: [] };
  return maskedVerdict(verdict, redactorFor([], live));
}
