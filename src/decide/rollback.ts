/** Which version a job goes back to, and what comes of that. */
import { shortSha } from '../model/identity.js';
import { groupsOf, type Job, keepsRunning, type LiveJob, runsToCompletion } from '../model/job.js';
import { isGood } from '../model/outcome.js';
import {
  type EarlierVersion,
  type HistoryEntry,
  holds,
  isAllFromGit,
  isPruned,
  type JobRecord,
  type Pin,
  type Rollout,
  type Undo,
  type Verdict,
  verdictOf,
} from '../model/record.js';
import { isKept, isSameButForCounts, withLiveCounts, withoutBookkeeping } from './counts.js';
import { hasFailedCheck } from './readings.js';

/** Of the good ones, and as many again of the others. */
const MOST_VERSIONS = 6;

/** Oldest first. The rollout's own spec is among them only for an earlier verdict on it. A record that has no list has its history. */
export function earlierVersionsOf(record: JobRecord): readonly EarlierVersion[] {
  return record.earlierVersions ?? notedEarlierVersions(record, []);
}

export function goodVersionsOf(record: JobRecord): EarlierVersion[] {
  return earlierVersionsOf(record).filter(
    ({ failed, fingerprint, commit }) => !failed && (fingerprint ?? commit) !== null,
  );
}

/** Whether the rollout has made no version, and is about a spec that has gone well. */
export function isKnownVersion(record: JobRecord, { cause, baseIndex, pin }: Rollout): boolean {
  const wasThere = cause === 'found' || baseIndex === pin?.jobModifyIndex;
  return wasThere && goodVersionsOf(record).some(({ fingerprint }) => fingerprint === pin?.fingerprint);
}

function latestOf(versions: readonly EarlierVersion[]): EarlierVersion[] {
  return versions.filter(
    (one, at) => versions.slice(at).filter(({ failed }) => !failed === !one.failed).length <= MOST_VERSIONS,
  );
}

/** Whether it is a record from before there was such a list, and its history has something to put in one. */
export function lacksEarlierVersions(record: JobRecord): boolean {
  if (record.earlierVersions || runsToCompletion(record.kind) || isPruned(record) || record.released) return false;
  const isOther = ({ version }: HistoryEntry): boolean => version !== null && version !== record.rollout.pin?.version;
  return record.history.some(isOther) && deployedBefore(record).length > 0;
}

/** The list that the history gives, with the fingerprints of those versions that Nomad has `kept`. */
export function notedEarlierVersions(record: JobRecord, kept: readonly Pin[]): EarlierVersion[] {
  const { pin } = record.rollout;
  const noted = deployedBefore(record).flatMap(({ isOfEarlierJob, ...ended }): EarlierVersion[] => {
    const same = kept.find((one) => one.version === ended.version && one.createIndex === (pin ?? one).createIndex);
    const fingerprint = same && !isOfEarlierJob ? same.fingerprint : null;
    if (fingerprint) return fingerprint === pin?.fingerprint ? [] : [{ ...ended, fingerprint, spec: null }];
    // The record's own commit gives its own spec now, whatever other values made of it then.
    return [{ ...ended, commit: ended.commit === record.commit ? null : ended.commit, fingerprint, spec: null }];
  });
  return latestOf(noted);
}

type Ended = Pick<EarlierVersion, 'version' | 'commit' | 'failed'>;

/** A job that is purged counts from 0 again, so a number from before that stands for another version now. */
function deployedBefore({ history, rollout }: JobRecord): (Ended & { readonly isOfEarlierJob: boolean })[] {
  const sincePrune = history.slice(history.findLastIndex(({ event }) => event === 'pruned') + 1);
  const deployed = sincePrune.flatMap(({ event, version, commit }): Ended[] =>
    /^(deployed|failed|rolled-back|rollback-failed|superseded)$/.test(event) && version !== null
      ? [{ version, commit, ...(event !== 'deployed' && { failed: true }) }]
      : [],
  );
  // A version's last verdict is the one that counts.
  const ended = deployed.filter(({ version, commit }, at) => {
    const next = deployed[at + 1];
    return next?.version !== version || next.commit !== commit;
  });
  return ended
    .filter(({ version }) => version !== rollout.pin?.version)
    .map((one) => ({
      ...one,
      isOfEarlierJob:
        one.version > (rollout.pin?.version ?? Infinity) ||
        ended.slice(ended.indexOf(one) + 1).some(({ version }) => version <= one.version),
    }));
}

/** `record` with the list that a pass has noted for it, unless it has gained one since. */
export function withNoted(record: JobRecord, { earlierVersions }: Pick<JobRecord, 'earlierVersions'>): JobRecord {
  return earlierVersions && !record.earlierVersions ? { ...record, earlierVersions } : record;
}

