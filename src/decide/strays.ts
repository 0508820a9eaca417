/** A version that is live and unverified must get its verdict, even if Git's newest commit no longer gives the job. */
import { type JobKey, keyText } from '../model/identity.js';
import type { JobRecord } from '../model/record.js';
import { entryLabel, type JobResult, type Progress } from '../model/report.js';
import { isSameSpec } from './action.js';
import type { Assessment } from './assessment.js';
import { awaitsLook, type Entry } from './entry.js';
import { goodVersionsOf } from './rollback.js';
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
  return [`${keyText(key)}: an earlier commit's rollout is not over: ${phase}`, ...reasons.slice(0, 1)].join('; ');
}

/** Whether Git has gone back from the record's version to one that ran well. Its canaries are then no longer wanted. */
export function isWithdrawn(assessment: Assessment | undefined): boolean {
  const { record, desired } = assessment ?? {};
  if (!record || !desired || isSameSpec(record, desired)) return false;
  return goodVersionsOf(record).some(({ spec }) => spec !== null && isSameSpec(spec, desired));
}

/** A job has one line in a report, which then tells of its earlier rollout too. */
export function withStrays(results: readonly JobResult[], strays: readonly JobResult[]): JobResult[] {
  const left = new Map(strays.map((one) => [entryLabel(one), one]));
  const told = results.map((result) => {
    const stray = left.get(entryLabel(result));
    if (!stray) return result;
    left.delete(entryLabel(result));
    return {
      ...result,
      summary: `${result.summary}; an earlier commit's rollout is ${stray.outcome}: ${stray.summary}`,
    };
  });
  return [...told, ...left.values()];
}

/** Warns of each version without a final verdict whose job's line is about a later commit. */
export function straysBehind(
  lines: readonly (JobResult & { commit: string | null })[],
  records: readonly JobRecord[],
): string[] {
  return records.filter(isUnderWay).flatMap(({ key, commit, rollout: { pin, verdict } }) => {
    const isHidden = lines.some(
      (one) => entryLabel(one) === keyText(key) && one.version === null && one.commit !== commit,
    );
    const state = verdict?.summary ?? `v${pin?.version} has no verdict yet`;
    return isHidden ? `${keyText(key)}: an earlier commit's rollout is not over: ${state}` : [];
  });
}
