/** A commit's results are stored under the `name` that it has. Once that has changed, no pass brings them up to date. */
import { withLateVerdicts } from '../decide/commit-results.js';
import { isOfLaterName, isWrittenBy, type Owner } from '../decide/ownership.js';
import { CommitStore, mostDecided } from '../ledger/commits.js';
import { recordOfEntry } from '../ledger/heads.js';
import { type Ledger, readable } from '../ledger/ledger.js';
import type { CommitResults } from '../model/commit-results.js';
import type { Head } from '../model/head.js';

const seenAt = ({ commit }: Head): number => commit?.seenAt ?? 0;

/** The names that the source has had since it last had the owner's, oldest first. */
export function laterNames(ledgers: readonly Ledger[], owner: Owner): Owner[] {
  const [own] = ledgers.flatMap((ledger) => readable(ledger.head(owner)) ?? []).sort((a, b) => seenAt(b) - seenAt(a));
  const later = ledgers.flatMap((ledger) => ledger.heads()).filter((head) => own && isOfLaterName(head, own));
  const newestFirst = new Set(later.sort((a, b) => seenAt(b) - seenAt(a)).map((head) => head.owner));
  return [...newestFirst].reverse().map((name) => ({ ...owner, name }));
}

/** The name that has the jobs now, and the results of the commits under names that have given way, as the records have them. */
export function followNames(
  ledgers: readonly Ledger[],
  owner: Owner,
): { present: Owner; formerResults: CommitResults[] } {
  const names = [owner, ...laterNames(ledgers, owner)];
  const records = ledgers.flatMap((ledger) => ledger.allRecords());
  // A mistyped name takes no jobs, and may be gone again with a force-push.
  const present =
    names.findLast(({ name, source }) =>
      records.some((one) => one.owner === name && isWrittenBy(one, { name, source })),
    ) ?? owner;
  const resultsOf = (one: Owner): Map<string, CommitResults> =>
    mostDecided(ledgers.map((ledger) => new CommitStore(ledger, one)));
  const formerResults = names
    .slice(0, -1)
    .slice(0, names.indexOf(present) + 1)
    .flatMap((one) =>
      [...resultsOf(one).values()].map((results) =>
        withLateVerdicts(
          results,
          (job) => {
            const record = recordOfEntry(job, ledgers);
            return one !== present || record?.commit === results.commit.sha ? record : undefined;
          },
          [],
        ),
      ),
    );
  // Such a name's commits may still be the only ones that a pass has come to.
  const refused = names.slice(names.indexOf(present) + 1).flatMap((one) => [...resultsOf(one).values()]);
  return { present, formerResults: [...formerResults, ...refused] };
}

/** The names that the source had before the owner's, oldest first. */
export function earlierNames(ledgers: readonly Ledger[], owner: Owner): Owner[] {
  const own = ledgers.flatMap((ledger) => readable(ledger.head(owner)) ?? []);
  const earlier = ledgers
    .flatMap((ledger) => ledger.heads())
    .filter((head) => own.some((one) => isOfLaterName(one, head)));
  return [...new Set(earlier.sort((a, b) => seenAt(a) - seenAt(b)).map((head) => head.owner))].map((name) => ({
    ...owner,
    name,
  }));
}

/** The results of the commits under those names. */
export function earlierResults(ledgers: readonly Ledger[], owner: Owner): CommitResults[] {
  const [first] = earlierNames(ledgers, owner);
  return first ? followNames(ledgers, first).formerResults : [];
}

/** Reads the results that the last refresh showed to have changed, under the owner's name and the earlier ones. */
export async function catchUpOnCommits(ledger: Ledger, owner: Owner): Promise<void> {
  await Promise.all([new CommitStore(ledger, owner).catchUp(), ledger.readHeadsBeside(owner)]);
  await Promise.all(earlierNames([ledger], owner).map((one) => new CommitStore(ledger, one).catchUp()));
}
