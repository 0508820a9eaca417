import type { LateVerdicts } from '../../decide/late-verdicts.js';
import { isGood } from '../../model/outcome.js';
import { entryLabel } from '../../model/report.js';
import type { ShownStatus } from '../forges/forge.js';
import { fitDescription } from '../forges/limits.js';
import { differs, shownFor } from './differences.js';
import { stateOf, summarize, type Words } from './summary.js';
import type { CommitPart } from '../../model/status.js';
import { hasFailed, isOpen, worstFirst, type CommitView } from './view.js';

const MAX_JOB_STATUSES = 20;
const PRUNED: Words = { state: 'success', description: 'removed from Git, and stopped' };

export interface WantedStatus extends ShownStatus {
  /** Null for the summary, and for a job that is gone. */
  readonly job: CommitPart | null;
}

export function summaryContext(name: string): string {
  return `drover/${name}`;
}

/**
 * The statuses that a commit should have, summary first. `logged` is what this commit has so far: those contexts are
 * kept up to date, and count towards the limit. A context that is left out stays as it is.
 */
export function wantedStatuses(view: CommitView, name: string, logged: readonly ShownStatus[]): WantedStatus[] {
  const context = summaryContext(name);
  const prefix = `${context}/`;
  const shownSummary = logged.find((status) => status.context === context);
  const summary = view.partial ? null : summarize(view, shownSummary);
  const wanted: WantedStatus[] = summary
    ? [{ context, state: summary.state, description: summary.description, job: null }]
    : [];

  const posted = logged.filter((status) => status.context.startsWith(prefix));
  const told = new Set([
    ...posted.map((status) => status.context.slice(prefix.length).toLowerCase()),
    ...view.jobs.filter((job) => job.changed).map(labelOf),
  ]);
  const jobs = jobsByLabel(view.jobs.filter((job) => told.has(labelOf(job))));
  for (const shown of posted) {
    const label = shown.context.slice(prefix.length).toLowerCase();
    const job = jobs.get(label) ?? null;
    jobs.delete(label);
    const isOwedPrune = !job && shown.state !== 'success' && view.isPruned?.(label);
    const words = job
      ? jobWords(job, view, shown)
      : isOwedPrune
        ? PRUNED
        : summary && absentWords(view, summary, shown);
    if (words) wanted.push({ context: shown.context, ...words, job });
  }
  const changed = [...jobs.values()].filter((job) => job.changed);
  for (const job of choose(changed, MAX_JOB_STATUSES - posted.length)) {
    wanted.push({ context: prefix + entryLabel(job.entry), ...jobWords(job, view), job });
  }
  return wanted;
}

/**
 * Corrections for statuses that the forge shows and the log lacks, as after a run that could not record its verdict.
 * Only a context that names one of the commit's jobs or prunes is certain to be ours.
 */
export function unloggedCorrections(
  view: CommitView,
  name: string,
  logged: readonly ShownStatus[],
  shown: readonly ShownStatus[],
): WantedStatus[] {
  const prefix = `${summaryContext(name)}/`;
  const known = new Set(logged.map(({ context }) => context.toLowerCase()));
  const unlogged = shown.filter(({ context }) => context.startsWith(prefix) && !known.has(context.toLowerCase()));
  if (unlogged.length === 0) return [];
  const jobs = jobsByLabel(view.jobs);
  const pruned = unlogged.filter(({ context, state }) => {
    const label = context.slice(prefix.length).toLowerCase();
    return state !== 'success' && !jobs.has(label) && view.isPruned?.(label);
  });
  const corrections = [...jobs.values()].flatMap((job) => {
    const context = prefix + entryLabel(job.entry);
    const actual = job.entry.id === null || known.has(context.toLowerCase()) ? undefined : shownFor(context, unlogged);
    if (!actual) return [];
    const wanted = { context, ...jobWords(job, view), job };
    // A pending one must be in the log even if it is right for now, or nothing would ever end it.
    return wanted.state === 'pending' || differs(wanted, actual) ? [wanted] : [];
  });
  return [...corrections, ...pruned.map(({ context }) => ({ context, ...PRUNED, job: null }))];
}

/** The words for what has gone well since a newer commit came, by context. */
export function lateSuccesses({ results, whole }: LateVerdicts, name: string): Map<string, string> {
  const context = summaryContext(name);
  const good = results.filter(({ outcome }) => isGood(outcome));
  const words = new Map(good.map((one) => [`${context}/${entryLabel(one)}`, fitDescription(one.summary)]));
  return whole === 'good' ? words.set(context, 'Deployed, and since followed by a newer commit') : words;
}

/** Nearly all of a commit's parts are the same objects from one view to the next. */
const labels = new WeakMap<CommitPart, string>();

function labelOf(job: CommitPart): string {
  let label = labels.get(job);
  if (label === undefined) labels.set(job, (label = entryLabel(job.entry).toLowerCase()));
  return label;
}

/** Two files can claim one identity, and GitHub ignores the case of a context. The worst speaks for all. */
function jobsByLabel(jobs: readonly CommitPart[]): Map<string, CommitPart> {
  const byLabel = new Map<string, CommitPart>();
  for (const job of jobs) {
    const label = labelOf(job);
    const rival = byLabel.get(label);
    if (!rival) byLabel.set(label, job);
    else byLabel.set(label, { ...(worstFirst(job, rival) < 0 ? job : rival), changed: job.changed || rival.changed });
  }
  return byLabel;
}

/** A status cannot be taken back. So where not all fit, a place is kept for each job that may yet fail. */
function choose(jobs: CommitPart[], room: number): CommitPart[] {
  if (room <= 0) return [];
  if (jobs.length <= room) return jobs.sort(worstFirst);
  const first = (count: number, test: (job: CommitPart) => boolean): CommitPart[] =>
    count > 0 ? jobs.filter(test).sort(worstFirst).slice(0, count) : [];
  const failed = first(room, hasFailed);
  const left = room - failed.length;
  // Canaries that need a person are worth a place, but never one of the last half.
  const canaries = first(left - MAX_JOB_STATUSES / 2, ({ result }) => result?.outcome === 'awaiting-promotion');
  const good = first(left - jobs.filter(isOpen).length, (job) => stateOf(job) === 'success');
  return [...failed, ...canaries, ...good];
}

function jobWords(job: CommitPart, view: CommitView, shown?: Words): Words {
  if (job.result) return { state: stateOf(job), description: fitDescription(job.headline) };
  const description =
    shown?.state === 'pending' && !job.reopened ? shown.description : fitDescription(job.headline || 'deploying');
  return endedBy(view) ?? { state: 'pending', description };
}

/** For a context whose job is no longer among the commit's, as when a file that did not parse now has an identity. */
function absentWords(view: CommitView, summary: Words, shown: Words): Words | null {
  if (shown.state === 'pending') {
    return view.problem ? endedBy(view) : { state: 'cancelled', description: 'no longer followed' };
  }
  const stale = summary.state === 'success' && (shown.state === 'failure' || shown.state === 'error');
  return stale ? { state: 'success', description: 'no longer applies' } : null;
}

function endedBy({ problem }: CommitView): Words | null {
  if (!problem || problem.state === 'pending' || problem.state === 'success') return null;
  return { state: problem.state, description: fitDescription(problem.summary) };
}
