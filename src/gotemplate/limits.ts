import { nextTurn } from '../timing/turns.js';

/** Anyone who can open a pull request can write a template. The manual lists these for users. */
export const LIMITS = {
  sourceLength: 2_000_000,
  tokens: 200_000,
  /** Of the output, and of any one string. */
  textLength: 5_000_000,
  listLength: 100_000,
  /** V8 hashes a much longer key by its length alone. */
  keyLength: 10_000,
  /** Of blocks, parentheses and values. */
  nesting: 100,
  templateDepth: 200,
  /** Of all loops together. */
  iterations: 200_000,
  patternLength: 1000,
  searchMilliseconds: 500,
  work: 30_000_000,
} as const;

/**
 * What things cost in units of work, each some 20 ns. A character that a function takes or gives costs 1, or `character`
 * if the function looks at them one by one, or `word` if it looks for words. `npm run bench:inputs -- functions` finds
 * the calls that are charged too little.
 */
export const COST = {
  step: 100,
  element: 20,
  character: 10,
  word: 50,
  token: 40,
  exactFloat: 2000,
  zone: 2000,
} as const;

/** After this much work, a render pauses. */
const WORK_PER_TURN = 500_000;
const WORK_PER_CHARGE = 20_000;
const WORK_PER_MICROSECOND = 50;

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

export function checkedKey(key: string): string {
  if (key.length > LIMITS.keyLength) throw pastLimit('the length of the key', LIMITS.keyLength);
  return key;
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

/** How a render's work is counted together with that of others. */
export interface Meter {
  /** Is told of work in small portions, and of a costly call before it runs. It may throw to end the render. */
  charge(work: number): void;
  /** Is awaited now and then during a long render. */
  pause(): Promise<void>;
}

/** What one render has used so far. */
export class Budget {
  private work = 0;
  private workAtPause = 0;
  private uncharged = 0;
  private iterations = 0;
  private searchMicroseconds = 0;

  constructor(private readonly meter?: Meter) {}

  get needsPause(): boolean {
    return this.work - this.workAtPause > WORK_PER_TURN;
  }

  /** Gives timers and sockets a turn, so that a heavy template does not stall an operator. */
  async pause(): Promise<void> {
    this.workAtPause = this.work;
    this.report();
    await this.meter?.pause();
    await nextTurn();
  }

  spend(units: number): void {
    this.work += units;
    if (this.work > LIMITS.work) throw new Mistake('the work that this template takes is past the limit');
    this.charge(units);
  }

  /** For work that has a limit of its own within one render. */
  charge(units: number): void {
    if ((this.uncharged += units) >= WORK_PER_CHARGE) this.report();
  }

  private report(): void {
    const work = this.uncharged;
    this.uncharged = 0;
    this.meter?.charge(work);
  }

  iterate(): void {
    if (++this.iterations > LIMITS.iterations) throw pastLimit('the number of loop iterations', LIMITS.iterations);
  }

  /** Call it before looking for `part` in `text`. V8 may compare all of a long one at every place. */
  search(text: string, part: string): void {
    this.spend(text.length * (part.length >> 6));
  }

  /** For what no count predicts: finding every match of a pattern can take quadratic time. */
  timed<T>(search: () => T): T {
    const [start, cpu] = [performance.now(), process.cpuUsage()];
    const result = search();
    // On a busy machine the clock runs on without the process, and the process has other threads. Neither counts.
    const { user, system } = process.cpuUsage(cpu);
    const microseconds = Math.min(user + system, (performance.now() - start) * 1000);
    this.searchMicroseconds += microseconds;
    this.charge(microseconds * WORK_PER_MICROSECOND);
    if (this.searchMicroseconds > LIMITS.searchMilliseconds * 1000) {
      throw pastLimit('the time in regular expressions, in milliseconds,', LIMITS.searchMilliseconds);
    }
    return result;
  }
}