/** Those that have the version's spec, oldest first. */
export function commitsOf({ commit, formerCommits = [] }: Pick<EarlierVersion, 'commit' | 'formerCommits'>): string[] {
  return [...formerCommits, ...(commit === null ? [] : [commit])];
}

export function knownByCommitAlone(record: JobRecord): (EarlierVersion & { readonly commit: string })[] {
  return earlierVersionsOf(record).flatMap(({ commit, ...one }) =>
    one.fingerprint === null && commit !== null ? [{ ...one, commit }] : [],
  );
}

/** What the record that follows this one is to remember. */
export function earlierVersionsAfter(record: JobRecord): readonly EarlierVersion[] {
  const { pin, verdict, undo } = record.rollout;
  if (runsToCompletion(record.kind)) return [];
  if (isPruned(record)) return earlierVersionsOf(record).map(asGivenUp);
  const spec = { specHash: record.specHash, inputs: { hash: record.inputs.hash } };
  const postponed = record.rollout.verification?.postponed;
  const failed = !verdict || !isGood(verdict.outcome) || (pin?.size === 0 && postponed !== undefined);
  const { checks, formerCommits } = record;
  const judged = {
    ...(checks && { checks }),
    ...(formerCommits && { formerCommits }),
    ...(hasFailedLaterChecks(record) && { failedLater: true }),
  };
  const commit = record.commit ?? formerCommits?.at(-1) ?? null;
  const origin = { commit, spec, ...(isAllFromGit(record) && { fromGit: true }) };
  const own = pin && { version: pin.version, fingerprint: pin.fingerprint, ...origin, ...judged };
  const isRestoredBad = verdict?.outcome === 'rollback-failed' || undo?.to.failed === true;
  // What someone made of a version after reverting to it is no version of Drover's.
  const isAsItWas = undo?.by !== 'revert' || undo.pin?.fingerprint === undo.to.fingerprint;
  const restored = (verdict?.outcome === 'rolled-back' || isRestoredBad) &&
    isAsItWas &&
    undo?.pin && {
      firstVersion: undo.to.version,
      ...undo.to,
      ...(undo.to.failedLater && { failedLater: verdict?.outcome !== 'rollback-failed' && undo.by === 'check' }),
      version: undo.pin.version,
      fingerprint: undo.pin.fingerprint,
    };
  const added: EarlierVersion[] = [
    ...(own ? [{ ...own, ...(failed ? { failed } : postponed && { postponed }) }] : []),
    ...(restored ? [{ ...restored, ...(isRestoredBad && { failed: true }) }] : []),
  ];
  // What once ran well is not forgotten for want of a new verdict.
  const isOutweighed = (one: EarlierVersion): boolean => !hasRunWell(one) || (one.failed === true && holds(verdict));
  const isReplaced = (one: EarlierVersion): boolean =>
    hasFailedSince(one, record) ||
    added.some(({ fingerprint, failed }) => fingerprint === one.fingerprint && (!failed || isOutweighed(one)));
  // A spec that has failed or was rolled back is good no longer, however well it once did.
  const isDiscredited = ({ spec, failed }: EarlierVersion): boolean =>
    spec?.specHash === record.specHash && (undo !== undefined || (!failed && holds(verdict)));
  const kept = versionsPast(record, undoneTo(record)).filter((one) => !isReplaced(one) && !isDiscredited(one));
  return latestOf([...kept.map((one) => (owesVerdict(record, one) ? withoutChecks(one) : one)), ...added]);
}

/** Whether a good version's checks have begun again and have no verdict. It is not green again until they have one. */
function owesVerdict({ specHash, rollout: { verification, verdict } }: JobRecord, one: EarlierVersion): boolean {
  const isOpen = verification !== undefined && !verification.returns && !verdict?.final;
  return isOpen && !one.failed && !one.postponed && one.spec?.specHash === specHash;
}

function withoutChecks({ checks: _, ...version }: EarlierVersion): EarlierVersion {
  return version;
}

/** Where the record's rollback goes, unless it has ended without making a version. */
export function undoneTo({ rollout: { undo, verdict } }: JobRecord): EarlierVersion | undefined {
  return undo?.pin || !verdict ? undo?.to : undefined;
}

/** A version that a rollback has restored has no `auto_revert`, and so another fingerprint than its spec has in Git. */
function isSameVersion(a: EarlierVersion, b: EarlierVersion): boolean {
  return (
    (a.fingerprint !== null && a.fingerprint === b.fingerprint) ||
    (a.spec !== null && a.spec.specHash === b.spec?.specHash)
  );
}

