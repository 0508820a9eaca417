/** Turns records and decisions into the results that people read. */
import type { DesiredJob, RenderProblem } from '../model/desired.js';
import { describeError, DroverError, UnavailableError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import { keepsRunning } from '../model/job.js';
import { isGood, type Outcome } from '../model/outcome.js';
import { isHeld, type JobRecord, type Rollout } from '../model/record.js';
import { entryLabel, type JobEntry, type JobResult, locate } from '../model/report.js';
import type { Redacted } from '../model/secrets.js';
import { compareText } from '../model/text.js';
import { notConverging } from './action.js';
import type { Assessment } from './assessment.js';
import { sinceVerdict, withPresent } from './moved-on.js';
import { redactorFor } from './redactor.js';

interface Located {
  readonly key: JobKey;
  readonly file: string;
}

export function plainResult(
  { key, file }: Located,
  outcome: Outcome,
  summary: string,
  reasons: readonly Redacted[] = [],
): JobResult {
  const { kind, region, namespace, id } = key;
  const result = {
    region,
    namespace,
    id,
    file,
    summary,
    outcome,
    held: false,
    version: null,
    rolledBackTo: null,
    reasons,
  };
  return kind ? { kind, ...result } : result;
}

export function problemResult(problem: RenderProblem): JobResult {
  const { summary, outcome } = problem;
  return { ...locate(problem), summary, outcome, held: false, version: null, rolledBackTo: null, reasons: [] };
}

/** Only a mistake in the user's files is `invalid`. Whatever else goes wrong says nothing about the job. */
export function failureAction(
  error: unknown,
  desired: Pick<DesiredJob, 'secrets'>,
): Extract<Assessment['action'], { do: 'report' }> {
  const outcome = error instanceof DroverError && !(error instanceof UnavailableError) ? 'invalid' : 'unknown';
  return { do: 'report', outcome, summary: redactorFor(desired.secrets, null)(describeError(error)) };
}

const RESTART = '; it already is as Git has it, so only "drover retry --restart" starts it anew';

function wasFoundDown({ cause, verdict, undo, verification }: Rollout): boolean {
  return cause === 'found' && verdict?.outcome === 'failed' && verdict.final && !undo && !verification?.window;
}

/** The verdict as it was given; null if there is none yet. */
export function rolloutResult(job: Located, rollout: Rollout): JobResult | null {
  const { verdict, pin, diverges } = rollout;
  if (!verdict) return null;
  const { outcome, reasons, rolledBackTo } = verdict;
  const caveat = diverges.length > 0 && isGood(outcome) ? `, but ${notConverging(diverges)}` : '';
  const summary = `${verdict.summary}${caveat}${wasFoundDown(rollout) ? RESTART : ''}`;
  return Object.assign(plainResult(job, outcome, summary, reasons), { version: pin?.version ?? null, rolledBackTo });
}

export function recordedResult(record: JobRecord, job: Located = record): JobResult | null {
  const result = rolloutResult(job, record.rollout);
  return result && isHeld(record) && record.retry === null ? { ...result, held: true } : result;
}

/** A good verdict that this pass had no part in. */
export function asUnchanged(result: JobResult): JobResult {
  if (result.outcome !== 'deployed' && result.outcome !== 'completed') return result;
  if (result.kind) return { ...result, outcome: 'unchanged', summary: 'matches Git' };
  const summary =
    result.outcome === 'completed' ? `v${result.version} has already run` : `v${result.version} matches Git`;
  return { ...result, outcome: 'unchanged', summary };
}

/** The result of a job that needs no work; null if it does. */
export function settledResult(assessment: Assessment): JobResult | null {
  const { desired, record, action, presence, inspection } = assessment;
  if (presence?.trouble) {
    const { outcome, summary, reasons } = presence.trouble;
    return { ...plainResult(desired, outcome, summary, reasons), version: record?.rollout.pin?.version ?? null };
  }
  if (action.do === 'keep') {
    const recorded = record && recordedResult(record, desired);
    return recorded && withPresent(recorded, sinceVerdict(assessment));
  }
  if (action.do !== 'report') return null;
  const version = action.outcome === 'drifted' ? (record?.rollout.pin?.version ?? null) : null;
  const isOff = inspection !== null && (inspection.live?.stopped ?? true);
  const isDown = action.outcome === 'drifted' && isOff && record !== null && keepsRunning(record.kind);
  return {
    ...plainResult(desired, action.outcome, action.summary),
    version,
    ...(action.waitsFor && { needsPerson: true }),
    ...(isDown && { down: true }),
  };
}

/** The outcome that dependants and prunes go by. */
export function outcomeForOthers(result: JobResult | null | undefined): Outcome | undefined {
  return result?.down ? 'failed' : result?.outcome;
}

/** By region, namespace and id, whatever order the files or Nomad had them in. */
export function inReportOrder<Entry extends Omit<JobEntry, 'summary'>>(entries: readonly Entry[]): Entry[] {
  return entries
    .map((entry) => ({ entry, label: entryLabel(entry) }))
    .sort((a, b) => compareText(a.label, b.label) || compareText(a.entry.file, b.entry.file))
    .map(({ entry }) => entry);
}
