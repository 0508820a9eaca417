/** A verdict holds only for the checks that it was reached under, so a record knows which those were. */
import { isBad, isGood } from '../model/outcome.js';
import type { JobSettings } from '../model/project.js';
import { type JobRecord, type Verdict, verdictOf, withHistory } from '../model/record.js';
import type { Assessment } from './assessment.js';

type Checks = Pick<JobSettings, 'checksMark'>;

export function withChecks(record: JobRecord, { checksMark }: Checks): JobRecord {
  if (record.checks === checksMark) return record;
  const { checks: _, ...rest } = record;
  return checksMark === undefined ? rest : { ...rest, checks: checksMark };
}

/** Checks do not judge a version that already runs well, so it stands under whichever Git has. */
export function takesAnyChecks({ rollout: { verdict, undo } }: JobRecord): boolean {
  return !undo && verdict?.final === true && isGood(verdict.outcome);
}

/** Whether what the record says of the job was found under other checks than those that Git has for it. */
export function hasOtherChecks({ record, desired }: Pick<Assessment, 'record' | 'desired'>): boolean {
  return record?.rollout.verification !== undefined && record.checks !== desired.settings.checksMark;
}

/** Whether its verdict may be owed to other checks than those of `commit`, even if the record is back at those. */
export function mayBeForeign(assessment: Pick<Assessment, 'record' | 'desired'>, commit: string | undefined): boolean {
  const { record } = assessment;
  return (
    hasOtherChecks(assessment) || (record?.rollout.verification?.handovers !== undefined && record.commit !== commit)
  );
}

/** Whether a verification that `ours` describes has been handed over to other checks. */
export function isJudgedOtherwise(stored: JobRecord, ours: JobRecord): boolean {
  return stored.rollout.verification?.handovers !== ours.rollout.verification?.handovers;
}

/** For an open verification whose checks `commit` has changed. It begins again, and its verdict is that commit's. */
export function handedOver(record: JobRecord, settings: Checks, commit: string | null, at: number): JobRecord {
  const { verification, verdict, undo, pin } = record.rollout;
  if (!verification || undo || verdict?.final || record.checks === settings.checksMark) return record;
  const { returns, ...open } = verification;
  const afresh = {
    ...open,
    ...(returns && UNDOES_NOTHING),
    handovers: (open.handovers ?? 0) + 1,
    canariesPassed: false,
    queries: [],
  };
  const closed =
    verdict && isBad(verdict.outcome)
      ? record
      : withHistory(record, { at, event: 'superseded', summary: unverified(pin?.version).summary });
  const rollout = { ...record.rollout, verification: afresh, verdict: null };
  return withChecks({ ...closed, commit, rollout }, settings);
}

/** For a version that Git has gone back to. A failure must not go back further than anyone has asked. */
export const UNDOES_NOTHING = { restores: false, promotes: true } as const;

export function unverified(version: number | undefined): Verdict {
  return verdictOf('superseded', `a later commit changed the checks before v${version} had passed them`);
}
