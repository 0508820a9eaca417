import type { Dice } from './dice.ts';
import type { Kind, Lane } from './faults/scene.ts';

type Card = [name: string, kind: Kind];

/** Deals the faults of one lane, so that every kind gets its turn, and counts those that struck. */
export class Deck {
  readonly struck = new Map<string, number>();
  private readonly all: Card[];
  private left: Card[] = [];

  constructor(
    private readonly lane: Lane,
    without: string[],
    private readonly dice: Dice,
  ) {
    const kinds = Object.entries(lane.kinds).filter(([, { needs = '' }]) => !without.includes(needs));
    this.all = kinds.flatMap((card) => Array<Card>(card[1].cards ?? 1).fill(card));
    for (const [name] of kinds) this.struck.set(name, 0);
  }

  pause(): number {
    return this.dice.between(this.lane.pause / 2, this.lane.pause * 1.5);
  }

  /** The next card that may be played now. If the deck has none left, the lane sits this turn out. */
  draw(mayCome: (kind: Kind) => boolean): Card | undefined {
    if (this.left.length === 0) this.left = this.dice.shuffled(this.all);
    const index = this.left.findIndex(([, kind]) => mayCome(kind));
    return index < 0 ? undefined : this.left.splice(index, 1)[0];
  }

  count(name: string): void {
    this.struck.set(name, this.struck.get(name)! + 1);
  }
}
