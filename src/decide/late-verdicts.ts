/** What the forge has yet to hear of a commit whose rollouts went on after a newer commit had come. */
import type { CommitResults } from '../model/commit-results.js';
import type { SyncedCommit } from '../model/head.js';
import { isBad, isGood } from '../model/outcome.js';
import { entryLabel, type JobResult } from '../model/report.js';
import type { ResourceStatus } from '../model/status.js';
import { nameOf, storedResult } from './commit-results.js';

export interface LateVerdicts {
  readonly sha: string;
  /** The jobs whose verdict is new. Being superseded is no verdict. */
  readonly results: readonly JobResult[];
  /** One of them takes back a verdict that was not Nomad's last word, such as `timed-out`. */
  readonly corrects: boolean;
  /** Of the whole commit. Null while that is open, and `not good` also where it will never be known. */
  readonly whole: 'good' | 'not good' | null;
}

interface Present {
  readonly newest: SyncedCommit | null | undefined;
  readonly resources: readonly ResourceStatus[];
}

export function lateVerdicts(before: CommitResults, after: CommitResults, present: Present): LateVerdicts {
  const earlier = new Map(before.jobs.map((job) => [nameOf(job), job.outcome]));
  const results = after.jobs
    .filter((job) => job.outcome !== null && job.outcome !== 'superseded' && job.outcome !== earlier.get(nameOf(job)))
    .map(storedResult)
    .filter(({ outcome }) => isBad(outcome) || isGood(outcome));
  const corrects = results.some(
    (one) => isGood(one.outcome) && /^(timed-out|unplaceable)$/.test(earlier.get(nameOf(one)) ?? ''),
  );
  return { sha: after.commit.sha, results, corrects, whole: wholeOf(after, present) };
}

/** Whether a late verdict may still be owed to the commit, once it is no longer the newest. */
export function isOpen({ jobs, awaited = [], healing = [] }: CommitResults): boolean {
  return jobs.some((job) => job.open) || awaited.length + healing.length > 0;
}

function wholeOf(results: CommitResults, { newest, resources }: Present): LateVerdicts['whole'] {
  const { commit, jobs, awaited = [], healing = [] } = results;
  if (jobs.some((job) => job.open)) return null;
  const isComplete = results.whole === true && results.omitted === 0 && results.problem === null;
  if (!isComplete || awaited === 'all' || healing === 'all') return 'not good';
  if (!jobs.every(({ outcome }) => outcome !== null && isGood(outcome))) return 'not good';
  const line = newest ? [newest.sha, ...(newest.ancestors ?? [])] : [];
  const ageOf = (sha: string): number => line.findIndex((start) => sha.startsWith(start)) + 1 || Infinity;
  if (ageOf(commit.sha) === Infinity) return 'not good';
  const kept = resources.filter((one) => one.commit !== null && ageOf(one.commit) >= ageOf(commit.sha));
  if (kept.some(({ result }) => result && isBad(result.outcome))) return 'not good';
  const others = [...awaited, ...healing].map((label) => kept.find((one) => entryLabel(one) === label));
  if (others.includes(undefined)) return 'not good';
  return others.every((one) => one?.result && isGood(one.result.outcome)) ? 'good' : null;
}
