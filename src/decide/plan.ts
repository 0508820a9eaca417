/** What a sync would do, supposing that every rollout which it starts goes well. */
import { scopeText, suspensionOf } from '../model/control.js';
import { type JobKey, keyText, KINDS } from '../model/identity.js';
import { formatDuration } from '../model/duration.js';
import { runsToCompletion } from '../model/job.js';
import { holdTime } from '../model/project.js';
import { isGood, type Outcome } from '../model/outcome.js';
import { isIntent, isPruned, isUnreadable, type JobRecord } from '../model/record.js';
import { entryLabel, type JobResult, locate, type PlanEntry, type PlanReport } from '../model/report.js';
import { type Assessment, type Inspection, isJudgedAnew } from './assessment.js';
import { isOwnRollback, uncommittedWarning } from './drift.js';
import { describeEffect, effectOfRestart } from './effect.js';
import { explained } from './evidence.js';
import { blockedResult, type Conditions, describeSuspension, gate, type Proposal } from './gate.js';
import { obstacleFinder, withNeeds } from './order.js';
import { decidePrunes, type PruneContext } from './prune.js';
import { verificationFor } from './owed-checks.js';
import type { Fate } from './removal.js';
import type { ResourceAssessment } from './resources/assessment.js';
import { byGitAlone, ownResourceResult, resourceEntry } from './resources/plan.js';
import { decideResourcePrunes } from './resources/prune.js';
import { outcomeOfUnselected } from './resources/status.js';
import {
  inReportOrder,
  outcomeForOthers,
  plainResult,
  problemResult,
  recordedResult,
  settledResult,
} from './results.js';
import { describeOvertaking, leavingJobs, pruneContext, type Survey } from './survey.js';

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

/** A sync asks the checks anew, as this commit has them, so what they last came to says nothing of it. */
function awaitsChecks({ rollout: { verification, verdict } }: JobRecord): boolean {
  return Boolean(verification?.window) && verdict?.outcome === 'timed-out';
}

/** What stops the job by itself, whatever it waits for. Null if nothing does. */
function ownResult(assessment: Assessment, options: PlanOptions): JobResult | null {
  const { desired, record, action, inspection } = assessment;
  if (assessment.stranded) return plainResult(desired, 'unknown', assessment.stranded);
  if (action.do === 'resume' && record && isIntent(record) && !assessment.stub)
    return plainResult(
      desired,
      'unknown',
      'it has gone from Nomad since a pass began to register it; the next one settles that',
    );
  if (isJudgedAnew(assessment)) return null;
  if (action.do === 'resume' && record?.rollout.undo && !record.rollout.verdict)
    return plainResult(desired, 'failed', 'it is being rolled back');
  if (action.do === 'resume') return record && !awaitsChecks(record) ? recordedResult(record, desired) : null;
  if (action.do === 'follow' && action.reverted) {
    return { ...plainResult(desired, 'rolled-back', `reverted to v${action.reverted.version} in Nomad`), held: true };
  }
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
  if (!record || record.released || isPruned(record))
    return !live.stopped && live.fingerprint !== record?.rollout.pin?.fingerprint;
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
  const verification = verificationFor(assessment, { cause, kind: kind ?? 'service', pin: null }, 0);
  const hold = cause !== 'heal' && verification && !verification.returns ? holdTime(assessment.desired.settings) : null;
  const loss = `${hold === null ? '' : `; verified for ${formatDuration(hold)}`}${losesChangeByHand(assessment) ? `; ${LOSES_CHANGE}` : ''}`;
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
    const isDue = result.outcome === 'waiting' && action.do === 'apply' && inspection?.differs;
    const then = isDue ? `; then it ${describeApply(assessment, inspection, after)}` : '';
    const summary = `${result.held ? 'held: ' : ''}${result.summary}${then}`;
    return { ...base, ...details, action: 'blocked', outcome: result.outcome, summary };
  }
  if (action.do === 'apply' && inspection && (inspection.differs || restarts(assessment))) {
    return {
      ...base,
      ...details,
      ...(losesChangeByHand(assessment) && { warnings: [...(details.warnings ?? []), LOSES_CHANGE] }),
      ...(restarts(assessment) && { effect: effectOfRestart(inspection.live?.size ?? 0) }),
      action: inspection.live ? 'update' : 'create',
      summary: describeApply(assessment, inspection, after),
    };
  }
  if (result?.outcome === 'drifted')
    return { ...base, action: 'none', changes: inspection?.changes ?? [], summary: result.summary };
  const summary =
    action.do === 'resume' && !record?.rollout.verdict?.final
      ? `its ${record?.rollout.verification?.window ? 'verification' : record?.rollout.clock.healthyAt === null ? 'rollout' : 'soak'} is under way`
      : record
        ? 'matches Git'
        : 'matches Git, and would be taken over as it runs';
  const checks = checksToCome(assessment);
  return { ...base, action: 'none', summary, warnings: checks === null ? base.warnings : [...base.warnings, checks] };
}

