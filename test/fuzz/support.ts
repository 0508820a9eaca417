// The fuzzers are quick and have one seed in `npm test`. `npm run fuzz` runs them for longer, with a new seed.
import type { ExecutionContext } from 'ava';
import fc from 'fast-check';
import { FileError } from '../../src/model/errors.ts';

const SEED = Number(process.env.DROVER_FUZZ_SEED ?? 7);
const SCALE = Number(process.env.DROVER_FUZZ_SCALE ?? 1);

/** `check` throws, or returns false, for a value that shows a fault. fast-check then makes the value small. */
export async function fuzz<T>(
  t: ExecutionContext,
  runs: number,
  values: fc.Arbitrary<T>,
  check: (value: T) => boolean | void | Promise<boolean | void>,
): Promise<void> {
  const property = fc.asyncProperty(values, async (value) => check(value));
  const options = { seed: SEED, numRuns: Math.ceil(runs * SCALE), includeErrorInReport: true };
  await t.notThrowsAsync(fc.assert(property, options));
}

/** Up to 30 of the pieces, in any order. */
export function soup(...pieces: string[]): fc.Arbitrary<string> {
  return fc.string({ unit: fc.constantFrom(...pieces), maxLength: 30, size: 'max' });
}

/** One of `texts`, with a few characters cut out or put in. */
export function damaged(texts: fc.Arbitrary<string>, added = fc.string({ maxLength: 2 })): fc.Arbitrary<string> {
  return fc.tuple(texts, fc.nat(), fc.nat(4), added).map(([text, at, cut, put]) => {
    const start = at % (text.length + 1);
    return text.slice(0, start) + put + text.slice(start + cut);
  });
}

/** Undefined for a refusal. Any other error is a fault. */
export async function unlessRefused<T>(read: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof FileError) return undefined;
    throw error;
  }
}
