/** Which version a job goes back to, and what comes of that. */
import { shortSha } from '../model/identity.js';
import { groupsOf, type Job, keepsRunning, type LiveJob, runsToCompletion } from '../model/job.js';
import { isGood } from '../model/outcome.js';
import {
  type GoodVersion,
  isPruned,
  type JobRecord,
  type Pin,
  type Undo,
  type Verdict,
  verdictOf,
} from '../model/record.js';
import { stableJson } from '../model/stable-json.js';
import { essenceOf, isKept, withLiveCounts, withoutBookkeeping } from './counts.js';

const MOST_GOOD_VERSIONS = 6;

/** Oldest first, and without the rollout's own. A record that has no list has its history. */
export function earlierGoodVersions(record: JobRecord): readonly GoodVersion[] {
  return record.goodVersions ?? notedGoodVersions(record, []);
}

/** Whether it is a record from before there was such a list, and its history has something to put in one. */
export function lacksGoodVersions(record: JobRecord): boolean {
  if (record.goodVersions || runsToCompletion(record.kind) || isPruned(record) || record.released) return false;
  return deployedBefore(record).length > 0;
}

/** The list that the history gives, with the fingerprints of those versions that Nomad has `kept`. */
export function notedGoodVersions(record: JobRecord, kept: readonly Pin[]): GoodVersion[] {
  const { pin } = record.rollout;
  const noted = deployedBefore(record).flatMap(({ version, commit, isOfEarlierJob }): GoodVersion[] => {
    const same = kept.find((one) => one.version === version && one.createIndex === (pin ?? one).createIndex);
    const fingerprint = same && !isOfEarlierJob ? same.fingerprint : null;
    const isOther = fingerprint ? fingerprint !== pin?.fingerprint : commit !== null && commit !== record.commit;
    return isOther ? [{ version, commit, fingerprint, spec: null }] : [];
  });
  return noted.slice(-MOST_GOOD_VERSIONS);
}

/** A job that is purged counts from 0 again, so a number from before that stands for another version now. */
function deployedBefore({
  history,
  rollout,
}: JobRecord): { version: number; commit: string | null; isOfEarlierJob: boolean }[] {
  const deployed = history.flatMap(({ event, version, commit }) =>
    event === 'deployed' && version !== null ? [{ version, commit }] : [],
  );
  const earlier = deployed.filter(({ version }) => version !== rollout.pin?.version);
  return earlier.map((one) => ({
    ...one,
    isOfEarlierJob:
      one.version > (rollout.pin?.version ?? Infinity) ||
      deployed.slice(deployed.indexOf(one) + 1).some(({ version }) => version <= one.version),
  }));
}

/** `record` with the list that a pass has noted for it, unless it has gained one since. */
export function withNoted(record: JobRecord, { goodVersions }: Pick<JobRecord, 'goodVersions'>): JobRecord {
  return goodVersions && !record.goodVersions ? { ...record, goodVersions } : record;
}

export function knownByCommitAlone(record: JobRecord): (GoodVersion & { readonly commit: string })[] {
  return earlierGoodVersions(record).flatMap(({ commit, ...one }) =>
    one.fingerprint === null && commit !== null ? [{ ...one, commit }] : [],
  );
}

/** What the record that follows this one is to remember. */
export function goodVersionsAfter(record: JobRecord): readonly GoodVersion[] {
  const { pin, verdict, undo } = record.rollout;
  if (runsToCompletion(record.kind) || isPruned(record)) return [];
  const spec = { specHash: record.specHash, inputs: { hash: record.inputs.hash } };
  const good = verdict &&
    isGood(verdict.outcome) &&
    pin && { version: pin.version, commit: record.commit, fingerprint: pin.fingerprint, spec };
  const restored = verdict?.outcome === 'rolled-back' &&
    undo?.pin && { ...undo.to, version: undo.pin.version, fingerprint: undo.pin.fingerprint };
  const last = good || restored;
  // A spec that was rolled back is good no longer, however well it once did.
  const kept = earlierGoodVersions(record).filter(
    (one) => !(last && one.fingerprint === last.fingerprint) && !(undo && one.spec?.specHash === record.specHash),
  );
  return (last ? [...kept, last] : kept).slice(-MOST_GOOD_VERSIONS);
}

