/** Fetches that go on in the background, so that each reader can decide how long it waits for them. */
import { setTimeout as sleep } from 'node:timers/promises';
import { UnavailableError } from '../model/errors.js';

/** A failure stands for as long as it took, up to this. */
const LONGEST_PAUSE = 5000;

export class Fetch<T = unknown> {
  readonly startedAt = performance.now();
  /** Who has gone on without it, and is called when it is worth asking again. */
  readonly sleepers = new Set<() => void>();
  /** It never rejects. */
  readonly ended: Promise<void>;
  #hasEnded = false;
  #failure: { readonly error: unknown; readonly retryAt: number } | undefined;

  constructor(readonly result: Promise<T>) {
    this.ended = this.#follow();
    void this.ended.then(async () => {
      if (this.#failure) await sleep(LONGEST_PAUSE + 100, undefined, { ref: false });
      for (const wake of this.sleepers) wake();
    });
  }

  get hasEnded(): boolean {
    return this.#hasEnded;
  }

  get error(): unknown {
    return this.#failure?.error;
  }

  /** True once a failure has stood for its time. */
  get isDueAgain(): boolean {
    return this.#failure !== undefined && performance.now() >= this.#failure.retryAt;
  }

  async #follow(): Promise<void> {
    await this.result.catch((error: unknown) => {
      this.#failure = {
        error,
        retryAt: performance.now() + Math.min(performance.now() - this.startedAt, LONGEST_PAUSE),
      };
    });
    this.#hasEnded = true;
  }
}

/** Ends a read that needs a server. It is no `DroverError`, so that nothing on the way takes it for a missing file. */
class NotAtHand extends Error {
  constructor(readonly fetch: Fetch) {
    super('it has yet to be fetched');
  }
}

/** What the reads of one commit have asked of servers. */
export class Fetches {
  readonly #fetches = new Map<string, Fetch>();

  /**
   * Starts `work`, which must leave what it fetches in the cache, and ends the read, for `readFetching` to try again.
   * If `work` has failed for another cause than an outage, this throws that error.
   */
  require(key: string, work: () => Promise<unknown>): never {
    const fetch = this.#fetches.get(key) ?? new Fetch(work().then(() => this.#fetches.delete(key)));
    this.#fetches.set(key, fetch);
    throw fetch.hasEnded && !(fetch.error instanceof UnavailableError) ? fetch.error : new NotAtHand(fetch);
  }

  forgetOldFailures(): void {
    for (const [key, fetch] of this.#fetches) if (fetch.isDueAgain) this.#fetches.delete(key);
  }
}

/** Runs `read` until it has all that it needs, or meets an outage. `wait` must see a fetch end, or throw. */
export async function readFetching<T>(read: () => Promise<T>, wait: (fetch: Fetch) => Promise<void>): Promise<T> {
  for (;;) {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof NotAtHand)) throw error;
      await wait(error.fetch);
      if (error.fetch.error instanceof UnavailableError) throw error.fetch.error;
    }
  }
}
