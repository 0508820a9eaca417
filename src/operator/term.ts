/** One stretch of leading a source, or of only watching it. Whatever it has started ends with it. */
import { driftReport } from '../decide/drift.js';
import type { Owner } from '../decide/ownership.js';
import { cleanCommit } from '../decide/survey.js';
import type { Ledger } from '../ledger/ledger.js';
import { describeError } from '../model/errors.js';
import { type DriftReport, entryLabel } from '../model/report.js';
import { redact } from '../model/secrets.js';
import type { Snapshot } from '../model/snapshot.js';
import { readLedgers } from '../cluster/lookup.js';
import { Reconciler } from '../reconcile/reconciler.js';
import type { Surveyor, SurveyRequest } from '../reconcile/survey.js';
import type { Forge } from '../report/forges/forge.js';
import type { Notifier } from '../report/notify/notifier.js';
import { StatusReporter } from '../report/statuses/reporter.js';
import { atMost } from '../timing/timers.js';
import { reconcileOptions } from '../wiring/pass.js';
import { Journal } from './journal.js';
import { openNotifier } from './notices.js';
import { Alarm, Coalescer } from './pacing.js';
import { postOf } from './prompts.js';
import type { Surroundings } from './surroundings.js';
import { Touches } from './triggers.js';

const UPKEEP_AFTER = 500;

export interface TermOptions {
  readonly leading: boolean;
  readonly owner: Owner;
  readonly surveyor: Surveyor;
  readonly forge: Forge | null;
  prompt(what: { fetch: boolean }): void;
  /** Nomad could not be asked about some job. */
  unsure(): void;
  /** The ledger has something new for standbys. */
  recorded(): void;
}

export class Term {
  readonly startedAt = Date.now();
  readonly reconciler: Reconciler;
  readonly touches: Touches;
  readonly reporter: StatusReporter | undefined;
  notifier: Notifier | undefined;
  private readonly journal: Journal;
  private readonly upkeep = new Alarm(() => void this.upkeeps.run());
  private readonly upkeeps = new Coalescer(() => this.keepUp());
  /** The newest commit, while it cannot be deployed at all. */
  private refused: { readonly commit: string | null; readonly problem: string } | null = null;
  /** The regions that answered when no pass could say. */
  private fallback: Ledger[] = [];
  private unrecorded = false;
  private closed = false;

  constructor(
    private readonly around: Surroundings,
    readonly options: TermOptions,
  ) {
    const { leading, owner, surveyor, forge, prompt } = options;
    const warn = (text: string): void => around.log.warn(text);
    const speaks = leading || around.operator.dryRun;
    this.journal = new Journal(around);
    this.reconciler = new Reconciler(
      surveyor,
      { ...reconcileOptions(around.source.settings), continuous: true, dryRun: !leading },
      {
        progress: (job, progress) => {
          this.journal.progress(job, progress);
          around.changed();
        },
        finished: (result) => {
          if (speaks && this.journal.finished(result)) this.unrecorded = true;
          if (result.outcome === 'unknown' && !result.held) options.unsure();
        },
        notice: warn,
        changed: () => this.changed(),
        stale: () => prompt({ fetch: true }),
      },
    );
    this.touches = new Touches(this.reconciler, () => prompt({ fetch: false }));
    if (!leading || !forge) return;
    const fallback = (): { ledgers: Ledger[]; owner: Owner } => ({ ledgers: this.ledgers(), owner });
    const links = { publicUrl: around.operator.publicUrl, runUrl: null, branch: null };
    this.reporter = new StatusReporter(this.reconciler, { forge, name: owner.name, ...links, warn, fallback });
    this.reporter.repairer.keepChecking();
  }

  /** `isNewest` is false for a pass over the last good commit. */
  async pass(request: SurveyRequest, { isNewest }: { isNewest: boolean }): Promise<void> {
    await this.reconciler.pass(request);
    if (isNewest) this.refused = null;
    if (request.fresh) this.reporter?.repairer.hurry();
    this.journal.keepOnly(() => this.reconciler.jobs().map(({ entry }) => entryLabel(entry)));
  }

  /** Says that nothing of this commit can be deployed. Throws if it has to read the ledger and cannot. */
  async refuse(snapshot: Snapshot, error: unknown): Promise<void> {
    const { survey } = this.reconciler;
    if (!survey) this.fallback = [...(await readLedgers(this.around.cluster)).byRegion.values()];
    const commit = snapshot.uncommitted.size === 0 ? (snapshot.commit?.sha ?? null) : null;
    this.refused = { commit, problem: redact(describeError(error), []) };
    // The commit that the jobs are at has its status from them.
    if (commit !== null && commit !== (survey && cleanCommit(survey))) this.reporter?.fail(snapshot, error);
    if (this.options.leading) this.upkeep.set(UPKEEP_AFTER);
  }

  /** Null before the first pass that worked. */
  drift(): DriftReport | null {
    const { survey } = this.reconciler;
    return survey ? driftReport(survey, Date.now(), this.reconciler.assessments()) : null;
  }

  async announce(report: DriftReport): Promise<void> {
    await this.upkeeps.run();
    this.notifier?.sendDriftReport(report);
  }

  /** Starts nothing more from this moment, and takes up to `grace` to deliver and record what is owed. */
  async end(grace: number): Promise<void> {
    void this.reconciler.close();
    this.touches.close();
    this.upkeep.close();
    if (grace > 0 && this.options.leading) {
      const notify = this.upkeeps.run().then(() => this.notifier?.flush(grace));
      await atMost(grace, Promise.all([notify, this.reporter?.flush(grace)]));
    }
    this.closed = true;
    this.reporter?.close();
    this.notifier?.close();
  }

  private changed(): void {
    this.reporter?.update();
    this.around.changed();
    if (this.options.leading) this.upkeep.set(UPKEEP_AFTER);
  }

  /** Where this source's own variables go. */
  private ledgers(): Ledger[] {
    const { survey, ledgers } = this.reconciler;
    const answering = survey ? ledgers : this.fallback;
    const withHead = answering.filter((ledger) => ledger.head(this.options.owner).index > 0);
    return withHead.length > 0 ? withHead : answering.slice(0, 1);
  }

  private async keepUp(): Promise<void> {
    if (this.closed || !this.options.leading) return;
    const news = this.unrecorded;
    this.unrecorded = false;
    await Promise.all([this.reconciler.saveStanding(), this.notify()]);
    if (news) this.options.recorded();
  }

  private async notify(): Promise<void> {
    const { around, reconciler, refused } = this;
    const { owner } = this.options;
    if (around.targets.length === 0 || !(reconciler.survey ?? refused)) return;
    try {
      const home = { name: owner.name, post: postOf(owner), ledgers: () => this.ledgers() };
      this.notifier ??= await openNotifier(around, home);
    } catch (error) {
      return around.log.warn(`notifications wait until their record can be read: ${describeError(error)}`);
    }
    if (this.closed) return this.notifier.close();
    if (reconciler.overtakenBy !== null) return;
    const jobs = reconciler.jobs();
    const results = jobs.flatMap(({ result }) => result ?? []);
    this.notifier.update({
      commit: refused ? refused.commit : (reconciler.survey?.snapshot.commit?.sha ?? null),
      results,
      pruned: reconciler.survey?.pruned.map(({ record }) => ({ ...record.key, file: record.file })),
      unfinished: jobs.length - results.length,
      problem: refused?.problem,
      drift: this.drift()?.jobs,
    });
  }
}
