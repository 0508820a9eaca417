import type { Settings } from '../../config/settings.js';
import { readable } from '../../ledger/ledger.js';
import { formatTime } from '../../model/duration.js';
import { type JobKey, shortSha } from '../../model/identity.js';
import { type Outcome, OUTCOMES } from '../../model/outcome.js';
import type { HistoryEntry } from '../../model/record.js';
import { findJob, historyOf, readLedgers } from '../../cluster/lookup.js';
import { withCluster } from '../context.js';
import { print, printJson, stdoutStyle, warn } from '../output.js';
import { type Cell, outcomeStyle, table } from '../terminal/index.js';

/** A job has one record whoever owns it, so no source is opened. */
export function history(settings: Settings, text = ''): Promise<number> {
  return withCluster(settings, async (cluster) => {
    const ledgers = await readLedgers(cluster);
    const { region, namespace } = settings.flags;
    const key = findJob(ledgers, { text, region, namespace }, cluster.settings.namespace);
    ledgers.failures.forEach(warn);
    const ledger = cluster.ledger(key.region);
    const lines = historyOf(ledger, key);
    const { file = null, commit = null, rollout } = readable(ledger.anyRecord(key)) ?? {};
    return printHistory(
      settings,
      { ...key, file, commit, summary: rollout?.verdict?.summary ?? 'it has no verdict yet' },
      lines,
    );
  });
}

/** `lines` are oldest first. */
export function printHistory(
  settings: Settings,
  { commit, ...job }: JobKey & { file: string | null; summary: string; commit: string | null },
  lines: readonly HistoryEntry[],
): number {
  const entries = lines.toReversed();
  const events = entries.map((entry) => ({
    ...entry,
    at: new Date(entry.at).toISOString(),
    outcome: outcomeOf(entry),
  }));
  if (settings.options.json) printJson(commit, [{ ...job, history: events }]);
  else print(table(['WHEN', 'EVENT', 'VERSION', 'COMMIT', 'BY', 'WHAT'], entries.map(rowOf), stdoutStyle(settings)));
  return 0;
}

function outcomeOf({ event }: HistoryEntry): Outcome | null {
  return Object.hasOwn(OUTCOMES, event) ? (event as Outcome) : null;
}

function rowOf(entry: HistoryEntry): Cell[] {
  const { at, event, version, commit, by, summary, reason } = entry;
  const outcome = outcomeOf(entry);
  return [
    formatTime(at),
    outcome ? { text: event, style: outcomeStyle(outcome) } : event,
    version === null ? '-' : `v${version}`,
    commit === null ? '-' : shortSha(commit),
    by ?? '-',
    reason === null ? summary : `${summary}: ${reason}`,
  ];
}
