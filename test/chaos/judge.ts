// The judge. Pure: evidence goes in, and violations come out.
import type { Evidence, Violation } from './evidence.ts';
import { abortedRollbacks, disturbedBystanders, unaskedActs } from './invariants/acts.ts';
import { History } from './invariants/history.ts';
import { leaks } from './invariants/leaks.ts';
import { awaitingRetry, leftPending, unconverged } from './invariants/rest.ts';
import { earlyDependants, extraSmokeTests, extraStarts } from './invariants/starts.ts';
import { falseSuccesses, unverifiedPromotions } from './invariants/success.ts';

function gaps({ evidence }: History): Violation[] {
  return evidence.gaps.map((gap) => ({ invariant: 'a whole record', message: `events were missed ${gap}` }));
}

function crashes({ evidence }: History): Violation[] {
  return evidence.crashes.map(({ where, text }) => ({ invariant: 'no crash', message: `${where} ended:\n${text}` }));
}

function apply(checks: ((history: History) => Iterable<Violation>)[], evidence: Evidence): Violation[] {
  const history = new History(evidence);
  return checks.flatMap((check) => [...check(history)]);
}

/** What must hold at every moment. */
export function judgeSafety(evidence: Evidence): Violation[] {
  const success = [falseSuccesses, unverifiedPromotions];
  const acts = [unaskedActs, abortedRollbacks, disturbedBystanders, extraStarts, extraSmokeTests, earlyDependants];
  return apply([gaps, ...success, ...acts, leaks, crashes], evidence);
}

/** What must come to hold once the faults have ended, if the last commit is a good one. */
export function judgeRest(evidence: Evidence): Violation[] {
  return apply([leftPending, unconverged], evidence);
}

/** The jobs for which the manual now asks a person to press "retry". */
export function judgeRetries(evidence: Evidence): string[] {
  return awaitingRetry(new History(evidence));
}
