/** Keeps a commit's statuses equal to how its pass stands, with the ledger as their log. */
import { isDeepStrictEqual } from 'node:util';
import { forgetUndone, type Undone, undoneIn } from '../../ledger/undone.js';
import type { LateVerdicts } from '../../decide/late-verdicts.js';
import { partOfUndone } from '../../decide/undone.js';
import {
  agreedCommit,
  forgetStatuses,
  type Home,
  loggedStatuses,
  saveStatuses,
  syncedCommit,
} from '../../ledger/heads.js';
import type { Holder, Ledger } from '../../ledger/ledger.js';
import { describeError, UnavailableError } from '../../model/errors.js';
import { keyPath, keyText, shortSha } from '../../model/identity.js';
import { isBad } from '../../model/outcome.js';
import { isPruned } from '../../model/record.js';
import { entryLabel, type JobEntry, keyOfEntry, locate } from '../../model/report.js';
import { MASK, redact } from '../../model/secrets.js';
import type { Snapshot } from '../../model/snapshot.js';
import { isUnfinished, type LoggedStatus } from '../../model/status-log.js';
import type { CommitPart, PassStatus, ResourceStatus } from '../../model/status.js';
import { withheldKey, withhold } from '../../model/withheld.js';
import { atMost } from '../../timing/timers.js';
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
  private readonly formerNames = new Map<string | null, Promise<void>>();
  private readonly told = new Set<string>();
  /** What the board has taken on, and the records and the former heads may forget once its log is saved. */
  private readonly reddened = new Map<string, Undone>();
  private readonly takenOver: { readonly former: Holder; readonly left: readonly LoggedStatus[] }[] = [];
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
      let known = this.published.get(part);
      if (!known) this.published.set(part, (known = withhold(part, withheld)));
      return known;
    };
    this.status = status;
    this.moveTo(home);
    if (!overtaken) this.turnRed(home, clean ? commit?.sha : undefined);
    for (const { part, commit: own } of overtaken ? [] : resources.filter(hasEarlierCommits)) {
      if (part?.isUndone && part.result?.held && own !== null && own !== commit?.sha && this.isRed(own, publish(part)))
        this.undo(own, publish(part));
      for (const { name } of part?.formerOwners ?? []) this.takeOver(name, home);
    }
    if (!commit || !clean) return;
    this.board.update({
      sha: commit.sha,
      branch: branch ?? this.options.branch,
      newest: overtaken === null,
      partial,
      problem: overtaken?.atOnce ? { state: 'cancelled', summary: `superseded by ${shortSha(overtaken.by)}` } : null,
      jobs: overtaken?.atOnce ? [] : resources.map(({ part }) => part && publish(part)).filter((part) => part !== null),
      isPruned: (label) =>
        home.ledgers.some((ledger) =>
          ledger
            .allRecords()
            .some((one) => one.commit === commit.sha && isPruned(one) && keyText(one.key).toLowerCase() === label),
        ),
    });
  }

  /** Turns red the commits that the records call undone. `newest` has its statuses from the pass. */
  turnRed(home: Home, newest?: string): void {
    this.moveTo(home);
    for (const one of undoneIn(home).filter(({ commit }) => commit !== newest)) {
      const id = `${keyText(one.record.key)} ${one.commit} ${one.version} ${one.summary}`;
      if (!this.told.has(id)) {
        const withheld = new Map([...withheldKey(one.record), ...(this.status?.withheld ?? [])]);
        if (one.standIn) withheld.set(one.record.key.id, one.standIn);
        this.undo(one.commit, withhold(partOfUndone(one.record, one), withheld), one.name);
      }
      this.told.add(id);
      this.reddened.set(id, one);
    }
  }

  /** `part` must have nothing in it that is to be withheld. */
  undo(sha: string, part: CommitPart, name = this.options.name): void {
    this.board.undo({ sha, branch: this.status?.branch ?? this.options.branch }, part, name ?? 'default');
  }

  /** Nor must `late`. */
  conclude(late: LateVerdicts, home: Home): void {
    this.moveTo(home);
    for (const result of late.results.filter(({ outcome }) => isBad(outcome)))
      this.undo(late.sha, { entry: locate(result), result, changed: true, headline: result.summary });
    this.board.succeed(late.sha, lateSuccesses(late, this.options.name ?? 'default'), late);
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

  async flush(withinMs: number): Promise<void> {
    const deadline = performance.now() + withinMs;
    await atMost(withinMs / 4, Promise.all(this.formerNames.values()));
    await this.board.flush(deadline - performance.now());
  }

  close(): void {
    this.board.close();
  }

  /** No pass under a former name of this branch will deliver what that owes, or end what it left pending. */
  private takeOver(name: string | null, { ledgers, owner }: Home): void {
    if (name === owner.name || this.formerNames.has(name)) return;
    const former = { source: owner.source, name };
    const read = async (): Promise<void> => {
      await Promise.allSettled(ledgers.map((ledger) => ledger.readHead(former)));
      const isOfBranch = (ledger: Ledger): boolean =>
        syncedCommit(ledger, former)?.branch === syncedCommit(ledger, owner)?.branch;
      const left = loggedStatuses(ledgers.filter(isOfBranch), former).filter(isUnfinished);
      this.board.restore(left);
      this.takenOver.push(...(left.length > 0 ? [{ former, left }] : []));
    };
    this.formerNames.set(name, read());
  }

  private isRed(sha: string, part: CommitPart): boolean {
    const context = `${summaryContext(this.options.name ?? 'default')}/${entryLabel(part.entry)}`;
    return this.board.loggedOn(sha).some((one) => one.context === context && one.state === 'failure');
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
    const { home } = this;
    const { owner, ledgers, claimed } = home;
    const [reddened, takenOver] = [[...this.reddened.values()], this.takenOver.splice(0)];
    this.reddened.clear();
    // A pass on an older commit writes nothing, but must still hear what has become of the statuses that it found owed.
    if (claimed.length > 0) await saveStatuses(claimed, owner, log);
    else await Promise.all(ledgers.map((ledger) => ledger.readHead(owner)));
    // The save has merged in what other processes logged, which may outrank what we posted.
    this.restoreFrom(claimed.length > 0 ? claimed : ledgers, owner);
    if (claimed.length === 0) return;
    const forgotten = takenOver.map(({ former, left }) => forgetStatuses(claimed, former, left));
    await Promise.allSettled([forgetUndone(home, reddened), ...forgotten]);
  }

  private link(sha: string, job: JobEntry | null): string | null {
    const { publicUrl, runUrl, cluster } = this.options;
    if (publicUrl === null) return runUrl;
    const key = job && keyOfEntry(job);
    if (!key || [key.namespace, key.id].some((part) => part.startsWith(MASK))) return `${publicUrl}/commits/${sha}`;
    return `${publicUrl}${keyPath(key)}?commit=${sha}${cluster ? `&cluster=${cluster}` : ''}`;
  }
}

function hasEarlierCommits({ part }: ResourceStatus): boolean {
  return part !== null && (part.isUndone ?? part.formerOwners) !== undefined;
}
