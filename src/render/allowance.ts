import { FileError } from '../model/errors.js';
import { nextTurn } from '../timing/turns.js';
import { inMib, LIMITS } from './limits.js';

/** The template engine's units of work that count as one character of a large render. */
const WORK_PER_CHARACTER = 10;

/**
 * Keeps a pass within bounds, however many costly files the repository has. Small renders run side by side and are not
 * counted. Large ones run one at a time, and draw on one allowance.
 */
export class Allowance {
  private used = 0;
  private inLine = 0;
  private lastInLine: Promise<void> = Promise.resolve();

  /** Waits for a turn in which no large render runs, so that large texts do not pile up behind one. */
  async nextIdleTurn(): Promise<void> {
    do {
      await this.lastInLine;
      await nextTurn();
    } while (this.inLine > 0);
  }

  /** Waits until no other large render runs. Call the result when this one is over. */
  async enter(): Promise<() => void> {
    const before = this.lastInLine;
    let leave = (): void => undefined;
    this.lastInLine = new Promise((resolve) => (leave = resolve));
    this.inLine++;
    await before;
    return () => {
      this.inLine--;
      leave();
    };
  }

  /** Throws if the pass cannot take `characters` more. */
  draw(file: string, characters: number): void {
    if (characters <= 0) return;
    if (this.used + characters <= LIMITS.passCharacters) return void (this.used += characters);
    throw new FileError(
      { file },
      `the large jobs and variable files of this pass are past the limit of ${inMib(LIMITS.passCharacters)} together`,
      'Sync again, since a job that is deployed no longer counts, or have the jobs fetch large content as artifacts.',
    );
  }
}

/** One render's use of the allowance. */
export class Share {
  /** True if the allowance ran out, which says nothing of this render's inputs. */
  refused = false;
  private characters = 0;
  private leave: Promise<() => void> | undefined;

  constructor(
    private readonly allowance: Allowance,
    private readonly file: string,
  ) {}

  /** Call it before the work that `characters` more will take. */
  async add(characters: number): Promise<void> {
    this.characters += characters;
    const excess = Math.min(characters, this.characters - LIMITS.largeRender);
    if (excess <= 0) return;
    await this.runAlone();
    try {
      this.allowance.draw(this.file, excess);
    } catch (error) {
      this.refused = true;
      throw error;
    }
  }

  /** For what a template has done since it last paused. */
  addWork(work: number): Promise<void> {
    return this.add(Math.floor(work / WORK_PER_CHARACTER));
  }

  /** For what has come of the characters that were added so far. */
  raiseTo(characters: number): Promise<void> {
    return this.add(Math.max(0, characters - this.characters));
  }

  /** For work that takes much memory, and keeps none. */
  async runAlone(): Promise<void> {
    await (this.leave ??= this.allowance.enter());
  }

  async end(): Promise<void> {
    (await this.leave)?.();
  }
}
