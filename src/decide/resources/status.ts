/** How one resource stands: its result, its drift, and what its entry goes by. */
import { isoTime } from '../../model/duration.js';
import { isGood, type Outcome } from '../../model/outcome.js';
import { holds, isPruned } from '../../model/record.js';
import type { DriftEntry, Health, JobResult } from '../../model/report.js';
import type { ResourceRecord } from '../../model/resource.js';
import type { Commit } from '../../model/snapshot.js';
import { plural } from '../../model/text.js';
import type { Finding } from '../entry.js';
import { outcomeForOthers, plainResult } from '../results.js';
import { recordOfSpec } from './action.js';
import type { ResourceAssessment } from './assessment.js';

/** The verdict as it was given; null if there is none yet. */
export function resourceResult(record: ResourceRecord, file = record.file): JobResult | null {
  const { verdict } = record.rollout;
  if (!verdict) return null;
  const result = plainResult({ key: record.key, file }, verdict.outcome, verdict.summary, verdict.reasons);
  return holds(verdict) && !record.retry ? { ...result, held: true } : result;
}

/** The result of a resource that needs no work; null if it does. */
export function settledResourceResult(assessment: ResourceAssessment): JobResult | null {
  const { action, record, sight, file } = assessment;
  if (action.do === 'report') {
    const isGone = action.outcome === 'drifted' && sight?.live === null;
    return { ...plainResult(assessment, action.outcome, action.summary), ...(isGone && { down: true }) };
  }
  return action.do === 'keep' && record ? resourceResult(record, file) : null;
}

/** One that matches Git is as good as deployed, though a pass with `--only` does not record that. */
export function outcomeOfUnselected(assessment: ResourceAssessment): Outcome {
  if (assessment.action.do === 'follow') return 'unchanged';
  return outcomeForOthers(settledResourceResult(assessment)) ?? 'waiting';
}

const WORK = {
  keep: 'none',
  report: 'none',
  leave: 'none',
  resume: 'resume',
  follow: 'record',
  remove: 'remove',
} as const;

/** Null for one that has no entry: Git no longer has it, and nothing is to be done or said. */
export function resourceFinding(assessment: ResourceAssessment, commit: string | null): Finding | null {
  const { key, file, desired, record, action } = assessment;
  const isOld = record !== null && isPruned(record) && !desired && record.commit !== commit;
  if (action.do === 'leave' || isOld) return null;
  const work = action.do === 'apply' ? (action.cause === 'heal' ? 'heal' : 'apply') : WORK[action.do];
  const result = settledResourceResult(assessment);
  return { key, file, spec: desired, work, result, found: action.do === 'follow', unfinished: null };
}

type Difference = Pick<DriftEntry, 'drift' | 'moved' | 'summary'>;

function differenceOf(assessment: ResourceAssessment): Difference {
  const { record, action, sight } = assessment;
  const say = (drift: Difference['drift'], moved: Difference['moved'], summary: string): Difference => ({
    drift,
    moved,
    summary,
  });
  const obstacle = action.do === 'report' && action.outcome !== 'drifted' ? action.summary : null;
  if (action.do === 'remove' || action.do === 'leave') {
    const why =
      'why' in action.fate ? `it is in Nomad, and not among this commit's resources: ${action.fate.why}` : null;
    return say('orphaned', 'git', why ?? 'it was removed from Git, and is still in Nomad');
  }
  if (action.do === 'resume') return say('git-ahead', 'git', 'a change to it is under way');
  if (!sight || sight.doubt) return say('unknown', null, obstacle ?? 'it could not be compared with Git');
  const managed = record && !isPruned(record) ? record : null;
  const gitMoved = !recordOfSpec(assessment);
  if (!sight.live) {
    if (!managed) return say('missing', 'git', obstacle ?? 'it is in Git, and has not been written');
    return say('missing', gitMoved ? 'both' : 'live', 'it was written, and is no longer in Nomad');
  }
  if (!sight.differs) return say('in-sync', null, 'matches Git');
  const count = sight.changes.length;
  if (!managed) return say('modified', null, `it is not managed yet, and has ${plural(count, 'difference')} from Git`);
  const { mark, verdict } = managed.rollout;
  if (sight.live.mark !== mark) {
    const summary = `it was changed by hand${gitMoved ? ', and in Git too' : ''}: ${plural(count, 'difference')}`;
    return say('modified', gitMoved ? 'both' : 'live', summary);
  }
  const held = !gitMoved && verdict && !isGood(verdict.outcome) ? verdict.summary : null;
  return say('git-ahead', 'git', obstacle ?? held ?? `Git has ${plural(Math.max(count, 1), 'change')} not yet applied`);
}

function healthOf({ key, sight }: ResourceAssessment): Health {
  const { live } = sight ?? {};
  if (key.kind !== 'volume' || live === null) return 'none';
  return !live ? 'unknown' : !live.trouble ? 'healthy' : live.trouble.outcome === 'waiting' ? 'progressing' : 'down';
}

/** Null for one that is as Git wants it by being gone, or that is no longer ours. */
export function driftOfResource(assessment: ResourceAssessment, commit: Commit | null): DriftEntry | null {
  const { key, file, action, sight, desired } = assessment;
  if (action.do === 'keep' && !desired) return null;
  if (action.do === 'leave' && (action.fate.is === 'dropped' || sight?.live === null)) return null;
  const found = differenceOf(assessment);
  const isQuiet = found.drift === 'in-sync' || found.drift === 'unknown';
  return {
    ...key,
    file,
    ...found,
    since: found.moved === 'git' && desired ? isoTime(commit?.time) : null,
    health: healthOf(assessment),
    changes: isQuiet || !sight?.live ? [] : sight.changes,
  };
}
