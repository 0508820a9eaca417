// What must come to hold once the faults have ended.
import type { Status, Violation } from '../evidence.ts';
import type { History } from './history.ts';

function shownStatuses({ evidence }: History): Status[] {
  return [...new Map(evidence.statuses.map((status) => [`${status.sha} ${status.subject}`, status])).values()];
}

export function* leftPending(history: History): Generator<Violation> {
  for (const { sha, subject, description, at } of shownStatuses(history).filter(({ state }) => state === 'pending')) {
    yield { invariant: 'nothing left pending', message: `${subject ?? 'the summary'} says "${description}"`, sha, at };
  }
}

export function* unconverged(history: History): Generator<Violation> {
  const invariant = 'convergence';
  const { commits, running } = history.evidence;
  const { sha, wants } = commits.at(-1)!;
  for (const subject of history.subjects) {
    const { revision, healthyAt } = history.versionsOf(subject).at(-1) ?? {};
    const runs = !(subject in running) || String(running[subject]) === revision;
    if (revision === wants[subject] && runs && (revision === undefined || healthyAt !== undefined)) continue;
    const state = revision === wants[subject] ? 'is not healthy' : `is ${revision ?? 'absent'}`;
    yield { invariant, message: `${subject} should be ${wants[subject] ?? 'stopped'}, and ${state}`, subject, sha };
  }
  const shown = shownStatuses(history).filter((status) => status.sha === sha);
  if (!shown.some(({ subject }) => subject === null))
    yield { invariant, message: 'the last commit has no summary', sha };
  for (const { subject, state, description } of shown.filter(({ state }) => !['success', 'pending'].includes(state))) {
    yield { invariant, message: `${subject ?? 'the summary'} of the last commit is ${state}: ${description}`, sha };
  }
}
