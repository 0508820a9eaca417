/** Keeps a commit's statuses equal to how its pass stands, with the ledger as their log. */
import { isDeepStrictEqual } from 'node:util';
import type { LateVerdicts } from '../../decide/late-verdicts.js';
import { agreedCommit, type Home, loggedStatuses, saveStatuses } from '../../ledger/heads.js';
import { describeError, UnavailableError } from '../../model/errors.js';
import { keyPath, keyText, shortSha } from '../../model/identity.js';
import { isBad } from '../../model/outcome.js';
import { type FormerOwner, isPruned } from '../../model/record.js';
import { type JobEntry, keyOfEntry, locate } from '../../model/report.js';
import { MASK, redact } from '../../model/secrets.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { LoggedStatus } from '../../model/status-log.js';
import type { CommitPart, PassStatus } from '../../model/status.js';
import { withhold } from '../../model/withheld.js';
import type { Forge } from '../forges/forge.js';
import { StatusBoard } from './board.js';
import { answerQuestion } from './question.js';
import type { Repairer } from './repairer.js';
import { lateSuccesses, summaryContext } from './wanted.js';

export interface ReporterOptions {
  readonly forge: Forge;
  /** The owner's name. When it changes, make a new reporter. */
  readonly name: string | null;
  /** The dashboard's address. */
  readonly publicUrl: string | null;
  /** The one of the dashboard's clusters that the jobs are on. */
  readonly cluster?: string;
  /** The CI run's address, for when there is no dashboard. */
  readonly runUrl: string | null;
  readonly branch: string | null;
  readonly warn: (message: string) => void;
}

export class StatusReporter {
  private readonly board: StatusBoard;
  private home: Home | undefined;
  private readonly closedFormer = new Set<string>();
  private status: PassStatus | undefined;
  /** Most parts are the same objects at each update. */
  private published = new WeakMap<CommitPart, CommitPart>();

  constructor(private readonly options: ReporterOptions) {
    const { forge, name, warn } = options;
    const store = { save: (log: readonly LoggedStatus[]) => this.save(log) };
    this.board = new StatusBoard({
      forge,
      beforePost: (signal) => this.answerQuestion(signal),
      name: name ?? 'default',
      store,
      link: (sha, job) => this.link(sha, job),
      warn,
      now: () => this.home?.ledgers[0]?.store.now() ?? Date.now(),
    });
  }

  get undelivered(): number {
    return this.board.undelivered;
  }

  update(status: PassStatus, home: Home): void {
    const { commit, clean, branch, partial, overtaken, resources, withheld } = status;
    if (!isDeepStrictEqual(withheld, this.status?.withheld)) this.published = new WeakMap();
    const publish = (part: CommitPart): CommitPart => {
      const known = this.published.get(part) ?? withhold(part, withheld);
      this.published.set(part, known);
      return known;
    };
    this.status = status;
    this.moveTo(home);
    for (const { part } of overtaken ? [] : resources) {
      if (part?.former) this.closeFormer(part.former, home);
      if (part?.undid && !(clean && part.undid === commit?.sha)) this.undo(part.undid, publish(part), home);
    }
    if (!commit || !clean) return;
    this.board.update({
      sha: commit.sha,
      branch: branch ?? this.options.branch,
      newest: overtaken === null,
      partial,
      problem: overtaken?.atOnce ? { state: 'cancelled', summary: `superseded by ${shortSha(overtaken.by)}` } : null,
      jobs: overtaken?.atOnce ? [] : resources.flatMap(({ part }) => (part ? publish(part) : [])),
      isPruned: (label) =>
        home.ledgers.some((ledger) =>
          ledger
            .allRecords()
            .some((one) => one.commit === commit.sha && isPruned(one) && keyText(one.key).toLowerCase() === label),
        ),
    });
  }

  /** `part` must have nothing in it that is to be withheld. */
  undo(sha: string, part: CommitPart, home: Home): void {
    this.moveTo(home);
    const names = [this.options.name, ...(part.former?.commit === sha ? [part.former.name] : [])];
    for (const name of new Set(names))
      this.board.undo({ sha, branch: this.status?.branch ?? this.options.branch }, part, name ?? 'default');
  }

