/**
 * Which commits turn red after they were green. The record keeps them, since the process that learns of it may have no
 * forge, and the next pass may already be of the fix.
 */
import type { DesiredJob } from '../model/desired.js';
import { isBad } from '../model/outcome.js';
import {
  type EarlierVersion,
  holds,
  type JobRecord,
  type UndoneCommit,
  type Verdict,
  verdictOf,
  withHistory,
} from '../model/record.js';
import type { CommitPart } from '../model/status.js';
import { truncate } from '../model/text.js';
import { standInOf } from '../model/withheld.js';
import type { Comparison } from './comparison.js';
import { plainResult } from './results.js';
import { commitsOf, earlierVersionsOf, nameOfVersion, passedOver, undoneTo, versionsPast } from './rollback.js';

const MOST_UNDONE = 8;
const MOST_NAMES = 4;

export const REVERTED = ' by someone in Nomad, as with "nomad job revert"';

export const DURING_ROLLBACK = 'a later commit changed the job while it was being rolled back';

/** The record's list, once it belongs to `name`. */
export function formerOwnersOf(record: JobRecord, name: string | null): JobRecord['formerOwners'] {
  const { formerOwners, owner, commit, released } = record;
  if (owner === name || released) return formerOwners;
  return [...(formerOwners ?? []), { name: owner, commit }].slice(-MOST_NAMES);
}

/** The record's list, once its job is `desired`. A withheld id goes by its file, which may be renamed. */
export function formerStandInsOf(record: JobRecord, desired: DesiredJob): JobRecord['formerStandIns'] {
  const { formerStandIns, commit, released } = record;
  const id = standInOf(record);
  if (id === undefined || id === standInOf(desired) || released) return formerStandIns;
  return [...(formerStandIns ?? []), { id, commit }].slice(-MOST_NAMES);
}

/** Which of `former` held when a commit of the record's was deployed. */
function asOf<Former extends Pick<JobRecord, 'commit'>>(
  record: JobRecord,
  commit: string,
  former: readonly Former[] = [],
): Former | undefined {
  const line = [...earlierVersionsOf(record), record].flatMap((one) => [...(one.formerCommits ?? []), one.commit]);
  return former.find((one) => line.lastIndexOf(one.commit) >= line.lastIndexOf(commit));
}

/** The name under which a commit of the record's was deployed. */
function deployerOf(record: JobRecord, commit: string): string | null {
  const former = asOf(record, commit, record.formerOwners);
  return former ? former.name : record.owner;
}

/** `record`, whose verdict has just changed, with the commits that this turns red, and without those that it clears. */
export function withUndoneCommits(record: JobRecord): JobRecord {
  const { verdict, undo, verification, cause } = record.rollout;
  if (verdict?.outcome === 'deployed' && !undo) return withoutUndone(record, ({ commit }) => commit === record.commit);
  if (!verdict || !isBad(verdict.outcome)) return record;
  if (undo) return noted(record, verdict, undoneTo(record));
  if (record.commit === null || !holds(verdict)) return record;
  const isRenamed = deployerOf(record, record.commit) !== record.owner;
  if (!verification && !(cause === 'git' && isRenamed)) return record;
  // The version still runs, and earlier commits did not ask it to pass these checks.
  return withRed(record, verdict, [{ commit: record.commit, version: record.rollout.pin?.version ?? null }]);
}

/** What Nomad shows of a revert that no pass has recorded. */
export type UnseenRevert = Pick<Comparison, 'buriedRevert' | 'hasUnseenVersions'>;

