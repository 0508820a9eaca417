/** What a leader tells others of its target's status: the ledger, the forge and the notification targets. */
import type { Cluster } from '../cluster/cluster.js';
import type { LateVerdicts } from '../decide/late-verdicts.js';
import type { Owner } from '../decide/ownership.js';
import { prunedSince, resultWithCommit, untoldFailures } from '../decide/told.js';
import type { Home } from '../ledger/heads.js';
import { describeError } from '../model/errors.js';
import { type DriftReport, entryLabel, type JobResult } from '../model/report.js';
import { redact } from '../model/secrets.js';
import type { Snapshot } from '../model/snapshot.js';
import type { PassStatus } from '../model/status.js';
import { withhold } from '../model/withheld.js';
import { Recorder } from '../reconcile/recorder.js';
import type { Forge } from '../report/forges/forge.js';
import type { Notifier, NotifyTarget } from '../report/notify/notifier.js';
import { StatusReporter } from '../report/statuses/reporter.js';
import { ForgeWitness } from '../report/statuses/witness.js';
import { Pacer } from '../timing/pacer.js';
import { Saver } from '../timing/saver.js';
import { atMost } from '../timing/timers.js';
import { type Leadership, leaseNameOf } from './leadership.js';
import type { Log } from './log.js';
import { openNotifier } from './notices.js';

const SAVE_AFTER = 500;

export interface Audience {
  readonly forge: Forge | null;
  readonly notify: readonly NotifyTarget[];
  readonly publicUrl: string | null;
  readonly cluster: string | undefined;
  readonly standbys: Pick<Leadership, 'announce'>;
}