/** The last good version that has another spec than the one that runs. Null if there is none. */
export function lastGoodVersion(record: JobRecord): GoodVersion | null {
  const { undo, verdict } = record.rollout;
  const all = earlierGoodVersions(record);
  const isOwn = ({ spec }: GoodVersion): boolean => spec?.specHash === record.specHash;
  // After a rollback, by Drover or by Nomad, another one goes further back.
  const running = verdict?.outcome !== 'rolled-back' ? undefined : (undo?.to ?? all.findLast((one) => !isOwn(one)));
  const isRunning = (one: GoodVersion): boolean =>
    one.spec ? one.spec.specHash === running?.spec?.specHash : one.commit === running?.commit;
  const end = all.findIndex(isRunning);
  const older = end >= 0 ? all.slice(0, end) : all.filter(({ version }) => !running || version < running.version);
  return older.findLast((one) => !isOwn(one)) ?? null;
}

/**
 * The version that Drover deployed earlier and that someone has put back, if the live one is such. `byCommit` is the
 * one whose commit gives the live job, for those that have no fingerprint.
 */
export function revertedTo(record: JobRecord, live: Pin, byCommit?: GoodVersion | null): GoodVersion | undefined {
  if (!isChangedSincePin(record, live)) return undefined;
  const found =
    earlierGoodVersions(record).findLast(
      ({ fingerprint, spec }) => fingerprint === live.fingerprint && spec?.specHash !== record.specHash,
    ) ?? byCommit;
  return found ? { ...found, fingerprint: live.fingerprint } : undefined;
}

export function isChangedSincePin({ rollout: { pin } }: JobRecord, live: Pin): boolean {
  return pin?.createIndex === live.createIndex && live.fingerprint !== pin.fingerprint;
}

/**
 * `good` with the counts that run now, so that going back shrinks nothing under load. A count that is 0, or that is all
 * there is to undo, goes back too, unless it belongs to an autoscaler.
 */
export function restorable(good: Job, live: LiveJob, keepCount: JobRecord['keepCount']): Job {
  const essence = (job: Job): string => stableJson(essenceOf(job as LiveJob, ['*']), 'drop');
  const isCountsOnly = essence(good) === essence(live);
  const kept = groupsOf(live).filter((group) => isKept(group, keepCount) || (!isCountsOnly && group.Count !== 0));
  return withLiveCounts(
    withoutBookkeeping(good),
    live,
    kept.map(({ Name }) => Name),
  );
}

/**
 * Nomad calls the version that is being escaped stable, and would bring it back if the restored one failed. That mark
 * cannot be taken away: setting it on a version that is no longer the newest makes that version the live job.
 */
export function withoutAutoRevert(job: Job): Job {
  const off = <T extends Pick<Job, 'Update'>>(part: T): T =>
    part.Update?.AutoRevert ? { ...part, Update: { ...part.Update, AutoRevert: false } } : part;
  return { ...off(job), TaskGroups: groupsOf(job).map(off) };
}

export function nameOfGood({ version, commit }: GoodVersion): string {
  return version >= 0 || commit === null ? `v${version}` : `commit ${shortSha(commit)}`;
}

/** From how the restored version stands, to the verdict on the one that was undone. Null while there is none. */
export function undoVerdict(
  undo: Undo,
  restored: Verdict<string> | null,
  kind: JobRecord['kind'],
): Verdict<string> | null {
  if (!restored) return null;
  const [to, isAsked] = [nameOfGood(undo.to), undo.by !== 'check'];
  const reasons = [...undo.reasons, ...restored.reasons.map((reason) => `rollback: ${reason}`)];
  if (isGood(restored.outcome) || (restored.outcome === 'superseded' && !keepsRunning(kind))) {
    const rolledBackTo = undo.to.version >= 0 ? undo.to.version : null;
    return verdictOf('rolled-back', `${isAsked ? '' : 'failed but '}rolled back to ${to}${undo.why}`, {
      reasons,
      rolledBackTo,
    });
  }
  const start = isAsked ? `the rollback to ${to}` : `failed, and the rollback to ${to}`;
  const hasFailed = ['failed', 'rolled-back', 'rollback-failed'].includes(restored.outcome) && restored.final;
  const state = hasFailed
    ? isAsked
      ? 'failed'
      : 'failed too'
    : restored.outcome === 'awaiting-promotion'
      ? 'awaits promotion'
      : restored.final
        ? 'did not finish'
        : 'has not finished';
  return verdictOf(
    hasFailed ? 'rollback-failed' : 'failed',
    `${start} ${state}${isAsked ? ', as asked' : ''}${undo.why}`,
    { reasons, final: restored.final },
  );
}
