/** Anyone who can open a pull request can write a template. The manual lists these for users. */
export const LIMITS = {
  sourceLength: 2_000_000,
  /** Of the output, and of any one string. */
  textLength: 8_000_000,
  listLength: 100_000,
  /** Of blocks, parentheses and values. */
  nesting: 100,
  templateDepth: 200,
  /** Of all loops together. */
  iterations: 200_000,
  patternLength: 1000,
  functionMilliseconds: 10_000,
  work: 200_000_000,
} as const;

/** What things cost in units of work. A character that a function takes or gives costs 1. */
export const COST = { step: 100, element: 10, zone: 5000 } as const;

/** A mistake in a template, found by code that does not know where in the file it stands. */
export class Mistake extends Error {}

export function pastLimit(what: string, limit: number): Mistake {
  return new Mistake(`${what} is past the limit of ${limit.toLocaleString('en-US')}`);
}

/** Call it before building a string, with the length that it will have. */
export function checkTextLength(length: number): void {
  if (length > LIMITS.textLength) throw pastLimit('the length of the text', LIMITS.textLength);
}

export function checkListLength(length: number): void {
  if (length > LIMITS.listLength) throw pastLimit('the length of the list', LIMITS.listLength);
}

export function checkNesting(depth: number): void {
  if (depth > LIMITS.nesting) throw pastLimit('the nesting', LIMITS.nesting);
}

/** `items`, written and joined, refused as soon as the result would be too long. */
export function joinWithin<T>(items: readonly T[], write: (item: T) => string, separator: string): string {
  let length = 0;
  const parts = items.map((item) => {
    const text = write(item);
    checkTextLength((length += text.length + separator.length) - separator.length);
    return text;
  });
  return parts.join(separator);
}

/** What one render has used so far. */
export class Budget {
  work = 0;
  private iterations = 0;
  private functionMilliseconds = 0;

  spend(units: number): void {
    this.work += units;
    if (this.work > LIMITS.work) throw new Mistake('the work that this template takes is past the limit');
  }

  iterate(): void {
    if (++this.iterations > LIMITS.iterations) throw pastLimit('the number of loop iterations', LIMITS.iterations);
  }

  /** A backstop for what no count predicts: finding every match of a pattern can take quadratic time. */
  timed<T>(compute: () => T): T {
    const start = performance.now();
    const result = compute();
    this.functionMilliseconds += performance.now() - start;
    if (this.functionMilliseconds > LIMITS.functionMilliseconds) {
      throw pastLimit('the time in functions, in milliseconds,', LIMITS.functionMilliseconds);
    }
    return result;
  }
}
