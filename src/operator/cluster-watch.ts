/** Listens to every region: its event stream, and the variables that people and other replicas touch. */
import { EventEmitter, setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { CONTROL_PATH } from '../ledger/paths.js';
import { backoff } from '../model/backoff.js';
import { describeError } from '../model/errors.js';
import type { JobEvent } from '../nomad/events.js';
import { listVariables } from '../nomad/variables.js';
import type { Cluster } from '../cluster/cluster.js';
import { QUIET_MS } from '../decide/freshness.js';
import type { Log } from './log.js';

/** Each answer also shows that the region is still there. */
const WAIT = QUIET_MS / 2;
/** The list's index moves with every variable in the region, so in a busy one it never blocks. */
const REST = 200;

interface Events {
  job: [event: JobEvent];
  /** Events may have been missed, or will be from now on. */
  gap: [];
  /** A region whose events are being followed has answered. */
  answer: [region: string];
  /** A variable at or under the control path has changed. */
  variable: [path: string];
}

export class ClusterWatch extends EventEmitter<Events> {
  /** For each region, the index of each watched variable. */
  private readonly seen = new Map<string, ReadonlyMap<string, number>>();
  private readonly watched = new Map<string, Promise<void>>();
  /** The regions whose stream's failure has been logged. */
  private readonly failing = new Set<string>();
  private readonly closing = new AbortController();

  constructor(
    private readonly cluster: Cluster,
    private readonly log: Log,
  ) {
    super();
    setMaxListeners(0, this.closing.signal);
    cluster.streams.listen({
      event: (event) => this.emit('job', event),
      failed: (region, error) => {
        if (this.closing.signal.aborted || this.failing.has(region)) return;
        this.failing.add(region);
        log.warn(
          { region },
          `the event stream is refused or broken, so changes are found by polling: ${describeError(error)}`,
        );
      },
      changed: (region, connected) => {
        if (this.closing.signal.aborted) return;
        if (connected) this.failing.delete(region);
        this.emit('gap');
        if (connected) log.debug({ region }, 'following events');
        else log.warn({ region }, 'the event stream has ended; polling until it is back');
      },
    });
  }

  /** Starts on any region that is new. Resolves once each has been asked how things stand. */
  async cover(): Promise<void> {
    for (const region of this.cluster.knownRegions()) {
      if (this.watched.has(region)) continue;
      this.cluster.streams.open(region);
      this.watched.set(region, new Promise((asked) => void this.watch(region, asked)));
    }
    await Promise.all(this.watched.values());
  }

  close(): void {
    this.closing.abort();
  }

  private async watch(region: string, asked: () => void): Promise<void> {
    const { signal } = this.closing;
    const address = { region, namespace: this.cluster.settings.ledgerNamespace, path: CONTROL_PATH };
    let [index, failures] = [0, 0];
    while (!signal.aborted) {
      try {
        const list = await listVariables(this.cluster.nomad, address, { index, wait: WAIT, signal });
        this.compare(region, new Map(list.stubs.map(({ Path, ModifyIndex }) => [Path, ModifyIndex])));
        if (failures > 0) this.emit('gap');
        else if (this.cluster.streams.isConnected(region)) this.emit('answer', region);
        [index, failures] = [Math.max(1, list.index), 0];
      } catch {
        if (failures++ === 0 && !signal.aborted) this.log.debug({ region }, 'cannot watch the ledger');
        // A cluster that was restored counts from further back.
        index = 0;
      }
      asked();
      const pause = failures === 0 ? REST : backoff(failures, REST, 2000, Math.random());
      await sleep(pause, undefined, { signal }).catch(() => undefined);
    }
  }

  private compare(region: string, now: ReadonlyMap<string, number>): void {
    const before = this.seen.get(region) ?? now;
    this.seen.set(region, now);
    for (const path of new Set([...before.keys(), ...now.keys()])) {
      if (before.get(path) !== now.get(path)) this.emit('variable', path);
    }
  }
}
