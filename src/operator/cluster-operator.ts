/** The operator's work on one cluster: a target for each of its sources, and what they share. */
import { setTimeout as sleep } from 'node:timers/promises';
import { onCluster } from '../config/settings-clusters.js';
import type { OperatorSettings } from '../config/settings-operator.js';
import { clientForLeases } from '../ledger/lease.js';
import { backoff } from '../model/backoff.js';
import { DroverError, describeError } from '../model/errors.js';
import { mergeStatusLogs } from '../model/status-log.js';
import type { JobKey } from '../model/identity.js';
import { concerns, type Push } from '../model/push.js';
import type { NomadClient } from '../nomad/client.js';
import { isNomadError } from '../nomad/errors.js';
import type { Cluster } from '../cluster/cluster.js';
import { historyOf, readLedgers } from '../cluster/lookup.js';
import { type Actor, actorOn, type Asker } from '../control/actor.js';
import { type FailedOutput, failedOutput } from '../control/logs/failed.js';
import { earlierNames, earlierResults } from '../control/later-names.js';
import { trailIn } from '../control/trail.js';
import type { Trail } from '../model/commit-results.js';
import { CommitStore, mostDecided } from '../ledger/commits.js';
import { loggedStatuses } from '../ledger/heads.js';
import { readable } from '../ledger/ledger.js';
import { isUnreadable } from '../model/record.js';
import { sparingly } from '../timing/pacer.js';
import { atMost } from '../timing/timers.js';
import { signersOf } from '../wiring/signers.js';
import { openSource } from '../wiring/source.js';
import { activityOf } from './activity.js';
import { suspendRestored } from '../control/restores.js';
import { auditTo, LedgerAudit } from './audit.js';
import { ClusterWatch } from './cluster-watch.js';
import type { StoredCommit, StoredJob } from './facade.js';
import { Identities } from '../cluster/identities.js';
import { type Log, Trouble } from './log.js';
import type { Metrics } from './metrics.js';
import { startSchedules } from './schedules.js';
import type { TargetStatus } from './target-status.js';
import { Target } from './target.js';

/** How often to look whether a pass has found a region that has just joined. */
const COVER_INTERVAL = 1000;
/** How long the sources that a push names have the machine to themselves. */
const NAMED_FIRST = 2000;

/** What the clusters of one operator share. */
export interface Process {
  readonly instance: string;
  readonly log: Log;
  readonly gauges: Metrics;
}

export class ClusterOperator {
  readonly targets = sparingly(() => this.all.map((target) => target.status()));
  readonly activity = sparingly(() => activityOf(this.cluster, this.name, this.targets()));
  readonly identities: Identities;
  private readonly log: Log;
  private readonly leaseClient: NomadClient;
  private readonly watch: ClusterWatch;
  private readonly all: Target[] = [];
  private readonly stops: (() => unknown)[] = [];
  private readonly nomadTrouble: Trouble;
  private phase: 'starting' | 'running' | 'stopping' = 'starting';

  /** `name` is undefined for the cluster of the settings' top level. `options` has only this cluster's sources. */
  constructor(
    readonly name: string | undefined,
    readonly cluster: Cluster,
    private readonly options: OperatorSettings,
    private readonly process: Process,
  ) {
    const { all } = this;
    cluster.nomad.onRequest = process.gauges.requestsTo(name);
    this.leaseClient = clientForLeases(cluster.settings.nomad, options.leaseTime);
    this.log = name === undefined ? process.log : process.log.child({ cluster: name });
    const [own] = options.sources.map(({ settings }) => onCluster(settings).options);
    this.identities = new Identities(cluster, { name, oidcMethod: own?.['oidc-method'], dryRun: options.dryRun });
    this.nomadTrouble = new Trouble(this.log, 'Nomad answers');
    this.watch = new ClusterWatch(this.cluster, this.log)
      .on('job', (event) => all.forEach((target) => target.jobChanged(event)))
      .on('gap', () => all.forEach((target) => void target.request({ fetch: false })))
      .on('answer', (region) => all.forEach((target) => target.regionAnswered(region)))
      .on('variable', (path) => all.forEach((target) => target.variableChanged(path)));
  }

