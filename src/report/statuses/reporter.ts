/** Keeps a commit's statuses equal to what a reconciler knows, with the ledger as their log. */
import type { Owner } from '../../decide/ownership.js';
import { cleanCommit, type Survey } from '../../decide/survey.js';
import { describeError, UnavailableError } from '../../model/errors.js';
import { shortSha } from '../../model/identity.js';
import type { JobEntry } from '../../model/report.js';
import { redact } from '../../model/secrets.js';
import type { Snapshot } from '../../model/snapshot.js';
import type { LoggedStatus } from '../../model/status-log.js';
import { agreedCommit, loggedStatuses, saveStatuses } from '../../ledger/heads.js';
import type { Reconciler } from '../../reconcile/reconciler.js';
import type { Forge } from '../forges/forge.js';
import { StatusBoard } from './board.js';
import type { Repairer } from './repairer.js';
import { summaryContext } from './wanted.js';

export interface ReporterOptions {
  readonly forge: Forge;
  /** The owner's name. When it changes, make a new reporter. */
  readonly name: string | null;
  /** The dashboard's address. */
  readonly publicUrl: string | null;
  /** The CI run's address, for when there is no dashboard. */
  readonly runUrl: string | null;
  readonly branch: string | null;
  readonly warn: (message: string) => void;
  /** Where the log is while no pass has got as far as a survey. The ledgers must have been read. */
  readonly fallback?: () => { readonly ledgers: Reconciler['ledgers']; readonly owner: Owner };
}

export class StatusReporter {
  private readonly board: StatusBoard;
  private restoredFrom: Survey | undefined;

  constructor(
    private readonly reconciler: Reconciler,
    private readonly options: ReporterOptions,
  ) {
    const { forge, name, warn } = options;
    const store = { save: (log: readonly LoggedStatus[]) => this.save(log) };
    this.board = new StatusBoard({
      forge,
      name: name ?? 'default',
      store,
      link: (sha, job) => this.link(sha, job),
      warn,
    });
  }

  get undelivered(): number {
    return this.board.undelivered;
  }

  /** Call it whenever the reconciler has changed. */
  update(): void {
    const { survey, overtakenBy } = this.reconciler;
    if (!survey) return;
    this.restore();
    const sha = cleanCommit(survey);
    if (sha === null) return;
    const { overtaken, partial, snapshot } = survey;
    this.board.update({
      sha,
      branch: snapshot.branch ?? this.options.branch,
      newest: overtakenBy === null,
      partial,
      problem: overtaken === null ? null : { state: 'cancelled', summary: `superseded by ${shortSha(overtaken)}` },
      jobs:
        overtaken === null ? this.reconciler.jobs().map((job) => (job.verdict ? { ...job, ...job.verdict } : job)) : [],
    });
  }

  /** For a commit whose pass could not even begin. */
  fail({ commit, branch }: Snapshot, error: unknown): void {
    if (!commit) return;
    this.restore();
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

  private restore(): void {
    const { survey, ledgers } = this.reconciler;
    const home = survey ? undefined : this.options.fallback?.();
    if (home) this.board.restore(loggedStatuses(home.ledgers, home.owner));
    if (!survey || survey === this.restoredFrom) return;
    this.restoredFrom = survey;
    this.restoreFrom(ledgers, survey.owner);
  }

  /** A pass on an older commit records nothing, so it must not deliver what is owed to other commits. */
  private restoreFrom(ledgers: Reconciler['ledgers'], owner: Owner): void {
    const { survey } = this.reconciler;
    const isOurs = ({ sha }: LoggedStatus): boolean => !survey?.overtaken || sha === survey.snapshot.commit?.sha;
    this.board.restore(loggedStatuses(ledgers, owner).filter(isOurs), agreedCommit(ledgers, owner));
  }

  private async save(log: readonly LoggedStatus[]): Promise<void> {
    const { survey, headLedgers } = this.reconciler;
    const home = survey ? { ledgers: headLedgers, owner: survey.owner } : this.options.fallback?.();
    if (!home) return;
    const { owner } = home;
    // A pass on an older commit writes nothing, but must still hear what has become of the statuses that it found owed.
    const ledgers = home.ledgers.length > 0 ? home.ledgers : this.reconciler.ledgers;
    if (home.ledgers.length > 0) await saveStatuses(ledgers, owner, log);
    else await Promise.all(ledgers.map((ledger) => ledger.readHead(owner)));
    // The save has merged in what other processes logged, which may outrank what we posted.
    this.restoreFrom(ledgers, owner);
  }

  private link(sha: string, job: JobEntry | null): string | null {
    const { publicUrl, runUrl } = this.options;
    if (publicUrl === null) return runUrl;
    const key = job && job.id !== null ? [job.region, job.namespace, job.id] : null;
    if (!key || key.includes(null)) return `${publicUrl}/commits/${sha}`;
    return `${publicUrl}/jobs/${key.map((part) => encodeURIComponent(part ?? '')).join('/')}?commit=${sha}`;
  }
}
