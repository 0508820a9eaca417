import { pauseAfter } from './forges/retry.js';

/** How long a post waits to be saved first, when the store does not answer. */
export const STORE_PATIENCE_MS = 2000;

/** Writes changing state to a store: one write at a time, each with all that has changed, and again if it fails. */
export class Saver {
  private dirty = false;
  private closed = false;
  private failures = 0;
  private timer: NodeJS.Timeout | undefined;
  private running: Promise<void> = Promise.resolve();
  private queued: Promise<void> | undefined;

  constructor(
    private readonly write: () => Promise<void>,
    /** Called for the first failure of a run of them. */
    private readonly onFailure: (error: unknown) => void,
  ) {}

  /** Notes a change, to be written within `delayMs`. */
  touch(delayMs = 250): void {
    this.dirty = true;
    if (!this.closed) this.timer ??= setTimeout(() => void this.save(), delayMs).unref();
  }

  /** Resolves once an attempt has been made to write every change so far. It never rejects. */
  save(): Promise<void> {
    this.queued ??= this.running = this.running.then(() => this.attempt());
    return this.queued;
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
  }

  private async attempt(): Promise<void> {
    this.queued = undefined;
    clearTimeout(this.timer);
    this.timer = undefined;
    if (!this.dirty || this.closed) return;
    this.dirty = false;
    try {
      await this.write();
      this.failures = 0;
    } catch (error) {
      if (++this.failures === 1) this.onFailure(error);
      this.touch(pauseAfter(this.failures + 2));
    }
  }
}
