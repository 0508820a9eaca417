import { describeError } from '../../model/errors.js';
import { shortSha } from '../../model/identity.js';
import type { JobEntry } from '../../model/report.js';
import { isOwed, mergeStatusLogs, statusKey, type LoggedStatus } from '../../model/status-log.js';
import type { CommitPart } from '../../model/status.js';
import { atMost } from '../../timing/timers.js';
import type { Forge, ForgeError, ShownStatus } from '../forges/forge.js';
import { fitUrl } from '../forges/limits.js';
import { Sender } from '../sender.js';
import { recentCommits } from './read-schedule.js';
import { Repairer } from './repairer.js';
import { Saver, STORE_PATIENCE_MS } from '../../timing/saver.js';
import { isLedBy, type Words } from './summary.js';
import type { CommitView } from './view.js';
import { summaryContext, unloggedCorrections, wantedStatuses, type WantedStatus } from './wanted.js';

export type { CommitView } from './view.js';

export interface BoardOptions {
  readonly forge: Forge;
  /** While it throws, nothing is posted. */
  readonly beforePost?: (signal: AbortSignal) => Promise<void>;
  readonly name: string;
  /** Is given the whole log, to merge with what it has (`mergeStatusLogs`). */
  readonly store: { save(log: readonly LoggedStatus[]): Promise<void> };
  readonly link: (sha: string, job: JobEntry | null) => string | null;
  readonly warn: (message: string) => void;
  /** Statuses are ordered by their dates, so every process must take them from the same clock. */
  readonly now: () => number;
}

/** A pending status is posted only this soon after the store was last seen to have nothing that replaces it. */
const FRESH_MS = 500;

/** The commit that this process takes for the newest, and the commits that it knows to have come before. */
interface NewestCommit {
  readonly sha: string;
  readonly since: number;
  readonly older: Set<string>;
  /** The `at` of what this process last said about it, by context. */
  readonly said: Map<string, number>;
}

/** Keeps the forge's commit statuses equal to the latest view of each commit. No method waits for the forge but `flush`. */
export class StatusBoard {
  readonly repairer: Repairer;
  private log: readonly LoggedStatus[] = [];
  private head: NewestCommit | undefined;
  /** The last view, if it was of the newest commit. */
  private newestView: CommitView | undefined;
  private deferred: CommitView | undefined;
  private timer: NodeJS.Timeout | undefined;
  private restUntil = 0;
  /** The last save that worked: what it held, the date when it began, and the uptime when it ended. */
  private saved = { log: this.log, began: 0, ended: 0 };
  /** The store does not answer, so pending statuses wait. */
  private withholding = false;
  /** The last `send` posted nothing. */
  private passedOver = false;
  private readonly refusedCommits = new Set<string>();
  /** When the last try to post it ended. One that failed may have arrived all the same. */
  private readonly postedAt = new WeakMap<LoggedStatus, number>();
  private readonly saver: Saver;
  private readonly sender: Sender<LoggedStatus>;

  constructor(private readonly options: BoardOptions) {
    const { forge, warn } = options;
    this.saver = new Saver(
      () => this.save(),
      (error) => warn(`Commit statuses could not be recorded, so some may be posted twice: ${describeError(error)}`),
    );
    this.sender = new Sender({
      owed: () => this.owed(),
      send: (status, signal) => this.send(status, signal),
      settle: (status, refusal) => this.settle(status, refusal),
      delayed: (error) => warn(`Commit statuses are delayed: ${describeError(error)}`),
    });
    this.repairer = new Repairer(
      {
        recentCommits: () => recentCommits(this.log, this.head?.sha),
        delivered: (sha) => this.loggedOn(sha).filter(({ delivered }) => delivered),
        reload: () => this.reload(),
        postAgain: (status) => this.postAgain(status),
        correctUnlogged: (sha, shown) => this.correctUnlogged(sha, shown),
        isThrottled: () => this.sender.isThrottled,
      },
      { forge, warn, signal: this.sender.signal },
    );
  }

