/** Keeps a commit of thousands of changes from starting a run for each at once, since a queued run takes much memory. */
import { activeOf, type Entry, isWaiting } from './entry.js';

/** For each region. It is more than the queue works off between two advances. */
const MOST_QUEUED = 200;

/** The entries that wait, by name. Rollouts that Nomad is already running take their slots before new ones ask. */
export function inTurn<One extends Entry>(entries: ReadonlyMap<string, One>): [string, One][] {
  const starts = ({ finding }: Entry): number => Number(finding.work !== 'resume' && finding.work !== 'record');
  const waiting: [string, One][] = [];
  entries.forEach((entry, name) => isWaiting(entry) && waiting.push([name, entry]));
  return waiting.sort(([, a], [, b]) => starts(a) - starts(b));
}

/** For one advance. */
export class Backlog {
  /** How many entries were passed over. They stay due. */
  size = 0;
  private readonly queued = new Map<string, number>();

  constructor(entries: Iterable<Entry>) {
    for (const entry of entries) {
      const run = activeOf(entry)?.run;
      if (run && !run.said && run.progress?.phase === 'queued') this.count(entry);
    }
  }

  /** Whether the entry is to wait for a later advance, with no word from the gate. */
  defers({ state, finding, setback, outdated }: Entry): boolean {
    if (state.is !== 'due' || finding.work !== 'apply' || setback || outdated || finding.unfinished) return false;
    const isFull = (this.queued.get(finding.key.region) ?? 0) >= MOST_QUEUED;
    if (isFull) this.size++;
    return isFull;
  }

  count({ finding: { key } }: Entry): void {
    this.queued.set(key.region, (this.queued.get(key.region) ?? 0) + 1);
  }
}
