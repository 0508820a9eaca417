/** The `[[jobs.verify]]` tables of `drover.toml`. */
import { hash } from 'node:crypto';
import { nearest } from '../model/text.js';
import { holdTime, type JobSettings } from '../model/project.js';
import { isQuery, type Check, PLACEHOLDERS } from '../model/verification.js';
import type { CheckEntry } from './schema.js';
import type { KeyPath } from '../toml/lines.js';
import { keyError, quote, type TomlSource } from './toml.js';

const USUAL_EVERY = 15_000;
/** Each reading is a write to the ledger. */
const SHORTEST_EVERY = 1000;

/** Refuses a check that could not fail, or could not pass. `at` is the path of the list. */
export function checkChecks(entries: readonly CheckEntry[], at: KeyPath, source: TomlSource): void {
  entries.forEach((entry, index) => {
    const { name, query, job, min = -Infinity, max = Infinity, every = USUAL_EVERY } = entry;
    const refuse = (key: keyof CheckEntry | null, problem: string, hint: string): never => {
      throw keyError(source, [...at, index, ...(key ? [key] : [])], problem, hint);
    };
    if (entries.findIndex((one) => one.name === name) < index)
      refuse('name', 'is used by an earlier check', 'Give each its own.');
    if ((query === undefined) === (job === undefined))
      refuse(null, 'needs either query or job', 'Give one of the two.');
    const stray = (['min', 'max', 'every'] as const).find((key) => job !== undefined && entry[key] !== undefined);
    if (stray) refuse(stray, 'goes with a query', 'Leave it out.');
    if (query === undefined) return;
    if ((entry.min ?? entry.max) === undefined) refuse(null, 'needs min or max', 'Say which readings are good.');
    if (min > max) refuse('min', 'is more than max', 'Correct one of them.');
    if (every < SHORTEST_EVERY) refuse('every', 'must be at least 1s', 'Ask less often.');
    // `label_replace` has its own `${1}`.
    const unknown = [...query.matchAll(/\$\{(\D[^{}]*)\}/g)].find(
      ([, word]) => !PLACEHOLDERS.some((one) => one === word),
    )?.[1];
    if (unknown === undefined) return;
    const guess = nearest(unknown, PLACEHOLDERS);
    refuse(
      'query',
      `has the unknown placeholder ${quote(unknown)}`,
      guess ? `Did you mean \${${guess}}?` : `Use ${PLACEHOLDERS.join(', ')}.`,
    );
  });
}

export function readCheck({ name, query, job = '', min, max, every = USUAL_EVERY }: CheckEntry): Check {
  return query === undefined ? { name, job } : { name, query, min: min ?? null, max: max ?? null, every };
}

/** A check's name, place and pace are no part of it. */
export function markOfChecks(settings: Pick<JobSettings, 'verify' | 'verifyFor'>): string | undefined {
  const length = holdTime(settings);
  if (length === null) return undefined;
  const demands = settings.verify.map((one) => JSON.stringify(isQuery(one) ? [one.query, one.min, one.max] : one.job));
  return hash('sha256', JSON.stringify([length, demands.sort()]), 'base64url').slice(0, 12);
}
