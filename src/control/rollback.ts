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
  withoutAutoRevert,
} from '../decide/rollback.js';
import type { FollowPolicy } from '../decide/step.js';
import { followUndo, keptVersion, loadGood, type Recall } from '../kinds/job/restore.js';
import { changesAgainst, pinOf } from '../kinds/job/submit.js';
import type { Work } from '../kinds/kind.js';
import { readable } from '../ledger/ledger.js';
import { DroverError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import { type LiveJob, runsToCompletion } from '../model/job.js';
import type { JobSettings } from '../model/project.js';
import type { EarlierVersion, JobRecord, Undo } from '../model/record.js';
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

const RETRY_STANDS =
  'The next pass will submit what Git has, as a retry asked. To prevent that, revert the commit or run "nomad job revert".';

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
  const { pin, undo: earlier, verdict } = record.rollout;
  // Asking twice must not go back twice.
  if (isGoingBack(record) && request.to === undefined) return withoutRetry(actor, record);
  if (runsToCompletion(record.kind))
    throw new DroverError(
      `${name} is a batch job, and going back would run it again`,
      'Revert the commit if you mean that.',
    );
  if (!live || live.Stop)
    throw new DroverError(`${name} is not running`, record.retry ? RETRY_STANDS : 'Revert the commit, and sync.');
  if (!pin || pin.createIndex !== live.CreateIndex)
    throw new DroverError(`${name} has no version of Drover's to undo`, SEE_STATUS);
  requireSeen(request, { version: live.Version, commit: record.commit });
  if (verdict?.outcome === 'rolled-back' && request.to === undefined) {
    const further = lastGoodVersion(record);
    throw new DroverError(
      `${name} has already been rolled back${await cancelRetry(actor, record)}`,
      further ? `To go further back, add --to ${nameOfVersion(further)}.` : SEE_STATUS,
    );
  }

  const to = request.to === undefined ? lastGoodVersion(record) : await named(request, record, versions);
  if (!to)
    throw new DroverError(
      `${name} has no earlier good version with another spec${await cancelRetry(actor, record)}`,
      `Name a version or a commit with --to${earlier ? `, or put Git's version back with "drover retry ${name}"` : ''}.`,
    );
  const { recall } = request;
  const job = recall
    ? (await loadGood({ cluster, recall }, record, { good: to, versions })).job
    : keptVersion(to, versions, record.keepCount);
  const forms = job ? [job, withoutAutoRevert(job)].map((one) => restorable(one, live, record.keepCount)) : [];
  const changes = await Promise.all(forms.map((one) => changesAgainst(cluster.nomad, key, one, live)));
  if (changes.some((one) => one?.length === 0)) {
    const cancelled = await cancelRetry(actor, record);
    throw new DroverError(`${name} already runs as ${nameOfVersion(to)} has it${cancelled}`, SEE_STATUS);
  }
  const { jobModifyIndex, fingerprint } = pinOf(live, record.keepCount);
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
    return { commit, spec: null, ...known, version, fingerprint: fingerprint ?? known?.fingerprint ?? null };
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
