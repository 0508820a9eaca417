/** A commit status's state. Forges without `cancelled` show it as `error`. */
export type StatusState = 'success' | 'pending' | 'failure' | 'error' | 'cancelled';

/** Every way that a job can come out of a pass, with its commit status and exit code. See docs/outcomes.md. */
export const OUTCOMES = {
  unchanged: { state: 'success', exit: 0 },
  deployed: { state: 'success', exit: 0 },
  completed: { state: 'success', exit: 0 },
  pruned: { state: 'success', exit: 0 },
  drifted: { state: 'success', exit: 0 },
  'awaiting-promotion': { state: 'pending', exit: 4 },
  waiting: { state: 'pending', exit: 4 },
  'rolled-back': { state: 'failure', exit: 3 },
  'rollback-failed': { state: 'failure', exit: 3 },
  failed: { state: 'failure', exit: 3 },
  unplaceable: { state: 'failure', exit: 3 },
  'timed-out': { state: 'failure', exit: 3 },
  skipped: { state: 'failure', exit: 3 },
  superseded: { state: 'cancelled', exit: 3 },
  invalid: { state: 'failure', exit: 1 },
  conflict: { state: 'error', exit: 1 },
  unknown: { state: 'error', exit: 1 },
} as const satisfies Record<string, { state: StatusState; exit: number }>;

export type Outcome = keyof typeof OUTCOMES;

export function isGood(outcome: Outcome): boolean {
  return OUTCOMES[outcome].state === 'success';
}

export function isPending(outcome: Outcome): boolean {
  return OUTCOMES[outcome].state === 'pending';
}

export function isBad(outcome: Outcome): boolean {
  return !isGood(outcome) && !isPending(outcome);
}

const EXIT_ORDER: readonly number[] = [3, 1, 4, 0];

/** 0 for the worst outcomes. Sort by it to put problems first. */
export function severityRank(outcome: Outcome): number {
  return EXIT_ORDER.indexOf(OUTCOMES[outcome].exit);
}

export function exitCodeOf(outcomes: readonly Outcome[]): number {
  return EXIT_ORDER.find((code) => outcomes.some((outcome) => OUTCOMES[outcome].exit === code)) ?? 0;
}