/** A version that already runs still has to pass its checks, which can start a smoke test and fail the commit. */
function checksToCome(assessment: Assessment): string | null {
  const { desired, record, action, inspection } = assessment;
  if (action.do === 'resume' && record && awaitsChecks(record))
    return 'its verification has timed out so far, and is taken up again with the checks as they are now';
  const [pin, hold] = [inspection?.live, holdTime(desired.settings)];
  const isFound =
    action.do === 'follow' && pin && verificationFor({ desired, record }, { cause: 'found', kind: pin.kind, pin }, 0);
  const isOpen =
    action.do === 'resume' && record?.rollout.verification !== undefined && !record.rollout.verification.returns;
  return hold !== null && (isFound || isOpen || isJudgedAnew(assessment))
    ? `nothing is restarted, but the live version is verified for ${formatDuration(hold)}, and can fail`
    : null;
}

function blocked(result: JobResult): PlanEntry {
  return { ...locate(result), summary: result.summary, ...BARE, action: 'blocked', outcome: result.outcome };
}

function resourceResultIn(assessment: ResourceAssessment, options: PlanOptions): JobResult | null {
  const { key, file, action, readers } = assessment;
  return action.do === 'apply'
    ? gated({ do: 'apply', key, file, obstacle: null, readers }, options)
    : ownResourceResult(assessment);
}

/** The jobs and resources that Git wants. */
function plannedChanges(survey: Survey, options: PlanOptions): PlanEntry[] {
  const { assessments, unselected, unselectedResources, order } = survey;
  const resources = survey.resources.filter(({ desired, action }) => desired || action.do === 'report').map(byGitAlone);
  const own = new Map([
    ...assessments.map((one) => [keyText(one.desired.key), ownResult(one, options)] as const),
    ...resources.map((one) => [keyText(one.key), resourceResultIn(one, options)] as const),
  ]);
  const others = new Map([
    ...unselected.map((one) => [keyText(one.desired.key), outcomeForOthers(settledResult(one)) ?? 'waiting'] as const),
    ...unselectedResources.map((one) => [keyText(one.key), outcomeOfUnselected(byGitAlone(one))] as const),
  ]);
  const needs = new Map([
    ...assessments.map((one) => [keyText(one.desired.key), one.needs] as const),
    ...resources.map((one) => [keyText(one.key), one.needs] as const),
  ]);
  const outcomeOf = (name: string): Outcome => outcomeForOthers(own.get(name)) ?? others.get(name) ?? 'deployed';
  const findObstacle = obstacleFinder(
    withNeeds(order, (name) => needs.get(name)),
    outcomeOf,
  );
  const resultFor = ({ key, file }: { key: JobKey; file: string }, action: { do: string }): JobResult | null => {
    const obstacle = action.do === 'apply' ? findObstacle(keyText(key)) : null;
    const behind = obstacle && gated({ do: 'apply', key, file, obstacle }, options);
    return behind?.outcome === 'skipped' ? behind : (own.get(keyText(key)) ?? behind);
  };
  const changing = new Set(resources.flatMap(({ key, action }) => (action.do === 'apply' ? keyText(key) : [])));
  const jobs = assessments.map((assessment) => {
    const { desired, action, needs = [] } = assessment;
    const after = (order.get(keyText(desired.key)) ?? []).map((one) =>
      one.relation === 'earlier stage' && desired.settings.soak > 0 ? `${one.name} and its soak` : one.name,
    );
    const first = needs.map(({ name }) => name).filter((name) => changing.has(name));
    return entryFor(assessment, resultFor(desired, action), [...first, ...after]);
  });
  return [...jobs, ...resources.map((one) => resourceEntry(one, resultFor(one, one.action)))];
}

