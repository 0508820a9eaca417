/** A source's head, a commit's results, and a region's suspensions. */
import * as z from 'zod/mini';
import type { CommitResults } from '../../model/commit-results.js';
import { type Control, LONGEST_GLOB } from '../../model/control.js';
import type { Head } from '../../model/head.js';
import { type LoggedStatus, mergeStatusLogs } from '../../model/status-log.js';
import type { Codec } from '../codec.js';
import { flag, happening, maybeNumber, maybeText, number, outcome, reasons, source, text, texts } from './fields.js';

const result = z.looseObject({
  region: maybeText,
  namespace: maybeText,
  id: maybeText,
  file: text,
  summary: text,
  outcome,
  held: flag,
  version: maybeNumber,
  rolledBackTo: maybeNumber,
  reasons,
  since: z.optional(z.looseObject({ commit: maybeText, token: text, fell: z.optional(flag) })),
});

const head = z.looseObject({
  owner: maybeText,
  source,
  commit: z.nullable(
    z.looseObject({
      sha: text,
      time: number,
      seenAt: number,
      branch: z.optional(text),
      ancestors: z.optional(texts),
      unpushed: z.optional(flag),
      rival: z.optional(text),
    }),
  ),
  regions: texts,
  statuses: z.array(z.unknown()),
  standing: z.looseObject({ at: number, results: z.array(result) }),
  orphaned: z.optional(texts),
  refused: z.optional(z.looseObject({ sha: text, problem: text })),
  reportsAlone: z.optional(z.boolean()),
  renderCost: z.optional(number),
  question: z.optional(z.looseObject({ sha: text, seenAt: number, commits: texts, formerName: z.optional(maybeText) })),
  results: z.optional(z.looseObject({ digest: text, open: texts })),
});

const labels = z.optional(z.union([z.array(text), z.literal('all')]));

const commitResults = z.looseObject({
  commit: z.looseObject({ sha: text, time: number, subject: text, author: text }),
  problem: maybeText,
  jobs: z.array(
    z.looseObject({
      region: maybeText,
      namespace: maybeText,
      id: maybeText,
      file: text,
      summary: text,
      outcome: z.nullable(outcome),
      version: maybeNumber,
      reasons: texts,
      open: flag,
    }),
  ),
  omitted: number,
  whole: z.optional(flag),
  awaited: labels,
  healing: labels,
  seenAt: z.optional(number),
});

const group = { glob: z.optional(text.check(z.maxLength(LONGEST_GLOB))), owner: z.optional(text) };

const control = z.looseObject({
  suspensions: z.array(
    z.looseObject({
      job: z.nullable(z.looseObject({ namespace: text, id: text })),
      ...group,
      at: number,
      until: maybeNumber,
      by: text,
      reason: maybeText,
    }),
  ),
  history: z.array(z.extend(happening, group)),
  pokedAt: number,
  restoredAt: z.optional(number),
});

export const HEAD: Codec<Head> = {
  format: 1,
  noun: 'head record',
  repair: 'The next sync replaces it.',
  parse(data) {
    const parsed = head.parse(data);
    // Merging checks each status, and leaves out the damaged ones.
    return { ...parsed, statuses: mergeStatusLogs(parsed.statuses as LoggedStatus[]) };
  },
};

export const COMMIT_RESULTS: Codec<CommitResults> = {
  format: 1,
  noun: "record of a commit's results",
  repair: 'Only the page of that commit misses it.',
  parse: (data) => commitResults.parse(data),
};

export const CONTROL: Codec<Control> = {
  format: 1,
  noun: 'list of suspensions',
  repair: '"drover resume --all" empties it.',
  parse: (data) => control.parse(data),
};
