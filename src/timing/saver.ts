import { backoff } from '../model/backoff.js';
import { Pacer } from './pacer.js';

/** How long a post waits to be saved first, when the store does not answer. */
export const STORE_PATIENCE_MS = 2000;

/** Writes changing state to a store: one write at a time, each with all that has changed, and again if it fails. */
export class Saver {
  private readonly writes = new Pacer(() => this.attempt(), { unref: true });
  private dirty = false;
  private closed = false;
  private failures = 0;

  constructor(
    private readonly write: () => Promise<void>,
    /** Called for the first failure of a run of them. */
    private readonly onFailure: (error: unknown) => void,
  ) {}

  /** Notes a change, to be written within `delayMs`. While writes fail, it waits for the next try. */
  touch(delayMs = 250): void {
    this.dirty = true;
    if (this.failures === 0) this.writes.within(delayMs);
  }

  /** Resolves once an attempt has been made to write every change so far. It never rejects. */
  save(): Promise<void> {
    return this.writes.run();
  }

  close(): void {
    this.closed = true;
    this.writes.close();
  }

  private async attempt(): Promise<void> {
    if (!this.dirty || this.closed) return;
    this.dirty = false;
    try {
      await this.write();
      this.failures = 0;
      if (this.dirty) this.touch();
    } catch (error) {
      if (this.failures === 0) this.onFailure(error);
      this.dirty = true;
      this.writes.within(backoff(this.failures++, 1000, 60_000, Math.random()));
    }
  }
}
