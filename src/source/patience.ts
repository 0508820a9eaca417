import { UnavailableError } from '../model/errors.js';
import { atMost } from '../timing/timers.js';
import type { Fetch } from './fetches.js';

/** How long one fetch may hold up an operator's passes, and how long all the fetches of a registry may hold up one. */
const PATIENCE = 3000;

/** How long one pass waits for one commit of a registry. Without `wake`, it waits until each fetch has ended. */
export class Patience {
  #left = PATIENCE;

  constructor(
    private readonly url: string,
    private readonly wake: (() => void) | undefined,
  ) {}

  /** Throws an `UnavailableError` if the fetch is still under way when its time is up. */
  async waitFor(fetch: Fetch): Promise<void> {
    if (!this.wake || fetch.hasEnded) return fetch.ended;
    const usedUpAt = performance.now() + this.#left;
    const time = Math.min(usedUpAt, fetch.startedAt + PATIENCE) - performance.now();
    const hasEnded = await atMost(
      time,
      fetch.ended.then(() => true),
    );
    // Waits that overlap count once.
    this.#left = Math.min(this.#left, usedUpAt - performance.now());
    if (hasEnded) return;
    fetch.sleepers.add(this.wake);
    throw new UnavailableError(`the registry ${this.url} is slow to answer`, 'Drover goes on fetching it.');
  }
}
