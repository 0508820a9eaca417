/** What a sync would do to each resource. */
import { keyText } from '../../model/identity.js';
import { isGood } from '../../model/outcome.js';
import { holds, isPruned } from '../../model/record.js';
import type { JobResult, PlanEntry } from '../../model/report.js';
import { plural } from '../../model/text.js';
import { recordOfSpec } from './action.js';
import type { ResourceAssessment } from './assessment.js';
import { resourceResult, settledResourceResult } from './status.js';

/**
 * A plan is often made with a weaker token than a sync, and with no key. What it cannot compare is planned by Git alone.
 * The assessment then has the action that a sync would take if Nomad is as the ledger says.
 */
export function byGitAlone(assessment: ResourceAssessment): ResourceAssessment {
  const { sight, record } = assessment;
  if (!sight?.doubt) return assessment;
  const own = recordOfSpec(assessment);
  if (own && !own.retry && sight.live !== null) return { ...assessment, action: { do: 'keep' } };
  const cause = !own ? 'git' : record?.retry ? 'retry' : 'heal';
  return {
    ...assessment,
    action: cause === 'heal' && holds(own?.rollout.verdict ?? null) ? { do: 'keep' } : { do: 'apply', cause },
  };
}

/** What stops the resource by itself. Null if nothing does. */
export function ownResourceResult(assessment: ResourceAssessment): JobResult | null {
  const { action, record } = assessment;
  return action.do === 'resume' ? record && resourceResult(record) : settledResourceResult(assessment);
}

function describeApply({ key, record, sight, action, readers }: ResourceAssessment, exists: boolean): string {
  const cause = action.do === 'apply' ? action.cause : 'git';
  const isEdited = sight?.live && record && !isPruned(record) && sight.live.mark !== record.rollout.mark;
  const what = {
    heal: 'undoes a change made by hand',
    retry: 'tries again',
    git: `${exists ? 'updates' : 'creates'} the ${key.kind}`,
  };
  const list = (jobs: typeof readers): string =>
    jobs
      .slice(0, 10)
      .map((job) => keyText(job.key))
      .join(', ') + (jobs.length > 10 ? ` and ${plural(jobs.length - 10, 'more job')}` : '');
  const [restarted, others] = [readers.filter((job) => job.restarts), readers.filter((job) => !job.restarts)];
  return [
    what[cause],
    cause === 'git' && isEdited && 'a change that was made by hand in Nomad will be lost',
    restarted.length > 0 && `restarts ${list(restarted)}, all at once`,
    others.length > 0 && `${list(others)} may read it`,
  ]
    .filter(Boolean)
    .join('; ');
}

/** For a resource that Git wants. `result` is what keeps it from going ahead, if anything does. */
export function resourceEntry(assessment: ResourceAssessment, result: JobResult | null): PlanEntry {
  const { key, file, action, record, sight, readers } = assessment;
  const unknown = sight?.doubt ? `how it stands in Nomad is unknown: ${sight.doubt.summary}` : null;
  const base = {
    ...key,
    file,
    outcome: null,
    changes: sight?.changes ?? [],
    effect: null,
    unplaceable: [],
    warnings: unknown ? [unknown] : [],
    unknown,
    readers: readers.map((job) => keyText(job.key)),
  };
  if (result && !isGood(result.outcome)) {
    return {
      ...base,
      action: 'blocked',
      outcome: result.outcome,
      summary: `${result.held ? 'held: ' : ''}${result.summary}`,
    };
  }
  if (action.do === 'apply') {
    const exists = sight?.live === undefined ? record !== null && !isPruned(record) : sight.live !== null;
    return { ...base, action: exists ? 'update' : 'create', summary: describeApply(assessment, exists) };
  }
  const matches = unknown
    ? 'Git has not changed it'
    : record
      ? 'matches Git'
      : 'matches Git, and would be taken over as it is';
  const summary =
    result?.outcome === 'drifted' ? result.summary : action.do === 'resume' ? 'a change to it is under way' : matches;
  return { ...base, action: 'none', summary };
}