function plannedRemovals(survey: Survey, jobs: readonly PlanEntry[], options: PlanOptions): PlanEntry[] {
  const down = new Set(
    survey.orphans.length === 0
      ? []
      : survey.assessments.flatMap((one) => (settledResult(one)?.down ? keyText(one.desired.key) : [])),
  );
  const others = jobs.map((job) => ({
    label: entryLabel(job),
    outcome: down.has(entryLabel(job)) ? 'failed' : (job.outcome ?? 'deployed'),
  }));
  const context = pruneContext(survey, { allowMass: options.allowMassPrune, others });
  const planned = plannedPrunes(survey, context, options);
  const outcomes = new Map(
    planned.map((one) => [entryLabel(one), one.action === 'prune' ? 'pruned' : 'waiting'] as const),
  );
  const leaving = { jobs: leavingJobs(survey), outcomeOf: (name: string): Outcome => outcomes.get(name) ?? 'waiting' };
  // Each kind goes by how those before it would fare.
  for (const kind of KINDS.toReversed()) {
    const actions = decideResourcePrunes(survey.resources, context, leaving);
    for (const { key, file, action, sight } of survey.resources.filter((one) => one.key.kind === kind)) {
      const [prune, base] = [actions.get(keyText(key)), { ...key, file, ...BARE }];
      const doubt = prune?.do === 'wait' ? { ...prune, final: true } : null;
      const result = prune && gated({ do: 'remove', key, file, doubt }, options);
      if (prune && !result) outcomes.set(keyText(key), 'pruned');
      if (prune)
        planned.push(
          result ? blocked(result) : { ...base, action: 'prune', summary: `removed from Git: deletes the ${kind}` },
        );
      if (action.do !== 'leave' || sight?.live === null) continue;
      const summary = describeStay(action.fate, 'stays as it is');
      planned.push({ ...base, action: 'none', summary, warnings: [summary] });
    }
  }
  return planned;
}

function describeStay(fate: Fate, stays: string): string {
  if (fate.is === 'dropped') return `drover.toml leaves it out: it is released, and ${stays}`;
  return fate.is === 'removed' ? `removed from Git, and ${stays}: prune is off` : `it ${stays}: ${fate.why}`;
}

function plannedPrunes(survey: Survey, context: PruneContext, options: PlanOptions): PlanEntry[] {
  const actions = decidePrunes(survey.orphans, context);
  return survey.orphans.flatMap(({ record, live, fate }, index): PlanEntry[] => {
    const action = actions[index];
    const base = { ...record.key, file: record.file, ...BARE };
    if (action?.do === 'wait' || action?.do === 'prune') {
      const doubt = action.do === 'wait' ? { ...action, final: true } : null;
      const result = gated({ do: 'remove', key: record.key, file: record.file, doubt }, options);
      return [result ? blocked(result) : { ...base, action: 'prune', summary: 'removed from Git: stops the job' }];
    }
    if (!live || live.Stop) return [];
    const summary = describeStay(fate, 'keeps running');
    return [{ ...base, action: 'none', summary, warnings: [summary] }];
  });
}

/** Those over jobs that have nothing to do show nowhere else, and the next change would meet them. */
function suspensions({ assessments }: Survey, options: PlanOptions): string[] {
  const lines = assessments.flatMap(({ desired: { key }, action }) => {
    const { control, now, owners } = options.conditions(key.region);
    if (isUnreadable(control)) return [`region ${key.region}: ${control.unreadable}`];
    const suspension = action.do === 'apply' ? undefined : suspensionOf(control, key, now, owners);
    if (!suspension) return [];
    return [`${scopeText(suspension, key.region)} is ${describeSuspension(suspension, key)}`];
  });
  return [...new Set(lines)].sort();
}

export function planReport(survey: Survey, options: PlanOptions): PlanReport {
  const jobs = [...plannedChanges(survey, options), ...survey.problems.map(problemResult).map(blocked)];
  const older =
    survey.overtaken === null
      ? []
      : [`${describeOvertaking(survey, survey.overtaken)}, so a sync of this very commit would be superseded`];
  return {
    schema: 1,
    commit: survey.snapshot.commit?.sha ?? null,
    name: survey.owner.name ?? 'default',
    jobs: inReportOrder([...jobs, ...plannedRemovals(survey, jobs, options)]),
    passedOver: survey.passedOver,
    warnings: [...survey.warnings, ...suspensions(survey, options), ...older, ...uncommittedWarning(survey)],
  };
}
