/** What each region has: its job list and its ledger. An idle region costs three requests, however many jobs it has. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Holder } from '../ledger/ledger.js';
import { DroverError } from '../model/errors.js';
import { keyText } from '../model/identity.js';
import type { JobStub } from '../model/live.js';
import { isUnreadable } from '../model/record.js';
import { listJobs } from '../nomad/jobs.js';
import type { Cluster } from '../cluster/cluster.js';

/** How long a region that failed last time may hold up the others. */
const PATIENCE = 250;

export type Observation =
  | { readonly error: null; /** By key as text. */ readonly stubs: ReadonlyMap<string, JobStub> }
  | { readonly error: unknown; readonly stubs?: undefined };

export class Observer {
  private readonly failures = new Map<string, Observation>();
  private readonly retries = new Map<string, Promise<Observation>>();

  constructor(
    private readonly cluster: Cluster,
    /** A region that was left behind has answered after all. */
    private readonly recovered: () => void,
  ) {}

  async observe(regions: readonly string[], holder: Holder, fresh: boolean): Promise<Map<string, Observation>> {
    return new Map(
      await Promise.all(regions.map(async (name) => [name, await this.soon(name, holder, fresh)] as const)),
    );
  }

  private async soon(region: string, holder: Holder, fresh: boolean): Promise<Observation> {
    const failure = this.failures.get(region);
    if (!failure) return this.read(region, holder, fresh);
    if (this.retries.has(region)) return failure;
    const retry = this.read(region, holder, fresh).finally(() => this.retries.delete(region));
    this.retries.set(region, retry);
    const first = await Promise.race([retry, sleep(PATIENCE, failure)]);
    if (first === failure) void retry.then(({ stubs }) => stubs && this.recovered());
    return first;
  }

  private async read(region: string, holder: Holder, fresh: boolean): Promise<Observation> {
    const ledger = this.cluster.ledger(region);
    try {
      const [{ value }] = await Promise.all([listJobs(this.cluster.nomad, region, '*'), ledger.refresh(holder, fresh)]);
      const head = ledger.head(holder).value;
      if (isUnreadable(head) && head.newer) throw new DroverError(head.unreadable);
      this.failures.delete(region);
      const stubs = new Map(value.map((stub) => [keyText({ region, namespace: stub.Namespace, id: stub.ID }), stub]));
      return { error: null, stubs };
    } catch (error) {
      const failure = { error };
      this.failures.set(region, failure);
      return failure;
    }
  }
}
