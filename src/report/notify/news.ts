/** Compares how things stand with what people have been told. It does no I/O. */
import { createHash } from 'node:crypto';
import { isBad, isGood } from '../../model/outcome.js';
import { entryLabel, type DriftEntry, type JobEntry, type JobResult } from '../../model/report.js';
import type { ToldResult } from '../../model/status.js';
import { WHOLE_COMMIT, type Subject } from './message.js';

/** How one source stands now. */
export interface Situation {
  readonly commit: string | null;
  /** Every job that has an outcome at this commit. */
  readonly results: readonly ToldResult[];
  /** Jobs that have been pruned. They soon leave `results`, and never enter it if another process pruned them. */
  readonly pruned?: readonly Omit<JobEntry, 'summary'>[];
  /** How many more are queued or rolling out. News is gathered while there are any. */
  readonly unfinished?: number;
  /** Why the commit as a whole cannot be deployed. */
  readonly problem?: string | null;
  /** Every job's drift. Left out, or null, when it has not been looked at. */
  readonly drift?: readonly DriftEntry[] | null;
}

export const TOPICS = ['failure', 'awaiting-promotion', 'drift'] as const;
export type Topic = (typeof TOPICS)[number];

/** For each topic: a job's key -> a fingerprint of what was said about it. */
export type Told = Record<Topic, Map<string, string>>;

const NO_DETAILS = { held: false, version: null, rolledBackTo: null, reasons: [] } as const;

export const KEY_LENGTH = 7;
export const PRINT_LENGTH = 4;

export interface Item {
  readonly key: string;
  readonly print: string;
  readonly subject: Subject;
}

export interface News extends Record<Topic | 'recovery', Item[]> {
  /** Keys to forget without a word, so that the next time is news again. */
  readonly over: Record<Topic, string[]>;
}

export function nothingTold(): Told {
  return { failure: new Map(), 'awaiting-promotion': new Map(), drift: new Map() };
}

function digest(text: string, length: number): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, length);
}

/** A file that does not parse has no identity, and is known by its name. */
function keyOf(entry: Omit<JobEntry, 'summary'>): string {
  return digest(entry.id === null ? entry.file : entryLabel(entry), KEY_LENGTH);
}

function item(subject: Subject, ...state: unknown[]): Item {
  return { key: keyOf(subject), print: digest(JSON.stringify(state), PRINT_LENGTH), subject };
}

export function findNews(told: Told, situation: Situation): News {
  const { problem, unfinished = 0 } = situation;
  // A job that is missing from an incomplete list has not gone away.
  const complete = unfinished === 0 && !problem;
  const results = problem || complete ? [...situation.results, wholeCommit(problem)] : situation.results;
  const pruned = complete && told.failure.size > 0 ? (situation.pruned ?? []).map(prunedResult) : [];
  const failure = failures(told.failure, [...pruned, ...results], complete);
  const canaries = promotions(told['awaiting-promotion'], results, complete);
  const drift = situation.drift ? drifts(told.drift, situation.drift) : { fresh: [], over: [] };
  return {
    failure: failure.fresh,
    recovery: failure.recovered,
    'awaiting-promotion': canaries.fresh,
    drift: drift.fresh,
    over: { failure: failure.over, 'awaiting-promotion': canaries.over, drift: drift.over },
  };
}

function wholeCommit(problem: string | null | undefined): JobResult {
  const verdict = problem
    ? ({ outcome: 'invalid', summary: problem } as const)
    : ({ outcome: 'unchanged', summary: 'The commit could be read.' } as const);
  return { ...WHOLE_COMMIT, ...verdict, ...NO_DETAILS };
}

function prunedResult(entry: Omit<JobEntry, 'summary'>): JobResult {
  return { ...entry, outcome: 'pruned', summary: 'it was removed from Git, and is stopped', ...NO_DETAILS };
}

/** Being superseded is no failure: whatever took its place will have a verdict of its own. */
function needsAttention({ outcome, needsPerson }: JobResult): boolean {
  return outcome === 'waiting' ? needsPerson === true : isBad(outcome) && outcome !== 'superseded';
}

