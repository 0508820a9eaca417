/** Judges a version whose allocations are missing while Nomad is doing nothing about it. */
import { kindOf, type LiveJob, runsToCompletion } from '../model/job.js';
import type { Allocation } from '../model/live.js';
import { verdictOf } from '../model/record.js';
import { stableJson } from '../model/stable-json.js';
import { type Ended, type Evidence, explained, type Judgement, nanosToMs, type Underway } from './evidence.js';

/** How long Nomad must have been doing nothing before missing allocations count as gone for good. */
const QUIET = 5000;

export function unplaceableVerdict(reasons: readonly string[]): Ended {
  return { verdict: verdictOf('unplaceable', explained('unplaceable', reasons), { reasons, final: false }) };
}

/** Whether Nomad still has an evaluation that it finished for this version. */
export function wasScheduled(job: LiveJob, { evaluations }: Evidence): boolean {
  return evaluations.some((one) => one.CreateIndex >= job.JobModifyIndex && one.Status === 'complete');
}

export function judgeSilence(job: LiveJob, evidence: Evidence, underway: Underway): Judgement {
  const times = [...evidence.evaluations, ...evidence.allocations].map((one) => nanosToMs(one.ModifyTime));
  const changesIn = times.reduce((a, b) => Math.max(a, b), 0) + QUIET - evidence.now;
  if (changesIn > 0) return { ...underway, changesIn };
  const kind = kindOf(job);
  const { healthy, desired, reasons } = underway;
  // The scheduler passes over nodes that are ineligible or down without a word.
  if ((kind === 'system' || kind === 'sysbatch') && healthy === 0 && wasScheduled(job, evidence)) {
    return unplaceableVerdict([`no eligible node runs v${job.Version}`, ...reasons]);
  }
  const batch = runsToCompletion(kind);
  const short = `${healthy} of ${desired} allocations ${batch ? 'are known to have succeeded' : 'are healthy'}`;
  const state = healthy < desired ? short : 'allocations of an older version still run';
  const summary = `cannot tell how v${job.Version} went: ${state}, and Nomad is doing nothing more`;
  return { verdict: verdictOf('unknown', summary, { final: batch, reasons }) };
}

/**
 * Nomad does not run a sysbatch job again for a version that leaves its tasks as they were, and the finished
 * allocations keep their old version. They are this version's run all the same.
 */
export function withInheritedRuns(job: LiveJob, evidence: Evidence): Evidence {
  const { allocations, versions } = evidence;
  const placedAnew = allocations.some((one) => one.JobVersion === job.Version);
  if (kindOf(job) !== 'sysbatch' || placedAnew || !wasScheduled(job, evidence)) return evidence;
  const work = ({ TaskGroups, Meta }: LiveJob): string => stableJson([TaskGroups, Meta]);
  const alike = new Set(versions.filter((one) => work(one) === work(job)).map((one) => one.Version));
  const inherit = (one: Allocation): Allocation =>
    alike.has(one.JobVersion) ? { ...one, JobVersion: job.Version } : one;
  return { ...evidence, allocations: allocations.map(inherit) };
}