  /** Throws for settings that cannot work. It needs no network. */
  async open(): Promise<void> {
    const { options, cluster } = this;
    const { instance, gauges } = this.process;
    const candidate = options.dryRun ? null : { instance, nomad: this.leaseClient, ttl: options.leaseTime };
    for (const settings of options.sources) {
      const { name } = settings;
      await signersOf(settings.settings)?.signatures.readKeys();
      const source = await openSource(settings.settings, settings.dir);
      const shared = { cluster, candidate, publicUrl: options.publicUrl };
      const target = new Target(settings, source, shared, this.log.child({ source: name }), gauges.of(name));
      this.all.push(target);
      if (source.folder === null) continue;
      await target.openForge(await source.snapshot());
      const { watchFolder } = await import('../source/watch.js');
      this.stops.push(await watchFolder(source.folder, () => void target.request({ fetch: true })));
    }
  }

  /** Waits for Nomad for as long as it takes, then works until it is stopped. Rejects if no source's settings can work. */
  async start({ isAlone }: { isAlone: boolean }): Promise<void> {
    await this.awaitNomad({ isAlone });
    await atMost(1000, this.watch.cover());
    if (this.phase !== 'starting') return;
    this.phase = 'running';
    for (const target of this.all) target.start();
    this.stops.push(...this.all.map(startSchedules));
    const audit = new LedgerAudit(auditTo(this.log));
    while (this.phase === 'running') {
      void this.watch.cover();
      void suspendRestored(this.cluster, this.options).then((notices) => notices.forEach((one) => this.log.error(one)));
      audit.look(this.cluster.knownLedgers(), { now: this.cluster.nomad.now(), leads: this.leads });
      const mistakes = this.all.map(({ mistake }) => mistake);
      if (isAlone && mistakes.every((mistake) => mistake !== undefined)) throw mistakes[0];
      await sleep(COVER_INTERVAL, undefined, { ref: false });
    }
  }

  async stop(): Promise<void> {
    this.phase = 'stopping';
    this.watch.close();
    await Promise.allSettled([...this.stops.map((stop) => stop()), ...this.all.map((target) => target.close())]);
    await Promise.allSettled([this.cluster.close(), this.leaseClient.close()]);
  }

  get leads(): boolean {
    return this.all.some(({ role }) => role === 'leader');
  }

  /** While Nomad has never answered, that is what is wrong with each source. */
  statuses(): readonly TargetStatus[] {
    const why = this.phase === 'starting' && this.name !== undefined ? this.nomadTrouble.text : null;
    return why === null
      ? this.targets()
      : this.targets().map((one) => ({ ...one, source: { ...one.source, passError: why } }));
  }

  job(key: JobKey): StoredJob {
    const { cluster } = this;
    if (!cluster.knows(key.region)) return { record: null, history: [], nomadAddress: null };
    const ledger = cluster.ledger(key.region);
    const stored = ledger.anyRecord(key);
    const address = cluster.nomad.addressOf(key.region);
    return {
      record: readable(stored),
      history: isUnreadable(stored.value) ? [] : historyOf(ledger, key),
      nomadAddress: /^https?:/.test(address) ? address : null,
    };
  }

  failedOutput(key: JobKey, showSecrets: boolean): Promise<FailedOutput> {
    const { cluster } = this;
    const record = cluster.knows(key.region) ? readable(cluster.ledger(key.region).record(key)) : null;
    const [desired] = this.all.flatMap((target) => target.desired(key) ?? []);
    return failedOutput(cluster.nomad, key, { record, desired, showSecrets });
  }