/** Going back to `to` also undoes each version that ran well after it. */
export function passedOver(record: JobRecord, to: EarlierVersion | undefined): EarlierVersion[] {
  const earlier = earlierVersionsOf(record);
  const at = earlier.findLastIndex(({ commit, version }) =>
    commit === null ? version === to?.version : commit === to?.commit,
  );
  const isLater = ({ firstVersion = Infinity }: EarlierVersion): boolean =>
    firstVersion > (to?.firstVersion ?? to?.version ?? -1);
  const isOther = (one: EarlierVersion): boolean => !to || !isSameVersion(one, to);
  return at < 0 ? [] : earlier.slice(at + 1).filter((one) => hasRunWell(one) && isLater(one) && isOther(one));
}

/** The earlier versions, once someone has gone back to `to`. */
export function versionsPast(record: JobRecord, to: EarlierVersion | undefined): EarlierVersion[] {
  const passed = passedOver(record, to).map(({ version, commit }) => `${version} ${commit}`);
  return earlierVersionsOf(record).map((one) =>
    passed.includes(`${one.version} ${one.commit}`) ? asGivenUp(one) : one,
  );
}

/** It is kept only so that a revert to it is known. */
function asGivenUp({ failedLater: _, ...version }: EarlierVersion): EarlierVersion {
  return { ...version, failed: true };
}

/** Whether a revert to `to` is news for a job that is held or rolled back: it leaves behind one more version that ran well. */
export function goesFurtherBack(record: JobRecord, to: EarlierVersion): boolean {
  const { undo } = record.rollout;
  const left = passedOver(record, undoneTo(record)).length;
  const isOwnRollback = undo !== undefined && (isSameVersion(to, undo.to) || to.fingerprint === undo.pin?.fingerprint);
  return !isOwnRollback && passedOver(record, to).length > left;
}

/** For a record whose version is to be judged again. Its last verdict counts until there is a new one. */
export function beforeJudgingAgain(record: JobRecord): JobRecord {
  return record.rollout.verdict?.final ? { ...record, earlierVersions: earlierVersionsAfter(record) } : record;
}

export function hasRunWell({ failed, failedLater }: EarlierVersion): boolean {
  return !failed || failedLater === true;
}

/** Whether its spec once ran well, and has since failed a check that left it running. */
function hasFailedLaterChecks(record: JobRecord): boolean {
  const { verification, verdict, undo } = record.rollout;
  const isSpared = !undo && verdict?.outcome === 'failed' && !verification?.restores && hasFailedCheck(verification);
  return isSpared && earlierVersionsOf(record).some((one) => hasRunWell(one) && one.spec?.specHash === record.specHash);
}

/** Whether the rollback to it has failed. */
function hasFailedSince(one: EarlierVersion, { rollout: { undo, verdict } }: JobRecord): boolean {
  if (verdict?.outcome !== 'rollback-failed' || !undo) return false;
  return one.version === undo.to.version || (one.fingerprint !== null && one.fingerprint === undo.to.fingerprint);
}

/** Whether a good version is on its way back, which nothing may interrupt. */
export function isGoingBack({ rollout: { undo, verdict } }: JobRecord): boolean {
  return undo !== undefined && !undo.to.failed && !verdict?.final;
}

/** The version that a rollback, by Drover or by Nomad, has put back. */
export function restoredVersion(record: JobRecord): EarlierVersion | undefined {
  const { undo, verdict } = record.rollout;
  if (verdict?.outcome !== 'rolled-back') return undefined;
  return undo?.to ?? goodVersionsOf(record).findLast(({ spec }) => spec?.specHash !== record.specHash);
}

/** The last good version that has another spec than the one that runs. Null if there is none. */
export function lastGoodVersion(record: JobRecord): EarlierVersion | null {
  const all = goodVersionsOf(record).filter((one) => !hasFailedSince(one, record));
  const isOwn = ({ spec }: EarlierVersion): boolean => spec?.specHash === record.specHash;
  // After a rollback, another one goes further back.
  const running = restoredVersion(record);
  const isRunning = (one: EarlierVersion): boolean =>
    one.spec ? one.spec.specHash === running?.spec?.specHash : one.commit === running?.commit;
  const end = all.findIndex(isRunning);
  const older = end >= 0 ? all.slice(0, end) : all.filter(({ version }) => !running || version < running.version);
  return older.findLast((one) => !isOwn(one)) ?? null;
}

/**
 * Where a failed verification goes back to. That is never past a version which a later check failed and left running, since
 * no older one has passed that check either. Once Git has dropped the check, the version is good again.
 */
