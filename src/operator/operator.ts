/** The daemon: its clusters, none of which waits for another, and the face that they show to HTTP. */
import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Cluster } from '../cluster/cluster.js';
import { type Secret, secretFrom } from '../config/secrets.js';
import type { OperatorSettings } from '../config/settings-operator.js';
import type { Actor, Asker } from '../control/actor.js';
import type { FailedOutput } from '../control/logs/failed.js';
import type { Trail } from '../model/commit-results.js';
import { DroverError } from '../model/errors.js';
import type { ClusterKey } from '../model/identity.js';
import type { Push } from '../model/push.js';
import { openCluster } from '../wiring/pass.js';
import { type Audit, auditTo } from './audit.js';
import { ClusterOperator } from './cluster-operator.js';
import type { Identities } from '../cluster/identities.js';
import type { Activity, Door, Facade, OperatorState, StoredCommit, StoredJob } from './facade.js';
import { createLog, type Log } from './log.js';
import { LiveImages } from './live-images.js';
import { Metrics } from './metrics.js';
import type { TargetStatus } from './target-status.js';

export class Operator implements Facade, Door {
  readonly log: Log;
  readonly audit: Audit;
  private readonly instance = `${hostname()}-${randomBytes(3).toString('hex')}`;
  private readonly gauges = new Metrics();
  private readonly liveImages = new LiveImages();
  private readonly parts: readonly ClusterOperator[];

  constructor(private readonly options: OperatorSettings) {
    const clusters = new Map<string | undefined, Cluster>();
    for (const { settings } of options.sources) {
      if (!clusters.has(settings.options.cluster)) clusters.set(settings.options.cluster, openCluster(settings));
    }
    this.log = createLog(options.logLevel, secretsOf(options, [...clusters.values()]));
    this.audit = auditTo(this.log);
    const process = { instance: this.instance, log: this.log, gauges: this.gauges };
    this.parts = [...clusters].map(([name, cluster]) => {
      const sources = options.sources.filter(({ settings }) => settings.options.cluster === name);
      return new ClusterOperator(name, cluster, { ...options, sources }, process);
    });
  }

  get identities(): Identities[] {
    return this.parts.map(({ identities }) => identities);
  }

  /** Throws for settings that cannot work. It needs no network. */
  async open(): Promise<void> {
    for (const part of this.parts) await part.open();
  }

  /** Works until it is stopped. With one cluster, it rejects if its settings cannot work. */
  async start(): Promise<void> {
    await Promise.all(this.parts.map((part) => part.start({ isAlone: this.parts.length === 1 })));
  }

  async stop(): Promise<void> {
    await Promise.all(this.parts.map((part) => part.stop()));
  }

  state(): OperatorState {
    const { instance, options, parts } = this;
    const reasons = parts.map((part) => part.whyNotReady());
    // One cluster that is down must not take the dashboard of the others away.
    const notReady = reasons.includes(null) ? null : (reasons[0] ?? null);
    const leader = parts.some(({ leads }) => leads);
    const isLed = this.targets().some(
      ({ source, isCutOff }) => ![null, instance].includes(source.leaderInstance) && !isCutOff,
    );
    return {
      instance,
      leader,
      role: options.dryRun ? 'dry run' : leader ? 'leader' : isLed ? 'standby' : 'no leader',
      ready: notReady === null,
      notReady,
      dryRun: options.dryRun,
      regions: [...new Set(parts.flatMap(({ cluster }) => cluster.knownRegions()))],
    };
  }

  targets(): readonly TargetStatus[] {
    const place = ({ source }: TargetStatus): number =>
      this.options.sources.findIndex(({ name }) => name === source.name);
    return this.parts.flatMap((part) => part.statuses()).sort((a, b) => place(a) - place(b));
  }

  job(key: ClusterKey): StoredJob {
    return this.partOf(key).job(key);
  }

  images(key: ClusterKey, version: number): Promise<readonly string[]> {
    return this.liveImages.of(this.partOf(key).cluster, key, version);
  }

  failedOutput(key: ClusterKey, showSecrets: boolean): Promise<FailedOutput> {
    return this.partOf(key).failedOutput(key, showSecrets);
  }

  commits(start: string): StoredCommit[] {
    return this.parts.flatMap((part) => part.commits(start));
  }

  activity(most: number, shows: (line: Activity) => boolean = () => true): Activity[] {
    // Lines of one millisecond keep the order in which they were written.
    return this.parts
      .flatMap((part) => part.activity().filter(shows))
      .reverse()
      .sort((a, b) => b.at - a.at)
      .slice(0, most);
  }

  trail(source: string): Promise<Trail> | null {
    return this.parts.flatMap((part) => part.trail(source) ?? [])[0] ?? null;
  }

  actor(asker: Asker, key: ClusterKey): Actor {
    return this.partOf(key).actor(asker);
  }

  syncNow(): void {
    for (const part of this.parts) part.syncNow();
  }

  pushed(push: Push): void {
    for (const part of this.parts) void part.pushed(push);
  }

  metrics(): Promise<{ contentType: string; text: string }> {
    const streams = this.parts.flatMap(({ name, cluster }) =>
      cluster.knownRegions().map((region) => ({ cluster: name, region, isUp: cluster.streams.isConnected(region) })),
    );
    return this.gauges.render(this.targets(), streams);
  }

  private partOf({ cluster }: ClusterKey): ClusterOperator {
    const part = this.parts.find(({ name }) => name === cluster);
    if (part) return part;
    throw new DroverError('there is no such cluster');
  }
}

function secretsOf(
  { token, metricsToken, webhookSecret, sources }: OperatorSettings,
  clusters: readonly Cluster[],
): Secret[] {
  const own = sources.flatMap(({ settings: { env, file } }) => [
    secretFrom(env, 'DROVER_GIT_TOKEN', file.git_token_file),
    secretFrom(env, 'DROVER_FORGE_TOKEN', file.forge_token_file),
  ]);
  const endpoints = clusters.flatMap(({ settings: { nomad } }) => [nomad.endpoint, ...Object.values(nomad.byRegion)]);
  return [token, metricsToken, webhookSecret, ...own, ...endpoints.map((one) => one.token)];
}
