// Rounds of overlapping faults under a stream of commits, each followed by a calm in which everything must come right.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Dice } from './dice.ts';
import type { Evidence } from './evidence.ts';
import { FAULTS } from './faults.ts';
import { judgeRest, judgeSafety, type Violation } from './judge.ts';
import { refusedToStart, type Stage } from './stage.ts';

const AT_ONCE = 3;
/** The last commit of a round is made with this many faults still to begin, so that it has to get through them. */
const TAIL = 3;
/** Only a failing campaign waits this long. */
const CALM = Number(process.env.DROVER_TEST_CALM_SECONDS ?? 180) * 1000;
/** All must stay well for this long, which gives a straggler time to spoil it. */
const STILL = 2000;

/** Garbage collection could take the result of the last migration, which would rightly keep its commit red. */
const needsMoreCommits = (name: string) => FAULTS[name].aimed || FAULTS[name].needs === 'gc';

export interface Ruling {
  evidence: Evidence;
  violations: Violation[];
}

export class Campaign {
  /** The faults that struck, by kind. One that found nothing to strike does not count. */
  readonly struck = new Map<string, number>();
  private deck: string[] = [];
  private drawn = 0;

  constructor(
    private readonly stage: Stage,
    private readonly dice: Dice,
  ) {}

  get total(): number {
    return [...this.struck.values()].reduce((sum, count) => sum + count, 0);
  }

  /** Goes on until `goal` faults have struck in all. */
  async storm(goal: number): Promise<void> {
    const { stage } = this;
    const active = new Map<string, Promise<void>>();
    let ending: Promise<void> | undefined;
    const provoke = () => ending ?? stage.commit(() => stage.story.next());
    const pace = this.dice.fork(`pace ${goal}`);
    let patience = 0;
    let failure: unknown;
    while (this.total < goal && !failure) {
      const toBegin = goal - this.total - active.size;
      const closing = toBegin <= TAIL && !active.has('gc') && !this.deck.some(needsMoreCommits);
      if (closing) ending ??= stage.commit(() => stage.story.ending());
      if (stage.tipHasVerdict || Date.now() - stage.commits.at(-1)!.at >= patience) {
        await provoke();
        // Most rollouts get the time to reach a verdict, and some are overtaken.
        patience = pace.chance(25) ? pace.between(500, 3000) : 9000;
      }
      const name = toBegin > 0 && active.size < AT_ONCE ? this.draw(active, ending !== undefined) : undefined;
      if (name) {
        const { needs } = FAULTS[name];
        const over = this.inflict(name, provoke).catch((error) => void (failure = error));
        active.set(
          needs,
          over.then(() => void active.delete(needs)),
        );
      }
      await sleep(200);
    }
    await Promise.all(active.values());
    if (failure) throw failure;
    await (ending ?? stage.commit(() => stage.story.ending()));
  }

  /** Waits for everything to come right, and judges all that has happened so far. */
  async calm(): Promise<Ruling> {
    const deadline = Date.now() + CALM;
    for (let wasWell = false; ;) {
      const evidence = await this.stage.evidence();
      const broken = [...judgeSafety(evidence), ...this.crashes()];
      const unrest = judgeRest(evidence);
      if (broken.length > 0) return { evidence, violations: broken };
      if (unrest.length === 0 ? wasWell : Date.now() > deadline) return { evidence, violations: unrest };
      wasWell = unrest.length === 0;
      await sleep(wasWell ? STILL : 1000);
    }
  }

  private crashes(): Violation[] {
    return this.stage.operators.flatMap(({ name, runs }) =>
      runs
        .filter((run) => run.child.exitCode !== null && !refusedToStart(run))
        .map(({ stderr }) => ({ invariant: 'no crash', message: `${name} exited by itself:\n${stderr.slice(-2000)}` })),
    );
  }

  /** The first card that can be played now. Those for operators go first, as they take longest and cannot overlap. */
  private draw(active: Map<string, unknown>, ended: boolean): string | undefined {
    const inTime = (name: string) => !(ended && needsMoreCommits(name));
    if (!this.deck.some(inTime)) {
      const cards = Object.entries(FAULTS).flatMap(([name, { cards }]) => Array<string>(cards).fill(name));
      this.deck.push(...this.dice.shuffled(cards));
    }
    const playable = this.deck.filter((name) => inTime(name) && !active.has(FAULTS[name].needs));
    const name = playable.find((one) => FAULTS[one].needs === 'operators') ?? playable[0];
    if (name) this.deck.splice(this.deck.indexOf(name), 1);
    return name;
  }

  private async inflict(name: string, provoke: () => Promise<void>): Promise<void> {
    const { stage } = this;
    stage.note(`${name}: begins`);
    const struck = await FAULTS[name].strike({ stage, provoke, dice: this.dice.fork(this.drawn++) });
    stage.note(`${name}: ${struck ? 'ends' : 'missed'}`);
    if (struck) this.struck.set(name, (this.struck.get(name) ?? 0) + 1);
  }
}
