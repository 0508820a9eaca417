/** Knows whether a source's last pass is still the newest, and so whether it may write. */
import type { Cluster } from '../cluster/cluster.js';
import type { Survey } from '../decide/survey.js';
import type { Recency } from '../kinds/kind.js';
import { syncedCommit } from '../ledger/heads.js';
import { Pacer } from '../timing/pacer.js';

const RECENT = 250;
/** Nothing orders a suspension against a call, so an answer this old is as good as one that took this long to come. */
const RECENT_CONTROL = 50;

export class HeadGuard {
  /** A newer commit that the ledger has, found by the survey or since. */
  overtakenBy: string | null = null;
  /** It is a preview whose head `destroy` has deleted. */
  isDestroyed = false;
  private readonly reads = new Map<string, Pacer>();
  private readonly readAt = new Map<string, number>();
  private readonly controlAskedAt = new Map<string, number>();
  private latest: Survey | undefined;
  private claimed: readonly string[] = [];
  private claiming: Promise<unknown> | undefined;
  private surveying: Promise<unknown> | undefined;
  private closed = false;

  constructor(private readonly cluster: Cluster) {}

  /** A pass of our own is moving the heads, and will have called `install` by the time that `pass` settles. */
  expect(pass: Promise<unknown>): void {
    this.claiming = pass.catch(() => undefined);
  }

  /** A pass of our own is looking at another commit. Until it is over, nothing that is still queued starts. */
  pauseFor(pass: Promise<unknown>): void {
    this.surveying = pass.catch(() => undefined);
  }

  /** `claimed` are the regions whose head records name the survey's commit. */
  install(survey: Survey, claimed: readonly string[]): void {
    this.latest = survey;
    this.overtakenBy = survey.overtaken;
    this.claimed = claimed;
  }

  /** Rereads the region's head and suspensions. A `recent` answer saves most of the intents that would be withdrawn. */
  async isCurrent(region: string, recency: Recency): Promise<boolean> {
    if (recency === 'recent') await this.surveying;
    const before = this.latest;
    if (!before || !this.claimed.includes(region) || this.closed) return false;
    if (recency === 'exact' || performance.now() - (this.readAt.get(region) ?? -Infinity) >= RECENT) {
      const reads = this.reads.get(region) ?? new Pacer(() => this.read(region));
      this.reads.set(region, reads);
      await reads.run();
    }
    const newest = syncedCommit(this.cluster.ledger(region), before.owner)?.sha;
    // The head may be ahead only because a pass of our own is just moving it.
    await this.claiming;
    const ours = this.latest?.snapshot.commit?.sha;
    if (ours !== before.snapshot.commit?.sha) return this.isCurrent(region, 'exact');
    if (newest !== undefined && ours !== undefined && newest !== ours) this.overtakenBy ??= newest;
    if (newest === undefined && ours !== undefined && before.owner.source.preview !== undefined)
      this.isDestroyed = true;
    return this.overtakenBy === null && !this.isDestroyed && !this.closed;
  }

  close(): void {
    this.closed = true;
  }

  private async read(region: string): Promise<void> {
    const ledger = this.cluster.ledger(region);
    const asked = performance.now();
    const isDue = asked - (this.controlAskedAt.get(region) ?? -Infinity) >= RECENT_CONTROL;
    await Promise.all([this.latest && ledger.readHead(this.latest.owner), isDue && ledger.readControl()]);
    if (isDue) this.controlAskedAt.set(region, asked);
    this.readAt.set(region, performance.now());
  }
}
