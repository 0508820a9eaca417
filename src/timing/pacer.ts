import { LONGEST_DELAY } from './timers.js';

/** Runs `work` soon after it is asked for, once for a burst of asking, and for at most a tenth of the time. */
export class Pacer {
  private timer: NodeJS.Timeout | undefined;
  private dueAt = Infinity;
  private restUntil = 0;
  private closed = false;

  constructor(
    private readonly work: () => void,
    /** The clock that the times given to `at` are by. */
    private readonly now: () => number = Date.now,
  ) {}

  soon(): void {
    this.at(0);
  }

  /** No later than `time`, in epoch milliseconds. A run clears this, so `work` must ask again if it still wants it. */
  at(time: number | null): void {
    if (time === null || this.closed) return;
    const dueAt = Math.max(time === 0 ? 0 : time - this.now() + Date.now(), this.restUntil);
    if (dueAt >= this.dueAt) return;
    clearTimeout(this.timer);
    this.dueAt = dueAt;
    this.timer = setTimeout(() => this.run(), Math.min(LONGEST_DELAY, Math.max(0, dueAt - Date.now())));
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }

  private run(): void {
    const started = Date.now();
    this.dueAt = Infinity;
    this.work();
    this.restUntil = Date.now() + Math.min(200, 9 * (Date.now() - started));
  }
}
