/** The audit lines of the log: who did or tried what, why, and what came of it. No log level hides them. */
import type { Ledger } from '../ledger/ledger.js';
import { type JobKey, keyText } from '../model/identity.js';
import type { HistoryEntry } from '../model/record.js';
import { isUnreadable } from '../model/record.js';
import { oneLine, truncate } from '../model/text.js';
import type { Log } from './log.js';

export interface AuditEvent {
  /** Null for someone who proved nothing. */
  readonly by: string | null;
  readonly action: string;
  readonly job?: JobKey | string | null;
  readonly cluster?: string;
  readonly commit?: string | null;
  readonly reason?: string | null;
  /** `done`, `refused` or `failed`; for a deploy, its outcome. */
  readonly result: string;
  readonly summary?: string;
  /** Where a request came from. */
  readonly address?: string;
}

export type Audit = (event: AuditEvent) => void;

export function auditTo(log: Log): Audit {
  const lines = log.child({ audit: true }, { level: 'info' });
  return ({ job = null, reason = null, summary, ...event }) => {
    const label = job === null ? null : truncate(typeof job === 'string' ? job : keyText(job), 400);
    const words = `${event.action}${label === null ? '' : ` ${label}`}: ${event.result}${summary ? `: ${summary}` : ''}`;
    lines.info({ ...event, job: label, reason }, truncate(oneLine(words), 1000));
  };
}

/** A line of history, and whose it is. `key` is null for one about a region or a group. */
export interface Happened extends HistoryEntry {
  readonly key: JobKey | null;
  readonly region: string;
}

/** In no order. */
export function happenedIn(ledgers: readonly Ledger[], wants: (line: HistoryEntry) => boolean): Happened[] {
  return ledgers.flatMap((ledger) => {
    const [{ region }, control] = [ledger.store, ledger.control()];
    const shared = (isUnreadable(control) ? [] : control.history).map(({ glob, owner, ...line }) => line);
    return [{ key: null, history: shared }, ...ledger.allRecords()].flatMap(({ key, history }) =>
      history.filter(wants).map((line) => ({ ...line, key, region })),
    );
  });
}

/** A line can reach this process long after it was written, as when a region was out of reach. */
const LATEST_ARRIVAL = 600_000;
/** These were audited by the replica that served them. */
const OVER_HTTP = /(^the |\()(API|dashboard)\)?$/;

/** Audits what people did without the operator, by the `drover` command: its actions and overrides are in the ledger. */
export class LedgerAudit {
  private seen = new Set<string>();
  private since: number | undefined;

  constructor(private readonly audit: Audit) {}

  /** A standby keeps up without a word, so that it repeats nothing once it leads. */
  look(ledgers: readonly Ledger[], { now, leads }: { now: number; leads: boolean }): void {
    const since = (this.since = Math.max(this.since ?? now, now - LATEST_ARRIVAL));
    const lines = happenedIn(ledgers, ({ at, by }) => by !== null && at >= since && !OVER_HTTP.test(by));
    const nameOf = ({ at, region, key, event }: Happened): string => `${at} ${key ? keyText(key) : region} ${event}`;
    for (const line of leads ? lines.filter((one) => !this.seen.has(nameOf(one))) : []) {
      const { by, event: action, key: job, commit, reason, summary } = line;
      this.audit({ by, action, job, commit, reason, result: 'done', summary });
    }
    this.seen = new Set(lines.map(nameOf));
  }
}
