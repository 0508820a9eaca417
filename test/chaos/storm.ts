// One round of overlapping faults under a stream of commits.
import { setTimeout as sleep } from 'node:timers/promises';
import { PASSWORD } from './cast.ts';
import type { Deck } from './deck.ts';
import type { Dice } from './dice.ts';
import type { Kind } from './faults/scene.ts';
import { browse, runCommands } from './onlooker.ts';
import type { Stage } from './stage.ts';

/** In a rough spell, commits often fail. A smooth one begins with a commit that mends all, and ends early at a green one. */
const SPELL = { rough: 40_000, smooth: 16_000 };
/** The last commit of a round is made with this many faults still to come, so that it has to get through them. */
const TAIL = 8;

export class Storm {
  /** While a round is `closing`, the faults that must come before its last commit run out. */
  private phase: 'rough' | 'smooth' | 'closing' | 'tail' | 'over' = 'rough';
  private readonly active = new Set<Kind>();
  private total = 0;
  private drawn = 0;

  constructor(
    private readonly stage: Stage,
    private readonly decks: Deck[],
    private readonly dice: Dice,
  ) {}

  /** Goes on until at least `goal` faults have struck. */
  async blow(goal: number): Promise<void> {
    const { stage, dice } = this;
    const isOver = () => this.phase === 'over';
    const strands = [
      this.tell(goal),
      browse(stage, dice.fork('pages'), isOver),
      runCommands(stage, dice.fork('commands'), isOver),
      ...this.decks.map((deck) => this.play(deck)),
    ];
    await Promise.all(strands).finally(() => (this.phase = 'over'));
  }

  private async tell(goal: number): Promise<void> {
    const { origin, story, observer, forge } = this.stage;
    const dice = this.dice.fork('pace');
    const isClosing = () => this.total >= goal - TAIL;
    while (!isClosing()) {
      this.enter('rough');
      // A change of the password takes most of a spell to reach its verdict.
      const password = goal - this.total > 40 && dice.chance(70) ? story.among([PASSWORD]) : [];
      const flaw = dice.chance(50) ? '-bad' : '';
      await origin.push((draft) => story.change(story.rough(draft, observer.live), password, flaw));
      await this.commitFor(SPELL.rough, dice, isClosing);
      if (isClosing()) break;
      this.enter('smooth');
      await this.until(() => ![...this.active].some(({ is }) => is === 'rough'));
      const { at } = await origin.push((draft) => story.mending(draft, observer.live));
      const wasGreen = () => forge.record.some((one) => one.at > at && !one.subject && one.state === 'success');
      await this.commitFor(SPELL.smooth, dice, () => isClosing() || wasGreen());
    }
    this.enter('closing');
    await this.until(() => ![...this.active].some(({ is }) => is));
    await origin.push((draft) => story.ending(draft, observer.live, origin.stranded));
    origin.settle();
    this.enter('tail');
    const [least, enough] = [Date.now() + 2000, () => this.total >= goal];
    await this.until(() => enough() && Date.now() >= least);
    this.enter('over');
  }

  /** Most commits get the time to reach a verdict, and some are overtaken. */
  private async commitFor(ms: number, dice: Dice, isDone: () => boolean): Promise<void> {
    const end = Date.now() + ms;
    for (let last = Date.now(); ; last = Date.now()) {
      const patience = this.phase === 'rough' ? dice.between(1000, 3000) : 6000;
      await this.until(() => isDone() || Date.now() >= Math.min(end, last + patience));
      if (isDone() || Date.now() >= end) return;
      await this.provoke();
    }
  }

  private async provoke(): Promise<unknown> {
    const { origin, story, observer } = this.stage;
    return this.stage.inTurn(async () => {
      const { phase } = this;
      if (phase === 'rough' || phase === 'smooth') await origin.push((draft) => story[phase](draft, observer.live));
    });
  }

  private async play(deck: Deck): Promise<void> {
    for (let pause = deck.pause() / 2; ; ) {
      const due = Date.now() + pause;
      await this.until(() => Date.now() >= due);
      if (this.phase === 'over') return;
      const card = deck.draw((kind) => this.allows(kind));
      const struck = card && (await this.inflict(...card));
      if (struck) deck.count(card[0]);
      pause = struck ? deck.pause() : 500;
    }
  }

  private async inflict(name: string, kind: Kind): Promise<boolean> {
    const { stage } = this;
    const isLate = () => this.phase === 'over' || !this.allows(kind);
    const aim = async (ms: number, check: () => unknown) => {
      for (const end = Date.now() + ms; ; await sleep(100)) {
        if (await (async () => check())().catch(() => false)) return true;
        if (isLate() || Date.now() > end) return false;
      }
    };
    stage.note(`${name}: begins`);
    this.active.add(kind);
    const struck = await kind.strike({ stage, aim, provoke: () => this.provoke(), dice: this.dice.fork(this.drawn++) });
    this.active.delete(kind);
    stage.note(`${name}: ${struck ? 'ends' : 'missed'}`);
    if (struck) this.total++;
    return struck;
  }

  private allows({ is }: Kind): boolean {
    return !is || this.phase === 'rough' || (is === 'commits' && this.phase === 'smooth');
  }

  private enter(phase: Storm['phase']): void {
    if (this.phase === 'over') throw new Error('The round has been given up');
    this.phase = phase;
    this.stage.note(`the round is now: ${phase}`);
  }

  private async until(check: () => boolean): Promise<void> {
    while (!check() && this.phase !== 'over') await sleep(100);
  }
}
