/**
 * Nomad does not run a sysbatch job again on a node where the new version leaves the tasks as they were, and does not ask
 * whether that node still qualifies. The finished allocation keeps its old version, and nothing records the decision.
 * So Drover asks the scheduler, in dry runs, which of those runs stand for the new version.
 */
import { groupsOf, type Job, kindOf, type LiveJob } from '../model/job.js';
import type { Allocation, Plan } from '../model/live.js';
import { plural } from '../model/text.js';
import { allocationsOf, isLive, schedulingOf, succeeded } from './allocations.js';
import { type Evidence, hasEnded, type Judgement } from './evidence.js';

/** The last runs on the nodes where this version has not run: those that succeeded, and the others. */
export function earlierRuns(job: LiveJob, evidence: Evidence): Allocation[][] {
  const own = allocationsOf(job, evidence);
  if (kindOf(job) !== 'sysbatch' || job.Stop || own.some(isLive) || schedulingOf(job, evidence).pending) return [];
  const oldestFirst = evidence.allocations.toSorted((a, b) => a.CreateIndex - b.CreateIndex);
  const last = [...new Map(oldestFirst.map((one) => [`${one.TaskGroup} ${one.NodeID}`, one])).values()];
  const earlier = last.filter((one) => !own.includes(one) && !isLive(one));
  const good = earlier.filter((one) => groupsOf(job).some((g) => g.Name === one.TaskGroup && succeeded(one, g)));
  return [good, earlier.filter((one) => !good.includes(one))].filter((runs) => runs.length > 0);
}

/** The job under an id that has no past, and held to the nodes of `runs`. Its plan counts those that still qualify. */
export function trialOn(job: LiveJob, id: string, runs: readonly Allocation[]): Job {
  const TaskGroups = groupsOf(job).map((group) => {
    const nodes = runs.filter(({ TaskGroup }) => TaskGroup === group.Name).map(({ NodeID }) => NodeID);
    const only = { LTarget: '${node.unique.id}', Operand: 'set_contains_any', RTarget: nodes.join(',') || 'none' };
    return { ...group, Constraints: [...(group.Constraints ?? []), only] };
  });
  return { ...job, ID: id, TaskGroups };
}

export interface Trial {
  readonly runs: readonly Allocation[];
  readonly plan: Plan;
}

/** `again` is the plan of the live job itself, in which a run that needs no repeating is an update in place. */
export function standingRuns(again: Plan, trials: readonly Trial[]): Allocation[] {
  const qualifying = ({ plan }: Trial, group: string): number =>
    plan.Annotations?.DesiredTGUpdates?.[group]?.Place ?? 0;
  const needsNoRun = (group: string): boolean =>
    (again.Annotations?.DesiredTGUpdates?.[group]?.InPlaceUpdate ?? 0) >=
    trials.reduce((sum, trial) => sum + qualifying(trial, group), 0);
  return trials.flatMap((trial) =>
    trial.runs.filter(({ TaskGroup }) => qualifying(trial, TaskGroup) > 0 && needsNoRun(TaskGroup)),
  );
}

/** Judges the live version with the runs that stand for it, and says so in the verdict. */
export function withStandingRuns(
  job: LiveJob,
  evidence: Evidence,
  judge: (evidence: Evidence) => Judgement,
): Judgement {
  const runs = job === evidence.versions[0] ? (evidence.standingRuns ?? []) : [];
  if (runs.length === 0) return judge(evidence);
  const asOwn = runs.map((one) => ({ ...one, JobVersion: job.Version, CreateIndex: job.JobModifyIndex }));
  const judgement = judge({ ...evidence, allocations: [...evidence.allocations, ...asOwn] });
  if (!hasEnded(judgement)) return judgement;
  const note =
    allocationsOf(job, evidence).length === 0
      ? "nothing ran, since Nomad saw no reason to repeat an earlier version's run"
      : `Nomad saw no reason to repeat ${plural(runs.length, 'run')} of an earlier version`;
  return { ...judgement, verdict: { ...judgement.verdict, summary: `${judgement.verdict.summary}; ${note}` } };
}
