// Tasks start no more often than they have reason to, and in the right order.
import { idOf, isGood, MIGRATION, PASSWORD, subjectOf } from '../cast.ts';
import type { Violation } from '../evidence.ts';
import { type History, LAG } from './history.ts';

/** Every job has one task. A version accounts for one start, and so does an allocation that Nomad has to replace. */
export function* extraStarts(history: History): Generator<Violation> {
  const { starts, allocations } = history.evidence;
  const counts = new Map<string, number>();
  for (const { subject, revision, at } of starts) {
    const id = idOf(subject);
    // Nomad itself tries a failed service again, once it has collected the failed allocation.
    if (id !== MIGRATION && !isGood(revision)) continue;
    const name = `${subject} ${revision}`;
    const count = (counts.get(name) ?? 0) + 1;
    counts.set(name, count);
    const versions = history.versionsOf(subject).filter((one) => one.revision === revision);
    if (count <= versions.length) continue;
    // One that was lost just before the version came is replaced by that version.
    const cut = allocations.filter(
      ({ subject: of, cutAt = -Infinity }) => of === subject && cutAt >= versions[0]?.since - LAG && cutAt <= at + LAG,
    );
    const newValues = id === 'reader' ? history.versionsOf(subjectOf(PASSWORD)).slice(1) : [];
    if (id !== MIGRATION && count <= versions.length + cut.length + newValues.length) continue;
    const invariant = id === MIGRATION ? 'no second rollout' : 'no wrong restart';
    yield { invariant, message: `${name} started ${count} times`, subject, at };
  }
}

/** A version is tested once, or once more each time that Git comes back to it from another. */
export function* extraSmokeTests(history: History): Generator<Violation> {
  const subject = subjectOf('smoked');
  const changes = history.changesOf(subject);
  for (const { number, revision, since } of history.versionsOf(subject)) {
    const runs = history.evidence.smokes.filter((smoke) => smoke.number === number);
    if (runs.length <= 1) continue;
    const { at } = runs.at(-1)!;
    const returns = changes.filter((one) => one.revision === revision && one.commit.at > since);
    const detours = history.detours.filter(
      ({ commit, from, until }) => until >= since && from <= at && commit.wants[subject] !== revision,
    );
    if (runs.length <= 1 + returns.length + detours.length) continue;
    const message = `the smoke test ran ${runs.length} times on ${subject} v${number}`;
    yield { invariant: 'no second rollout', message, subject, at };
  }
}

/** A subject, and the one that it waits for. */
const ORDER = [
  [subjectOf('api'), subjectOf(MIGRATION)],
  [subjectOf('staged', 'us'), subjectOf('staged', 'eu')],
];

export function* earlyDependants(history: History): Generator<Violation> {
  for (const [subject, first] of ORDER) {
    for (const { revision, at } of history.versionsOf(subject).filter(({ made }) => made === 'register')) {
      const commits = history.evidence.commits.filter(({ wants }) => wants[subject] === revision);
      const needed = commits.map(({ wants }) => wants[first]);
      const wasWell = history
        .versionsOf(first)
        .some((one) => needed.includes(one.revision!) && (one.healthyAt ?? Infinity) <= at);
      const message = `${subject} ${revision} was registered before ${first} was well`;
      if (!wasWell) yield { invariant: 'dependencies first', message, subject, at };
    }
  }
}
