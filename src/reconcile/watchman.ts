/** The last check before a write: has a newer commit, or a suspension, come since the survey? */
import { type Holder, readable } from '../ledger/ledger.js';
import type { Cluster } from './cluster.js';

/** Jobs that start within this long of each other share one check. */
const GOOD_FOR = 250;

export class Watchman {
  private readonly checks = new Map<string, { readonly at: number; readonly done: Promise<unknown> }>();

  constructor(private readonly cluster: Cluster) {}

  /** Rereads the region's head and suspensions into its ledger, and returns the head's commit. */
  async newestCommit(region: string, holder: Holder): Promise<string | null> {
    const ledger = this.cluster.ledger(region);
    let check = this.checks.get(region);
    if (!check || Date.now() - check.at > GOOD_FOR) {
      check = { at: Date.now(), done: Promise.all([ledger.readHead(holder), ledger.readControl()]) };
      this.checks.set(region, check);
    }
    await check.done;
    return readable(ledger.head(holder))?.commit?.sha ?? null;
  }
}
