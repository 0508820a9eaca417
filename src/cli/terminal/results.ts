import { isBad, isGood, isPending, severityRank, type Outcome } from '../../model/outcome.js';
import { countEntries, entryLabel, type JobResult } from '../../model/report.js';
import { compareText, oneLine } from '../../model/text.js';
import { painter, type Style } from '../../report/formats/paint.js';
import { table } from './table.js';

/** More unchanged jobs than this are only counted. */
const MOST_UNCHANGED = 10;

export function outcomeStyle(outcome: Outcome): Style {
  if (outcome === 'unchanged') return 'dim';
  return isBad(outcome) ? 'bad' : isPending(outcome) || outcome === 'drifted' ? 'warn' : 'good';
}

/** The closing table, problems first, ending in a newline. */
export function resultsTable(results: readonly JobResult[], options: { readonly color: boolean }): string {
  const paint = painter(options.color);
  const isUnchanged = ({ outcome }: JobResult): boolean => outcome === 'unchanged';
  const sorted = results.toSorted(
    (a, b) =>
      severityRank(a.outcome) - severityRank(b.outcome) ||
      Number(isUnchanged(a)) - Number(isUnchanged(b)) ||
      compareText(entryLabel(a), entryLabel(b)),
  );
  const shown = sorted.filter(isUnchanged).length > MOST_UNCHANGED ? sorted.filter((job) => !isUnchanged(job)) : sorted;
  const rows = shown.map((job) => [
    entryLabel(job),
    { text: job.held ? `${job.outcome} (held)` : job.outcome, style: outcomeStyle(job.outcome) },
    job.version === null ? '-' : `v${job.version}`,
    job.summary,
  ]);
  const [heading = '', ...lines] = table(['JOB', 'OUTCOME', 'VERSION', 'SUMMARY'], rows, options).split('\n');
  const body = shown.flatMap((job, index) => [
    lines[index] ?? '',
    ...(isGood(job.outcome) ? [] : job.reasons)
      .filter((reason) => !job.summary.includes(reason))
      .map((reason) => `  ${paint('dim', '↳')} ${oneLine(reason)}`),
  ]);
  const counts = new Map<Outcome, number>();
  for (const { outcome } of sorted) counts.set(outcome, (counts.get(outcome) ?? 0) + 1);
  const totals = [...counts].map(([outcome, count]) => paint(outcomeStyle(outcome), `${count} ${outcome}`));
  const total = `${paint('bold', countEntries(results))}${totals.length > 0 ? ': ' : ''}${totals.join(', ')}`;
  return [...(body.length > 0 ? [heading, ...body, ''] : []), total, ''].join('\n');
}
