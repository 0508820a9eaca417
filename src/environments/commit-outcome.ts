/**
 * What came of one commit, from the ledger. An operator deploys only the newest commit, so a change may go out with a
 * later one. It then has that one's outcome, for as long as the later commit still has the change.
 */
import { requireMatches } from '../config/select.js';
import type { CommitJob, CommitResults, Trail } from '../model/commit-results.js';
import { DroverError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import { isGood, type Outcome } from '../model/outcome.js';
import { withoutMark } from '../model/pack.js';
import type { Selectable } from '../model/project.js';
import { entryLabel, locate, type Located } from '../model/report.js';
import type { CommitChanges } from './commit-changes.js';

interface Subject {
  readonly entry: Located;
  /** Its file in the commit, which a later one may have moved. */
  readonly file: string;
  readonly reads: readonly string[];
  readonly hasRecord: boolean;
  /** Only the commit's files tell of it. */
  readonly isGone?: boolean;
  /** The commit asks to have it pruned. */
  readonly isRemoved?: boolean;
}

export interface Selection {
  readonly selects: (job: Selectable) => boolean;
  /** The globs behind `selects`, where a person gave them. */
  readonly only?: readonly string[];
}

/** Null while no pass has come to the commit. Throws if it cannot be deployed at all. */
export async function jobsOf(
  changes: CommitChanges,
  trail: Trail,
  { selects, only }: Selection,
): Promise<CommitJob[] | null> {
  const { chain, base } = await chainOf(changes, trail);
  const deployable = chain.filter(({ problem }) => problem === null);
  const refused = chain.find(
    ({ commit, problem }) => problem !== null && (commit.sha === changes.sha || deployable.length === 0),
  );
  if (refused) throw new DroverError(`commit ${shortSha(refused.commit.sha)} cannot be deployed: ${refused.problem}`);
  if (!deployable.some(isWhole)) return null;

  const subjects = await subjectsOf(changes, { chain: deployable, base }, trail);
  // What has no id may be the very job that `--only` names.
  const isNamed = ({ entry, file }: Subject): boolean => selects(entry) || selects({ ...entry, file });
  const wanted = subjects.filter((one) => isNamed(one) || (one.isGone && one.entry.id === null));
  // While the commit is the newest, a job that has gone down since its verdict counts, as it does for `sync`.
  const troubles = new Map(
    trail.troubles.filter(({ commit }) => commit === changes.sha).map((one) => [entryLabel(one), one]),
  );
  const jobs = wanted.map(async (one) => {
    const job = await outcomeOf(changes, { chain: deployable, base }, one);
    const isUp = job === null || job.outcome === 'rolled-back' || (job.outcome !== null && isGood(job.outcome));
    const isHealing = job?.outcome === null && names(deployable.at(-1)?.healing, one.entry);
    const trouble = isHealing ? trail.troubles.findLast((other) => entryLabel(other) === entryLabel(one.entry)) : null;
    return trouble || (isUp && troubles.get(entryLabel(one.entry))) || job;
  });
  const found = (await Promise.all(jobs)).filter((job) => job !== null);
  const named = subjects.flatMap(({ entry, file }) => [entry, { ...entry, file }]);
  if (subjects.length > 0 && !found.some(({ id }) => id === null)) requireMatches(only, named);
  return found;
}

/** The jobs that the ledger knows, and those of the commit that later ones have taken away before a pass saw them. */
async function subjectsOf(changes: CommitChanges, { chain, base }: Line, trail: Trail): Promise<Subject[]> {
  const [first, newest] = [chain[0], chain.at(-1)?.commit.sha ?? changes.sha];
  const isSeen = first?.commit.sha === changes.sha && isWhole(first);
  const gone = isSeen ? [] : await changes.jobsGoneBy(newest);
  const subjects = new Map<string, Subject>();
  const known: (Located & { reads?: readonly string[] })[] = [...chain.flatMap(({ jobs }) => jobs), ...trail.managed];
  for (const entry of known) {
    const earlier = subjects.get(entryLabel(entry))?.file;
    const moved = (await changes.has(entry.file)) ? undefined : gone.find(({ id }) => id !== null && id === entry.id);
    const file = earlier !== undefined && (await changes.has(earlier)) ? earlier : (moved ?? entry).file;
    subjects.set(entryLabel(entry), { entry, file, reads: entry.reads ?? [], hasRecord: entry.reads !== undefined });
  }
  const removed = isSeen && chain.length === 1 ? [] : await changes.jobsRemoved(base?.commit.sha);
  const entryOf = await changes.entryFinder(base?.commit.sha);
  const covered = new Set([...subjects.values()].map(({ file }) => entryOf(file)));
  const pruned = new Set(removed.map(({ file }) => file));
  const lost = [...gone, ...(isSeen ? [] : removed)].filter(({ file }) => !covered.has(file));
  const placeOf = (file: string): string => `${entryOf(file)} ${withoutMark(file)}`;
  const taken = new Set([...subjects.values(), ...gone].flatMap(({ file }) => [placeOf(file), file]));
  const isUnheard = (file: string): boolean =>
    !taken.has(placeOf(file)) && !taken.has(entryOf(file)) && !covered.has(file);
  const others = [...lost, ...(isSeen ? [] : await changes.jobsUnheard(isUnheard))];
  return [...subjects.values(), ...others.map((entry) => ({ ...entry, entry, hasRecord: false, isGone: true }))].map(
    (one) => ({ ...one, isRemoved: pruned.has(entryOf(one.file)) || pruned.has(one.file) }),
  );
}

interface Line {
  /** The stored results of the commit and of its descendants, oldest first. */
  readonly chain: readonly CommitResults[];
  /** Those of its latest ancestor that a pass has come to. */
  readonly base: CommitResults | undefined;
}

async function chainOf(changes: CommitChanges, { commits, line }: Trail): Promise<Line> {
  const all = new Map(commits.map((one) => [one.commit.sha, one]));
  const placeOf = (sha: string): number => line.findIndex((start) => sha.startsWith(start));
  const age = ({ commit }: CommitResults): number => placeOf(commit.sha) + 1 || line.length + 1;
  const those = async (test: (sha: string) => Promise<boolean>): Promise<CommitResults[]> => {
    const found = await Promise.all([...all].map(async ([sha, one]) => ((await test(sha)) ? one : [])));
    return found.flat().sort((a, b) => age(b) - age(a) || a.commit.time - b.commit.time);
  };
  const [later, earlier] = await Promise.all([
    those((sha) => changes.isBefore(sha)),
    those((sha) => changes.isAfter(sha)),
  ]);
  const own = all.get(changes.sha);
  // A force-push leaves descendants behind that are no longer on the way to the newest commit.
  const kept = placeOf(changes.sha) >= 0 ? later.filter(({ commit }) => placeOf(commit.sha) >= 0) : later;
  return { chain: [...(own ? [own] : []), ...kept], base: earlier.findLast(isWhole) };
}

/** Whether a job that it does not list was well. The worst come first, so those for which there was no room are no worse. */
function isWhole({ whole, omitted, jobs }: CommitResults): boolean {
  return whole === true && (omitted === 0 || isGood(jobs.at(-1)?.outcome ?? 'waiting'));
}

function names(labels: CommitResults['healing'], entry: Located): boolean {
  return labels !== 'all' && (labels?.includes(entryLabel(entry)) ?? false);
}

/** Null for a job that the commit has nothing to do with. */
async function outcomeOf(
  changes: CommitChanges,
  { chain, base }: Line,
  { entry, file, reads, hasRecord, isRemoved }: Subject,
): Promise<CommitJob | null> {
  const listedIn = ({ jobs }: CommitResults): CommitJob | undefined =>
    jobs.find((job) => entryLabel(job) === entryLabel(entry));
  const saying = (outcome: Outcome | null, summary: string): CommitJob => ({
    ...locate(entry),
    outcome,
    summary,
    version: null,
    reasons: [],
    open: outcome === null,
  });
  const [first] = chain;
  const isOwn = first?.commit.sha === changes.sha;
  const isListed = isOwn && listedIn(first) !== undefined;
  const isAwaitedBy = (results: CommitResults): boolean =>
    results.awaited === 'all' || names(results.awaited, entry) || names(results.healing, entry);
  const wasAwaited = isOwn && isAwaitedBy(first);
  if (isOwn && isWhole(first) && !isListed && !wasAwaited) return null;

  const later = chain.map(({ commit }) => commit.sha).filter((sha) => sha !== changes.sha);
  const recorded = { file, region: entry.region ?? '', reads };
  const reader = await changes.asItWas(recorded, { hasRecord, base: base?.commit.sha, later });
  for (const results of chain) {
    const [{ sha }, job] = [results.commit, listedIn(results)];
    const replaced = saying(
      'superseded',
      `commit ${shortSha(sha)} changed the job or its settings again before this had a verdict`,
    );
    if (sha !== changes.sha || !job) {
      // Commits that no pass came to are this one's to answer for.
      const change = (await changes.of(reader)) ?? (await changes.against(base?.commit.sha, reader));
      const isChangedLater =
        !change &&
        sha !== changes.sha &&
        ((await changes.against(sha, reader)) !== null || (await changes.isRenamedBy(sha)));
      // A job without a record may read more than its file shows.
      if (!change && !isListed && (hasRecord || isChangedLater) && !isRemoved) {
        // An earlier commit's rollout is still under way, and would turn this one red if it failed.
        if (!isChangedLater && !job && isAwaitedBy(results)) continue;
        const standing = isChangedLater ? base && listedIn(base) : job;
        if (isChangedLater && !standing && (wasAwaited || (base && isAwaitedBy(base)))) return replaced;
        return standing && (standing.outcome === null || !isGood(standing.outcome)) ? standing : null;
      }
      if (change && sha !== changes.sha && !(await changes.isKeptBy(sha, reader, change))) return replaced;
    }
    const isPassedOn =
      results !== chain.at(-1) && job?.outcome != null && ['superseded', 'waiting', 'unknown'].includes(job.outcome);
    if (job && !isPassedOn && sha === changes.sha) return job;
    if (job && !isPassedOn) {
      const also = (await changes.against(sha, reader)) ? ', which changed the job too' : '';
      return { ...job, summary: `${job.summary} (with commit ${shortSha(sha)}${also})` };
    }
    if (job || !isWhole(results) || isAwaitedBy(results)) continue;
    // A pass lists what it prunes, and is silent about a job that it leaves running.
    if (isRemoved) return replaced;
    if (!hasRecord) return null;
    return saying('unchanged', `commit ${shortSha(sha)} has the change, and found the job well`);
  }
  return saying(null, 'it has no verdict yet');
}
