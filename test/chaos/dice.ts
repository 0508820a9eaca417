import { createHash } from 'node:crypto';

/** Random choices that depend only on the name given. */
export class Dice {
  private rolls = 0;

  constructor(private readonly name: string) {}

  /** Dice of their own for one purpose, so that timing cannot change who gets which roll. */
  fork(purpose: string | number): Dice {
    return new Dice(`${this.name}/${purpose}`);
  }

  /** Both ends included. */
  between(least: number, most: number): number {
    const roll = createHash('sha256').update(`${this.name}#${this.rolls++}`).digest().readUInt32BE();
    return least + (roll % (most - least + 1));
  }

  chance(percent: number): boolean {
    return this.between(1, 100) <= percent;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }

  shuffled<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.map(() => left.splice(this.between(0, left.length - 1), 1)[0]);
  }
}
