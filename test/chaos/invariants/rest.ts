// What must come to hold once the faults have ended.
import type { Collection, Status, Violation } from '../evidence.ts';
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

/**
 * The collected jobs that rightly wait for "drover retry", since Nomad no longer shows that nobody had reverted them. Either
 * a person had changed more than `Stop`, or the collection had left Nomad's events when Drover first said so.
 */
export function awaitingRetry(history: History): string[] {
  const { collections, statuses, presses } = history.evidence;
  const isAwaiting = ({ subject, at, forgottenAt = Infinity }: Collection) => {
    const versions = history.versionsOf(subject);
    const last = versions.findLastIndex(({ made }) => made !== 'hand');
    const isSince = (one: { subject: string | null; at: number }) => one.subject === subject && one.at > at;
    const doubt = statuses.find((one) => isSince(one) && /perhaps by a revert|no longer shows/.test(one.description));
    if (!doubt || versions[last].at > at) return false;
    if (presses.some((one) => isSince(one) && one.button === 'retry')) return false;
    return versions.slice(last + 1).some(({ revision }) => revision !== undefined) || forgottenAt <= doubt.at;
  };
  return collections.filter(isAwaiting).map(({ subject }) => subject);
}
