/** A verdict holds only for the checks that it was reached under, so a record knows which those were. */
import { keepsRunning } from '../model/job.js';
import { isBad } from '../model/outcome.js';
import type { JobSettings } from '../model/project.js';
import { type JobRecord, type Pin, type Rollout, type Verdict, verdictOf, withHistory } from '../model/record.js';
import { newVerification, type Verification } from '../model/verification.js';
import { hasFailedCheck } from './readings.js';
import { beforeJudgingAgain, earlierVersionsOf, hasRunWell } from './rollback.js';

type Checks = Pick<JobSettings, 'checksMark'>;

const MOST_FORMER_COMMITS = 8;

/** For a version that Git has gone back to. A failure must not go back further than anyone has asked. */
export const UNDOES_NOTHING = { restores: false, promotes: true } as const;

export const VERIFIED_AGAIN = { event: 'verify', summary: 'its checks have changed, so it is verified again' } as const;

export function withChecks(record: JobRecord, { checksMark }: Checks): JobRecord {
  const { checks: _, ...rest } = record;
  return checksMark === undefined ? rest : { ...rest, checks: checksMark };
}

/** Whether the record's rollout has checks, or should have, and they are not those that Git has for the job. */
export function hasOtherChecks({ kind, checks, rollout }: JobRecord, { checksMark }: Checks): boolean {
  return keepsRunning(kind) && checks !== checksMark && (rollout.verification ?? checksMark) !== undefined;
}

/** Whether its version has yet to face Git's checks. One that went well owes nothing once they are taken away. */
export function owesChecks(record: JobRecord, settings: Checks): boolean {
  const { verdict, verification, undo } = record.rollout;
  if (!hasOtherChecks(record, settings)) return false;
  // A rollback that has yet to begin is called off, since its reason may be gone.
  if (undo) return undo.by === 'check' && undo.pin === null && !verdict?.final;
  if (!verdict?.final) return true;
  if (verdict.outcome === 'deployed') return settings.checksMark !== undefined;
  return verdict.outcome === 'failed' && hasFailedCheck(verification);
}

/** Whether a person or a commit has asked for a new verdict on a version that had one. The old one is not to be shown. */
export function isReopened({ rollout: { verdict, undo, rechecks, verification } }: JobRecord): boolean {
  return verdict === null && !undo && (rechecks === true || verification?.handovers !== undefined);
}

/** Whether a verification that `ours` describes has been handed over to other checks. */
export function isJudgedOtherwise(stored: JobRecord, ours: JobRecord): boolean {
  return stored.rollout.verification?.handovers !== ours.rollout.verification?.handovers;
}

/** For a version whose checks `commit` has changed. They begin again, and their verdict is that commit's. */
export function handedOver(record: JobRecord, settings: Checks, commit: string | null, at: number): JobRecord {
  if (!owesChecks(record, settings)) return record;
  const { undo: _, ...before } = record.rollout;
  const { verification, verdict, pin, cause } = before;
  const isOpen = !verdict?.final && (verification !== undefined || cause === 'git' || cause === 'retry');
  const isCutShort = isOpen && !(verdict && isBad(verdict.outcome));
  const closed = isCutShort
    ? withHistory(record, { at, event: 'superseded', summary: unverified(pin?.version).summary })
    : beforeJudgingAgain(record);
  const again = begunAgain(verification ?? newVerification(at, { restores: isOpen }), record);
  const rollout = isOpen ? { ...before, verification: again } : asRunning(before, again, at);
  const next = withChecks({ ...withCommit(closed, commit), rollout: { ...rollout, verdict: null } }, settings);
  return withHistory(next, { at, ...VERIFIED_AGAIN });
}

/** For `retry --recheck` of the live version `pin`. It promotes or restores only as a verification that is still open would have. */
export function withRecheck(record: JobRecord, pin: Pin, at: number): JobRecord {
  const { undo, ...before } = record.rollout;
  const isOpen = !undo && (!before.verdict?.final || before.verification?.postponed !== undefined);
  const { restores = false, promotes, returns } = (isOpen ? before.verification : undefined) ?? {};
  const verification = { ...newVerification(at, { restores }), ...((promotes ?? returns) && UNDOES_NOTHING) };
  const clock = { startedAt: at, healthyAt: null };
  const rollout = { ...before, pin, verification, rechecks: true, verdict: null, clock };
  return { ...beforeJudgingAgain(record), retry: null, rollout };
}

/** A new check may be the mistake, so it undoes nothing that has run under the old ones. */
function asRunning(rollout: Rollout, verification: Verification, at: number): Rollout {
  const { verdict, soaks, pin, clock } = rollout;
  return {
    ...rollout,
    cause: 'found',
    planned: true,
    clock: verdict?.final ? { startedAt: at, healthyAt: null } : clock,
    soaks: soaks && verdict?.outcome !== 'deployed',
    verification: { ...verification, window: null, restores: verification.restores && pin?.size === 0 },
  };
}

/** The record's verification, for other checks. Only its smoke tests stand, since none may run twice. */
export function begunAgain({ returns, postponed: _, ...verification }: Verification, record: JobRecord): Verification {
  const ranWell = earlierVersionsOf(record).findLast(hasRunWell)?.spec?.specHash === record.specHash;
  return {
    ...verification,
    ...((returns ?? (ranWell && verification.restores)) && UNDOES_NOTHING),
    handovers: (verification.handovers ?? 0) + 1,
    canariesPassed: false,
    queries: [],
  };
}

/** `record` with its spec now `commit`'s to answer for. A commit that is green by that spec must still hear of a rollback. */
export function withCommit(record: JobRecord, commit: string | null): JobRecord {
  const { commit: former, formerCommits = [], history } = record;
  const wasGreen =
    record.rollout.verdict?.outcome === 'deployed' ||
    history.some((one) => one.commit === former && one.event === 'deployed');
  if (former === null || former === commit || !wasGreen) return { ...record, commit };
  return { ...record, commit, formerCommits: [...new Set([...formerCommits, former])].slice(-MOST_FORMER_COMMITS) };
}

export function unverified(version: number | undefined): Verdict {
  return verdictOf('superseded', `a later commit changed the checks before v${version} had passed them`);
}
