import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Polls until `check` gives something truthy, and returns that. A throw counts as "not yet".
 * The deadline only bounds a failing test, so it is generous enough for a loaded machine.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  what: string = check.toString(),
  timeoutMs = 90_000,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 25; ; pause = Math.min(pause * 1.5, 250)) {
    let cause: unknown;
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) {
      throw new Error(`Gave up after ${timeoutMs} ms waiting for: ${what}${cause ? `\n${cause}` : ''}`, { cause });
    }
    await sleep(pause);
  }
}

/** Makes `start` run at most once, however many callers ask at the same time. */
export function once<T>(start: () => Promise<T>): () => Promise<T> {
  let started: Promise<T> | undefined;
  return () => (started ??= start());
}
