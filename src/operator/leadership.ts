/** Whether this replica acts for one owner's source, and how replicas prompt each other. */
import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { Cluster } from '../cluster/cluster.js';
import type { Owner } from '../decide/ownership.js';
import type { Codec } from '../ledger/codec.js';
import { Lease } from '../ledger/lease.js';
import { CONTROL_PATH, segment } from '../ledger/paths.js';
import { describeError } from '../model/errors.js';
import { repositoryName } from '../model/identity.js';
import type { NomadClient } from '../nomad/client.js';
import { atMost } from '../timing/timers.js';
import { type Log, Trouble } from './log.js';

/** `sync` asks for a pass that trusts no cache. */
const PROMPTS = ['fetch', 'sync'] as const;
type Prompt = (typeof PROMPTS)[number];

/** A write of what is there already would wake nobody. */
const NONCE: Codec<string> = { format: 1, noun: 'prompt', repair: 'The next one replaces it.', parse: String };

/** This process, as it contends for leases. */
export interface Candidate {
  readonly instance: string;
  /** From `clientForLeases`. */
  readonly nomad: NomadClient;
  readonly ttl: number;
}

/** Operators that agree on this are replicas of each other. Any others leave each other alone. */
export function leaseNameOf({ name, source }: Owner): string {
  return segment(name ?? 'default', name, source.path, repositoryName(source));
}

interface Events {
  /** `leading` has changed. */
  role: [];
  /** The leader has stored something new, or has moved to another commit. */
  news: [about: 'results' | 'commit'];
}

export class Leadership extends EventEmitter<Events> {
  leading = false;
  readonly trouble: Trouble;
  private readonly lease: Lease;
  private news = { commit: '', count: 0 };
  private heard = { instance: '', news: '' };

  constructor(
    private readonly cluster: Cluster,
    candidate: Candidate,
    private readonly name: string,
    private readonly log: Log,
  ) {
    super();
    this.trouble = new Trouble(log, 'the lease can be reached again');
    this.lease = new Lease({
      ...candidate,
      name,
      namespace: cluster.settings.ledgerNamespace,
      regions: () => cluster.knownRegions(),
      news: () => `${this.news.commit} ${this.news.count}`,
      changed: () => this.leaseChanged(),
    });
  }

  /** The instance that leads, as far as is known. */
  get leader(): string | null {
    return this.lease.leader?.instance ?? null;
  }

  /** Contends for the lease now, and from then on. */
  look(): Promise<void> {
    return this.lease.look();
  }

  /** Writing a record makes no event, so standbys hear of commits and results with the lease's next renewal. */
  announce(commit: string | undefined): void {
    this.news = { commit: commit ?? '', count: this.news.count + 1 };
  }

  /** Asks the other replicas, by touching a variable beside the one that they all watch. Never rejects. */
  async prompt(prompt: Prompt): Promise<void> {
    const { region } = this.lease;
    if (region === undefined) return;
    await this.cluster
      .ledger(region)
      .store.update(this.pathOf(prompt), NONCE, () => randomUUID())
      .catch((error: unknown) => this.log.warn(`could not prompt the other replicas: ${describeError(error)}`));
  }

  /** What a change to the variable at `path` asks of this source's replicas, if anything. */
  promptAt(path: string): Prompt | undefined {
    return PROMPTS.find((prompt) => this.pathOf(prompt) === path);
  }

  /** Has a standby take over at once. Each step gets `grace`, so that nothing that is down holds up the next leader. */
  async resign(grace: number): Promise<void> {
    const { leading } = this;
    await atMost(grace, this.lease.release());
    if (leading) await atMost(grace, this.prompt('fetch'));
  }

  private pathOf(prompt: Prompt): string {
    return `${CONTROL_PATH}/${prompt}/${this.name}`;
  }

  private leaseChanged(): void {
    const { heard, log } = this;
    const { leading, leader, error } = this.lease;
    if (this.listenerCount('role') === 0) return;
    this.trouble.set(error === undefined ? null : `the lease cannot be reached: ${describeError(error)}`);
    if (leading !== this.leading) {
      this.leading = leading;
      if (leading) log.info('leading');
      else log.warn('lost the lease, and stopped acting');
      this.emit('role');
    }
    if (leading || !leader) return;
    this.heard = leader;
    if (leader.instance !== heard.instance) log.info({ leader: leader.instance }, 'standing by');
    const commitOf = (news: string): string | undefined => news.split(' ')[0];
    if (leader.news !== heard.news)
      this.emit('news', commitOf(leader.news) === commitOf(heard.news) ? 'results' : 'commit');
  }
}
