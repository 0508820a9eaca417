// Rounds of faults, each followed by a calm in which everything must come right.
import { setTimeout as sleep } from 'node:timers/promises';
import { Deck } from './deck.ts';
import type { Dice } from './dice.ts';
import type { Evidence, Violation } from './evidence.ts';
import { pressRetry } from './faults/buttons.ts';
import { LANES } from './faults/index.ts';
import { judgeRest, judgeRetries, judgeSafety } from './judge.ts';
import type { Stage } from './stage.ts';
import { Storm } from './storm.ts';

/** Only a failing campaign waits this long. */
const CALM = Number(process.env.DROVER_TEST_CALM_SECONDS ?? 180) * 1000;

export interface Ruling {
  evidence: Evidence;
  violations: Violation[];
}

export class Campaign {
  private readonly decks: Deck[];

  constructor(
    private readonly stage: Stage,
    without: string[],
    private readonly dice: Dice,
  ) {
    const lanes = Object.entries(LANES).filter(([name]) => !without.includes(name));
    this.decks = lanes.map(([name, lane]) => new Deck(lane, without, dice.fork(name)));
  }

  /** The faults that struck, by kind. One that found nothing to strike does not count. */
  get struck(): [string, number][] {
    return this.decks.flatMap(({ struck }) => [...struck]);
  }

  get total(): number {
    return this.struck.reduce((sum, [, count]) => sum + count, 0);
  }

  storm(faults: number): Promise<void> {
    return new Storm(this.stage, this.decks, this.dice.fork(`round from ${this.total}`)).blow(faults);
  }

  /** Waits for everything to come right, and judges all that has happened. All must be well twice, to catch a straggler. */
  async calm(): Promise<Ruling> {
    const deadline = Date.now() + CALM;
    for (let wasWell = false; ; await sleep(500)) {
      const evidence = await this.stage.evidence();
      const [broken, unrest] = [judgeSafety(evidence), judgeRest(evidence)];
      if (broken.length > 0) return { evidence, violations: broken };
      if (unrest.length === 0 ? wasWell : Date.now() > deadline) return { evidence, violations: unrest };
      for (const subject of judgeRetries(evidence)) await pressRetry(this.stage, subject);
      wasWell = unrest.length === 0;
    }
  }
}
