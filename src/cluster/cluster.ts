import { ConsulChecks } from '../consul/checks.js';
import { Bookmarks } from '../ledger/bookmarks.js';
import { Ledger } from '../ledger/ledger.js';
import type { ConsulSettings } from '../model/consul.js';
import type { NomadSettings } from '../model/endpoint.js';
import { DroverError } from '../model/errors.js';
import { spellKey } from '../model/identity.js';
import { isSameStub, type JobStub } from '../model/live.js';
import type { PrometheusSettings } from '../model/prometheus.js';
import { nearest } from '../model/text.js';
import { NomadClient } from '../nomad/client.js';
import { listJobs } from '../nomad/jobs.js';
import { agentRegion, lacksNamespace, listLostRegions, listRegions } from '../nomad/regions.js';
import { Prometheus } from '../prometheus/client.js';
import { Pacer } from '../timing/pacer.js';
import { Authority } from './authority.js';
import { EventStreams } from './streams.js';

export interface ClusterSettings {
  readonly nomad: NomadSettings;
  readonly consul: ConsulSettings;
  readonly prometheus?: PrometheusSettings;
  readonly ledgerNamespace: string;
  /** Where this machine keeps its `Bookmarks`. */
  readonly bookmarks?: string;
  /** Where jobs go that say nothing else. Null: the agent's own region. */
  readonly region: string | null;
  readonly namespace: string;
}

/** Nomad, its regions and their ledgers: what every source in one process shares. */
export class Cluster {
  readonly nomad: NomadClient;
  readonly consul: ConsulChecks;
  readonly prometheus: Prometheus;
  readonly streams: EventStreams;
  readonly authority: Authority;
  private readonly ledgers = new Map<string, Ledger>();
  private readonly jobLists = new Map<string, Pacer<ReadonlyMap<string, JobStub>>>();
  private readonly known = new Set<string>();
  private ownRegion: string | undefined;
  private ledgerNamespaceExists = false;

  constructor(readonly settings: ClusterSettings) {
    this.nomad = new NomadClient(settings.nomad);
    this.consul = new ConsulChecks(settings.consul);
    this.prometheus = new Prometheus(settings.prometheus ?? { usual: null, byRegion: new Map() });
    this.streams = new EventStreams(this.nomad);
    this.authority = new Authority(this.nomad);
  }

  ledger(region: string): Ledger {
    const known = this.ledgers.get(region);
    if (known) return known;
    const { ledgerNamespace, bookmarks: folder } = this.settings;
    const address = this.nomad.addressOf(region);
    const bookmarks = folder === undefined ? undefined : new Bookmarks(folder, [address, region, ledgerNamespace]);
    const ledger = new Ledger(this.nomad, region, ledgerNamespace, bookmarks);
    this.ledgers.set(region, ledger);
    return ledger;
  }

  /** The ledger of every region that is known, whether it answers or not. */
  knownLedgers(): Ledger[] {
    return this.knownRegions().map((region) => this.ledger(region));
  }

  /** The same, once Nomad has been asked for its regions. */
  async allLedgers(): Promise<Ledger[]> {
    await this.regions();
    return this.knownLedgers();
  }

  /**
   * A region's jobs by key as text, from a read that began after the call. Targets that ask together share one.
   * A job that has not changed is the same object as before.
   */
  listJobs(region: string): Promise<ReadonlyMap<string, JobStub>> {
    let last = new Map<string, JobStub>();
    const read = async (): Promise<ReadonlyMap<string, JobStub>> => {
      const stubs = new Map<string, JobStub>();
      for (const stub of (await listJobs(this.nomad, region, '*')).value) {
        const name = spellKey({ region, namespace: stub.Namespace, id: stub.ID });
        const before = last.get(name);
        stubs.set(name, before && isSameStub(before, stub) ? before : stub);
      }
      return (last = stubs);
    };
    const reads = this.jobLists.get(region) ?? new Pacer(read);
    this.jobLists.set(region, reads);
    return reads.run();
  }

  /** Asks Nomad. A region that drops out of its list is down, not gone, and stays in this one. */
  async regions(): Promise<string[]> {
    for (const region of await listRegions(this.nomad)) this.known.add(region);
    return this.knownRegions();
  }

  knows(region: string): boolean {
    return this.known.has(region);
  }

  knownRegions(): string[] {
    return [...this.known].sort();
  }

  /** Call `regions` first. "global" means the agent's region, unless a region has that name. */
  async defaultRegion(): Promise<string> {
    const { region } = this.settings;
    if (region !== null && (region !== 'global' || this.known.has(region))) return region;
    return (this.ownRegion ??= await agentRegion(this.nomad, this.knownRegions()));
  }

  /** Throws unless each of `names` is a region, be it one that is down. `where` says who named them. */
  async requireRegions(names: readonly string[], where: string, remembered: readonly string[] = []): Promise<void> {
    const isUnknown = (name: string): boolean =>
      name !== 'global' && !this.known.has(name) && !remembered.includes(name);
    if (!names.some(isUnknown)) return;
    for (const region of await listLostRegions(this.nomad)) if (names.includes(region)) this.known.add(region);
    const unknown = names.find(isUnknown);
    if (unknown === undefined) return;
    const guess = nearest(unknown, this.known);
    throw new DroverError(
      `${where} names the region "${unknown}", and Nomad knows only ${this.knownRegions().join(', ')}`,
      guess ? `Did you mean "${guess}"?` : 'Correct the name, or join that region to the cluster.',
    );
  }

  /** Nomad stores variables in a namespace that does not exist, so a typing error would start an empty ledger. */
  async requireLedgerNamespace(regions: readonly string[]): Promise<void> {
    const name = this.settings.ledgerNamespace;
    if (name === 'default' || this.ledgerNamespaceExists) return;
    const answers = await Promise.all(regions.map((region) => lacksNamespace(this.nomad, region, name)));
    this.ledgerNamespaceExists = answers.includes(false);
    if (this.ledgerNamespaceExists) return;
    throw new DroverError(
      `there is no namespace "${name}" for the ledger`,
      'Create it, or correct --ledger-namespace.',
    );
  }

  async close(): Promise<void> {
    this.streams.close();
    await Promise.all([this.nomad.close(), this.consul.close(), this.prometheus.close()]);
  }
}
