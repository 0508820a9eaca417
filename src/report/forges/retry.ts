import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from '../../model/backoff.js';
import { ForgeError } from './forge.js';

/** The pause after the given number of failures in a row: 0.2 s, doubling up to `ceiling`, less up to half. */
export function pauseAfter(failures: number, ceiling = 30_000): number {
  return backoff(failures - 1, 200, ceiling, Math.random());
}

/** For one-off calls to a forge, such as a plan's comment: up to four tries, unless it asks for a long wait. */
export async function retrying<T>(attempt: () => Promise<T>): Promise<T> {
  const deadline = performance.now() + 15_000;
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof ForgeError) || error.kind !== 'transient' || failures === 4) throw error;
      const wait = error.details.retryAfterMs ?? pauseAfter(failures);
      if (performance.now() + wait > deadline) throw error;
      await sleep(wait);
    }
  }
}
