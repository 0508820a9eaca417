/** Turns what a survey found into what entries go by. */
import { keyText } from '../model/identity.js';
import { isGood } from '../model/outcome.js';
import { isPruned, type JobRecord } from '../model/record.js';
import type { JobResult } from '../model/report.js';
import type { Role } from '../model/status.js';
import { isSameSpec } from './action.js';
import { type Assessment, isQuiet } from './assessment.js';
import { hasOtherChecks, isReopened, owesChecks } from './changed-checks.js';
import type { Entry, Finding } from './entry.js';
import { claimOn } from './ownership.js';
import { plainResult, recordedResult, settledResult } from './results.js';
import type { ResourceAssessment } from './resources/assessment.js';
import { resourceFinding } from './resources/status.js';
import { isUnderWay } from './strays.js';
import { cleanCommit, describeOvertaking, type Survey, type SurveyedOrphan } from './survey.js';

interface Subjects {
  readonly assessment: Assessment;
  readonly orphan: SurveyedOrphan;
  readonly resource: ResourceAssessment;
}

/** A finding, with the one thing that it was made from. */
export type FullFinding = Finding &
  {
    [One in keyof Subjects]: Pick<Subjects, One> & { readonly [Other in Exclude<keyof Subjects, One>]?: undefined };
  }[keyof Subjects];

/** Of all that Git has. `entries` are those of the last pass. */
export function findingsOf(
  survey: Survey,
  role: Role,
  entries: ReadonlyMap<string, Entry<FullFinding>>,
): FullFinding[] {
  return [
    ...survey.resources.flatMap((one) => findingOfResource(one, survey) ?? []),
    ...survey.assessments.map((one) => findingOf(one, survey, role, entries.get(keyText(one.desired.key))?.finding)),
  ];
}

/** Gives `before` again if nothing has changed. */
export function findingOf(assessment: Assessment, survey: Survey, role: Role, before?: FullFinding): FullFinding {
  const isAsBefore = before?.assessment === assessment && before.result?.outcome !== 'superseded';
  if (isAsBefore && isQuiet(assessment) && survey.overtaken === null) return before;
  const { desired, record, action, unsettled } = assessment;
  const work = workOf(assessment);
  const same = record !== null && isSameSpec(record, desired);
  const isOutdated = !same && !unsettled && claimOn(record, survey.owner) === 'ours';
  // With other checks than its own, it is a stray.
  const isStray = isOutdated && record !== null && isUnderWay(record) && hasOtherChecks(record, desired.settings);
  const isFollowed =
    role === 'leader' && !isStray && (isOutdated || (work === 'none' && survey.abandoned.has(keyText(desired.key))));
  const isReverted = action.do === 'follow' && action.reverted !== undefined;
  const isOpen = unsettled || isReverted || (record !== null && owesChecks(record, desired.settings));
  const lastWord = same && !isOpen && action.do !== 'apply' && work !== 'none';
  return {
    key: desired.key,
    file: desired.file,
    spec: desired,
    settings: desired.settings,
    work,
    result: work === 'none' ? idleResult(assessment, survey) : lastWord ? recordedResult(record, desired) : null,
    found:
      action.do === 'follow'
        ? !action.reverted
        : action.do === 'resume' && record?.rollout.cause === 'found' && !record.rollout.undo,
    unfinished:
      isFollowed && survey.overtaken === null && record?.rollout.pin && !record.rollout.verdict?.final ? record : null,
    isDown: assessment.outgoing === 'down',
    isReopened: same && isReopened(record),
    assessment,
  };
}

/** `finding`, marked if its service went down while its commit was still `unfinished`. `before` is of the same commit. */
export function withFall(
  finding: FullFinding,
  before: FullFinding | undefined,
  unfinished: () => boolean,
): FullFinding {
  if (!before || !finding.assessment?.presence?.trouble) return finding;
  return before.fell || (!before.assessment?.presence?.trouble && unfinished()) ? { ...finding, fell: true } : finding;
}

/** For a job that was well: its new finding, marked, if it no longer is. */
export function asFallen(finding: FullFinding): FullFinding | null {
  const { work, result, assessment } = finding;
  const isDrifted = result?.outcome === 'drifted' && assessment?.record?.rollout.diverges.length === 0;
  const hasFallen = work === 'heal' || (work === 'none' && result !== null && (!isGood(result.outcome) || isDrifted));
  return hasFallen ? { ...finding, fell: true } : null;
}

/** `latest` is the orphan's record as it is now. */
export function findingOfOrphan(orphan: SurveyedOrphan, latest: JobRecord | null): FullFinding {
  const { key, file } = orphan.record;
  const result = latest && isPruned(latest) ? recordedResult(latest) : null;
  return { key, file, spec: null, work: result ? 'none' : 'remove', result, found: false, unfinished: null, orphan };
}

/** Null for a resource that has no entry. */
export function findingOfResource(resource: ResourceAssessment, survey: Survey): FullFinding | null {
  const finding = resourceFinding(resource, cleanCommit(survey));
  if (!finding || (survey.overtaken !== null && !resource.desired)) return null;
  if (survey.overtaken === null || finding.work !== 'none') return { ...finding, resource };
  return {
    ...finding,
    resource,
    result: plainResult(resource, 'superseded', supersededSummary(survey, survey.overtaken)),
  };
}

/** The assessment by which the finding's `unfinished` rollout is followed. */
export function asOutdated(assessment: Assessment): Assessment {
  const { specHash, inputs } = assessment.record ?? assessment.desired;
  return { ...assessment, desired: { ...assessment.desired, specHash, inputs }, action: { do: 'resume' } };
}

export function supersededSummary(survey: Survey, newer: string): string {
  return `${describeOvertaking(survey, newer)}; --force applies this one all the same`;
}

function workOf({ action, unsettled }: Assessment): Finding['work'] {
  if (unsettled || action.do === 'follow') return 'record';
  if (action.do === 'apply') return action.cause === 'heal' ? 'heal' : 'apply';
  return action.do === 'resume' ? 'resume' : 'none';
}

function idleResult(assessment: Assessment, survey: Survey): JobResult | null {
  if (survey.overtaken === null) return settledResult(assessment);
  return plainResult(assessment.desired, 'superseded', supersededSummary(survey, survey.overtaken));
}
