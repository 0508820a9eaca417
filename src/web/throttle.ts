const MOST_FAILURES = 10;
const WINDOW = 60_000;
/** Past this many, further addresses share one allowance, which bounds both memory and guesses. */
const MOST_ADDRESSES = 1000;

/** Counts wrong tokens by address, a minute at a time. */
export class Throttle {
  private readonly failures = new Map<string, number>();
  private endsAt = 0;

  /** Seconds until `address` may try again; 0 if it may now. */
  wait(address: string, now: number): number {
    const spent = now < this.endsAt && (this.failures.get(this.keyOf(address)) ?? 0) >= MOST_FAILURES;
    return spent ? Math.ceil((this.endsAt - now) / 1000) : 0;
  }

  fail(address: string, now: number): void {
    if (now >= this.endsAt) {
      this.failures.clear();
      this.endsAt = now + WINDOW;
    }
    const key = this.keyOf(address);
    this.failures.set(key, (this.failures.get(key) ?? 0) + 1);
  }

  private keyOf(address: string): string {
    return this.failures.has(address) || this.failures.size < MOST_ADDRESSES ? address : 'others';
  }
}