  /** Nor must `late`. */
  conclude(late: LateVerdicts, home: Home): void {
    this.moveTo(home);
    for (const result of late.results.filter(({ outcome }) => isBad(outcome)))
      this.undo(late.sha, { entry: locate(result), result, changed: true, headline: result.summary }, home);
    this.board.succeed(late.sha, lateSuccesses(late, this.options.name ?? 'default'));
  }

  /** For a commit whose pass could not even begin. `home` must have been read. */
  fail({ commit, branch }: Snapshot, error: unknown, home: Home | undefined): void {
    if (!commit) return;
    if (home) this.moveTo(home);
    this.board.update({
      sha: commit.sha,
      branch: branch ?? this.options.branch,
      newest: false,
      partial: false,
      problem: {
        state: error instanceof UnavailableError ? 'error' : 'failure',
        summary: redact(describeError(error), []),
      },
      jobs: [],
    });
  }

  /** A run that could not begin knows less than an earlier one, so its `fail` must not cover that one's verdict. */
  async hasVerdict({ commit }: Snapshot): Promise<boolean> {
    const { forge, name } = this.options;
    const shown = commit === null ? [] : await forge.readStatuses(commit.sha).catch(() => []);
    return shown.some(({ context, state }) => context === summaryContext(name ?? 'default') && state !== 'pending');
  }

  async answerQuestion(signal: AbortSignal): Promise<void> {
    if (this.home) await answerQuestion({ ...this.options, ...this.home }, signal);
  }

  /** Reads the statuses back from the forge. What it finds wrong is owed again, for `flush` to wait for. */
  get repairer(): Repairer {
    return this.board.repairer;
  }

  flush(withinMs: number): Promise<void> {
    return this.board.flush(withinMs);
  }

  close(): void {
    this.board.close();
  }

  /** No pass under that name will end what it left pending. In this log, the newer commit closes it. */
  private closeFormer({ name, commit }: FormerOwner, { ledgers, owner }: Home): void {
    if (this.closedFormer.has(commit)) return;
    this.closedFormer.add(commit);
    const former = { ...owner, name };
    void Promise.allSettled(ledgers.map((ledger) => ledger.readHead(former))).then(() =>
      this.board.restore(
        loggedStatuses(ledgers, former).filter((one) => one.sha === commit && one.state === 'pending'),
      ),
    );
  }

  private moveTo(home: Home): void {
    if (home === this.home) return;
    this.home = home;
    this.restoreFrom(home.ledgers, home.owner);
  }

  /** A pass on an older commit records nothing, so it must not deliver what is owed to other commits. */
  private restoreFrom(ledgers: Home['ledgers'], owner: Home['owner']): void {
    const { status } = this;
    const isOurs = ({ sha }: LoggedStatus): boolean => !status?.overtaken?.atOnce || sha === status.commit?.sha;
    this.board.restore(loggedStatuses(ledgers, owner).filter(isOurs), status && agreedCommit(ledgers, owner));
  }

  private async save(log: readonly LoggedStatus[]): Promise<void> {
    if (!this.home) return;
    const { owner, ledgers, claimed } = this.home;
    // A pass on an older commit writes nothing, but must still hear what has become of the statuses that it found owed.
    if (claimed.length > 0) await saveStatuses(claimed, owner, log);
    else await Promise.all(ledgers.map((ledger) => ledger.readHead(owner)));
    // The save has merged in what other processes logged, which may outrank what we posted.
    this.restoreFrom(claimed.length > 0 ? claimed : ledgers, owner);
  }

  private link(sha: string, job: JobEntry | null): string | null {
    const { publicUrl, runUrl, cluster } = this.options;
    if (publicUrl === null) return runUrl;
    const key = job && keyOfEntry(job);
    if (!key || [key.namespace, key.id].some((part) => part.startsWith(MASK))) return `${publicUrl}/commits/${sha}`;
    return `${publicUrl}${keyPath(key)}?commit=${sha}${cluster ? `&cluster=${cluster}` : ''}`;
  }
}
