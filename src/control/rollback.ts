/** `drover rollback`. The record says so first, so that an operator neither heals the job nor loses the thread. */
import { withUndo } from '../decide/records.js';
import {
  earlierVersionsAfter,
  commitsOf,
  goodVersionsOf,
  isGoingBack,
  lastGoodVersion,
  nameOfVersion,
  restorable,
  restoredVersion,
  withoutAutoRevert,
} from '../decide/rollback.js';
import type { FollowPolicy } from '../decide/step.js';
import { followUndo, keptVersion, loadGood, type Recall } from '../kinds/job/restore.js';
import { changesAgainst, pinOf } from '../kinds/job/submit.js';
import type { Work } from '../kinds/kind.js';
import { readable } from '../ledger/ledger.js';
import { DroverError } from '../model/errors.js';
import { type JobKey, keyText, shortSha } from '../model/identity.js';
import { type Job, type LiveJob, runsToCompletion } from '../model/job.js';
import type { JobSettings } from '../model/project.js';
import { type EarlierVersion, isIntent, type JobRecord, remadePin, type Undo } from '../model/record.js';
import { readVersions } from '../nomad/jobs.js';
import {
  type Actor,
  happeningOf,
  managedRecord,
  note,
  requireSameRollout,
  requireSeen,
  SEE_STATUS,
  type Seen,
} from './actor.js';

const NO_JOB = { jobModifyIndex: 0, fingerprint: '' };
const RETRY_STANDS = 'The next pass will submit what Git has, as a retry asked. To prevent that, revert the commit.';
const FINISH_FIRST = 'A running operator or the next sync finishes that. Roll back then, or revert the commit first.';

export interface RollbackRequest extends Seen {
  /** `vN`, or a commit or its start. */
  readonly to?: string;
  /** Both are asked only if neither Nomad nor the record will do. Without `recall`, that is left to whoever follows. */
  readonly recall?: Recall;
  readonly resolve?: (start: string) => Promise<string | null>;
}

/** Gives the record with the rollback in it. Whoever then follows that, registers the version. */
export async function beginRollback(actor: Actor, key: JobKey, request: RollbackRequest): Promise<JobRecord> {
  const { cluster, asker } = actor;
  const [record, versions] = [await managedRecord(cluster, key), await readVersions(cluster.nomad, key)];
  const [live, name] = [versions[0], keyText(key)];
  const { pin, undo: earlier } = record.rollout;
  // Asking twice must not go back twice.
  if (isGoingBack(record) && request.to === undefined) return withoutRetry(actor, record);
  if (runsToCompletion(record.kind))
    throw new DroverError(
      `${name} is a batch job, and going back would run it again`,
      'Revert the commit if you mean that.',
    );
  if (!live && !pin)
    throw new DroverError(`${name} is not in Nomad`, record.retry ? RETRY_STANDS : 'Revert the commit, and sync.');
  if (isIntent(record)) throw new DroverError(`${name} is being registered`, FINISH_FIRST);
  if (!pin || (live && (earlier?.pin ?? pin).createIndex !== live.CreateIndex))
    throw new DroverError(`${name} has no version of Drover's to undo`, SEE_STATUS);
  requireSeen(request, { version: live?.Version ?? pin.version, commit: record.commit });
  const to = request.to === undefined ? await usualTarget(actor, record, live) : await named(request, record, versions);
  const { recall } = request;
  const job = recall
    ? (await loadGood({ cluster, recall }, record, { good: to, versions })).job
    : keptVersion(to, versions, record.keepCount);
  if (job && live && (await runsAs(actor, record, job, live))) {
    const cancelled = await cancelRetry(actor, record);
    throw new DroverError(`${name} already runs as ${nameOfVersion(to)} has it${cancelled}`, SEE_STATUS);
  }
  const { jobModifyIndex, fingerprint } = live ? pinOf(live, record.keepCount) : NO_JOB;
  const why = ` by ${asker.by}${asker.reason === null ? '' : `: ${asker.reason}`}`;
  const undo: Undo = {
    why,
    reasons: [],
    by: 'person',
    to,
    base: { jobModifyIndex, fingerprint },
    pin: null,
    startedAt: cluster.nomad.now(key.region),
  };
  const ledger = cluster.ledger(key.region);
  await ledger.updateRecord(key, (latest) => {
    requireSameRollout(latest, record);
    return latest.rollout.undo?.startedAt === earlier?.startedAt ? withUndo(latest, undo, asker) : undefined;
  });
  await cluster.ledger(key.region).poke();
  return readable(ledger.record(key)) ?? record;
}