export function versionToRestore(record: JobRecord): EarlierVersion | null {
  const [all, good] = [earlierVersionsOf(record), lastGoodVersion(record)];
  const ran = all.findLast(({ failedLater, spec }) => failedLater && spec?.specHash !== record.specHash);
  if (!ran || (good && all.indexOf(good) > all.indexOf(ran))) return good;
  const { failed: _, failedLater: __, checks, ...cleared } = ran;
  return checks === record.checks ? ran : cleared;
}

/**
 * The version that Drover deployed earlier and that someone has put back, if the live one is such. `byCommit` is the
 * one whose commit gives the live job, for those that have no fingerprint.
 */
export function revertedTo(record: JobRecord, live: Pin, byCommit?: EarlierVersion | null): EarlierVersion | undefined {
  if (!isChangedSincePin(record, live)) return undefined;
  const same = earlierVersionsOf(record).filter(
    ({ fingerprint, spec }) => fingerprint === live.fingerprint && spec?.specHash !== record.specHash,
  );
  const found = same.findLast(({ failed }) => !failed) ?? same.at(-1) ?? byCommit;
  return found ? { ...found, fingerprint: live.fingerprint } : undefined;
}

export function isChangedSincePin({ rollout: { pin } }: JobRecord, live: Pin): boolean {
  return pin !== null && live.fingerprint !== pin.fingerprint;
}

/**
 * `good` with the counts that run now, so that going back shrinks nothing under load. A count that is 0, or that is all
 * there is to undo, goes back too, unless it belongs to an autoscaler.
 */
export function restorable(good: Job, live: LiveJob, keepCount: JobRecord['keepCount']): Job {
  const plain = (job: Job): LiveJob => unstopped(withoutAutoRevert(job)) as LiveJob;
  const isCountsOnly = isSameButForCounts(plain(good), plain(live));
  const kept = groupsOf(live).filter((group) => isKept(group, keepCount) || (!isCountsOnly && group.Count !== 0));
  return withLiveCounts(
    withoutBookkeeping(good),
    live,
    kept.map(({ Name }) => Name),
  );
}

/** A stop also turns the job's scaling policies off. */
export function unstopped(job: Job): Job {
  const TaskGroups = groupsOf(job).map((one) => ({
    ...one,
    Scaling: one.Scaling && { ...one.Scaling, Enabled: true },
  }));
  return { ...job, Stop: false, TaskGroups };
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

export function nameOfVersion({ version, commit }: EarlierVersion): string {
  return version >= 0 || commit === null ? `v${version}` : `commit ${shortSha(commit)}`;
}

/** From how the restored version stands, to the verdict on the one that was undone. Null while there is none. */
export function undoVerdict(
  undo: Undo,
  restored: Verdict<string> | null,
  kind: JobRecord['kind'],
): Verdict<string> | null {
  if (!restored) return null;
  const [to, isAsked] = [nameOfVersion(undo.to), undo.by !== 'check'];
  const reasons = [...undo.reasons, ...restored.reasons.map((reason) => `rollback: ${reason}`)];
  // Nomad's health says nothing of the checks that it may have failed.
  if (undo.to.failed && isGood(restored.outcome)) {
    const how = isAsked
      ? `reverted to ${to}, which is no good version,`
      : `failed, and went back to ${to}, which had failed too`;
    return verdictOf('failed', `${how}${undo.why}`, { reasons });
  }
  if (isGood(restored.outcome) || (restored.outcome === 'superseded' && !keepsRunning(kind))) {
    const rolledBackTo = undo.to.version >= 0 ? undo.to.version : null;
    return verdictOf('rolled-back', `${isAsked ? '' : 'failed but '}rolled back to ${to}${undo.why}`, {
      reasons,
      rolledBackTo,
    });
  }
  const flaw = undo.to.failed && !restored.final ? ', which is no good version,' : '';
  const start = `${isAsked ? '' : 'failed, and '}the rollback to ${to}${flaw}`;
  const hasFailed = ['failed', 'rolled-back', 'rollback-failed'].includes(restored.outcome) && restored.final;
  const state = hasFailed
    ? isAsked
      ? 'failed'
      : 'failed too'
    : restored.outcome === 'awaiting-promotion'
      ? 'awaits "drover promote"'
      : restored.outcome === 'unplaceable'
        ? 'cannot be placed'
        : restored.final
          ? 'did not finish'
          : 'has not finished';
  return verdictOf(
    hasFailed ? 'rollback-failed' : 'failed',
    `${start} ${state}${isAsked ? '; it was asked for' : ''}${undo.why}`,
    { reasons, final: restored.final },
  );
}
