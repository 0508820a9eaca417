/** What a sync would do, supposing that every rollout which it starts goes well. */
import { suspensionOf } from '../model/control.js';
import { keyText } from '../model/identity.js';
import { runsToCompletion } from '../model/job.js';
import { isGood, type Outcome } from '../model/outcome.js';
import { isPruned, isUnreadable } from '../model/record.js';
import { entryLabel, type JobResult, type PlanEntry, type PlanReport } from '../model/report.js';
import type { Assessment, Inspection } from './assessment.js';
import { isOwnRollback, uncommittedWarning } from './drift.js';
import { describeEffect } from './effect.js';
import { explained } from './evidence.js';
import { blockedResult, type Conditions, describeSuspension, gate, type Proposal } from './gate.js';
import { obstacleFinder } from './order.js';
import { decidePrunes } from './prune.js';
import {
  inReportOrder,
  outcomeForOthers,
  plainResult,
  problemResult,
  recordedResult,
  settledResult,
} from './results.js';
import { describeOvertaking, pruneContext, type Survey } from './survey.js';

export interface PlanOptions {
  readonly allowMassPrune: boolean;
  conditions(region: string): Conditions;
}

const BARE = { outcome: null, changes: [], effect: null, unplaceable: [], warnings: [] } as const;

function restarts({ action, record, inspection }: Assessment): boolean {
  const retries = action.do === 'apply' && action.cause === 'retry';
  return retries && record?.retry === 'restart' && inspection?.live?.stopped === false;
}

function gated(proposal: Exclude<Proposal, { do: 'follow' }>, options: PlanOptions): JobResult | null {
  const block = gate(proposal, options.conditions(proposal.key.region));
  return block && blockedResult(proposal, block, proposal.do);
}

/** What stops the job by itself, whatever it waits for. Null if nothing does. */
function ownResult(assessment: Assessment, options: PlanOptions): JobResult | null {
  const { desired, record, action, inspection } = assessment;
  if (action.do === 'resume') return record && recordedResult(record, desired);
  if (action.do !== 'apply') return settledResult(assessment);
  const waits = gated({ do: 'apply', key: desired.key, file: desired.file, obstacle: null }, options);
  if (waits) return waits;
  // Registering what already runs does nothing, so forcing a held spec only repeats its verdict.
  const unmoved =
    record?.rollout.verdict?.final && inspection?.live?.jobModifyIndex === record.rollout.pin?.jobModifyIndex;
  if (action.cause === 'retry' && unmoved && !inspection?.differs && !restarts(assessment)) {
    return recordedResult(record, desired);
  }
  const short = desired.settings.onUnplaceable === 'fail' ? (inspection?.unplaceable ?? []) : [];
  return short.length > 0 ? plainResult(desired, 'unplaceable', explained('it would not be registered', short)) : null;
}

const LOSES_CHANGE = 'a change that was made by hand in Nomad will be lost';

/** Whether Git's change replaces a live version that is neither the one that Drover deployed, nor Nomad's rollback of it. */
function losesChangeByHand({ action, record, inspection }: Assessment): boolean {
  const live = inspection?.live;
  if (action.do !== 'apply' || action.cause !== 'git' || !live) return false;
  if (!record || record.released || isPruned(record)) return !live.stopped;
  const { pin } = record.rollout;
  if (!pin || live.fingerprint === pin.fingerprint || live.jobModifyIndex === pin.jobModifyIndex) return false;
  return !isOwnRollback(record, inspection) && !(live.stopped && runsToCompletion(live.kind));
}

function describeApply(assessment: Assessment, { live, effect }: Inspection, after: readonly string[]): string {
  const order = after.length > 0 ? `; after ${after.join(', ')}` : '';
  if (restarts(assessment)) return `stops the job and registers it again, as "drover retry --restart" asked${order}`;
  const cause = assessment.action.do === 'apply' ? assessment.action.cause : 'git';
  const kind = live?.kind ?? (assessment.record?.rollout.pin ? assessment.record.kind : undefined);
  const reruns = kind !== undefined && runsToCompletion(kind);
  const what = {
    heal: 'undoes a change made by hand',
    retry: reruns ? 'runs again, on request' : 'tries again',
    git: reruns ? 'runs again' : live ? 'updates the job' : 'creates the job',
  };
  const loss = losesChangeByHand(assessment) ? `; ${LOSES_CHANGE}` : '';
  const effects = effect ? describeEffect(effect) : [];
  return `${what[cause]}${effects.length > 0 ? `: ${effects.join(', ')}` : ''}${loss}${order}`;
}