/** What must change for the same outcome to be news again. A wait is told once, however its words change. */
function detailOf({ outcome, summary, version }: JobResult): unknown {
  return outcome === 'waiting' ? null : outcome === 'invalid' ? summary : version;
}

interface Difference {
  readonly fresh: Item[];
  readonly over: string[];
}

function failures(
  told: Told['failure'],
  results: readonly JobResult[],
  complete: boolean,
): Difference & { recovered: Item[] } {
  const failing = results.filter(needsAttention).map((job) => item(job, job.outcome, detailOf(job)));
  const fresh = unsaid(told, failing).filter(({ key, subject }) => {
    return !told.has(key) || (subject as JobResult).outcome !== 'unknown';
  });
  if (told.size === 0) return { fresh, recovered: [], over: [] };

  const keysOf = (job: JobResult): string[] => [keyOf(job), digest(job.file, KEY_LENGTH)];
  const unwell = new Set(results.filter(({ outcome, down }) => down || !isGood(outcome)).flatMap(keysOf));
  const recovered = new Map<string, Item>();
  for (const subject of results.filter(({ outcome }) => isGood(outcome))) {
    for (const key of keysOf(subject)) {
      if (told.has(key) && !unwell.has(key)) recovered.set(key, { key, print: '', subject });
    }
  }
  // A file that does not parse hides its jobs, which have not gone away either.
  const canTell = complete && !failing.some(({ subject }) => subject.id === null);
  const over = canTell ? [...told.keys()].filter((key) => !unwell.has(key) && !recovered.has(key)) : [];
  return { fresh, recovered: [...recovered.values()], over };
}

function promotions(told: Told['awaiting-promotion'], results: readonly JobResult[], complete: boolean): Difference {
  const waiting = results
    .filter(({ outcome }) => outcome === 'awaiting-promotion')
    .map((job) => item(job, job.version));
  const perhaps = results.filter(({ outcome }) => outcome === 'awaiting-promotion' || outcome === 'unknown');
  return { fresh: unsaid(told, waiting), over: complete ? allBut(told, perhaps) : [] };
}

/** Git being ahead is a deployment on its way, or a failure that has been told already. */
function drifts(told: Told['drift'], entries: readonly DriftEntry[]): Difference {
  const byHand = entries.filter(
    ({ drift, moved }) => !['in-sync', 'git-ahead', 'unknown'].includes(drift) && moved !== 'git',
  );
  const unknown = entries.filter(({ drift }) => drift === 'unknown');
  const fresh = unsaid(
    told,
    byHand.map((entry) => item(entry, entry.drift)),
  );
  return { fresh, over: unknown.some(({ id }) => id === null) ? [] : allBut(told, [...byHand, ...unknown]) };
}

/** Several entries can share a key, as two files with one identity do. What was said of one covers them all. */
function unsaid(told: ReadonlyMap<string, string>, items: readonly Item[]): Item[] {
  const said = new Set(items.filter(({ key, print }) => told.get(key) === print).map(({ key }) => key));
  return items.filter(({ key }) => !said.has(key));
}

function allBut(told: ReadonlyMap<string, string>, entries: readonly JobEntry[]): string[] {
  if (told.size === 0) return [];
  const keys = new Set(entries.map(keyOf));
  return [...told.keys()].filter((key) => !keys.has(key));
}

const MOST_COMMITS = 3;

/**
 * One message for each commit that the news is about, or a single one about none if they are many. `failedAt` has each
 * job's commit when it failed: only a later one is what a job has recovered by.
 */
export function byCommit(
  items: readonly Item[],
  { commit: newest }: Situation,
  failedAt?: ReadonlyMap<string, string | undefined>,
): Map<string | null, Subject[]> {
  const keys = new Map(items.map(({ subject, key }) => [subject, key]));
  const groups = new Map<string | null, Subject[]>();
  for (const [subject, key] of keys) {
    const { commit: own, isPresent } = subject as Partial<ToldResult>;
    const isOwn = !isPresent && (!failedAt || (failedAt.get(key) ?? own) !== own);
    const commit = (isOwn && own) || newest;
    const group = groups.get(commit) ?? [];
    group.push(subject);
    groups.set(commit, group);
  }
  return groups.size > MOST_COMMITS ? new Map([[null, [...keys.keys()]]]) : groups;
}