  commits(start: string): StoredCommit[] {
    const ledgers = this.cluster.knownLedgers();
    return this.targets().flatMap(({ owner, source }) => {
      if (!owner) return [];
      const stored = mostDecided(ledgers.map((ledger) => new CommitStore(ledger, owner)));
      for (const one of earlierResults(ledgers, owner)) stored.set(one.commit.sha, one);
      const names = [...earlierNames(ledgers, owner), owner];
      const statuses = mergeStatusLogs(...names.map((one) => loggedStatuses(ledgers, one)));
      const known = [source.commit?.sha ?? [], ...stored.keys(), ...statuses.map(({ sha }) => sha)].flat();
      return [...new Set(known.filter((sha) => sha.startsWith(start)))].map((sha) => ({
        sha,
        source: source.name,
        cluster: this.name,
        results: stored.get(sha) ?? null,
        statuses: statuses.filter((status) => status.sha === sha),
      }));
    });
  }

  trail(name: string): Promise<Trail> | null {
    const owner = this.targets().find(({ source }) => source.name === name)?.owner;
    const [{ cluster }, ledgers] = [this, this.cluster.knownLedgers()];
    const stores = owner && { ledgers, owner, formerResults: earlierResults(ledgers, owner) };
    return stores ? trailIn(cluster, stores, (region) => cluster.streams.isConnected(region)) : null;
  }

  actor(asker: Asker): Actor {
    if (!this.options.dryRun) return actorOn(this.cluster, asker);
    throw new DroverError('this operator is a dry run, and changes nothing', 'Use the drover command instead.');
  }

  syncNow(): void {
    for (const target of this.all) void target.relay({ fetch: true, fresh: true });
  }

  async pushed(push: Push): Promise<void> {
    const fetch = (answer: ReturnType<typeof concerns>): Promise<void>[] =>
      this.all.filter(({ follows }) => concerns(push, follows) === answer).map((one) => one.relay({ fetch: 'news' }));
    await atMost(NAMED_FIRST, Promise.all(fetch('yes')));
    await Promise.all(fetch('maybe'));
  }

  /** An address, a certificate or a token that is wrong will not come right by waiting, but must not end the other clusters. */
  private async awaitNomad({ isAlone }: { isAlone: boolean }): Promise<void> {
    const { cluster } = this;
    for (let tries = 0; this.phase === 'starting'; tries++) {
      try {
        const { byRegion } = await readLedgers(cluster);
        const remembered = [...byRegion.values()].flatMap((ledger) => ledger.heads()).flatMap(({ regions }) => regions);
        await cluster.requireRegions([await cluster.defaultRegion()], '--region or NOMAD_REGION', remembered);
        if (this.options.byNomad) await this.identities.requireAcls();
        return this.nomadTrouble.set(null);
      } catch (error) {
        if (this.phase !== 'starting') return;
        if (isAlone && !isNomadError(error, 'transient', 'no-region')) throw error;
        this.nomadTrouble.set(`waiting for Nomad: ${describeError(error)}`);
        await sleep(backoff(tries, 250, 2000, Math.random()));
      }
    }
  }

  whyNotReady(): string | null {
    if (this.phase === 'stopping') return 'it is stopping';
    if (this.phase === 'starting') return this.nomadTrouble.text ?? 'waiting for Nomad';
    const targets = this.targets();
    // One source that is out of reach, or broken, must not take the dashboard of the others away.
    if (targets.every(({ source }) => source.passedAt === null)) {
      const [why] = targets.flatMap(({ source }) => source.passError ?? source.fetchError ?? []);
      return why ?? 'no source has been looked at yet';
    }
    const reasons = targets.map(({ source, isCutOff }) => {
      const looked = (source.passedAt ?? source.passError ?? source.fetchError) !== null;
      return looked ? (isCutOff ? source.passError : null) : `source ${source.name} has not been looked at yet`;
    });
    return reasons.find((reason) => reason !== null) ?? null;
  }
}
