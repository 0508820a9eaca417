/** Ways to make a burst of prompts into little work. */

/** Runs `work` one at a time. However often it is asked meanwhile, it runs once more. `work` must not reject. */
export class Coalescer {
  private running: Promise<void> | undefined;
  private queued: Promise<void> | undefined;

  constructor(private readonly work: () => Promise<void>) {}

  get busy(): boolean {
    return this.running !== undefined;
  }

  /** Resolves when a run that began after this call has ended. */
  run(): Promise<void> {
    if (this.queued) return this.queued;
    if (!this.running) {
      // Begun a moment later, so that `work` can itself ask for another run.
      return (this.running = Promise.resolve()
        .then(this.work)
        .finally(() => (this.running = undefined)));
    }
    return (this.queued = this.running.then(() => {
      this.queued = undefined;
      return this.run();
    }));
  }
}

/** A timer that, once set, is not put off by being set again. */
export class Alarm {
  private timer: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(private readonly ring: () => void) {}

  get isSet(): boolean {
    return this.timer !== undefined;
  }

  set(ms: number): void {
    if (this.closed) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.ring();
    }, ms);
  }

  clear(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  close(): void {
    this.closed = true;
    this.clear();
  }
}