/** For a record that gives way to a new spec. A version that someone has fled from is no longer a good one. */
export function beforeReplacement(
  record: JobRecord,
  unseen: (UnseenRevert & Pick<Comparison, 'undoesOurs'>) | null | undefined,
  at: number,
): JobRecord {
  const { undo, verdict, pin, cause } = record.rollout;
  if (undo && !verdict && !unseen?.buriedRevert)
    return noted(record, verdictOf('failed', `${DURING_ROLLBACK}${undo.why}`), undo.to);
  if (unseen?.undoesOurs && !undo && !holds(verdict) && (cause === 'git' || cause === 'retry')) {
    const failed = verdictOf('failed', `v${pin?.version} failed, and Nomad went back to an earlier version`);
    const told = withHistory(noted(record, failed, undefined), { at, event: 'failed', summary: failed.summary });
    return { ...told, rollout: { ...record.rollout, verdict: failed } };
  }
  const fled = unseen && (!undo || unseen.buriedRevert) && verdictOnUnseen(unseen);
  if (!fled) return record;
  const earlierVersions = versionsPast(record, unseen.buriedRevert).filter(
    ({ spec }) => spec?.specHash !== record.specHash,
  );
  const { undoneCommits } = noted(record, fled, unseen.buriedRevert);
  const { undo: _, ...rollout } = record.rollout;
  return {
    ...(unseen.buriedRevert ? withHistory(record, { at, event: 'rollback', summary: fled.summary }) : record),
    earlierVersions,
    ...(undoneCommits && { undoneCommits }),
    rollout: { ...rollout, verdict: fled },
  };
}

/** For a job that Git no longer has. `record` is as it was surveyed, and `latest` may have been pruned since. */
export function withRevertOfOrphan(latest: JobRecord, record: JobRecord, unseen: UnseenRevert, at: number): JobRecord {
  const fled = verdictOnUnseen(unseen);
  if (!fled) return latest;
  const { undoneCommits } = noted({ ...record, undoneCommits: latest.undoneCommits }, fled, unseen.buriedRevert);
  const line = { at, event: 'rollback', summary: fled.summary, commit: record.commit };
  return withHistory({ ...latest, ...(undoneCommits && { undoneCommits }) }, line);
}

function verdictOnUnseen({ buriedRevert: to, hasUnseenVersions }: UnseenRevert): Verdict | undefined {
  if (to) return verdictOf('failed', `reverted to ${nameOfVersion(to)}${REVERTED}`);
  return hasUnseenVersions ? verdictOf('unknown', 'changed by hand, perhaps by a revert') : undefined;
}

function noted(record: JobRecord, verdict: Verdict, to: EarlierVersion | undefined): JobRecord {
  const own = { ...record, version: record.rollout.pin?.version ?? null };
  const commits = [...passedOver(record, to), own].flatMap((one) =>
    commitsOf(one).map((commit) => ({ commit, version: one.version })),
  );
  return withRed(record, verdict, commits);
}

function withRed(
  record: JobRecord,
  { outcome, summary, reasons }: Verdict,
  commits: readonly Pick<UndoneCommit, 'commit' | 'version'>[],
): JobRecord {
  const added = commits.map(({ commit, version }): UndoneCommit => {
    const [name, standIn] = [deployerOf(record, commit), asOf(record, commit, record.formerStandIns)?.id];
    return {
      commit,
      name,
      ...(standIn && { standIn }),
      version,
      outcome,
      summary: truncate(summary, 400),
      reasons: reasons.slice(0, 1),
    };
  });
  const byCommit = new Map([...(record.undoneCommits ?? []), ...added].map((one) => [one.commit, one]));
  return byCommit.size === 0 ? record : { ...record, undoneCommits: [...byCommit.values()].slice(-MOST_UNDONE) };
}

export function withoutUndone(record: JobRecord, isOver: (one: UndoneCommit) => boolean): JobRecord {
  const { undoneCommits, ...rest } = record;
  const left = undoneCommits?.filter((one) => !isOver(one)) ?? [];
  return !undoneCommits ? record : left.length === 0 ? rest : { ...rest, undoneCommits: left };
}

export function partOfUndone(record: JobRecord, { outcome, summary, reasons, version }: UndoneCommit): CommitPart {
  const result = { ...plainResult(record, outcome, summary, reasons), version };
  return { entry: { ...record.key, file: record.file }, result, changed: true, headline: summary };
}
