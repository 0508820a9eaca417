/** The daemon: a steward for each source, what they share, and the face that they show to HTTP. */
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Secret, secretFrom } from '../config/secrets.js';
import type { OperatorSettings } from '../config/settings-operator.js';
import type { Settings } from '../config/settings.js';
import { clientForLeases } from '../ledger/lease.js';
import { backoff } from '../model/backoff.js';
import { DroverError, describeError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import type { NomadClient } from '../nomad/client.js';
import { isNomadError } from '../nomad/errors.js';
import type { Cluster } from '../cluster/cluster.js';
import { type Asker, Controls } from '../control/controls.js';
import { readLedgers } from '../cluster/lookup.js';
import { atMost } from '../timing/timers.js';
import { openCluster, reconcileOptions } from '../wiring/pass.js';
import type { CommitDetail, Facade, JobDetail, JobView, OperatorState, SourceView } from './facade.js';
import { JobList } from './job-list.js';
import { createLog, type Log, Trouble } from './log.js';
import { Lookout } from './cluster-watch.js';
import { Metrics } from './metrics.js';
import { targetsOf } from './notices.js';
import { startSchedules } from './schedules.js';
import { Steward } from './target.js';
import { commitDetail, jobDetail, sourceView } from './views.js';

export class Operator implements Facade {
  readonly log: Log;
  /** Rejects when a setting turns out to be wrong. */
  readonly failure: Promise<never>;
  private readonly instance = `${hostname()}-${randomBytes(3).toString('hex')}`;
  private readonly cluster: Cluster;
  private readonly leaseClient: NomadClient;
  private readonly lookout: Lookout;
  private readonly gauges = new Metrics();
  private readonly stewards: Steward[] = [];
  private readonly jobList = new JobList(this.stewards);
  private readonly stops: (() => void)[] = [];
  private readonly nomadTrouble: Trouble;
  private giveUp: (error: unknown) => void = () => undefined;
  private phase: 'starting' | 'running' | 'stopping' = 'starting';

  constructor(
    settings: Settings,
    private readonly options: OperatorSettings,
  ) {
    const { stewards } = this;
    this.cluster = openCluster(settings);
    this.cluster.nomad.onRequest = this.gauges.noteRequest;
    this.leaseClient = clientForLeases(this.cluster.settings.nomad, options.leaseTime);
    this.log = createLog(options.logLevel, this.secrets());
    this.nomadTrouble = new Trouble(this.log, 'Nomad answers');
    this.failure = new Promise((_, reject) => (this.giveUp = reject));
    this.failure.catch(() => undefined);
    this.lookout = new Lookout(this.cluster, this.log, {
      event: (event) => stewards.forEach(({ post }) => post?.term.touches.note(event)),
      gap: () => stewards.forEach((steward) => void steward.prompt({ fetch: false })),
      heard: (region) => stewards.forEach((steward) => steward.heard(region)),
      touched: (path) => stewards.forEach((steward) => steward.touched(path)),
    });
  }

  /** Throws for settings that cannot work. */
  async open(): Promise<void> {
    const { options: operator, instance, cluster, leaseClient, gauges: metrics, giveUp } = this;
    for (const source of operator.sources) {
      const { name, settings } = source;
      reconcileOptions(settings);
      const own = { source, targets: targetsOf(settings, name), log: this.log.child({ source: name }) };
      const shared = { operator, instance, cluster, leaseClient, metrics, giveUp };
      this.stewards.push(await Steward.open({ ...own, ...shared, changed: () => this.changed(name) }));
    }
  }

  /** Waits for Nomad for as long as it takes, then sets to work. */
  start(): void {
    const begin = async (): Promise<void> => {
      await this.awaitNomad();
      await atMost(1000, this.lookout.cover());
      if (this.phase !== 'starting') return;
      this.phase = 'running';
      for (const steward of this.stewards) steward.start();
      this.stops.push(...this.stewards.map(startSchedules));
    };
    begin().catch(this.giveUp);
  }

  async stop(): Promise<void> {
    this.phase = 'stopping';
    this.lookout.close();
    for (const stop of this.stops) stop();
    await Promise.allSettled(this.stewards.map((steward) => steward.close()));
    await Promise.allSettled([this.cluster.close(), this.leaseClient.close()]);
  }

  state(): OperatorState {
    const { instance, stewards, options, cluster } = this;
    const notReady = this.whyNotReady();
    const leader = stewards.some(({ post }) => post?.leading);
    return {
      instance,
      leader,
      ready: notReady === null,
      notReady,
      dryRun: options.dryRun,
      regions: cluster.knownRegions(),
    };
  }

  sources(): SourceView[] {
    return this.stewards.map(sourceView);
  }

  jobs(): readonly JobView[] {
    return this.jobList.get();
  }

  job(key: JobKey): JobDetail | null {
    return jobDetail(this.cluster, this.jobs(), key);
  }

  commit(sha: string): CommitDetail | null {
    return commitDetail(this.cluster, this.stewards, sha);
  }

  controls(asker: Asker): Controls {
    if (!this.options.dryRun) return new Controls(this.cluster, asker);
    throw new DroverError('this operator is a dry run, and changes nothing', 'Use the drover command instead.');
  }

  syncNow(): void {
    for (const steward of this.stewards) steward.relay({ fetch: true, fresh: true });
  }

  pushed(branches: readonly string[]): void {
    for (const steward of this.stewards) {
      const branch = steward.feed.latest?.snapshot.branch;
      if (!branch || branches.length === 0 || branches.includes(branch)) steward.relay({ fetch: true });
    }
  }

  metrics(): Promise<{ contentType: string; text: string }> {
    const { cluster } = this;
    const sources = this.stewards.map((steward) => {
      const { reconciler, notifier } = steward.post?.term ?? {};
      const { inFlight = 0, waiting = 0 } = reconciler?.queue ?? {};
      const [view, lastSeen] = [sourceView(steward), steward.freshness.lastSeen()];
      return { view, inFlight, waiting, lastSeen, undeliveredNotifications: notifier?.undelivered ?? 0 };
    });
    const streams = new Map(cluster.knownRegions().map((region) => [region, cluster.streams.isConnected(region)]));
    return this.gauges.render({ sources, jobs: this.jobs(), streams });
  }

  /** An address, a certificate or a token that is wrong will not come right by waiting. */
  private async awaitNomad(): Promise<void> {
    const { cluster } = this;
    for (let tries = 0; this.phase === 'starting'; tries++) {
      try {
        const { byRegion } = await readLedgers(cluster);
        const remembered = [...byRegion.values()].flatMap((ledger) => ledger.heads()).flatMap(({ regions }) => regions);
        await cluster.requireRegions([await cluster.defaultRegion()], '--region or NOMAD_REGION', remembered);
        return this.nomadTrouble.set(null);
      } catch (error) {
        if (this.phase !== 'starting') return;
        if (!isNomadError(error, 'transient', 'no-region')) throw error;
        this.nomadTrouble.set(`waiting for Nomad: ${describeError(error)}`);
        await sleep(backoff(tries, 250, 2000, Math.random()));
      }
    }
  }

  private whyNotReady(): string | null {
    if (this.phase === 'stopping') return 'it is stopping';
    if (this.phase === 'starting') return this.nomadTrouble.text ?? 'waiting for Nomad';
    // One source that is out of reach must not take the dashboard of the others away.
    const [first] = this.stewards;
    if (this.stewards.every(({ feed }) => !feed.latest)) return first?.feed.trouble.text ?? 'nothing is fetched yet';
    const reasons = this.stewards.map(({ around, feed, post, trouble, cutOff, passedAt }) => {
      const looked = passedAt !== null || (trouble.text ?? feed.trouble.text) !== null;
      if (!looked) return `source ${around.source.name} has not been looked at yet`;
      return cutOff ? trouble.text : (post?.trouble.text ?? null);
    });
    return reasons.find((reason) => reason !== null) ?? null;
  }

  private changed(source: string): void {
    this.jobList.forget(source);
    // A pass may have found a region that has just joined.
    if (this.phase === 'running') void this.lookout.cover();
  }

  private secrets(): Secret[] {
    const { token, webhookSecret, sources } = this.options;
    const { endpoint, byRegion } = this.cluster.settings.nomad;
    const own = sources.flatMap(({ settings: { env, file } }) => [
      secretFrom(env, 'DROVER_GIT_TOKEN', file.git_token_file),
      secretFrom(env, 'DROVER_FORGE_TOKEN', file.forge_token_file),
    ]);
    return [token, webhookSecret, ...own, ...[endpoint, ...Object.values(byRegion)].map((one) => one.token)];
  }
}
