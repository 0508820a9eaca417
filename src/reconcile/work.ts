import { asOutdated, type FullFinding } from '../decide/findings.js';
import { failureAction, plainResult } from '../decide/results.js';
import type { Ending, Restarted, Update } from '../decide/transitions.js';
import type { Permit, Turn, Work } from '../kinds/kind.js';
import type { JobRecord } from '../model/record.js';
import type { Surveyor } from './survey.js';

interface Request {
  readonly verb: 'apply' | 'watch';
  /** It is for the finding's `unfinished` spec. */
  readonly outdated: boolean;
  /** It is for this record, which has no entry. */
  readonly stray?: JobRecord;
  readonly turn: Turn;
  readonly permit: Permit;
}

type Subject = Pick<FullFinding, 'key' | 'file' | 'assessment' | 'orphan' | 'resource'>;
export type News = Update | Restarted | { readonly type: 'ended'; readonly ending: Ending; readonly jitter: number };

/** All that the work on a finding says, with times by this machine's clock. An aborted run has no end. Never throws. */
export async function* runWork(surveyor: Surveyor, finding: Subject, request: Request): AsyncGenerator<News> {
  const { signal } = request.turn;
  let ending: Ending;
  try {
    signal.throwIfAborted();
    const work = workFor(surveyor, finding, request);
    let step = await work.next();
    for (; !step.done; step = await work.next()) {
      const { value } = step;
      const skew = surveyor.cluster.nomad.now(finding.key.region) - Date.now();
      yield value.type === 'progress'
        ? { ...value, progress: { ...value.progress, startedAt: value.progress.startedAt - skew } }
        : value;
    }
    ending = step.value;
  } catch (error) {
    const { outcome, summary } = failureAction(error, finding.assessment?.desired ?? { secrets: [] });
    ending = { ended: 'setback', result: plainResult(finding, outcome, summary) };
  }
  if (!signal.aborted) yield { type: 'ended', ending, jitter: Math.random() };
}

/** Hands a finding to its kind. */
function workFor(
  { kind, resources }: Surveyor,
  finding: Subject,
  { verb, outdated, stray, turn, permit }: Request,
): Work {
  if (stray) return kind.finish(stray, turn, permit);
  const { assessment, orphan, resource } = finding;
  if (orphan) return kind.remove(orphan.record, turn, permit);
  if (assessment) return kind[verb](outdated ? asOutdated(assessment) : assessment, turn, permit);
  if (!resource || !resources) throw new Error('a resource was found without its surveyor');
  const { record, action } = resource;
  return action.do === 'remove' && record
    ? resources.kind.remove(record, turn, permit)
    : resources.kind[verb](resource, turn, permit);
}
