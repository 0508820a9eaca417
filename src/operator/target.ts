/** One source on one cluster. Every trigger comes down to `request`, and requests that pile up make one pass. */
import type { Cluster } from '../cluster/cluster.js';
import type { OperatorSettings, SourceSettings } from '../config/settings-operator.js';
import { catchUpOnCommits } from '../control/later-names.js';
import { Freshness, QUIET_MS } from '../decide/freshness.js';
import type { Owner } from '../decide/ownership.js';
import { readable } from '../ledger/ledger.js';
import { CONTROL_PATH } from '../ledger/paths.js';
import type { DesiredJob } from '../model/desired.js';
import { describeError, DroverError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import type { Follower } from '../model/push.js';
import type { DriftReport } from '../model/report.js';
import { redact } from '../model/secrets.js';
import type { PassStatus, ResourceStatus, Role } from '../model/status.js';
import type { JobEvent } from '../nomad/events.js';
import { Reconciler } from '../reconcile/reconciler.js';
import type { Surveyor } from '../reconcile/survey.js';
import type { Forge } from '../report/forges/forge.js';
import type { NotifyTarget } from '../report/notify/notifier.js';
import { Pacer } from '../timing/pacer.js';
import { forgeFor } from '../wiring/forge.js';
import { createSurveyor, reconcileOptions } from '../wiring/pass.js';
import { signersOf } from '../wiring/signers.js';
import type { Source } from '../wiring/source.js';
import { agreesWithLedger, type Attempt, attemptPass, troubleOf } from './attempt.js';
import { type Fetched, Fetcher } from './fetcher.js';
import { Journal, type SourceMetrics } from './journal.js';
import { type Candidate, Leadership, leaseNameOf } from './leadership.js';
import { type Log, Trouble } from './log.js';
import { targetsOf } from './notices.js';
import { Publisher } from './publisher.js';
import { asOfNow, followNamespaces, recordedResources } from './resources.js';
import { sourceStatus, type TargetStatus } from './target-status.js';
import { Triggers } from './triggers.js';

/** How often to look for drift in a region whose events cannot be had. */
const BLIND_INTERVAL = 5000;
/** Each step of stopping gets this long. */
const GRACE = 1500;

export interface PassRequest {
  /** `news`: there has been a push. */
  readonly fetch: boolean | 'news';
  /** Trust no cache. */
  readonly fresh?: boolean;
}

/** What the operator shares among its targets. `candidate` is null in a dry run. */
export interface Shared extends Pick<OperatorSettings, 'publicUrl'> {
  readonly cluster: Cluster;
  readonly candidate: Candidate | null;
}

export class Target {
  /** Why its forge settings cannot work, which shows only once the source has been fetched. */
  mistake: unknown;
  private readonly cluster: Cluster;
  private readonly fetcher: Fetcher;
  private readonly surveyor: Surveyor;
  private readonly triggers: Triggers;
  private readonly notify: readonly NotifyTarget[];
  private readonly trouble: Trouble;
  private readonly freshness = new Freshness();
  private readonly passes = new Pacer(() => this.pass());
  private owner: Owner | undefined;
  private forge: Forge | null | undefined;
  private leadership: Leadership | undefined;
  /** A change of role makes a new reconciler, so that whatever the old one began ends with it. */
  private reconciler: Reconciler | undefined;
  private publisher: Publisher | undefined;
  private journal: Journal | undefined;
  private roleSince = 0;
  /** It outlives its reconciler, until the next one has made a pass. */
  private shown: PassStatus | undefined;
  private recorded: readonly ResourceStatus[] = [];
  private resources: readonly ResourceStatus[] | undefined;
  private last: { attempt: Attempt | null; triedAt: number } = { attempt: null, triedAt: -Infinity };
  private passedAt: number | null = null;
  private fresh = false;
  private state: 'new' | 'running' | 'closed' = 'new';

  /** Throws for settings that cannot work. */
  constructor(
    readonly settings: SourceSettings,
    source: Source,
    private readonly shared: Shared,
    readonly log: Log,
    private readonly metrics: SourceMetrics,
  ) {
    reconcileOptions(settings.settings);
    this.cluster = shared.cluster;
    this.notify = targetsOf(settings.settings, settings.name);
    this.fetcher = new Fetcher(source, log, metrics, signersOf(settings.settings));
    this.trouble = new Trouble(log, 'passes work again');
    const wake = (): void => void this.request({ fetch: false });
    this.surveyor = createSurveyor(settings.settings, this.cluster, { explain: true, wake });
    this.surveyor.observer.on('back', wake);
    this.triggers = new Triggers(settings.interval)
      .on('poll', () => void this.request({ fetch: !this.fetcher.busy }))
      .on('retry', () => void this.request({ fetch: this.fetcher.trouble.text !== null }))
      .on('crowd', () => void this.request({ fetch: false }))
      .on('jobs', (keys) => void (keys.every((key) => this.reconciler?.touch(key)) || this.request({ fetch: false })))
      .on('tick', () => this.checkFreshness());
  }

  get role(): Role {
    return this.shared.candidate ? (this.leadership?.leading ? 'leader' : 'standby') : 'dry-run';
  }

  get follows(): Follower {
    const { repo: url, ref } = this.settings.settings.options;
    return { url, ref, branch: this.fetcher.latest?.snapshot.branch };
  }

  start(): void {
    if (this.state !== 'new') return;
    this.state = 'running';
    this.triggers.start();
  }

  status(): TargetStatus {
    const { fetcher, leadership, shown, last, passedAt, freshness } = this;
    const passError = this.trouble.text ?? leadership?.trouble.text ?? null;
    const undelivered = this.publisher?.undelivered ?? { statuses: 0, notifications: 0 };
    return {
      source: sourceStatus(this.settings, fetcher, { pass: shown, leadership, passedAt, passError, undelivered }),
      owner: this.owner,
      namespaces: this.settings.settings.options.namespaces,
      resources: this.present(),
      isCutOff: last.attempt?.is === 'cut off' || Boolean(leadership?.trouble.text),
      inFlight: this.reconciler?.queue.inFlight ?? 0,
      queued: this.reconciler?.queued ?? 0,
      undeliveredNotifications: undelivered.notifications,
      lastSeen: freshness.lastSeen(),
    };
  }

  desired(key: JobKey): DesiredJob | undefined {
    return this.reconciler?.survey?.assessments.find(({ desired }) => keyText(desired.key) === keyText(key))?.desired;
  }

  /** Resolves once a pass has been tried that began after the request. Never rejects. */
  async request({ fetch, fresh = false }: PassRequest): Promise<void> {
    if (this.state !== 'running') return;
    // A fetch can hang for minutes, so passes do not wait behind it. A folder is read by each pass.
    if (fetch && this.fetcher.folder === null) await this.fetcher.fetch(fetch === true ? undefined : fetch);
    this.fresh ||= fresh;
    await this.passes.run();
  }

  /** A request from outside, which may have landed on a standby. */
  relay(request: PassRequest): Promise<void> {
    if (this.role === 'standby') void this.leadership?.prompt(request.fresh ? 'sync' : 'fetch');
    return this.request(request);
  }

  jobChanged(event: JobEvent): void {
    const { key, topic, index } = event;
    const record =
      topic === 'Job' && this.role === 'leader' ? readable(this.cluster.ledger(key.region).record(key)) : null;
    // In a mass rollout, the news of its own register often reaches the leader after the verdict.
    if (record?.rollout.pin?.jobModifyIndex === index && record.rollout.verdict?.final) return;
    this.triggers.note(event, this.reconciler?.involvement(event.key) ?? 'none');
  }

  /** A variable that every replica watches has changed. */
  variableChanged(path: string): void {
    if (path === CONTROL_PATH) return void this.request({ fetch: false });
    const prompt = this.leadership?.promptAt(path);
    if (prompt && this.role === 'standby') void this.leadership?.look();
    if (prompt) void this.request({ fetch: true, fresh: prompt === 'sync' && this.role === 'leader' });
  }

  /** A reconciler follows events only once it has made a pass. */
  regionAnswered(region: string): void {
    if (this.reconciler?.survey) this.freshness.heard(region, this.cluster.nomad.now());
  }

  /** Makes a pass, and tells the notification targets of its drift. Throws if it could not look. */
  async reportDrift(): Promise<DriftReport> {
    await this.request({ fetch: true });
    const caveats = [this.fetcher.trouble.text, this.trouble.text].filter((text) => text !== null);
    const found = this.reconciler?.driftReport();
    // An old look must not go out under today's date.
    if (!found || !this.last.attempt?.looked) throw new DroverError(caveats.at(-1) ?? 'there has been no pass yet');
    const report = { ...found, warnings: [...found.warnings, ...caveats] };
    await this.publisher?.sendDriftReport(report);
    return report;
  }

  /** Throws for forge settings that cannot work. */
  async openForge(snapshot: Fetched['snapshot']): Promise<void> {
    if (this.forge !== undefined) return;
    this.forge =
      this.role === 'dry-run' ? null : await forgeFor(this.settings.settings, snapshot, (text) => this.log.warn(text));
  }

  async close(): Promise<void> {
    this.state = 'closed';
    this.triggers.close();
    this.passes.close();
    await this.resign();
    await this.fetcher.close();
  }

  private present(): readonly ResourceStatus[] {
    const { cluster, shown, recorded, freshness, owner } = this;
    const own = shown?.overtaken?.atOnce ? [] : (shown?.resources ?? []);
    return (this.resources ??= [...own, ...recorded].map((one) => asOfNow(one, cluster, freshness, owner)));
  }

  /** Reads can hang for long, so this waits for none of them. */
  private checkFreshness(): void {
    const { freshness, last } = this;
    const now = this.cluster.nomad.now();
    // A suspension can run out with no pass to see it.
    if (freshness.expire(now) || this.resources?.some(({ suspension }) => suspension)) this.resources = undefined;
    const isDue = freshness.needsPass(now) || (this.fetcher.latest !== undefined && last.attempt === null);
    if (isDue && !this.passes.busy && performance.now() - last.triedAt >= QUIET_MS) void this.request({ fetch: false });
  }

  private async pass(): Promise<void> {
    const { fetcher } = this;
    if (fetcher.folder !== null && this.state === 'running') await fetcher.fetch();
    // What a folder's last snapshot reads from the disk is no longer what it says.
    const fetched = fetcher.folder !== null && fetcher.trouble.text !== null ? undefined : fetcher.latest;
    const attempt = fetched && (await this.prepare(fetched)) ? await this.attempt(fetched) : null;
    if (this.state !== 'running') return;
    const { survey } = this.reconciler ?? {};
    const now = this.cluster.nomad.now();
    this.last = { attempt, triedAt: performance.now() };
    if (attempt?.looked) this.passedAt = now;
    this.freshness.passed((attempt?.looked && survey?.reachable) || [], now);
    this.show({ afresh: true });
    this.journal?.keepOnly(this.shown?.resources ?? []);

    const isUnsure = this.shown?.resources.some(({ result }) => result?.outcome === 'unknown' && !result.held);
    if (attempt?.is === 'cut off' || fetcher.trouble.text !== null || isUnsure) this.triggers.failed();
    else this.triggers.succeeded();
    const isBlind = survey?.reachable.some((region) => !this.cluster.streams.isConnected(region));
    if (isBlind) this.passes.within(BLIND_INTERVAL);
  }

  /** Returns whether a pass may go by what was fetched. Under another name in drover.toml, it is another owner's source. */
  private async prepare(fetched: Fetched): Promise<boolean> {
    const { owner, snapshot, uptime } = fetched;
    try {
      await this.openForge(snapshot);
      this.mistake = undefined;
    } catch (error) {
      this.mistake = error;
      this.trouble.set(`its forge settings cannot work: ${redact(describeError(error), [])}`);
      return false;
    }
    if (!this.owner || leaseNameOf(this.owner) !== leaseNameOf(owner)) await this.actFor(owner);
    const isUnchecked = this.role === 'leader' && !this.reconciler?.survey && snapshot.isTip && uptime < this.roleSince;
    const { reconciler } = this;
    // The lease can change hands during any wait.
    return (!isUnchecked || (await agreesWithLedger(this.cluster, fetched))) && reconciler === this.reconciler;
  }

  private async attempt(fetched: Fetched): Promise<Attempt | null> {
    const { reconciler, publisher, fresh, cluster } = this;
    if (!reconciler || this.state !== 'running') return null;
    this.fresh = false;
    const started = performance.now();
    const pass = (): Promise<Attempt> => attemptPass(cluster, reconciler, fetched, { fresh });
    const attempt = await (publisher?.witness?.around(fetched.owner, fetched.snapshot, pass) ?? pass());
    if (this.state !== 'running') return null;
    this.metrics.passed(attempt.is === 'done' ? 'ok' : 'error', (performance.now() - started) / 1000);
    if (!attempt.looked) this.fresh ||= fresh;
    if (attempt.is === 'done') publisher?.accept({ fresh });
    if (attempt.is === 'refused') publisher?.refuse(fetched.snapshot, attempt.error);
    if (attempt.is === 'refused') this.journal?.refused(fetched.snapshot.commit, attempt.error);
    this.trouble.set(troubleOf(attempt, fetched));
    // Pages answer from memory. What cannot be read now is tried again after the next pass.
    void Promise.allSettled(cluster.knownLedgers().map((ledger) => catchUpOnCommits(ledger, fetched.owner)));
    return attempt;
  }

  private async actFor(owner: Owner): Promise<void> {
    await this.resign();
    if (this.state !== 'running') return;
    const { candidate } = this.shared;
    [this.owner, this.shown] = [owner, undefined];
    this.leadership = candidate ? new Leadership(this.cluster, candidate, leaseNameOf(owner), this.log) : undefined;
    this.takeRole(owner);
    this.leadership?.on('news', (about) => this.lookNowAndAfter({ fetch: about === 'commit' }));
    this.leadership?.on('role', () => {
      this.takeRole(owner);
      this.lookNowAndAfter({ fetch: this.role === 'leader' });
    });
    await this.leadership?.look();
  }

  private takeRole(owner: Owner): void {
    const { cluster, role, log, leadership: standbys, forge = null, notify } = this;
    void this.reconciler?.close();
    void this.publisher?.close(0);
    this.roleSince = performance.now();
    const audience = standbys?.leading && {
      forge,
      notify,
      standbys,
      publicUrl: this.shared.publicUrl,
      cluster: this.settings.settings.options.cluster,
    };
    this.publisher = audience ? new Publisher(cluster, owner, audience, log) : undefined;
    this.reconciler = new Reconciler(this.surveyor, { ...reconcileOptions(this.settings.settings), role });
    this.journal = role === 'standby' ? undefined : new Journal(this.reconciler, log, this.metrics);
    this.reconciler
      .on('looking', (name) => this.triggers.forget(name))
      .on('notice', (text) => log.warn(text))
      .on('result', ({ outcome, held }) => void (outcome === 'unknown' && !held && this.triggers.failed()))
      .on('applied', (result) => this.publisher?.applied(result))
      .on('changed', () => this.show({ afresh: false }));
  }

  /** Takes the reconciler's latest status, and publishes it. `afresh` rereads what only the ledger has. */
  private show({ afresh }: { afresh: boolean }): void {
    const { reconciler, owner, shown: before } = this;
    const status = (this.shown = reconciler?.status() ?? before);
    this.resources = undefined;
    // An operator that is behind another process has nothing of its own to say, but for drift.
    const [resources, isBehind] = [status?.resources ?? [], status?.overtaken?.atOnce ?? false];
    if (owner && (afresh || isBehind || before?.overtaken || resources.length !== before?.resources.length)) {
      const drifts = isBehind ? resources.map(({ drift }) => drift) : [];
      this.recorded = recordedResources(this.cluster, owner, {
        covered: isBehind ? [] : resources,
        survey: reconciler?.survey,
        drifts,
      });
    }
    followNamespaces(this.cluster, resources);
    if (!status || !reconciler?.home) return;
    this.publisher?.update({ ...status, resources: this.present() }, reconciler.home);
    for (const warning of status.warnings) if (!before?.warnings.includes(warning)) this.log.warn(warning);
    if (status.overtaken && status.overtaken.by !== before?.overtaken?.by) void this.request({ fetch: true });
  }

  /** A fetch can take long, and there may be something to see without it. */
  private lookNowAndAfter(request: PassRequest): void {
    void this.request(request);
    if (request.fetch) void this.request({ fetch: false });
  }

  private async resign(): Promise<void> {
    this.leadership?.removeAllListeners();
    void this.reconciler?.close();
    await this.publisher?.close(GRACE);
    await this.leadership?.resign(GRACE);
  }
}
