/** A timer that is asked to wait longer than this fires at once. */
export const LONGEST_DELAY = 2 ** 31 - 1;

/** Waits for `work`, but no longer than `ms` or until `signal` fires. */
export async function atMost(ms: number, work: Promise<unknown>, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return;
  let giveUp = (): void => undefined;
  const givenUp = new Promise<void>((resolve) => (giveUp = resolve));
  const timer = setTimeout(giveUp, Math.min(Math.max(0, ms), LONGEST_DELAY));
  signal?.addEventListener('abort', giveUp);
  try {
    await Promise.race([work, givenUp]);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', giveUp);
  }
}
