/** The checks that a new version must pass, and what they have found. `Verification` is part of a stored format. */
import type { Redacted } from './secrets.js';

export interface QueryCheck {
  readonly name: string;
  readonly query: string;
  readonly min: number | null;
  readonly max: number | null;
  readonly every: number;
}

/** A parameterized job in the same region and namespace, which is dispatched once. */
export interface SmokeCheck {
  readonly name: string;
  readonly job: string;
}

export type Check = QueryCheck | SmokeCheck;

export function isQuery(check: Check): check is QueryCheck {
  return 'query' in check;
}

export const PLACEHOLDERS = ['job', 'namespace', 'region', 'version', 'allocs'] as const;

/** The version that is being verified, as a query or a smoke test is told of it. */
export type Candidate = Readonly<Record<(typeof PLACEHOLDERS)[number], string>>;

/** Each value is escaped for a PromQL string in either kind of quotes. */
export function fillQuery(query: string, candidate: Candidate): string {
  const escape = (sign: string): string => `\\U${sign.codePointAt(0)?.toString(16).padStart(8, '0')}`;
  return query.replace(/\$\{([a-z]+)\}/g, (whole, name: keyof Candidate) =>
    PLACEHOLDERS.includes(name)
      ? candidate[name].replace(name === 'allocs' ? /[^\w|-]/gu : /[^\w.:/-]/gu, escape)
      : whole,
  );
}

/** What Prometheus said: a number for each series, or why there is nothing to go by. */
export type Answer = { readonly values: readonly number[] } | { readonly problem: string; readonly malformed?: true };

/** When it was taken, the series that was worst, and what came of it. The value is null where there was none. */
export type Reading = readonly [at: number, value: number | null, state: 'good' | 'bad' | 'none'];

export interface QueryState extends Pick<QueryCheck, 'name' | 'min' | 'max'> {
  /** The latest, oldest first. */
  readonly readings: readonly Reading[];
  /** The time between good readings that followed each other, in this window. */
  readonly heldFor: number;
  /** Bad readings since the last good one. */
  readonly bad: number;
  /** Why the last reading was not good. */
  readonly note: Redacted | null;
}

export interface SmokeState {
  readonly name: string;
  /** What it is known by, so that a check with a new name does not run it again. */
  readonly job: string;
  /** The process that is to dispatch it, since when, and how many children the job had before. */
  readonly claim: { readonly by: string; readonly at: number; readonly children: number };
  readonly child: string | null;
  /** `lost`: it may have run, and its result is gone. */
  readonly result: 'passed' | 'failed' | 'lost' | null;
  readonly note: Redacted | null;
}

export interface Verification {
  /** When it was first owed. It tells one verification's smoke tests from another's. */
  readonly id: number;
  /** What is being watched now, and since when. */
  readonly window: { readonly of: 'canaries' | 'job'; readonly since: number } | null;
  readonly canariesPassed: boolean;
  /** Whether a failure restores the last good version. */
  readonly restores: boolean;
  /** How often a later commit has changed its checks, and so taken it over. */
  readonly handovers?: number;
  /** Canaries that pass are promoted, though a failure restores nothing. */
  readonly promotes?: boolean;
  /** Git has gone back to the last good version, and its checks. As in a rollback, no check is run, and its canaries are promoted. */
  readonly returns?: boolean;
  /** The groups that had a count of 0 when the version was deployed. Its checks are owed again once one of them runs. */
  readonly postponed?: readonly string[];
  readonly queries: readonly QueryState[];
  readonly smokes: readonly SmokeState[];
}

export function newVerification(id: number, { restores }: { restores: boolean }): Verification {
  return { id, window: null, canariesPassed: false, restores, queries: [], smokes: [] };
}
