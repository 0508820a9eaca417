/** Judges a version whose allocations are missing while Nomad is doing nothing about it. */
import { kindOf, type LiveJob, runsToCompletion } from '../model/job.js';
import { verdictOf } from '../model/record.js';
import { type Ended, type Evidence, explained, type Judgement, type Underway } from './evidence.js';
import { nanosToMs } from '../model/duration.js';

/** How long Nomad must have been doing nothing before missing allocations count as gone for good. */
const QUIET = 5000;

export function unplaceableVerdict(reasons: readonly string[]): Ended {
  return { verdict: verdictOf('unplaceable', explained('unplaceable', reasons), { reasons, final: false }) };
}

/** Whether Nomad still has an evaluation that it finished for this version. */
export function wasScheduled(job: LiveJob, { evaluations }: Evidence): boolean {
  return evaluations.some((one) => one.CreateIndex >= job.JobModifyIndex && one.Status === 'complete');
}

/** `unplaced`: some group has no allocation of this version at all. */
export function judgeSilence(
  job: LiveJob,
  evidence: Evidence,
  underway: Underway,
  { unplaced }: { readonly unplaced: boolean },
): Judgement {
  const times = [...evidence.evaluations, ...evidence.allocations].map((one) => nanosToMs(one.ModifyTime));
  const changesIn = times.reduce((a, b) => Math.max(a, b), 0) + QUIET - evidence.now;
  if (changesIn > 0) return { ...underway, changesIn };
  const kind = kindOf(job);
  const { healthy, desired, reasons } = underway;
  // The scheduler passes over nodes that are ineligible or down without a word.
  const passedOver = (kind === 'system' && healthy === 0) || (kind === 'sysbatch' && unplaced);
  if (passedOver && wasScheduled(job, evidence)) {
    return unplaceableVerdict([`no eligible node runs v${job.Version}`, ...reasons]);
  }
  const batch = runsToCompletion(kind);
  const short = `${healthy} of ${desired} allocations ${batch ? 'are known to have succeeded' : 'are healthy'}`;
  const state = healthy < desired ? short : 'allocations of an older version still run';
  const hint = !batch && healthy === 0 ? '; "drover retry --restart" starts it anew, or else a purge and a retry' : '';
  const summary = `cannot tell how v${job.Version} went: ${state}, and Nomad is doing nothing more${hint}`;
  return { verdict: verdictOf('unknown', summary, { final: batch, reasons }) };
}
