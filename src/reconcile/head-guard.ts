const RECENT = 250;

export type Freshness = 'exact' | 'recent';

interface Reads {
  doneAt: number;
  running: Promise<void> | undefined;
  next: Promise<void> | undefined;
}

/** Knows whether a source's last pass is still the newest, and so whether it may write. */
import type { Survey } from '../decide/survey.js';
import type { JobResult } from '../model/report.js';
import type { Cluster } from '../cluster/cluster.js';
import { saveStanding, syncedCommit } from '../ledger/heads.js';

export class HeadGuard {
  private readonly reads = new Map<string, Reads>();
  private latest: Survey | undefined;
  private claimed: readonly string[] = [];
  private overtaken: string | null = null;
  private claiming: Promise<unknown> | undefined;
  private closed = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly onOvertaken: () => void,
  ) {}

  /** The regions whose head records the last pass claimed. Empty if it may not write. */
  get regions(): readonly string[] {
    return this.claimed;
  }

  /** A newer commit that the ledger has, found by the survey or since. */
  get overtakenBy(): string | null {
    return this.overtaken;
  }

  /** A pass of our own is moving the heads, and will have called `install` by the time that `pass` settles. */
  expect(pass: Promise<unknown>): void {
    this.claiming = pass.catch(() => undefined);
  }

  install(survey: Survey, regions: readonly string[]): void {
    this.latest = survey;
    this.overtaken = survey.overtaken;
    this.claimed = survey.overtaken === null ? regions : [];
  }

  /**
   * Rereads the region's head and suspensions. Only an `exact` answer, from a read that began after the question, makes
   * it safe to call Nomad. A `recent` one saves most of the intents that would have to be withdrawn.
   */
  async isCurrent(region: string, freshness: Freshness): Promise<boolean> {
    const before = this.latest;
    if (!before || !this.claimed.includes(region) || this.closed) return false;
    await this.read(region, freshness);
    const newest = syncedCommit(this.cluster.ledger(region), before.owner)?.sha;
    // The head may be ahead only because a pass of our own is just moving it.
    await this.claiming;
    const ours = this.latest?.snapshot.commit?.sha;
    if (ours !== before.snapshot.commit?.sha) return this.isCurrent(region, 'exact');
    if (newest !== undefined && ours !== undefined && newest !== ours && this.overtaken === null) {
      this.overtaken = newest;
      this.onOvertaken();
    }
    return this.overtaken === null && !this.closed;
  }

  /** Those who ask while a read is under way share the next one. */
  private async read(region: string, freshness: Freshness): Promise<void> {
    const reads = this.reads.get(region) ?? { doneAt: -Infinity, running: undefined, next: undefined };
    this.reads.set(region, reads);
    if (freshness === 'recent' && performance.now() - reads.doneAt < RECENT) return;
    const read = async (): Promise<void> => {
      const ledger = this.cluster.ledger(region);
      [reads.running, reads.next] = [reads.next, undefined];
      await Promise.all([this.latest && ledger.readHead(this.latest.owner), ledger.readControl()]);
      reads.doneAt = performance.now();
    };
    await (reads.next ??= Promise.resolve(reads.running).then(read, read));
  }

  /** Each result goes to the head record of its own region, or to the first if that one is not claimed. */
  async saveStanding(survey: Survey, results: readonly JobResult[]): Promise<void> {
    const home = (region: string | null): string | undefined =>
      this.claimed.find((one) => one === region) ?? this.claimed[0];
    const save = (region: string): Promise<void> =>
      saveStanding(
        this.cluster.ledger(region),
        survey.owner,
        survey.snapshot.commit?.sha,
        results.filter((one) => home(one.region) === region),
      );
    await Promise.allSettled(this.claimed.map(save));
  }

  close(): void {
    this.closed = true;
  }
}
