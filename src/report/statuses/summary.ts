import { OUTCOMES } from '../../model/outcome.js';
import { type CommitStatus, countEntries } from '../../model/report.js';
import { plural } from '../../model/text.js';
import { DESCRIPTION_LIMIT, fitDescription } from '../forges/limits.js';
import type { CommitPart } from '../../model/status.js';
import { hasFailed, isOpen, worstFirst, type CommitView } from './view.js';

export type Words = Pick<CommitStatus, 'state' | 'description'>;

/** What the status of the whole commit should say. While jobs are under way it keeps the words in `shown` if it can. */
export function summarize({ problem, jobs }: CommitView, shown: Words | undefined): Words {
  if (problem && problem.state !== 'success') {
    return { state: problem.state, description: fitDescription(problem.summary) };
  }
  // Nearly all are well, and there may be many thousands.
  const others = jobs.filter(({ result }) => result?.outcome !== 'deployed');
  const failed = others.filter(hasFailed);
  if (others.some(({ result }) => result === null)) return underWay(jobs, failed, shown);
  if (failed.length > 0) return ledByWorst(failed, jobs, 'not deployed');
  const waiting = others.filter(isOpen);
  return waiting.length > 0 ? ledByWorst(waiting, jobs, 'waiting') : { state: 'success', description: allWell(jobs) };
}

/** A failure shows at once. How many there are is added at the end, so that fifty of them are not fifty posts. */
function underWay(jobs: readonly CommitPart[], failed: readonly CommitPart[], shown: Words | undefined): Words {
  const certain = failed.filter(({ result }) => result?.outcome !== 'superseded');
  const stands = shown?.state === 'pending' && !jobs.some(({ reopened }) => reopened);
  if (certain.length === 0) return stands ? shown : { state: 'pending', description: 'Deploying' };
  const isShown = (job: CommitPart): boolean =>
    shown?.state === stateOf(job) && shown.description.startsWith(lead(job).slice(0, 80));
  return shown && certain.some(isShown) ? shown : ledByWorst([worstOf(certain)], jobs, '');
}

function ledByWorst(among: readonly CommitPart[], jobs: readonly CommitPart[], fate: string): Words {
  const worst = worstOf(among);
  const { kind, id, region } = worst.entry;
  const notes = [
    region !== null &&
      jobs.some(({ entry }) => entry.id === id && entry.kind === kind && entry.region !== region) &&
      `in ${region.slice(0, 30)}`,
    among.length > 1 &&
      `${among.some(({ entry }) => entry.kind) ? `${among.length - 1} more` : plural(among.length - 1, 'more job')} ${fate}`,
  ].filter(Boolean);
  const tail = notes.length > 0 ? ` (${notes.join('; ')})` : '';
  return { state: stateOf(worst), description: fitDescription(lead(worst), DESCRIPTION_LIMIT - tail.length) + tail };
}

function worstOf(jobs: readonly CommitPart[]): CommitPart {
  return jobs.reduce((worst, job) => (worstFirst(job, worst) < 0 ? job : worst));
}

function lead({ entry, headline }: CommitPart): string {
  const name = entry.id === null ? entry.file : entry.kind ? `${entry.kind}/${entry.id}` : entry.id;
  return headline.startsWith(`${name}:`) ? headline : `${name}: ${headline}`;
}

/** Whether `summary` is led by what `shown`, the job's own status, says of it. */
export function isLedBy(summary: Words, job: CommitPart, shown: Words): boolean {
  return summary.description.startsWith(lead({ ...job, headline: shown.description }).slice(0, 80));
}

export function stateOf({ result }: CommitPart): Words['state'] {
  return result ? OUTCOMES[result.outcome].state : 'pending';
}

/** A pruned job is gone from the next pass, so counting it would change the words. */
function allWell(jobs: readonly CommitPart[]): string {
  const kept = jobs.filter(({ result }) => result?.outcome !== 'pruned');
  if (kept.length === 0) return 'No jobs to deploy';
  const current = kept.filter(({ result }) => result?.outcome !== 'drifted').map(({ entry }) => entry);
  const drifted = kept.length - current.length;
  return `${countEntries(current)} up to date${drifted > 0 ? `, ${drifted} changed by hand` : ''}`;
}
