/** A timer that is asked to wait longer than this fires at once. */
export const LONGEST_DELAY = 2 ** 31 - 1;

/** Waits for `work`, but no longer than `ms` or until `signal` fires, and then gives undefined. */
export async function atMost<T>(ms: number, work: Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
  if (signal?.aborted) return undefined;
  let giveUp = (): void => undefined;
  const givenUp = new Promise<undefined>((resolve) => (giveUp = () => resolve(undefined)));
  const timer = setTimeout(giveUp, Math.min(Math.max(0, ms), LONGEST_DELAY));
  signal?.addEventListener('abort', giveUp);
  try {
    return await Promise.race([work, givenUp]);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', giveUp);
  }
}
