/** Knows whether a source's last pass is still the newest, and so whether it may write. */
import type { Survey } from '../decide/survey.js';
import type { JobResult } from '../model/report.js';
import type { Cluster } from './cluster.js';
import { saveStanding } from './heads.js';
import { Watchman } from './watchman.js';

export class HeadGuard {
  private readonly watchman: Watchman;
  private latest: Survey | undefined;
  private claimed: readonly string[] = [];
  private overtaken: string | null = null;
  private claiming: Promise<unknown> | undefined;
  private closed = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly onOvertaken: () => void,
  ) {
    this.watchman = new Watchman(cluster);
  }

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

  async isCurrent(region: string): Promise<boolean> {
    const owner = this.latest?.owner;
    if (!owner || !this.claimed.includes(region)) return false;
    const newest = await this.watchman.newestCommit(region, owner);
    // The head may be ahead only because a pass of our own is just moving it.
    const before = this.latest;
    await this.claiming;
    const ours = this.latest?.snapshot.commit?.sha;
    if (this.latest === before && newest !== null && ours !== undefined && newest !== ours && this.overtaken === null) {
      this.overtaken = newest;
      this.onOvertaken();
    }
    return this.overtaken === null && !this.closed;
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
