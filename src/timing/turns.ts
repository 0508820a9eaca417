import { setImmediate } from 'node:timers/promises';

const LONGEST_TURN_MS = 50;

let last: Promise<void> = Promise.resolve();
let turnStarted = performance.now();

/**
 * Waits until sockets, timers and signals have been served. Callers go on one at a time, each in a round of the event
 * loop of its own, so that many pieces of work that are each short do not add up to one long stall.
 */
export function nextTurn(): Promise<void> {
  return (last = last.then(async () => {
    await setImmediate();
    turnStarted = performance.now();
  }));
}

/** For a loop whose steps are mostly too short to be worth a turn each. */
export function isTurnOver(): boolean {
  return performance.now() - turnStarted > LONGEST_TURN_MS;
}

/** The results of `work` in the order of `items`, with at most `concurrency` under way, and turns in between. */
export async function eachInTurn<T, R>(
  items: readonly T[],
  concurrency: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const results = new Array<R>(items.length);
  const queue = items.entries();
  const drain = async (): Promise<void> => {
    for (const [index, item] of queue) {
      if (isTurnOver()) await nextTurn();
      results[index] = await work(item);
    }
  };
  await Promise.all(Array.from({ length: concurrency }, drain));
  return results;
}

/** As `map`, with turns in between. */
export function mapInTurn<T, R>(items: readonly T[], work: (item: T) => R): Promise<R[]> {
  return eachInTurn(items, 1, (item) => Promise.resolve(work(item)));
}
