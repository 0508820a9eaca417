import { FileError, withoutStackTraces } from '../model/errors.js';
import { nextTurn } from '../timing/turns.js';
import { inMib, LIMITS } from './limits.js';
import { memoize } from './memory.js';

/** The template engine's units of work that count as one character of a large render. */
const WORK_PER_CHARACTER = 2;

/**
 * Keeps a pass within bounds, however many costly files the repository has. Small renders run side by side and are not
 * counted. Large ones run one at a time, and draw on one allowance.
 */
export class Allowance {
  /** The files whose renders it has refused. */
  readonly refused = new Set<string>();
  /** How many renders of deployed jobs it has refused for their work. */
  refusedDeployed = 0;
  private readonly size: number;
  private used = 0;
  /** Renders draw work before they run alone, and could all run short. So later draws do not count against the first. */
  private first: { readonly file: string; used: number } | undefined;
  private readonly firstReaders = new Map<string, string>();
  private inLine = 0;
  private lastInLine: Promise<void> = Promise.resolve();

  /** `times` is `--render-allowance`. */
  constructor(times = 1) {
    this.size = LIMITS.passCharacters * times;
  }

  get isSpent(): boolean {
    return this.refused.size > 0 && this.used >= this.size;
  }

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

  /** Whether no other job file of the pass has read `what` before `file`. */
  isFirstReader(what: string, file: string): boolean {
    return memoize(this.firstReaders, what, () => file) === file;
  }

  /** As `draw`, for units of work. */
  drawWork(file: string, work: number): void {
    const characters = work / WORK_PER_CHARACTER;
    this.first ??= { file, used: this.used };
    try {
      this.draw(file, characters);
    } catch (error) {
      // Some work is charged once it is done, so what is left would let every later render do that much.
      this.used = Math.max(this.used, this.size);
      throw error;
    }
  }

  /** Throws if the pass cannot take `characters` more. */
  draw(file: string, characters: number): void {
    if (characters <= 0) return;
    const refusal = this.refusalOf(file, characters);
    if (refusal) this.refused.add(file);
    if (refusal) throw refusal;
    this.used += characters;
    if (file === this.first?.file) this.first.used += characters;
  }

  /** Undefined if the pass can take `characters` more. */
  refusalOf(file: string, characters: number): FileError | undefined {
    const used = file === this.first?.file ? this.first.used : this.used;
    if (used + characters <= this.size) return undefined;
    return withoutStackTraces(
      () =>
        new FileError(
          { file },
          `the new and large jobs of this pass are past the limit of what it may render, ${inMib(this.size)} together`,
          'Sync again, since a job that is deployed no longer counts, or raise the limit, as with --render-allowance 10.',
        ),
    );
  }
}

export interface Sharer {
  readonly file: string;
  readonly pack?: object | undefined;
  readonly isAdmitted?: boolean;
  readonly isDeployed?: boolean;
}

/**
 * One render's use of the allowance. What it may take uncounted grows with all that it reads if its job is deployed, since
 * no pull request can add to those. For a new job only its own file counts, or many small files could multiply a large one.
 */
export class Share {
  /** True if the allowance ran out, which says nothing of this render's inputs. */
  refused = false;
  /** The size of the variables that a template is given, which the pass has paid for once. */
  given = 0;
  private own = 0;
  private characters = 0;
  private freeIncluded = 0;
  private work = 0;
  private leave: Promise<() => void> | undefined;

  constructor(
    private readonly allowance: Allowance,
    private readonly unit: Sharer,
  ) {}

  /** Call it first, with the length of the job's file. A pack's template is not its job's own, so all of a new one counts. */
  open(characters: number): Promise<void> {
    this.own = characters;
    if (this.isNewOfPack) this.charge(LIMITS.packJobWork);
    return this.add(characters);
  }

  /** Call it before the work that `characters` more will take. */
  async add(characters: number): Promise<void> {
    this.characters += characters;
    if (characters <= 0) return;
    const excess = Math.min(characters, this.characters - this.freeCharacters());
    if (this.characters > LIMITS.largeRender) await this.runAlone();
    if (excess > 0) this.notingRefusal(() => this.allowance.draw(this.unit.file, excess));
  }

  /** As `add`, for a file that the job includes. Hundreds of jobs may share one, such as a bundle of certificates. */
  include(path: string, characters: number): Promise<void> {
    if (this.allowance.isFirstReader(path, this.unit.file) || this.unit.isDeployed)
      this.freeIncluded = Math.min(this.freeIncluded + characters, LIMITS.freeIncluded);
    return this.add(characters);
  }

  /** For units of work, as the template engine counts them. One is some 20 ns. */
  charge(work: number): void {
    this.work += work;
    const excess = Math.min(work, this.work - this.freeWork());
    if (excess <= 0) return;
    try {
      this.notingRefusal(() => this.allowance.drawWork(this.unit.file, excess));
    } catch (error) {
      if (this.unit.isDeployed) this.allowance.refusedDeployed++;
      throw error;
    }
  }

  /** Call it before work that is counted only once it is done. Each refusal has wasted some, so in the end none is begun. */
  beforeRisk(): void {
    const { allowance, unit } = this;
    if (!unit.isDeployed && allowance.refused.size >= LIMITS.refusedNewRenders)
      this.notingRefusal(() => allowance.draw(unit.file, Infinity));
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

  private get isNewOfPack(): boolean {
    return this.unit.pack !== undefined && !this.unit.isDeployed;
  }

  private freeCharacters(): number {
    if (this.isNewOfPack) return 0;
    const earned = this.unit.isDeployed ? Infinity : LIMITS.leastFreeCharacters + this.own * LIMITS.freeGrowth;
    return Math.min(earned, LIMITS.largeRender) + this.freeIncluded;
  }

  /** It drops once renders are refused, because each of those has wasted that much. */
  private freeWork(): number {
    const { allowance, own } = this;
    if (this.isNewOfPack) return 0;
    const isStrained = this.unit.isDeployed ? allowance.refusedDeployed >= LIMITS.refusedRenders : allowance.isSpent;
    const earned = this.unit.isDeployed
      ? (this.characters + this.given) * LIMITS.freeWorkPerCharacter
      : own * (isStrained ? LIMITS.strainedWorkPerCharacter : LIMITS.newWorkPerCharacter);
    const most = this.unit.isDeployed ? LIMITS.freeWork : LIMITS.newFreeWork;
    return Math.min(LIMITS.leastFreeWork + earned, isStrained ? LIMITS.strainedWork : most);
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
