/** One rollout's record. Each change goes to the ledger first, and another process may be making the same ones. */
import { concluded, isSameRollout, withdrawn } from '../../decide/resources/records.js';
import { resourceResult } from '../../decide/resources/status.js';
import { type Ledger, readable } from '../../ledger/ledger.js';
import type { Verdict } from '../../model/record.js';
import type { ResourceRecord } from '../../model/resource.js';
import { RECORDED, STALE, type Work } from '../kind.js';
import type { ResourceContext } from './context.js';

export class Rollout {
  private readonly ledger: Ledger;

  constructor(
    private readonly context: ResourceContext,
    /** As last read or written, for as long as the ledger has this rollout. */
    public record: ResourceRecord,
  ) {
    this.ledger = context.cluster.ledger(record.key.region);
  }

  /** Whether the ledger still has this rollout, with no verdict. */
  async isOpen(): Promise<boolean> {
    await this.ledger.readResource(this.record.key);
    return this.catchUp();
  }

  /** Does nothing once the rollout is over. Returns whether it is still open. */
  async update(change: (record: ResourceRecord) => ResourceRecord | null): Promise<boolean> {
    await this.ledger.updateResource(this.record.key, (latest) =>
      isSameRollout(latest, this.record) && latest.rollout.verdict === null ? change(latest) : undefined,
    );
    return this.catchUp();
  }

  /** For a write that is known not to have landed. */
  async withdraw(): Promise<void> {
    await this.update((latest) => (latest.rollout.intent ? withdrawn(latest) : latest));
  }

  async conclude(verdict: Verdict, change = (record: ResourceRecord): ResourceRecord => record): Promise<void> {
    await this.update((latest) => concluded(change(latest), verdict, this.ledger.store.now()));
  }

  /** A verdict on a spec that Git has moved on from is not the entry's, which then needs another look. */
  async *report(): Work {
    const { desired, file } = this.context.assessment;
    const result = desired?.specHash === this.record.specHash ? resourceResult(this.record, file) : null;
    if (!result || result.outcome === 'superseded') return STALE;
    yield { type: 'verdict', result, stderrTail: [] };
    return RECORDED;
  }

  private catchUp(): boolean {
    const latest = readable(this.ledger.resource(this.record.key));
    if (!latest || !isSameRollout(latest, this.record)) return false;
    this.record = latest;
    return latest.rollout.verdict === null;
  }
}
