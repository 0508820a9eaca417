import { describeError } from '../model/errors.js';
import { atMost } from '../timing/timers.js';
import { ForgeError } from './forges/forge.js';
import { pauseAfter } from './forges/retry.js';

const TRIES_WHEN_REFUSED = 3;
/** With this many failures in a row, or one that took this long, the other end is plainly down. */
const DOWN_AFTER_FAILURES = 3;
const DOWN_AFTER_MS = 5000;

export interface Route<Item> {
  /** What is owed, most urgent first. An item must stay the same object for as long as it is the same message. */
  owed(): readonly Item[];
  /** One attempt. An error that is not a ForgeError counts as transient. */
  send(item: Item, signal: AbortSignal): Promise<void>;
  /** It must no longer be owed after this. `refusal` is null if it arrived. */
  settle(item: Item, refusal: ForgeError | null): void;
  /** Called once for each outage. */
  delayed(error: ForgeError): void;
  /** Keeps the order even when the first item fails. Otherwise others go past it. */
  readonly inOrder?: boolean;
}

/** Delivers what a route owes in the background, one item at a time, pausing when the other end is in trouble. */
export class Sender<Item extends object> {
  private readonly stop = new AbortController();
  private readonly tries = new WeakMap<Item, { failed: number; refused: number }>();
  private readonly watchers = new Set<(outcome: 'idle' | 'failed') => void>();
  private busy = false;
  private timer: NodeJS.Timeout | undefined;
  private failures = 0;
  private down = false;
  private outage: ForgeError['kind'] | null = null;
  private refusing = false;
  /** The other end asked for quiet until then. */
  private quietUntil = 0;

  constructor(private readonly route: Route<Item>) {}

  /** Fires on `close`. */
  get signal(): AbortSignal {
    return this.stop.signal;
  }

  /** The other end has asked to be left alone for now. */
  get isThrottled(): boolean {
    return this.quietUntil > performance.now();
  }

  /** Call when something new is owed. It cuts a pause short, unless the other end asked for that pause. */
  wake(): void {
    if (this.busy || this.signal.aborted) return;
    clearTimeout(this.timer);
    this.busy = true;
    // What else the caller changes in this tick may replace what is owed now.
    queueMicrotask(() => void this.work());
  }

  /** Resolves when nothing is owed, at `deadline` (by `performance.now()`), or as soon as waiting is plainly of no use. */
  async drain(deadline: number): Promise<void> {
    if (this.quietUntil > deadline) return;
    let done = (): void => undefined;
    const finished = new Promise<void>((resolve) => (done = resolve));
    const watcher = (outcome: 'idle' | 'failed'): void => {
      if (outcome === 'idle' || this.down || this.quietUntil > deadline) done();
    };
    this.watchers.add(watcher);
    this.wake();
    await atMost(deadline - performance.now(), finished, this.signal);
    this.watchers.delete(watcher);
  }

  close(): void {
    this.stop.abort();
    clearTimeout(this.timer);
  }

  private async work(): Promise<void> {
    let pause = this.quietUntil - performance.now();
    while (pause <= 0 && !this.signal.aborted) {
      const item = this.next();
      if (!item) break;
      pause = await this.attempt(item);
    }
    this.busy = false;
    if (this.signal.aborted) return;
    if (pause > 0 && this.next()) this.timer = setTimeout(() => this.wake(), pause).unref();
    else for (const watcher of this.watchers) watcher('idle');
  }

  private next(): Item | undefined {
    const owed = this.route.owed();
    if (this.route.inOrder) return owed[0];
    // One failure does not cost an item its turn; an item that always fails must not hold up the rest.
    const lateness = (item: Item): number => Math.floor((this.tries.get(item)?.failed ?? 0) / 2);
    return owed.toSorted((a, b) => lateness(a) - lateness(b))[0];
  }

  /** Returns how long to pause. */
  private async attempt(item: Item): Promise<number> {
    const started = performance.now();
    try {
      await this.route.send(item, this.signal);
    } catch (thrown) {
      if (this.signal.aborted) return 0;
      const error = thrown instanceof ForgeError ? thrown : new ForgeError(describeError(thrown), 'transient');
      const tries = this.tries.get(item) ?? { failed: 0, refused: 0 };
      this.tries.set(item, tries);
      if (error.kind === 'refused') return this.refused(item, error, ++tries.refused);
      tries.failed++;
      return this.failed(error, performance.now() - started);
    }
    [this.failures, this.down, this.outage, this.refusing] = [0, false, null, false];
    this.route.settle(item, null);
    return 0;
  }

  /** A commit that was just pushed can be unknown for a moment. Once one item is given up, the next get one try each. */
  private refused(item: Item, error: ForgeError, count: number): number {
    if (count < TRIES_WHEN_REFUSED && !this.refusing) return pauseAfter(count);
    this.refusing = true;
    this.route.settle(item, error);
    return 0;
  }

  private failed(error: ForgeError, tookMs: number): number {
    const { retryAfterMs } = error.details;
    const denied = error.kind === 'access';
    this.failures++;
    this.down = denied || this.failures >= DOWN_AFTER_FAILURES || tookMs >= DOWN_AFTER_MS;
    if (retryAfterMs !== undefined) this.quietUntil = performance.now() + retryAfterMs;
    if ((this.down || (retryAfterMs ?? 0) >= DOWN_AFTER_MS) && this.outage !== error.kind) {
      this.outage = error.kind;
      this.route.delayed(error);
    }
    for (const watcher of this.watchers) watcher('failed');
    return (retryAfterMs ?? 0) + (denied ? pauseAfter(this.failures + 3, 120_000) : pauseAfter(this.failures));
  }
}
