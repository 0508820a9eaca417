/** Reads the statuses of recent commits back from the forge, and has those that differ from the log posted again. */
import { describeError } from '../../model/errors.js';
import { shortSha } from '../../model/identity.js';
import type { LoggedStatus } from '../../model/status-log.js';
import { type Forge, ForgeError, type ShownStatus } from '../forges/forge.js';
import { colourOf, differs, shownFor } from './differences.js';
import { ReadSchedule, type RecentCommit } from './read-schedule.js';

const TICK_MS = 1000;
/**
 * How often one difference is repaired. Two installations that share a name would otherwise take turns for ever. The
 * one that says green gives up first, so that the commit does not end up green.
 */
const MOST_REPAIRS = { green: 3, pending: 6, red: 6 };

/** What the repairer needs of the status board. */
export interface Repairable {
  recentCommits(): RecentCommit[];
  /** An entry stays the same object until something replaces it. */
  delivered(sha: string): LoggedStatus[];
  /** Merges in what other processes have logged. False if the ledger did not answer. */
  reload(): Promise<boolean>;
  postAgain(status: LoggedStatus): void;
  /** Corrects statuses of the newest commit's jobs that are on the forge and not in the log. */
  correctUnlogged(sha: string, shown: readonly ShownStatus[]): void;
  /** The forge has asked the board to leave it alone for now. */
  isThrottled(): boolean;
}

export class Repairer {
  private readonly schedule = new ReadSchedule();
  /** For each recent commit, how often each difference has been found. */
  private readonly found = new Map<string, Map<string, number>>();
  private timer: NodeJS.Timeout | undefined;
  private quietUntil = 0;
  private failing = false;

  constructor(
    private readonly board: Repairable,
    private readonly options: { forge: Forge; warn: (message: string) => void; signal: AbortSignal },
  ) {
    options.signal.addEventListener('abort', () => clearTimeout(this.timer));
  }

  /** Checks every recent commit once. Never rejects. */
  checkAll(): Promise<void> {
    return this.check(this.board.recentCommits());
  }

  /** Checks each recent commit whenever it is due, until the signal fires. */
  keepChecking(): void {
    const tick = async (): Promise<void> => {
      const commits = this.board.recentCommits();
      for (const sha of this.found.keys()) if (!commits.some((one) => one.sha === sha)) this.found.delete(sha);
      if (this.mayRead()) await this.check(this.schedule.take(commits, performance.now()));
      this.keepChecking();
    };
    if (!this.options.signal.aborted) this.timer = setTimeout(() => void tick(), TICK_MS).unref();
  }

  hurry(): void {
    this.schedule.hurry();
  }

  private mayRead(): boolean {
    return performance.now() >= this.quietUntil && !this.board.isThrottled();
  }

  /** The first read goes alone: it may have to get a token, or may meet a rate limit. */
  private async check(commits: readonly RecentCommit[]): Promise<void> {
    const attempt = (commit: RecentCommit): Promise<void> =>
      this.repair(commit).catch((error: unknown) => this.failed(commit, error));
    for (const batch of [commits.slice(0, 1), commits.slice(1)]) {
      if (this.mayRead()) await Promise.all(batch.map(attempt));
    }
  }

  /**
   * Every process logs a status before it posts it. So if an entry was delivered before the forge was read, and is
   * still the latest in a log that was read afterwards, whatever else the forge showed is not newer work.
   */
  private async repair({ sha, current }: RecentCommit): Promise<void> {
    const { board, options } = this;
    const before = board.delivered(sha);
    if (before.length === 0) return;
    const shown = await options.forge.readStatuses(sha, options.signal);
    if (current) this.failing = false;
    board.correctUnlogged(sha, shown);
    const wrong = before.filter((status) => {
      const actual = shownFor(status.context, shown);
      // An earlier commit may have been reported elsewhere, as to the notes of another checkout.
      return actual ? differs(status, actual) : current;
    });
    if (wrong.length === 0 || !(await board.reload())) return;
    const after = board.delivered(sha);
    for (const status of wrong) {
      if (after.includes(status) && this.mayRepair(status, shownFor(status.context, shown))) board.postAgain(status);
    }
  }

  private mayRepair({ sha, context, state, description }: LoggedStatus, actual: ShownStatus | undefined): boolean {
    const counts = this.found.get(sha) ?? new Map<string, number>();
    const difference = JSON.stringify([context, state, description, actual?.state]);
    const count = (counts.get(difference) ?? 0) + 1;
    this.found.set(sha, counts.set(difference, count));
    const most = MOST_REPAIRS[colourOf(state)];
    if (count === most + 1) {
      this.options.warn(
        `Something else keeps changing the status ${context} of commit ${shortSha(sha)}, so it is left as it is. ` +
          'Give each environment its own name in drover.toml.',
      );
    }
    return count <= most;
  }

  /** An earlier commit can be gone for good, after a force-push or in a shallow clone, which is worth no warning. */
  private failed({ current }: RecentCommit, error: unknown): void {
    const wait = error instanceof ForgeError ? error.details.retryAfterMs : undefined;
    if (wait !== undefined) this.quietUntil = Math.max(this.quietUntil, performance.now() + wait);
    if (!current || this.failing || this.options.signal.aborted) return;
    this.failing = true;
    this.options.warn(`Commit statuses could not be read back, so a wrong one may remain: ${describeError(error)}`);
  }
}