  get undelivered(): number {
    this.catchUp();
    return this.log.filter(isOwed).length;
  }

  /**
   * Merges in what the ledger has, and delivers what is owed. Call it before the first `update`, and on every pass.
   * `newest` is the commit that the ledger named when it had this log, so every other commit in it is older.
   */
  restore(log: readonly LoggedStatus[], newest?: string): void {
    if (this.head && this.head.sha === newest) for (const { sha } of log) this.head.older.add(sha);
    const before = new Map(this.log.map((status) => [statusKey(status), status]));
    this.log = mergeStatusLogs(this.log, log);
    const news = this.log.filter((status) => status !== before.get(statusKey(status)));
    for (const status of news) this.repairIfOverwritten(status, before.get(statusKey(status)));
    this.closeOlder();
    if (news.some(isOwed)) this.sender.wake();
  }

  /** Call it on every change. With many jobs, views that come in quick succession are passed over for the last. */
  update(view: CommitView): void {
    if (this.sender.signal.aborted) return;
    if (this.deferred?.sha !== view.sha) this.catchUp();
    this.deferred = view;
    const rest = this.restUntil - performance.now();
    if (rest <= 0 || view.jobs.length < 100) this.catchUp();
    else this.timer ??= setTimeout(() => this.catchUp(), rest).unref();
  }

  /** Turns a commit red whose job has failed or been rolled back since, whatever else the commit did. */
  undo(commit: Pick<CommitView, 'sha' | 'branch'>, job: CommitPart, name = this.options.name): void {
    const logged = this.loggedOn(commit.sha);
    const view = {
      ...commit,
      branch: logged[0]?.branch ?? commit.branch,
      newest: false,
      partial: false,
      problem: null,
      jobs: [{ ...job, changed: true }],
    };
    const all = wantedStatuses(view, name, []);
    const oldOf = (wanted: WantedStatus): LoggedStatus | undefined =>
      logged.find(({ context }) => context === wanted.context);
    // A red summary may be about another job. One that quotes what this job no longer says must go.
    const outdated = all.flatMap((wanted) => {
      const old = wanted.job && oldOf(wanted);
      return old && !sameWords(wanted, old) ? old : [];
    });
    const changes = all.flatMap((wanted) => {
      const old = oldOf(wanted);
      const stands =
        old &&
        (wanted.job
          ? sameWords(wanted, old)
          : old.state === 'failure' && !outdated.some((one) => isLedBy(old, job, one)));
      return stands ? [] : this.entryFor(view, wanted, Math.max(this.options.now(), (old?.at ?? 0) + 2));
    });
    this.record(changes);
  }

  /** Turns those of these contexts green that were left without a verdict, or with one that `corrects` takes back. */
  succeed(sha: string, descriptions: ReadonlyMap<string, string>, { corrects } = { corrects: false }): void {
    const changes = this.loggedOn(sha).flatMap(({ closed, ...old }): LoggedStatus | [] => {
      const isOpen = closed || old.state === 'pending' || (corrects && old.state !== 'success');
      const description = isOpen ? descriptions.get(old.context) : undefined;
      const at = Math.max(this.options.now(), old.at + 2);
      return description === undefined ? [] : { ...old, state: 'success', description, at, delivered: false };
    });
    this.record(changes);
  }

  /** Waits until all is delivered and saved, for at most `withinMs`, and less if the forge is down. Never rejects. */
  async flush(withinMs: number): Promise<void> {
    const deadline = performance.now() + withinMs;
    this.catchUp();
    void this.saver.save();
    // The last of the time is for recording what was delivered.
    await this.sender.drain(deadline - Math.min(500, withinMs / 5));
    await atMost(deadline - performance.now(), this.saver.save(), this.sender.signal);
  }

  close(): void {
    this.deferred = undefined;
    clearTimeout(this.timer);
    this.sender.close();
    this.saver.close();
  }

  private catchUp(): void {
    const view = this.deferred;
    clearTimeout(this.timer);
    this.deferred = this.timer = undefined;
    if (!view) return;
    const started = performance.now();
    this.apply(view);
    // Statuses get at most a tenth of the time.
    this.restUntil = performance.now() + Math.min(200, 9 * (performance.now() - started));
  }

