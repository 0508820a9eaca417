// Every version that Drover makes needs a reason: a change in Git, a change by hand to heal, a failure, or a button.
import { idOf, isGood, VERIFIED } from '../cast.ts';
import type { Button, Version, Violation } from '../evidence.ts';
import type { Change, History } from './history.ts';

/** Goes through the versions of one subject, and keeps its place among Git's changes. */
class Audit {
  private readonly changes: Change[];
  /** The earliest change that the versions so far can have got to. */
  private reached = -1;
  /** Drover's last register or stop, and the versions that came after it. */
  private last?: Version;
  private after: Version[] = [];

  constructor(
    private readonly subject: string,
    private readonly history: History,
  ) {
    this.changes = history.changesOf(subject);
  }

  *violations(): Generator<Violation> {
    const { subject } = this;
    for (const version of this.history.versionsOf(subject)) {
      const { made, revision, at } = version;
      if (made === 'purge' || (made === 'stop' && !this.follows(version))) {
        yield { invariant: 'no wrong stop', message: `${subject} got a ${made} that Git did not ask for`, subject, at };
      } else if (made === 'register' && !this.repeats(version) && !this.follows(version)) {
        const message = `${subject} ${revision} was registered again, or after a newer change`;
        yield { invariant: 'no second rollout', message, subject, at };
      } else if (made === 'restore' && !this.mayRestore(version)) {
        const message = `${subject} was rolled back to ${revision} without cause, or to a version that was never good`;
        yield { invariant: 'no wrong rollback', message, subject, at };
      }
      if (made === 'register' || made === 'stop') [this.last, this.after] = [version, []];
      else this.after.push(version);
    }
  }

  /** Git's changes come in order, each at most once. Changes may be passed over. */
  private follows(version: Version): boolean {
    const { subject, history, changes } = this;
    const { revision, at } = version;
    const isProved = ({ commit }: Pick<Change, 'commit'>) =>
      revision !== undefined ||
      history.lineOf(commit).some(({ wants }) => subject in wants) ||
      this.wasPressed('prune', version);
    const next = changes.findIndex(
      (change, index) =>
        index > this.reached && change.revision === revision && change.commit.at <= at && isProved(change),
    );
    const byDetour = history.detours
      .filter((one) => one.from <= at && version.since <= one.until && one.commit.wants[subject] === revision)
      .filter(isProved)
      .map(({ commit }) => changes.findLastIndex((change) => change.commit.at <= commit.at));
    const places = [next, ...byDetour].filter((index) => index >= 0);
    if (places.length > 0) this.reached = Math.min(...places);
    return places.length > 0;
  }

  /** The same change goes out again to heal, for a retry, or because a detour has had the job in between. */
  private repeats(version: Version): boolean {
    const { subject, last } = this;
    if (!last || last.revision !== version.revision) return false;
    const wasDiverted = this.history.detours.some(
      ({ commit, from, until }) => until >= last.since && from <= version.at && commit.wants[subject] !== last.revision,
    );
    return this.after.some(({ made }) => made === 'hand') || this.wasPressed('retry', version) || wasDiverted;
  }

  private mayRestore(version: Version): boolean {
    const { subject, history, last } = this;
    const wasGood = history
      .versionsOf(subject)
      .some(({ revision, healthyAt = Infinity }) => revision === version.revision && healthyAt <= version.since);
    if (!last?.revision || !wasGood || !isGood(version.revision!)) return false;
    if (this.after.some(({ made }) => made === 'restore')) return false;
    // A version that loses an allocation while it is verified has failed.
    const wasCut = history.evidence.allocations.some(
      (one) => one.subject === subject && one.cutAt !== undefined && one.cutAt >= last.since && one.cutAt <= version.at,
    );
    const hasFailed = !isGood(last.revision) || (wasCut && VERIFIED.includes(idOf(subject)));
    return hasFailed || this.wasPressed('rollback', version);
  }

  /** Since Drover's last register. However often it was pressed by then, it counts once. */
  private wasPressed(wanted: Button, { at: made }: Version): boolean {
    return this.history.evidence.presses.some(
      ({ subject, button, at, until }) =>
        subject === this.subject && button === wanted && at <= made && until >= (this.last?.since ?? 0),
    );
  }
}

export function* unaskedActs(history: History): Generator<Violation> {
  for (const subject of history.subjects) yield* new Audit(subject, history).violations();
}

/** A second press of "abort" must not fail the rollback that the first one began. */
export function* abortedRollbacks({ evidence }: History): Generator<Violation> {
  for (const { subject, revision, made, aborted, at } of evidence.versions) {
    if (!aborted || (made !== 'revert' && made !== 'restore')) continue;
    yield { invariant: 'no wrong stop', message: `the rollback of ${subject} to ${revision} was aborted`, subject, at };
  }
}

/** Whatever Git never had keeps its one version, and runs if it is a service. */
export function* disturbedBystanders(history: History): Generator<Violation> {
  const { versions, running } = history.evidence;
  const inGit = new Set(history.subjects);
  for (const subject of new Set(versions.map((one) => one.subject).filter((one) => !inGit.has(one)))) {
    if (history.versionsOf(subject).length === 1 && (running[subject]?.length ?? 1) === 1) continue;
    const message = `${subject}, which is not this owner's, was changed or stopped`;
    yield { invariant: 'no wrong stop', message, subject };
  }
}
