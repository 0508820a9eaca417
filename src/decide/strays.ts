/** A version that is live and unverified must get its verdict, even if Git's newest commit no longer gives the job. */
import { type JobKey, keyText } from '../model/identity.js';
import type { JobRecord } from '../model/record.js';
import type { Progress } from '../model/report.js';
import { isSameSpec } from './action.js';
import { awaitsLook, type Entry } from './entry.js';
import { leavingJobs, type Survey } from './survey.js';

/** Whether its verification or its rollback has yet to end. */
export function isUnderWay({ rollout: { pin, verification, undo, verdict } }: JobRecord): boolean {
  return pin !== null && (verification ?? undo) !== undefined && !verdict?.final;
}

/** Whether no entry is going to follow that: its file is broken or gone, or its next change is refused or kept back. */
export function isStray(record: JobRecord, entry: Entry | undefined, survey: Survey): boolean {
  const isBroken = (): boolean => survey.problems.some(({ file, id }) => file === record.file || id === record.key.id);
  if (!entry) return isBroken() || leavingJobs(survey).includes(keyText(record.key));
  const { finding, state, setback } = entry;
  if (state.is === 'running' || awaitsLook(entry)) return false;
  // New checks that are refused leave the old ones to judge it.
  if (finding.spec && isSameSpec(record, finding.spec))
    return finding.work === 'resume' && setback?.result.outcome === 'invalid';
  if (setback) return true;
  const isKeptBack = state.is === 'blocked' && (state.block.outcome === 'waiting' || state.block.outcome === 'skipped');
  return !finding.unfinished && (isKeptBack || (state.is === 'settled' && finding.spec !== null));
}

export function describeStray(key: JobKey, { phase, reasons }: Progress): string {
  return [`${keyText(key)}: an earlier commit's rollout has no verdict yet: ${phase}`, ...reasons.slice(0, 1)].join(
    '; ',
  );
}
