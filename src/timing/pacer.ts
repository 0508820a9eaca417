/** Ways to turn a burst of requests into little work. */
import { LONGEST_DELAY } from './timers.js';

export interface PacerOptions {
  /** Timed runs take at most a tenth of the time. This is for work that keeps the processor busy. */
  readonly rests?: boolean;
  /** A timed run does not keep the process alive. */
  readonly unref?: boolean;
}

const LONGEST_REST = 200;

/** Runs `work` one at a time, now or by a deadline. However often it is asked meanwhile, it runs once more. */
export class Pacer<T = void> {
  private running: Promise<T> | undefined;
  private queued: Promise<T> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private dueAt = Infinity;
  private restUntil = 0;
  private closed = false;

  constructor(
    private readonly work: () => T | Promise<T>,
    private readonly options: PacerOptions = {},
  ) {}

  get busy(): boolean {
    return (this.running ?? this.queued) !== undefined;
  }

  /** Settles as a run does that began after this call. */
  run(): Promise<T> {
    const begin = (): Promise<T> => {
      this.queued = undefined;
      const running = this.runNow().finally(() => {
        if (this.running === running) this.running = undefined;
      });
      return (this.running = running);
    };
    return (this.queued ??= Promise.resolve(this.running).then(begin, begin));
  }

  /** Has a run begin within `ms`. Any run meets every deadline so far. Work that is asked for like this must not fail. */
  within(ms: number): void {
    const now = performance.now();
    const dueAt = Math.max(now + ms, this.restUntil);
    if (this.closed || dueAt >= this.dueAt) return;
    clearTimeout(this.timer);
    this.dueAt = dueAt;
    this.timer = setTimeout(() => void this.run(), Math.min(LONGEST_DELAY, Math.max(0, dueAt - now)));
    if (this.options.unref) this.timer.unref();
  }

  /** Ends timed runs. `run` still works. */
  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }

  private async runNow(): Promise<T> {
    const started = performance.now();
    clearTimeout(this.timer);
    this.dueAt = Infinity;
    const result = this.work();
    const ended = performance.now();
    if (this.options.rests) this.restUntil = ended + Math.min(LONGEST_REST, 9 * (ended - started));
    return result;
  }
}

/** A value that takes less time than this to make is never served stale. */
const CHEAP = 10;
const LONGEST_STALE = 500;

/** Gives what `make` does, but spends at most a fifth of the time on it, and repeats the last value in between. */
export function sparingly<T>(make: () => T): () => T {
  let last: { readonly value: T; readonly until: number } | undefined;
  return () => {
    const started = performance.now();
    if (last && started < last.until) return last.value;
    const value = make();
    const cost = performance.now() - started;
    last = { value, until: cost < CHEAP ? 0 : started + cost + Math.min(LONGEST_STALE, 4 * cost) };
    return value;
  };
}
