/** A version that is live and unverified must get its verdict, even if Git's newest commit no longer gives the job. */
import { keyText } from '../model/identity.js';
import type { JobRecord } from '../model/record.js';
import { isSameSpec } from './action.js';
import type { Entry } from './entry.js';
import { leavingJobs, type Survey } from './survey.js';

/** Whether its verification or its rollback has yet to end. */
export function isUnderWay({ rollout: { pin, verification, undo, verdict } }: JobRecord): boolean {
  return pin !== null && (verification ?? undo) !== undefined && !verdict?.final;
}

/** Whether no entry is going to follow that: its file is broken, it is not pruned yet, or its change is refused. */
export function isStray(record: JobRecord, entry: Entry | undefined, survey: Survey): boolean {
  const isBroken = (): boolean => survey.problems.some(({ file, id }) => file === record.file || id === record.key.id);
  if (!entry) return isBroken() || leavingJobs(survey).includes(keyText(record.key));
  const { finding, state } = entry;
  if (!finding.spec) return state.is === 'blocked';
  return state.is === 'settled' && !finding.unfinished && !isSameSpec(record, finding.spec);
}
