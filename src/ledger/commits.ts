/** The stored results of one source's commits, in one region. */
import { type CommitResults, isFromEarlierTurn } from '../model/commit-results.js';
import type { SyncedCommit } from '../model/head.js';
import { COMMIT_RESULTS } from './formats/documents.js';
import { syncedCommit } from './heads.js';
import { type Holder, type Ledger, readable } from './ledger.js';
import { commitsPrefix } from './paths.js';
import type { Store } from './store.js';

const MOST_COMMITS = 100;
/** A path has room for no more of a commit's id. */
const ID_LENGTH = 40;

export class CommitStore {
  private readonly store: Store;
  private readonly prefix: string;

  constructor(
    private readonly ledger: Ledger,
    private readonly holder: Holder,
  ) {
    this.store = ledger.store;
    this.prefix = commitsPrefix(holder.name, ledger.headPathOf(holder));
  }

  /** As last read or written. */
  all(): CommitResults[] {
    return this.store.paths(this.prefix).flatMap((path) => readable(this.store.peek(path, COMMIT_RESULTS)) ?? []);
  }

  /** The head, as last read or written. */
  get newest(): SyncedCommit | undefined {
    return syncedCommit(this.ledger, this.holder);
  }

  /** Whether the ledger's last refresh listed results of the commit. */
  lists(sha: string): boolean {
    return this.store.listedPaths(this.prefix + sha.slice(0, ID_LENGTH)).length > 0;
  }

  /** As the ledger's last refresh showed them. */
  async read(sha: string): Promise<CommitResults | null> {
    return readable(await this.store.catchUp(this.prefix + sha.slice(0, ID_LENGTH), COMMIT_RESULTS));
  }

  /** Reads those that the ledger's last refresh showed to have changed. */
  async catchUp(): Promise<void> {
    await Promise.all(this.store.listedPaths(this.prefix).map((path) => this.store.catchUp(path, COMMIT_RESULTS)));
  }

  /** Gives what is stored afterwards. A new commit's results push out the oldest. */
  async update(
    sha: string,
    change: (stored: CommitResults | null) => CommitResults | undefined,
  ): Promise<CommitResults | null> {
    const { store } = this;
    const path = this.prefix + sha.slice(0, ID_LENGTH);
    const { index } = await store.catchUp(path, COMMIT_RESULTS);
    await store.update(path, COMMIT_RESULTS, change);
    for (const old of index === 0 ? store.listedPaths(this.prefix).slice(0, 1 - MOST_COMMITS) : []) {
      if (readable(await store.catchUp(old, COMMIT_RESULTS))) await store.update(old, COMMIT_RESULTS, () => null);
    }
    return readable(store.peek(path, COMMIT_RESULTS));
  }
}

/** By commit. A region that was down for a while has results that have since been decided elsewhere. */
export function mostDecided(stores: readonly CommitStore[]): Map<string, CommitResults> {
  const open = ({ jobs }: CommitResults): number => jobs.filter((job) => job.open).length;
  const all = stores
    .flatMap((store) => store.all().filter((one) => !isFromEarlierTurn(one, store.newest)))
    .sort((a, b) => open(b) - open(a));
  return new Map(all.map((one) => [one.commit.sha, one]));
}
