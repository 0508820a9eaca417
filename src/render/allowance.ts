import { FileError, withoutStackTraces } from '../model/errors.js';
import { nextTurn } from '../timing/turns.js';
import { inMib, LIMITS } from './limits.js';
import { memoize } from './memory.js';

/** The template engine's units of work that count as one character of a large render. */
const WORK_PER_CHARACTER = 2;
const KIB = 1024;

/**
 * Keeps a pass within bounds, however many costly files the repository has. Small renders run side by side and are not
 * counted. Large ones run one at a time, and draw on one allowance.
 */
export class Allowance {
  /** The files whose renders it has refused. Those of deployed jobs are apart, so that new files cannot shut them out. */
  readonly refused = { deployed: new Set<string>(), new: new Set<string>() };
  private size: number;
  private widening: Promise<void> | undefined;
  private used = 0;
  /** Renders draw work before they run alone, and could all run short. So later draws do not count against the first. */
  private first: { readonly file: string; used: number } | undefined;
  private readonly firstReaders = new Map<string, string>();
  private inLine = 0;
  private lastInLine: Promise<void> = Promise.resolve();

  /**
   * `times` is `--render-allowance`. `deployedCost` gives what the source's deployed jobs took to render, in KiB, which comes
   * on top. It never rejects.
   */
  constructor(
    times = 1,
    private readonly deployedCost: () => Promise<number> = () => Promise.resolve(0),
  ) {
    this.size = LIMITS.passCharacters * times;
  }

  get isSpent(): boolean {
    return this.used >= this.size;
  }

  /** Call it before drawing `characters`, wherever a render can wait. Most passes never need the ledger for this. */
  prepare(characters: number): Promise<void> | undefined {
    if (this.used + characters <= LIMITS.passCharacters / 8) return undefined;
    return (this.widening ??= this.deployedCost().then((cost) => void (this.size += cost * KIB)));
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
          `the jobs of this pass are past the limit of what it may render, ${inMib(this.size)} together`,
          'Sync again, since the limit grows with what is deployed, or raise it, as with --render-allowance 10.',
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
 * One render's use of the allowance. What it may take uncounted grows with its own file alone, or many small files could
 * multiply a large one. A pack's template is not its job's own, so all of that counts.
 */
export class Share {
  /** True if the allowance ran out, which says nothing of this render's inputs. */
  refused = false;
  private own = 0;
  private characters = 0;
  private freeIncluded = 0;
  private work = 0;
  private leave: Promise<() => void> | undefined;

  constructor(
    private readonly allowance: Allowance,
    private readonly unit: Sharer,
  ) {}

  /** The most that this render can take out of an allowance, in KiB. */
  get cost(): number {
    const characters = Math.max(0, this.characters - this.freeCharacters());
    return Math.ceil((characters + Math.max(0, this.work - this.freeWork(LIMITS.freeWork)) / WORK_PER_CHARACTER) / KIB);
  }

  /** Call it first, with the length of the job's file. */
  async open(characters: number): Promise<void> {
    this.own = characters;
    await this.add(characters);
    if (this.unit.pack) this.charge(LIMITS.packJobWork);
  }

  /** Call it before the work that `characters` more will take. */
  async add(characters: number): Promise<void> {
    this.characters += characters;
    if (characters <= 0) return;
    const excess = Math.min(characters, this.characters - this.freeCharacters() - this.freeIncluded);
    if (this.characters > LIMITS.largeRender) await this.runAlone();
    await this.allowance.prepare(excess);
    if (excess > 0) this.notingRefusal(() => this.allowance.draw(this.unit.file, excess));
  }

  /** As `add`, for a file that the job includes. Hundreds of jobs may share one, such as a bundle of certificates. */
  async include(path: string, characters: number): Promise<void> {
    if (this.allowance.isFirstReader(path, this.unit.file) && !this.unit.pack)
      this.freeIncluded = Math.min(this.freeIncluded + characters, LIMITS.freeIncluded);
    await this.add(characters);
    // It is quoted for the parser, and comes back quoted again.
    if (characters > LIMITS.largeRender) this.charge(characters);
  }

  /** For units of work, as the template engine counts them. One is some 20 ns. */
  charge(work: number): void {
    this.work += work;
    const isStrained = this.allowance.isSpent && this.refusedPeers.size > 0;
    const excess = Math.min(work, this.work - this.freeWork(isStrained ? LIMITS.strainedWork : LIMITS.freeWork));
    if (excess > 0) this.notingRefusal(() => this.allowance.drawWork(this.unit.file, excess));
  }

  /** Call it before work that is counted only once it is done. Each refusal has wasted some, so in the end none is begun. */
  beforeRisk(): void {
    if (this.refusedPeers.size >= LIMITS.refusedRenders)
      this.notingRefusal(() => this.allowance.draw(this.unit.file, Infinity));
  }

  /** A template that has become large goes on alone. */
  async pause(): Promise<void> {
    if (this.work > LIMITS.largeWork) await this.runAlone();
    await this.allowance.prepare(0);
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

  private get refusedPeers(): Set<string> {
    return this.allowance.refused[this.unit.isDeployed ? 'deployed' : 'new'];
  }

  private freeCharacters(): number {
    return this.unit.pack ? 0 : Math.min(LIMITS.leastFreeCharacters + this.own * LIMITS.freeGrowth, LIMITS.largeRender);
  }

  private freeWork(most: number): number {
    return this.unit.pack ? 0 : Math.min(LIMITS.leastFreeWork + this.own * LIMITS.freeWorkPerCharacter, most);
  }

  private notingRefusal(draw: () => void): void {
    try {
      if (!this.unit.isAdmitted) draw();
    } catch (error) {
      this.refused = true;
      this.refusedPeers.add(this.unit.file);
      throw error;
    }
  }
}