async function runsAs({ cluster }: Actor, { key, keepCount }: JobRecord, job: Job, live: LiveJob): Promise<boolean> {
  const forms = [job, withoutAutoRevert(job)].map((one) => restorable(one, live, keepCount));
  const changes = await Promise.all(forms.map((one) => changesAgainst(cluster.nomad, key, one, live)));
  return changes.some((one) => one?.length === 0);
}

/** A job that is gone or stopped, as by a restart that was cut short, gets back the version that a rollback had given it. */
async function usualTarget(actor: Actor, record: JobRecord, live: LiveJob | undefined): Promise<EarlierVersion> {
  const [{ key, rollout, retry }, isDown] = [record, !live || live.Stop];
  const [name, good] = [keyText(key), (isDown && restoredVersion(record)) || lastGoodVersion(record)];
  if (rollout.verdict?.outcome === 'rolled-back' && !isDown)
    throw new DroverError(
      `${name} has already been rolled back${await cancelRetry(actor, record)}`,
      good ? `To go further back, add --to ${argumentFor(good, record)}.` : SEE_STATUS,
    );
  if (good) return good;
  const problem = `${name} has no earlier good version with another spec`;
  // Without its retry, the job would stay stopped.
  if (isDown && retry) throw new DroverError(problem, RETRY_STANDS);
  throw new DroverError(
    `${problem}${await cancelRetry(actor, record)}`,
    `Name a version or a commit with --to${rollout.undo ? `, or put Git's version back with "drover retry ${name}"` : ''}.`,
  );
}

function argumentFor(version: EarlierVersion, { rollout }: JobRecord): string {
  return version.commit !== null && (remadePin(rollout) || version.version < 0)
    ? shortSha(version.commit)
    : `v${version.version}`;
}

/** The later request wins, also where the rollback that it asks for has begun or is over. */
async function withoutRetry(actor: Actor, record: JobRecord): Promise<JobRecord> {
  const [{ cluster }, { key }] = [actor, record];
  if (record.retry === null) return record;
  await note(cluster, key, happeningOf(actor, 'rollback', 'cancelled the retry'), (latest) => {
    requireSameRollout(latest, record);
    return { ...latest, retry: null };
  });
  return readable(cluster.ledger(key.region).record(key)) ?? record;
}

/** For a rollback that has nothing else to do. Gives the words to add to its refusal. */
async function cancelRetry(actor: Actor, record: JobRecord): Promise<string> {
  await withoutRetry(actor, record);
  return record.retry === null ? '' : ', and its retry is now cancelled';
}

async function named(
  { to = '', resolve }: RollbackRequest,
  record: JobRecord,
  versions: readonly LiveJob[],
): Promise<EarlierVersion> {
  // A version that has failed can be asked for, and is no better for that.
  const good = goodVersionsOf(record);
  const failed = earlierVersionsAfter(record).filter((one) => one.failed);
  const find = (test: (one: EarlierVersion) => boolean): EarlierVersion | undefined =>
    good.findLast(test) ?? failed.findLast(test);
  if (/^v\d{1,9}$/i.test(to)) {
    const version = Number(to.slice(1));
    const kept = versions.find(({ Version }) => Version === version);
    const fingerprint = kept ? pinOf(kept, record.keepCount).fingerprint : null;
    const known = find((one) => one.version === version || (kept !== undefined && one.fingerprint === fingerprint));
    const commit =
      record.history.findLast((one) => one.version === version && one.event === 'deployed')?.commit ?? null;
    if (!known && !kept && commit === null)
      throw new DroverError(
        `neither Nomad nor the ledger has ${to} of ${keyText(record.key)}`,
        'Name its commit instead.',
      );
    const found = { commit, spec: null, ...known, version, fingerprint: fingerprint ?? known?.fingerprint ?? null };
    // After a purge, someone else's version may have the number.
    return found.fromGit && found.fingerprint !== known?.fingerprint ? { ...found, fromGit: false } : found;
  }
  if (!/^[\da-f]{7,64}$/i.test(to))
    throw new DroverError(
      '--to is neither a version nor a commit',
      'Write it as v3, or as at least 7 characters of a commit id.',
    );
  const known = find((one) => commitsOf(one).some((commit) => commit.startsWith(to.toLowerCase())));
  const commit = known ? null : await resolve?.(to);
  if (known) return known;
  if (!commit)
    throw new DroverError(`there is no commit ${to} here`, 'Run it in a checkout that has the commit, or give --repo.');
  return { version: -1, commit, fingerprint: null, spec: null };
}

/** With no render at hand, the job's secrets are not known. */
export function followRollback(
  { cluster }: Actor,
  record: JobRecord,
  { recall, settings }: { recall: Recall; settings: () => JobSettings },
): Work {
  const policy = (): FollowPolicy => ({ ...settings(), waitForPromotion: false });
  return followUndo({ cluster, recall, signal: new AbortController().signal, policy }, record);
}
