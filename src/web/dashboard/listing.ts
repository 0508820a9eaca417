/** Search, filters and order, the same for the overview and for the API. */
import { DroverError } from '../../model/errors.js';
import { KINDS } from '../../model/identity.js';
import { OUTCOMES, severityRank } from '../../model/outcome.js';
import { entryLabel } from '../../model/report.js';
import { compareText, truncate } from '../../model/text.js';
import type { JobView } from '../job-view.js';
import {
  DRIFT_TONES,
  emptyTally,
  HEALTH_TONES,
  type Standing,
  STANDING_NAMES,
  standingOf,
  type Tally,
} from './standing.js';

export const FILTERS = ['cluster', 'source', 'kind', 'region', 'namespace', 'outcome', 'drift', 'health'] as const;

export type Filter = (typeof FILTERS)[number];

export type Query = Readonly<Partial<Record<'q' | 'standing' | Filter, string>>>;

export const LONGEST_SEARCH = 200;

const CHOICES: Readonly<Partial<Record<keyof Query, readonly string[]>>> = {
  standing: STANDING_NAMES,
  kind: ['job', ...KINDS],
  outcome: Object.keys(OUTCOMES),
  drift: Object.keys(DRIFT_TONES),
  health: Object.keys(HEALTH_TONES),
};

interface Listed {
  readonly job: JobView;
  readonly standing: Standing;
  readonly label: string;
}

export interface Listing {
  /** Problems first. */
  readonly jobs: readonly JobView[];
  /** Leaves `standing` out of account, since it is what one chooses a standing from. */
  readonly tally: Tally;
  readonly byRegion: ReadonlyMap<string | null, Tally>;
}

/** A mistyped filter is an error: matching nothing would read as "no job has failed". */
export function readQuery(parameters: Readonly<Record<string, string>>): Query {
  const query: Partial<Record<keyof Query, string>> = {};
  for (const name of ['q', 'standing', ...FILTERS] as const) {
    const [value, choices] = [parameters[name], CHOICES[name]];
    if (!value) continue;
    if (value.length > LONGEST_SEARCH) {
      throw new DroverError(`"${name}" is longer than ${LONGEST_SEARCH} characters`, 'Shorten it.');
    }
    if (choices && !choices.includes(value)) {
      throw new DroverError(`"${truncate(value, 40)}" is no ${name}`, `Use one of: ${choices.join(', ')}.`);
    }
    query[name] = value;
  }
  return query;
}

/** A whole number from `least` up, or undefined where none is given. */
export function readCount(name: string, text: string | undefined, least: number): number | undefined {
  if (!text) return undefined;
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  throw new DroverError(`"${name}" is "${truncate(text, 40)}"`, `Give a whole number, ${least} or more.`);
}

const indexes = new WeakMap<readonly JobView[], readonly Listed[]>();

/** Sorts once per change of the jobs, however many pages are watching. */
function indexOf(jobs: readonly JobView[]): readonly Listed[] {
  const index = indexes.get(jobs) ?? jobs.map(listed).sort(worstFirst);
  indexes.set(jobs, index);
  return index;
}

function listed(job: JobView): Listed {
  return { job, label: entryLabel(job), standing: standingOf(job) };
}

function hasWords({ job, label }: Listed, words: readonly string[]): boolean {
  const text = words.length > 0 ? `${label} ${job.file} ${job.summary} ${job.commit ?? ''}`.toLowerCase() : '';
  return words.every((word) => text.includes(word));
}

function worstFirst(a: Listed, b: Listed): number {
  if (a.standing !== b.standing) return STANDING_NAMES.indexOf(a.standing) - STANDING_NAMES.indexOf(b.standing);
  const bySeverity = a.job.outcome === b.job.outcome ? 0 : severityRank(a.job.outcome) - severityRank(b.job.outcome);
  return bySeverity || compareText(a.label, b.label);
}

function valueOf(job: JobView, filter: Filter): string | null {
  return filter === 'kind' ? (job.kind ?? 'job') : job[filter] || null;
}

export function listJobs(
  all: readonly JobView[],
  query: Query,
  among: (job: JobView) => boolean = () => true,
): Listing {
  const words = query.q?.toLowerCase().match(/\S+/g) ?? [];
  const filters = FILTERS.filter((name) => query[name] !== undefined);
  const [jobs, tally, byRegion] = [[] as JobView[], emptyTally(), new Map<string | null, Tally>()];
  for (const one of indexOf(all)) {
    const { job, standing } = one;
    if (!among(job) || !filters.every((name) => valueOf(job, name) === query[name]) || !hasWords(one, words)) continue;
    tally[standing]++;
    if (query.standing !== undefined && query.standing !== standing) continue;
    jobs.push(job);
    const regional = byRegion.get(job.region) ?? emptyTally();
    regional[standing]++;
    byRegion.set(job.region, regional);
  }
  return { jobs, tally, byRegion };
}

/** The values that some job has. */
export function valuesOf(jobs: readonly JobView[], filter: Filter): string[] {
  const values = new Set<string | null>();
  for (const job of jobs) values.add(valueOf(job, filter));
  return [...values].filter((value) => value !== null).sort(compareText);
}

export const PAGE_SIZE = 100;

export interface Slice<T> {
  readonly items: readonly T[];
  /** Counts from 1. */
  readonly page: number;
  readonly pages: number;
  readonly total: number;
}

/** A list can shrink under someone who is on its last page, so a page past the end is the last one. */
export function pageOf<T>(all: readonly T[], wanted: number): Slice<T> {
  const pages = Math.max(1, Math.ceil(all.length / PAGE_SIZE));
  const page = Math.min(wanted, pages);
  return { items: all.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE), page, pages, total: all.length };
}
