/** When a target looks again. A trigger only says that a look is due; the look itself finds out what has changed. */
import { EventEmitter } from 'node:events';
import { backoff } from '../model/backoff.js';
import { type JobKey, keyText } from '../model/identity.js';
import type { JobEvent } from '../nomad/events.js';
import { Pacer } from '../timing/pacer.js';

/** A change to a job may be drift. Anything else can only change its health, or is our own rollout at work. */
const DELAYS = { urgent: 50, lazy: 1000 };
/** After a batch so large that it took a pass. In a mass rollout, a pass each second would take most of the time. */
const CROWDED_DELAYS = { urgent: 500, lazy: 10_000 };
/** For more jobs than this, one pass is cheaper than two calls for each. */
const MOST_TOUCHES = 40;
const TICK = 1000;

interface Events {
  poll: [];
  /** The last try came to nothing. */
  retry: [];
  /** Too many jobs have changed to look at each. */
  crowd: [];
  jobs: [keys: readonly JobKey[]];
  /** Each second, for what depends on how long ago something was read. */
  tick: [];
}

interface Batch {
  readonly keys: Map<string, JobKey>;
  readonly pacer: Pacer;
  /** When it last overflowed. */
  crowdedAt: number;
}

export class Triggers extends EventEmitter<Events> {
  private readonly batches = { urgent: this.newBatch(), lazy: this.newBatch() };
  private readonly polls: Pacer = new Pacer(() => this.repeat('poll', this.polls, this.interval));
  private readonly ticks: Pacer = new Pacer(() => this.repeat('tick', this.ticks, TICK));
  private readonly retries = new Pacer(() => {
    this.isRetrying = false;
    this.emit('retry');
  });
  private failures = 0;
  private isRetrying = false;

  constructor(private readonly interval: number) {
    super();
  }

  start(): void {
    void this.polls.run();
    this.ticks.within(TICK);
  }

  /** Events about other people's jobs cost nothing. */
  note({ key, topic }: JobEvent, involvement: 'none' | 'idle' | 'busy'): void {
    if (involvement === 'none' || topic === 'Evaluation') return;
    const pace = topic === 'Job' && involvement === 'idle' ? 'urgent' : 'lazy';
    const { keys, pacer, crowdedAt } = this.batches[pace];
    keys.set(keyText(key), key);
    pacer.within(Math.max(DELAYS[pace], crowdedAt + CROWDED_DELAYS[pace] - performance.now()));
  }

  /** A look at the job has begun, and will see all that the events so far were about. */
  forget(name: string): void {
    for (const { keys } of Object.values(this.batches)) keys.delete(name);
  }

  /** Something could not be read. Tries come at growing intervals, until the poll would be sooner. */
  failed(): void {
    if (this.isRetrying) return;
    const pause = backoff(Math.min(this.failures++, 30), 1000, Infinity, Math.random());
    this.isRetrying = pause < this.interval;
    if (this.isRetrying) this.retries.within(pause);
  }

  succeeded(): void {
    this.failures = 0;
  }

  close(): void {
    const { urgent, lazy } = this.batches;
    for (const pacer of [urgent.pacer, lazy.pacer, this.polls, this.ticks, this.retries]) pacer.close();
    this.removeAllListeners();
  }

  private repeat(event: 'poll' | 'tick', pacer: Pacer, interval: number): void {
    pacer.within(interval);
    this.emit(event);
  }

  private newBatch(): Batch {
    const keys = new Map<string, JobKey>();
    const pacer = new Pacer(() => {
      const due = [...keys.values()];
      keys.clear();
      if (due.length <= MOST_TOUCHES) return void this.emit('jobs', due);
      batch.crowdedAt = performance.now();
      this.emit('crowd');
    });
    const batch = { keys, pacer, crowdedAt: -Infinity };
    return batch;
  }
}
