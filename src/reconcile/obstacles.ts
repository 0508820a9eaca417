import { type Obstacle, obstacleFinder } from '../decide/order.js';
import { settledResult } from '../decide/results.js';
import type { Survey } from '../decide/survey.js';
import { keyText } from '../model/identity.js';
import type { Outcome } from '../model/outcome.js';
import type { Row } from './row.js';

export type ObstacleFinder = (name: string) => Obstacle | null;

/** Finds what a job waits for. A job that `--only` left out has no row, and counts as the survey found it. */
export function obstaclesIn({ order, unselected }: Survey, rowOf: (name: string) => Row | undefined): ObstacleFinder {
  const outcomeOf = (name: string): Outcome | null => {
    const row = rowOf(name);
    if (row) return row.result?.outcome ?? null;
    const other = unselected.find(({ desired }) => keyText(desired.key) === name);
    return (other && settledResult(other)?.outcome) ?? 'waiting';
  };
  return obstacleFinder(order, outcomeOf);
}
