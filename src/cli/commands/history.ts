import type { Settings } from '../../config/settings.js';
import { readable } from '../../ledger/ledger.js';
import { formatTime } from '../../model/duration.js';
import { shortSha } from '../../model/identity.js';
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
    const entries = historyOf(ledger, key).reverse();
    if (!settings.options.json) {
      print(table(['WHEN', 'EVENT', 'VERSION', 'COMMIT', 'BY', 'WHAT'], entries.map(rowOf), stdoutStyle(settings)));
      return 0;
    }
    const record = readable(ledger.anyRecord(key));
    const summary = record?.rollout.verdict?.summary ?? 'it has no verdict yet';
    const events = entries.map((entry) => ({
      ...entry,
      at: new Date(entry.at).toISOString(),
      outcome: outcomeOf(entry),
    }));
    printJson(record?.commit ?? null, [{ ...key, file: record?.file ?? null, summary, history: events }]);
    return 0;
  });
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