function entryFor(assessment: Assessment, result: JobResult | null, after: readonly string[]): PlanEntry {
  const { desired, inspection, action, record } = assessment;
  const base = { ...desired.key, file: desired.file, ...BARE, warnings: inspection?.warnings ?? [] };
  const details = inspection?.differs
    ? {
        changes: inspection.live ? inspection.changes : [],
        effect: inspection.effect,
        unplaceable: inspection.unplaceable,
        warnings: [...inspection.warnings, ...inspection.unplaceable],
      }
    : {};
  if (result && !isGood(result.outcome)) {
    const summary = result.held ? `held: ${result.summary}` : result.summary;
    return { ...base, ...details, action: 'blocked', outcome: result.outcome, summary };
  }
  if (action.do === 'apply' && inspection && (inspection.differs || restarts(assessment))) {
    return {
      ...base,
      ...details,
      ...(losesChangeByHand(assessment) && { warnings: [...(details.warnings ?? []), LOSES_CHANGE] }),
      action: inspection.live ? 'update' : 'create',
      summary: describeApply(assessment, inspection, after),
    };
  }
  if (result?.outcome === 'drifted')
    return { ...base, action: 'none', changes: inspection?.changes ?? [], summary: result.summary };
  const summary =
    action.do === 'resume'
      ? `its ${record?.rollout.clock.healthyAt === null ? 'rollout' : 'soak'} is under way`
      : record
        ? 'matches Git'
        : 'matches Git, and would be taken over as it runs';
  return { ...base, action: 'none', summary };
}

function blocked({ region, namespace, id, file, outcome, summary }: JobResult): PlanEntry {
  return { region, namespace, id, file, summary, ...BARE, action: 'blocked', outcome };
}

function plannedJobs({ assessments, unselected, order }: Survey, options: PlanOptions): PlanEntry[] {
  const own = new Map(assessments.map((one) => [keyText(one.desired.key), ownResult(one, options)]));
  const others = new Map(
    unselected.map((one) => [keyText(one.desired.key), outcomeForOthers(settledResult(one)) ?? 'waiting']),
  );
  const outcomeOf = (name: string): Outcome => outcomeForOthers(own.get(name)) ?? others.get(name) ?? 'deployed';
  const findObstacle = obstacleFinder(order, outcomeOf);
  return assessments.map((assessment) => {
    const name = keyText(assessment.desired.key);
    const { key, file } = assessment.desired;
    const obstacle = assessment.action.do === 'apply' ? findObstacle(name) : null;
    const behind = obstacle && gated({ do: 'apply', key, file, obstacle }, options);
    const result = behind?.outcome === 'skipped' ? behind : (own.get(name) ?? behind);
    const { soak } = assessment.desired.settings;
    const after = (order.get(name) ?? []).map((one) =>
      one.relation === 'earlier stage' && soak > 0 ? `${one.name} and its soak` : one.name,
    );
    return entryFor(assessment, result, after);
  });
}

function plannedPrunes(survey: Survey, jobs: readonly PlanEntry[], options: PlanOptions): PlanEntry[] {
  const down = new Set(
    survey.orphans.length === 0
      ? []
      : survey.assessments.flatMap((one) => (settledResult(one)?.down ? keyText(one.desired.key) : [])),
  );
  const others = jobs.map((job) => ({
    label: entryLabel(job),
    outcome: down.has(entryLabel(job)) ? 'failed' : (job.outcome ?? 'deployed'),
  }));
  const actions = decidePrunes(survey.orphans, pruneContext(survey, { allowMass: options.allowMassPrune, others }));
  return survey.orphans.flatMap(({ record, live, fate }, index): PlanEntry[] => {
    const action = actions[index];
    const base = { ...record.key, file: record.file, ...BARE };
    if (action?.do === 'wait' || action?.do === 'prune') {
      const doubt = action.do === 'wait' ? { ...action, final: true } : null;
      const result = gated({ do: 'remove', key: record.key, file: record.file, doubt }, options);
      return [result ? blocked(result) : { ...base, action: 'prune', summary: 'removed from Git: stops the job' }];
    }
    if (!live || live.Stop) return [];
    const summary =
      fate.is === 'dropped'
        ? 'drover.toml leaves it out: it is released, and keeps running'
        : fate.is === 'removed'
          ? 'removed from Git, and keeps running: prune is off'
          : `it keeps running: ${fate.why}`;
    return [{ ...base, action: 'none', summary, warnings: [summary] }];
  });
}

/** Those over jobs that have nothing to do show nowhere else, and the next change would meet them. */
function suspensions({ assessments }: Survey, options: PlanOptions): string[] {
  const lines = assessments.flatMap(({ desired: { key }, action }) => {
    const { control, now } = options.conditions(key.region);
    if (isUnreadable(control)) return [`region ${key.region}: ${control.unreadable}`];
    const suspension = action.do === 'apply' ? undefined : suspensionOf(control, key, now);
    if (!suspension) return [];
    return [`${suspension.job ? keyText(key) : `region ${key.region}`} is ${describeSuspension(suspension, key)}`];
  });
  return [...new Set(lines)].sort();
}

export function planReport(survey: Survey, options: PlanOptions): PlanReport {
  const jobs = [...plannedJobs(survey, options), ...survey.problems.map(problemResult).map(blocked)];
  const older =
    survey.overtaken === null
      ? []
      : [`${describeOvertaking(survey, survey.overtaken)}, so a sync of this very commit would be superseded`];
  return {
    schema: 1,
    commit: survey.snapshot.commit?.sha ?? null,
    name: survey.owner.name ?? 'default',
    jobs: inReportOrder([...jobs, ...plannedPrunes(survey, jobs, options)]),
    passedOver: survey.passedOver,
    warnings: [...survey.warnings, ...suspensions(survey, options), ...older, ...uncommittedWarning(survey)],
  };
}