  private apply(view: CommitView): void {
    const { sha } = view;
    this.newestView = view.newest ? view : undefined;
    const arrived = view.newest && this.head?.sha !== sha;
    if (arrived) {
      this.head = {
        sha,
        since: this.options.now(),
        older: new Set(this.log.map((status) => status.sha)),
        said: new Map(),
      };
    }
    const said = view.newest && !view.problem ? this.head?.said : undefined;
    const logged = this.loggedOn(sha);
    const changes: LoggedStatus[] = [];
    for (const wanted of wantedStatuses(view, this.options.name, logged)) {
      const { context } = wanted;
      const old = logged.find((status) => status.context === context);
      const tryAgain = old?.refused && !this.refusedCommits.has(sha);
      if (old && !tryAgain && !replaces(wanted, old, { arrived, ours: said?.get(context) === old.at })) continue;
      // Two steps, since one step after a pending status is the place of whatever closes it.
      const at = Math.max(this.options.now(), (old?.at ?? 0) + 2);
      said?.set(context, at);
      changes.push(this.entryFor(view, wanted, at));
    }
    this.record(changes);
    this.closeOlder();
  }

  private entryFor({ sha, branch }: CommitView, { job, ...words }: WantedStatus, at: number): LoggedStatus {
    const entry = job && { ...job.entry, summary: job.result?.summary ?? job.headline };
    return { sha, ...words, targetUrl: fitUrl(this.options.link(sha, entry)), branch, at, delivered: false };
  }

  /**
   * A run can take its commit for the newest long after it stopped being so. It therefore closes only commits that
   * had a status before its own arrived. A closure is dated just after what it closes, so any verdict outranks it.
   */
  private closeOlder(): void {
    if (!this.head) return;
    const { sha, since, older } = this.head;
    for (const status of this.log) if (status.at < since) older.add(status.sha);
    const open = this.log.filter(
      (status) => status.state === 'pending' && !status.refused && status.sha !== sha && older.has(status.sha),
    );
    const closure = { state: 'cancelled', description: `superseded by ${shortSha(sha)}`, closed: true } as const;
    this.record(open.map((status) => ({ ...status, ...closure, at: status.at + 1, delivered: false })));
  }

  /** If our post came after another process's newer status, the forge shows ours while the log has theirs. */
  private repairIfOverwritten(theirs: LoggedStatus, ours: LoggedStatus | undefined): void {
    if (!ours || !theirs.delivered || sameWords(theirs, ours)) return;
    // A closure is dated back. It is saved before it is posted, so it came after the last save that did not meet it.
    if ((this.postedAt.get(ours) ?? 0) <= (theirs.closed ? this.saved.began : theirs.at)) return;
    this.postAgain(theirs);
  }

  /** It is dated just after the entry that it repeats, so that any newer word outranks it. */
  private postAgain(status: LoggedStatus): void {
    const said = this.head?.sha === status.sha ? this.head.said : undefined;
    if (said?.get(status.context) === status.at) said.set(status.context, status.at + 1);
    this.record([{ ...status, at: status.at + 1, delivered: false }]);
  }

  private correctUnlogged(sha: string, shown: readonly ShownStatus[]): void {
    this.catchUp();
    const view = this.newestView;
    if (view?.sha !== sha) return;
    const corrections = unloggedCorrections(view, this.options.name, this.loggedOn(sha), shown);
    // They are dated back, so that they give way to whatever another process has logged since the ledger was read.
    const at = this.loggedOn(sha)[0]?.at ?? 0;
    this.record(corrections.map((wanted) => this.entryFor(view, wanted, at)));
  }

  private async reload(): Promise<boolean> {
    const asked = this.options.now();
    this.saver.touch();
    await this.saver.save();
    this.catchUp();
    return this.saved.began >= asked;
  }

  loggedOn(sha: string): LoggedStatus[] {
    return this.log.filter((status) => status.sha === sha);
  }

