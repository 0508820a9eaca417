import { FileError } from '../model/errors.js';
import { nextTurn } from '../timing/turns.js';
import { inMib, LIMITS } from './limits.js';

/** The template engine's units of work that count as one character of a large render. */
const WORK_PER_CHARACTER = 2;

/**
 * Keeps a pass within bounds, however many costly files the repository has. Small renders run side by side and are not
 * counted. Large ones run one at a time, and draw on one allowance.
 */
export class Allowance {
  private used = 0;
  private refusedForWork = 0;
  /** Renders draw work before they run alone, and could all run short. So later draws do not count against the first. */
  private first: { readonly file: string; used: number } | undefined;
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

  /** What a render that has read `characters` may take uncounted. It drops because each refused one has wasted that much. */
  freeWork(characters: number): number {
    const most = this.refusedForWork < LIMITS.refusedRenders ? LIMITS.freeWork : LIMITS.strainedWork;
    return Math.min(LIMITS.leastFreeWork + characters * LIMITS.freeWorkPerCharacter, most);
  }

  /** As `draw`, for units of work. */
  drawWork(file: string, work: number): void {
    const characters = work / WORK_PER_CHARACTER;
    this.first ??= { file, used: this.used };
    try {
      this.draw(file, characters);
    } catch (error) {
      // Some work is charged once it is done, so what is left would let every later render do that much.
      this.used = Math.max(this.used, LIMITS.passCharacters);
      this.refusedForWork++;
      throw error;
    }
  }

  /** Throws if the pass cannot take `characters` more. */
  draw(file: string, characters: number): void {
    if (characters <= 0) return;
    const refusal = this.refusalOf(file, characters);
    if (refusal) throw refusal;
    this.used += characters;
    if (file === this.first?.file) this.first.used += characters;
  }

  /** Undefined if the pass can take `characters` more. */
  refusalOf(file: string, characters: number): FileError | undefined {
    const used = file === this.first?.file ? this.first.used : this.used;
    if (used + characters <= LIMITS.passCharacters) return undefined;
    return new FileError(
      { file },
      `the large jobs and variable files of this pass are past the limit of ${inMib(LIMITS.passCharacters)} together`,
      'Sync again, since a job that is deployed no longer counts, or make the jobs smaller: fetch large content as artifacts, and move work out of loops.',
    );
  }
}

/** One render's use of the allowance. */
export class Share {
  /** True if the allowance ran out, which says nothing of this render's inputs. */
  refused = false;
  /** The size of the variables that a template is given, which the pass has paid for once. */
  given = 0;
  private characters = 0;
  private freeIncluded = 0;
  private work = 0;
  private leave: Promise<() => void> | undefined;

  constructor(
    private readonly allowance: Allowance,
    private readonly unit: { readonly file: string; readonly isAdmitted?: boolean },
  ) {}

  /** Call it before the work that `characters` more will take. */
  async add(characters: number): Promise<void> {
    this.characters += characters;
    if (characters <= 0 || this.characters <= LIMITS.largeRender) return;
    const excess = Math.min(characters, this.characters - LIMITS.largeRender - this.freeIncluded);
    await this.runAlone();
    this.notingRefusal(() => this.allowance.draw(this.unit.file, excess));
  }

  /** As `add`, for a file that the job includes. Hundreds of jobs may share one, such as a bundle of certificates. */
  include(characters: number): Promise<void> {
    this.freeIncluded = Math.min(this.freeIncluded + characters, LIMITS.freeIncluded);
    return this.add(characters);
  }

  /** For units of work, as the template engine counts them. One is some 20 ns. */
  charge(work: number): void {
    this.work += work;
    const excess = Math.min(work, this.work - this.allowance.freeWork(this.characters + this.given));
    if (excess > 0) this.notingRefusal(() => this.allowance.drawWork(this.unit.file, excess));
  }

  /** A template that has become large goes on alone. */
  async pause(): Promise<void> {
    if (this.work > LIMITS.largeWork) await this.runAlone();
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

  private notingRefusal(draw: () => void): void {
    try {
      if (!this.unit.isAdmitted) draw();
    } catch (error) {
      this.refused = true;
      throw error;
    }
  }
}
