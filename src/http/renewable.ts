import { statSync } from 'node:fs';

const LOOK_EVERY = 1000;

/** Connections that are opened again when the certificate files behind them change, so that rotating those needs no restart. */
export class Renewable<T> {
  /** Hears once of each change that cannot be used. */
  onRefused: ((error: unknown) => void) | undefined;
  private value: T;
  private refused = '';
  private stamp: string;
  private lookedAt = performance.now();

  /** `open` throws for files that cannot be used. `retire` is given what a newer value has replaced. */
  constructor(
    private readonly files: readonly (string | undefined)[],
    private readonly open: () => T,
    private readonly retire: (old: T) => void,
  ) {
    this.stamp = this.stampNow();
    this.value = open();
  }

  get current(): T {
    if (performance.now() - this.lookedAt < LOOK_EVERY) return this.value;
    this.lookedAt = performance.now();
    let stamp = '';
    try {
      const old = this.value;
      stamp = this.stampNow();
      if (stamp === this.stamp) return old;
      [this.value, this.stamp] = [this.open(), stamp];
      this.retire(old);
    } catch (error) {
      // A certificate and its key are replaced one after the other. The old pair serves until the new one is whole.
      if (stamp !== this.refused) this.onRefused?.(error);
      this.refused = stamp;
    }
    return this.value;
  }

  private stampNow(): string {
    const stats = this.files.map((file) => (file ? statSync(file, { throwIfNoEntry: false }) : undefined));
    return String(stats.map((one) => [one?.ino, one?.ctimeMs]));
  }
}
