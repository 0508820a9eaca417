// One round of overlapping faults under a stream of commits.
import { setTimeout as sleep } from 'node:timers/promises';
import { PASSWORD } from './cast.ts';
import type { Deck } from './deck.ts';
import type { Dice } from './dice.ts';
import type { Kind } from './faults/scene.ts';
import { browse, runCommands } from './onlooker.ts';
import type { Stage } from './stage.ts';

/** The faults go on until the last commit of the round is green, or for this long. */
const TAIL = 20_000;

export class Storm {
  /** While a round is `closing`, the rough faults run out. Its `tail` begins with its last commit. */
  private phase: 'rough' | 'closing' | 'tail' | 'over' = 'rough';
  private readonly active = new Set<Kind>();
  private total = 0;
  private drawn = 0;

  constructor(
    private readonly stage: Stage,
    private readonly decks: Deck[],
    private readonly dice: Dice,
  ) {}

  /** Makes the round's last commit once `goal` faults have struck, and lets more strike while that rolls out. */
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
    this.enter('rough');
    // A change of the password takes up to half a minute to reach its verdict, which a short round does not have.
    const password = goal >= 40 && dice.chance(80) ? story.among([PASSWORD]) : [];
    const flaw = dice.chance(50) ? '-bad' : '';
    await origin.push((draft) => story.change(story.next(draft, observer.live), password, flaw));
    while (this.total < goal && this.phase === 'rough') {
      const due = Date.now() + dice.between(1000, 3000);
      await this.until(() => this.total >= goal || Date.now() >= due);
      if (this.total < goal) await this.provoke();
    }
    this.enter('closing');
    await this.until(() => ![...this.active].some(({ rough }) => rough));
    const { sha, at } = await origin.push((draft) => story.ending(draft, observer.live, origin.stranded));
    origin.settle();
    this.enter('tail');
    await this.until(() => forge.summaryOf(sha) === 'success' || Date.now() >= at + TAIL);
    this.enter('over');
  }

  private provoke(): Promise<unknown> {
    const { origin, story, observer } = this.stage;
    return this.stage.inTurn(
      async () => this.phase === 'rough' && origin.push((draft) => story.next(draft, observer.live)),
    );
  }

  private async play(deck: Deck): Promise<void> {
    for (let pause = deck.pause() / 2; ;) {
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

  private allows({ rough }: Kind): boolean {
    return !rough || this.phase === 'rough';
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
