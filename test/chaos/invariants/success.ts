// No false success: whatever Drover calls green was so, at some moment between the push and the claim.
import { idOf, isGood, SERVICES, VERIFIED } from '../cast.ts';
import type { Commit, Version, Violation } from '../evidence.ts';
import type { History } from './history.ts';

const invariant = 'no false success';

/** Why the subject was not as the commit wants it at any moment up to `until`, if it was not. */
function lackOf(subject: string, commit: Commit, until: number, history: History): string | undefined {
  const { allocations, smokes } = history.evidence;
  const [versions, revision, id] = [history.versionsOf(subject), commit.wants[subject], idOf(subject)];
  const lasted = (index: number) => (versions[index + 1]?.at ?? Infinity) >= commit.at;
  const wasLive = (by: (version: Version) => number | undefined) =>
    versions.some((one, index) => one.revision === revision && (by(one) ?? Infinity) <= until && lasted(index));
  if (revision === undefined) return lasted(-1) || wasLive(({ since }) => since) ? undefined : 'had not been stopped';
  if (!isGood(revision)) return `${revision} does not work`;
  if (!wasLive(({ healthyAt }) => healthyAt)) return `${revision} was not live and healthy`;
  const wasUp = () =>
    allocations.some((one) => one.subject === subject && one.at <= until && (one.endedAt ?? Infinity) >= commit.at);
  if (id in SERVICES && !wasUp()) return `${revision} was down`;
  const numbers = versions.filter((one) => one.revision === revision).map(({ number }) => number);
  const hadPassed = () =>
    smokes.some(({ number, passedAt = Infinity }) => numbers.includes(number) && passedAt <= until);
  return id === 'smoked' && !hadPassed() ? `${revision} had not passed its smoke test` : undefined;
}

export function* falseSuccesses(history: History): Generator<Violation> {
  const { statuses, syncs } = history.evidence;
  const claims = [
    ...statuses
      .filter(({ state }) => state === 'success')
      .map((status) => ({ ...status, words: `${status.subject ?? 'the summary'} was green` })),
    ...syncs
      .filter(({ code }) => code === 0)
      .map(({ sha, until }) => ({ sha, subject: null, at: until, words: 'a sync exited with 0' })),
  ];
  for (const { sha, subject: about, at, words } of claims) {
    const commit = history.commit(sha);
    if (about === null && commit.slip) yield { invariant, message: `${words} in spite of ${commit.slip}`, sha, at };
    for (const subject of about === null ? history.subjects : [about]) {
      const lack = lackOf(subject, commit, at, history);
      if (lack) yield { invariant, message: `${words}, but ${subject} ${lack}`, subject, sha, at };
    }
  }
}

/** Nobody presses "promote" on a verified job, so only its checks can have let it through. */
export function* unverifiedPromotions({ evidence }: History): Generator<Violation> {
  for (const { subject, revision, promoted, at } of evidence.versions) {
    if (!promoted || !VERIFIED.includes(idOf(subject)) || isGood(revision!)) continue;
    yield { invariant, message: `${subject} ${revision} was promoted, though it fails its checks`, subject, at };
  }
}
