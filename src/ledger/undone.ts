/** The commits that a source's records say are to turn red. */
import { isReopened } from '../decide/changed-checks.js';
import { withUndone } from '../decide/commit-results.js';
import { isWrittenBy } from '../decide/ownership.js';
import { partOfUndone, withoutUndone } from '../decide/undone.js';
import { CommitStore } from './commits.js';
import type { Home } from './heads.js';
import type { Ledger } from './ledger.js';
import type { JobRecord, UndoneCommit } from '../model/record.js';

export interface Undone extends UndoneCommit {
  readonly record: JobRecord;
}

export function undoneIn({ ledgers, owner }: Pick<Home, 'ledgers' | 'owner'>): Undone[] {
  return ledgers
    .flatMap((ledger) => ledger.records().filter((one) => one.undoneCommits && isWrittenBy(one, owner)))
    .flatMap(undoneOf);
}

export function undoneOf(record: JobRecord): Undone[] {
  const undone = (record.undoneCommits ?? []).filter(({ commit }) => commit !== record.commit || !isReopened(record));
  return undone.map((one) => ({ ...one, record }));
}

/** Takes their good results back, in one region's copy. */
export async function storeUndone(ledger: Ledger, { owner }: Home, all: readonly Undone[]): Promise<void> {
  for (const one of all) {
    const store = new CommitStore(ledger, { source: owner.source, name: one.name });
    await store.update(one.commit, (stored) =>
      stored ? withUndone(stored, partOfUndone(one.record, one)) : undefined,
    );
  }
}

/** For those whose red statuses are in the ledger's log, from which they go out. */
export async function forgetUndone(home: Home, all: readonly Undone[]): Promise<void> {
  await Promise.all(home.claimed.map((ledger) => storeUndone(ledger, home, all)));
  for (const { record, commit, summary } of all) {
    await home.claimed
      .find(({ store }) => store.region === record.key.region)
      ?.updateRecord(record.key, (now) =>
        withoutUndone(now, (one) => one.commit === commit && one.summary === summary),
      );
  }
}