export class Publisher {
  readonly witness: ForgeWitness | undefined;
  private readonly recorder = new Recorder();
  private readonly reporter: StatusReporter | undefined;
  private readonly saver: Saver;
  private readonly notifications = new Pacer(() => this.notify());
  /** Results of changes, which the notifier has yet to hear of. */
  private readonly unannounced: JobResult[] = [];
  private notifier: Notifier | undefined;
  private latest: { readonly status: PassStatus; readonly home: Home } | undefined;
  /** The newest commit, while it cannot be deployed at all, and the first that had this problem. */
  private refused: { commit: string | null; since: string | null; problem: string; home: Home } | null = null;
  /** What standbys were last told of. */
  private announced = '';
  private closed = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly owner: Owner,
    private readonly audience: Audience,
    private readonly log: Log,
  ) {
    const { forge, publicUrl } = audience;
    const warn = (text: string): void => log.warn(text);
    this.saver = new Saver(
      () => this.record(),
      (error) =>
        warn(`results could not be stored, so standbys and "drover status" are behind: ${describeError(error)}`),
    );
    if (!forge) return;
    this.witness = new ForgeWitness(forge, cluster, warn);
    this.reporter = new StatusReporter({
      forge,
      name: owner.name,
      publicUrl,
      cluster: audience.cluster,
      runUrl: null,
      branch: null,
      warn,
    });
    this.reporter.repairer.keepChecking();
  }

  get undelivered(): { readonly statuses: number; readonly notifications: number } {
    return { statuses: this.reporter?.undelivered ?? 0, notifications: this.notifier?.undelivered ?? 0 };
  }

  update(status: PassStatus, home: Home): void {
    if (this.audience.notify.length > 0) this.unannounced.push(...prunedSince(this.latest?.status, status));
    this.latest = { status, home };
    if (home.claimed.length > 0) this.recorder.note(status);
    this.reporter?.update(status, home);
    this.changed();
  }

  applied(result: JobResult): void {
    if (this.audience.notify.length > 0 && result.outcome !== 'pruned') this.unannounced.push(result);
  }

  /** The newest commit could be deployed. After a pass that trusted no cache, the forge is read back too. */
  accept({ fresh }: { fresh: boolean }): void {
    [this.refused, this.recorder.refused] = [null, undefined];
    if (fresh) this.reporter?.repairer.hurry();
    this.reporter?.answerQuestion(AbortSignal.timeout(30_000)).catch(() => undefined);
  }

  /** Nothing of this commit can be deployed. The ledgers must have been read. */
  refuse(snapshot: Snapshot, error: unknown): void {
    const commit = snapshot.uncommitted.size === 0 ? snapshot.commit : null;
    const problem = redact(describeError(error), []);
    const home = this.latest?.home ?? this.homeBeforeAnyPass();
    const since = this.refused?.problem === problem ? this.refused.since : (commit?.sha ?? null);
    this.refused = { commit: commit?.sha ?? null, since, problem, home };
    // The commit that the jobs are at has its status from them.
    const { status } = this.latest ?? {};
    if (commit && !(status?.clean && status.commit?.sha === commit.sha)) {
      this.reporter?.fail(snapshot, error, home);
      this.recorder.noteRefusal(commit, problem);
    }
    this.changed();
  }

  async sendDriftReport(report: DriftReport): Promise<void> {
    await this.notifications.run();
    this.notifier?.sendDriftReport(this.published(report));
  }

  /** Takes up to `grace` to deliver and record what is owed. */
  async close(grace: number): Promise<void> {
    this.notifications.close();
    if (grace > 0) {
      const notify = this.notifications.run().then(() => this.notifier?.flush(grace));
      await atMost(grace, Promise.all([notify, this.saver.save(), this.reporter?.flush(grace)]));
    }
    this.closed = true;
    for (const part of [this.saver, this.reporter, this.notifier]) part?.close();
  }

  private changed(): void {
    // A save goes over every job, so with thousands of them it is made less often.
    this.saver.touch(Math.max(SAVE_AFTER, (this.latest?.status.resources.length ?? 0) / 2));
    if (this.audience.notify.length > 0) this.notifications.within(SAVE_AFTER);
  }

  private homeBeforeAnyPass(): Home {
    const ledgers = this.ownLedgers(this.cluster.knownLedgers());
    return { owner: this.owner, ledgers, claimed: ledgers };
  }

  private ownLedgers(answering: Home['ledgers']): Home['ledgers'] {
    const withHead = answering.filter((ledger) => ledger.head(this.owner).index > 0);
    return withHead.length > 0 ? withHead : answering.slice(0, 1);
  }

  private async record(): Promise<void> {
    const { status, home = this.refused?.home } = this.latest ?? {};
    if (!home) return;
    await this.recorder.save(home, status);
    this.tellOf(this.recorder.takeLateVerdicts(), home);
    const commit = this.refused?.commit ?? status?.commit?.sha;
    const news = String([commit, ...home.claimed.map(({ store }) => store.lastWritten)]);
    if (news !== this.announced) this.audience.standbys.announce(commit);
    this.announced = news;
  }

  /** A commit that was superseded still answers for its rollouts. */
  private tellOf(verdicts: readonly LateVerdicts[], home: Home): void {
    for (const late of verdicts) this.reporter?.conclude(this.published(late), home);
    for (const { sha, failure } of untoldFailures(verdicts, this.latest?.status))
      this.notifier?.sendFailure(sha, this.published(failure));
  }

  private async notify(): Promise<void> {
    const { audience, owner, log } = this;
    const ledgers = (): Home['ledgers'] => this.ownLedgers((this.latest ?? this.refused)?.home.ledgers ?? []);
    if (this.closed || audience.notify.length === 0 || !(this.latest ?? this.refused)) return;
    try {
      // Format 1 keeps the record under a name that has no `folder` in it.
      const path = leaseNameOf({ ...owner, source: { ...owner.source, folder: undefined } });
      this.notifier ??= await openNotifier(audience, { name: owner.name, path, ledgers }, log);
    } catch (error) {
      return log.warn(`notifications wait until their record can be read: ${describeError(error)}`);
    }
    if (this.closed) return this.notifier.close();
    const { refused, latest: { status } = {} } = this;
    if (status?.overtaken) return;
    const resources = status?.resources ?? [];
    const byLabel = new Map(this.unannounced.length === 0 ? [] : resources.map((one) => [entryLabel(one), one]));
    for (const result of this.unannounced.splice(0)) {
      const { healing, commit = null } = byLabel.get(entryLabel(result)) ?? {};
      this.notifier.announce(healing ? null : commit, this.published(result));
    }
    const own = resources.filter(({ part }) => part !== null);
    const results = own.flatMap((one) => resultWithCommit(one) ?? []);
    this.notifier.update(
      this.published({
        commit: refused ? refused.since : (status?.commit?.sha ?? null),
        results,
        pruned: resources.flatMap(({ result }) => (result?.outcome === 'pruned' ? [result] : [])),
        unfinished: own.length - results.length,
        problem: refused?.problem,
        drift: status && resources.map(({ drift }) => drift),
      }),
    );
  }

  private published<T>(news: T): T {
    return withhold(news, this.latest?.status.withheld ?? new Map());
  }
}
