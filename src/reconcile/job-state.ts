/** Each job of a pass as reports see it. */
import { isSameSpec } from '../decide/action.js';
import { asUnchanged, plainResult, problemResult, recordedResult } from '../decide/results.js';
import { cleanCommit, describeOvertaking, type Survey } from '../decide/survey.js';
import type { RenderProblem } from '../model/desired.js';
import { keyText } from '../model/identity.js';
import { isGood } from '../model/outcome.js';
import type { JobEntry, JobResult, Progress } from '../model/report.js';
import type { OrphanState } from './pruner.js';
import type { Row } from './row.js';

export interface JobState {
  readonly entry: Omit<JobEntry, 'summary'>;
  /** Null while it is queued or rolling out. */
  readonly result: JobResult | null;
  readonly progress: Progress | null;
  /** The commit changed it. */
  readonly changed: boolean;
  /** Words for its commit status that stay the same on later passes. */
  readonly headline: string;
  /** No job record holds this result. */
  readonly standing: boolean;
  /** The commit deployed it, and it has gone down since. The commit's statuses keep to this. */
  readonly verdict?: Pick<JobState, 'result' | 'headline'>;
}

/** One pass calls `unchanged` what an earlier one deployed. The operator is all one pass. */
export function asReported(row: Row, result: JobResult, continuous: boolean): JobResult {
  return continuous || row.currentTask ? result : asUnchanged(result);
}

export function stateOfRow(row: Row, commit: string | null, continuous: boolean): JobState {
  const { desired, record, action, presence } = row.assessment;
  const { region, namespace, id } = desired.key;
  const { shown, currentTask: task } = row;
  const same = record !== null && isSameSpec(record, desired);
  const found = task ? task.found || shown?.outcome === 'unchanged' : same && record.rollout.cause === 'found';
  // A found version's number moves with an autoscaler, and is no news about the commit.
  const plain = shown !== null && found && isGood(shown.outcome) && shown.outcome !== 'drifted';
  const isDown = !task && Boolean(presence?.trouble);
  const isOwnRollout = same && record.history.some((one) => one.event === 'submit' && one.commit === commit);
  const verdict = isDown && isOwnRollout && record.commit === commit ? recordedResult(record, desired) : null;
  return {
    ...(verdict && { verdict: { result: verdict, headline: found ? 'matches Git' : verdict.summary } }),
    entry: { region, namespace, id, file: desired.file },
    result: shown && asReported(row, shown, continuous),
    progress: task && !task.result?.outcome.match(/^(deployed|completed|unchanged)$/) ? task.progress : null,
    changed: !same || record.commit === commit || isDown,
    headline: plain ? 'matches Git' : (shown?.summary ?? 'deploying'),
    standing:
      shown !== null &&
      (shown === row.setback?.result || (!task && (row.bar !== null || action.do === 'report' || isDown))),
  };
}

export function stateOfResult(result: JobResult): JobState {
  const { region, namespace, id, file, summary } = result;
  return {
    entry: { region, namespace, id, file },
    result,
    progress: null,
    changed: true,
    headline: summary,
    standing: true,
  };
}

export function stateOfProblem(problem: RenderProblem): JobState {
  return stateOfResult(problemResult(problem));
}

export function stateOfOrphan({ orphan: { record }, result }: OrphanState): JobState[] {
  if (result === undefined) return [];
  if (result) return [{ ...stateOfResult(result), standing: result.outcome !== 'pruned' }];
  const entry = { ...record.key, file: record.file };
  return [{ entry, result, progress: null, changed: true, headline: 'pruning', standing: false }];
}

/** A job that has no result, because it is still rolling out, is `unknown`. */
export function resultOf({ entry, result }: JobState): JobResult {
  const unfinished = {
    outcome: 'unknown',
    summary: 'it has no verdict yet',
    held: false,
    version: null,
    rolledBackTo: null,
    reasons: [],
  } as const;
  return result ?? { ...entry, ...unfinished };
}

/** A prune that a person confirmed since this commit's last pass left it waiting. */
export function statesOfConfirmed(survey: Survey, isWanted: (name: string) => boolean): JobState[] {
  return survey.pruned.flatMap(({ record }) => {
    const isNews = record.removal?.confirmed && record.commit === cleanCommit(survey) && !isWanted(keyText(record.key));
    const result = isNews && !survey.partial && survey.overtaken === null ? recordedResult(record) : null;
    return result ? [{ ...stateOfResult(result), standing: false }] : [];
  });
}

export function overtakenResult(row: Row, survey: Survey, newer: string): JobResult {
  const summary = `${describeOvertaking(survey, newer)}; --force applies this one all the same`;
  return plainResult(row.assessment.desired, 'superseded', summary);
}
