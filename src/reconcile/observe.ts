/** What each region has: its job list and its ledger. An idle region costs three requests, however many jobs it has. */
import { EventEmitter } from 'node:events';
import type { Observation } from '../decide/survey.js';
import type { Holder } from '../ledger/ledger.js';
import type { Depth } from '../ledger/store.js';
import { describeError, DroverError } from '../model/errors.js';
import { isUnreadable } from '../model/record.js';
import { NomadError } from '../nomad/errors.js';
import { atMost } from '../timing/timers.js';
import type { JobKind } from '../kinds/kind.js';
import type { Cluster } from '../cluster/cluster.js';

/** How long a region that failed last time may hold up the others. */
const PATIENCE = 250;

/** `back`: a region that a pass did not wait for has answered after all. */
export class Observer extends EventEmitter<{ back: [] }> {
  private readonly failures = new Map<string, Observation>();
  private readonly retries = new Map<string, Promise<Observation>>();

  constructor(
    private readonly cluster: Cluster,
    private readonly kind: JobKind,
  ) {
    super();
  }

  async observe(regions: readonly string[], holder: Holder, depth: Depth): Promise<Map<string, Observation>> {
    return new Map(
      await Promise.all(regions.map(async (name) => [name, await this.soon(name, holder, depth)] as const)),
    );
  }

  private async soon(region: string, holder: Holder, depth: Depth): Promise<Observation> {
    const failure = this.failures.get(region);
    if (!failure) return this.read(region, holder, depth);
    if (this.retries.has(region)) return failure;
    const retry = this.read(region, holder, depth).finally(() => this.retries.delete(region));
    this.retries.set(region, retry);
    const first = (await atMost(PATIENCE, retry)) ?? failure;
    if (first === failure) void retry.then(({ stubs }) => stubs && this.emit('back'));
    return first;
  }

  private async read(region: string, holder: Holder, depth: Depth): Promise<Observation> {
    const ledger = this.cluster.ledger(region);
    try {
      const [stubs] = await Promise.all([this.kind.list(region), ledger.refresh(holder, depth)]);
      const head = ledger.head(holder).value;
      if (isUnreadable(head) && head.newer) throw new DroverError(head.unreadable);
      this.failures.delete(region);
      return { error: null, stubs, learnt: ledger.store.recordsLearnt };
    } catch (error) {
      const failure = { error };
      this.failures.set(region, failure);
      return failure;
    }
  }
}

export function lostRegion(region: string): NomadError {
  const hint = 'Check that its servers are up and federated.';
  return new NomadError('no-region', `region ${region} cannot be reached`, 'no path', hint);
}

export function warningsAbout(cluster: Cluster, observed: ReadonlyMap<string, Observation>): string[] {
  return [...observed].flatMap(([region, { stubs, error }]) =>
    stubs ? cluster.ledger(region).damage() : [`region ${region} was not looked at: ${describeError(error)}`],
  );
}