  private record(changes: readonly LoggedStatus[]): void {
    if (changes.length === 0) return;
    this.log = mergeStatusLogs(this.log, changes);
    this.saver.touch();
    this.sender.wake();
  }

  /** Summaries, then failures, then other verdicts; the newest commit first within each. */
  private owed(): LoggedStatus[] {
    const summary = summaryContext(this.options.name);
    const rank = ({ context, state, sha }: LoggedStatus): number =>
      (context === summary ? 0 : state === 'failure' || state === 'error' ? 2 : state === 'pending' ? 6 : 4) +
      (sha === this.head?.sha ? 0 : 1);
    const due = this.log.filter((status) => isOwed(status) && !(this.withholding && status.state === 'pending'));
    return due.sort((a, b) => rank(a) - rank(b));
  }

  private async save(): Promise<void> {
    const [log, began] = [this.log, this.options.now()];
    await this.options.store.save(log);
    this.saved = { log, began, ended: performance.now() };
    if (this.withholding) this.sender.wake();
    this.withholding = false;
  }

  private isSaved(status: LoggedStatus): boolean {
    return (
      this.saved.log.includes(status) &&
      (status.state !== 'pending' || performance.now() - this.saved.ended <= FRESH_MS)
    );
  }

  /**
   * A status is saved before it is posted, so that no other process overwrites it unknowingly. A verdict goes out even
   * if that fails. A pending status does not, since nobody would close it if this process were killed.
   */
  private async send(status: LoggedStatus, signal: AbortSignal): Promise<void> {
    const { sha, context, state, description, targetUrl, branch } = status;
    if ((state === 'pending' || !this.withholding) && !this.isSaved(status)) {
      this.saver.touch();
      await atMost(STORE_PATIENCE_MS, this.saver.save(), signal);
      this.withholding = this.log.includes(status) && !this.isSaved(status);
    }
    await this.options.beforePost?.(signal);
    signal.throwIfAborted();
    this.passedOver = !this.log.includes(status) || (this.withholding && state === 'pending');
    if (this.passedOver) return;
    try {
      await this.options.forge.postStatus({ sha, context, state, description, targetUrl, branch }, signal);
    } catch (error) {
      // The next try asks the store first whether the status still stands.
      this.saved = { ...this.saved, ended: -Infinity };
      throw error;
    } finally {
      this.postedAt.set(status, this.options.now());
      const current = this.log.find((other) => statusKey(other) === statusKey(status));
      if (current) this.repairIfOverwritten(current, status);
    }
  }

  private settle(status: LoggedStatus, refusal: ForgeError | null): void {
    if (this.passedOver) return;
    const settled: LoggedStatus = refusal ? { ...status, refused: true } : { ...status, delivered: true };
    if (!refusal) this.postedAt.set(settled, this.postedAt.get(status) ?? 0);
    this.log = this.log.map((other) => (other === status ? settled : other));
    this.saver.touch();
    if (!this.log.some(isOwed)) void this.saver.save();
    if (!refusal || this.refusedCommits.has(status.sha)) return;
    this.refusedCommits.add(status.sha);
    this.options.warn(
      `A status of commit ${shortSha(status.sha)} was dropped: ${describeError(refusal)}. Is the commit pushed?`,
    );
  }
}

function sameWords(a: Words, b: Words): boolean {
  return a.state === b.state && a.description === b.description;
}

interface Standing {
  /** The commit has just become the newest. */
  readonly arrived: boolean;
  /** The old status is this process's own word on a commit that is still the newest. */
  readonly ours: boolean;
}

/** A link alone is no change: each CI run has its own. */
function replaces(wanted: WantedStatus, old: LoggedStatus, { arrived, ours }: Standing): boolean {
  if (sameWords(wanted, old)) return false;
  // "Superseded" says only that this run has no verdict, so it does not take the place of an earlier one.
  if (wanted.state === 'cancelled') return old.state === 'pending' || ours;
  return wanted.state !== 'pending' || !old.closed || arrived;
}
