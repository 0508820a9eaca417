/** The ledger's documents, checked as they are read. Fields that a later version adds are kept. */
import * as z from 'zod/mini';
import type { CommitResults } from '../model/commit-results.js';
import { type Control, LONGEST_GLOB } from '../model/control.js';
import type { Head } from '../model/head.js';
import { KINDS } from '../model/identity.js';
import { type Outcome, OUTCOMES } from '../model/outcome.js';
import type { JobRecord } from '../model/record.js';
import type { ResourceRecord } from '../model/resource.js';
import type { Redacted } from '../model/secrets.js';
import { type LoggedStatus, mergeStatusLogs } from '../model/status-log.js';
import type { Codec } from './codec.js';
import { withSharedParts } from './shared-parts.js';

const text = z.string();
const number = z.number();
const flag = z.boolean();
const texts = z.array(text);
/** They were masked before they were stored. */
const masked = z.custom<Redacted>((value) => typeof value === 'string');
const reasons = z.array(masked);
const maybeText = z.nullable(text);
const maybeNumber = z.nullable(number);

const outcome = z.enum(Object.keys(OUTCOMES) as Outcome[]);
const source = z.looseObject({
  root: maybeText,
  origin: maybeText,
  path: text,
  folder: z.optional(text),
  preview: z.optional(text),
});
const happening = z.looseObject({
  at: number,
  event: text,
  summary: text,
  commit: maybeText,
  version: maybeNumber,
  by: maybeText,
  reason: maybeText,
});
const history = z.array(happening);

const cause = z.enum(['git', 'heal', 'retry', 'found']);
const verdict = z.looseObject({ outcome, summary: text, reasons, rolledBackTo: maybeNumber, final: flag });

const pin = z.nullable(
  z.looseObject({
    createIndex: number,
    version: number,
    jobModifyIndex: number,
    fingerprint: text,
    size: number,
    checked: z.optional(flag),
  }),
);
const note = z.nullable(masked);

const verification = z.looseObject({
  id: number,
  window: z.nullable(z.looseObject({ of: z.enum(['canaries', 'job']), since: number })),
  canariesPassed: flag,
  restores: flag,
  returns: z.optional(flag),
  postponed: z.optional(z.array(text)),
  queries: z.array(
    z.looseObject({
      name: text,
      min: maybeNumber,
      max: maybeNumber,
      readings: z.array(z.tuple([number, maybeNumber, z.enum(['good', 'bad', 'none'])])),
      heldFor: number,
      bad: number,
      note,
    }),
  ),
  smokes: z.array(
    z.looseObject({
      name: text,
      job: text,
      claim: z.looseObject({ by: text, at: number, children: number }),
      child: maybeText,
      result: z.nullable(z.enum(['passed', 'failed', 'lost'])),
      note,
    }),
  ),
});

const earlierVersion = z.looseObject({
  failed: z.optional(flag),
  postponed: z.optional(z.array(text)),
  version: number,
  commit: maybeText,
  fingerprint: maybeText,
  spec: z.nullable(z.looseObject({ specHash: text, inputs: z.looseObject({ hash: text }) })),
});

const undo = z.looseObject({
  why: text,
  reasons,
  by: z.enum(['check', 'person', 'revert']),
  to: earlierVersion,
  base: z.looseObject({ jobModifyIndex: number, fingerprint: text }),
  pin,
  startedAt: number,
});

const rollout = z.looseObject({
  cause,
  baseIndex: number,
  pin,
  verification: z.optional(verification),
  undo: z.optional(undo),
  rechecks: z.optional(flag),
  mayBeReverted: z.optional(flag),
  planned: z.optional(flag),
  clock: z.looseObject({ startedAt: number, healthyAt: maybeNumber }),
  soaks: flag,
  verdict: z.nullable(verdict),
  diverges: texts,
});

const inputs = z.looseObject({
  hash: text,
  reads: texts,
  outside: texts,
  overridden: z.optional(z.record(text, text)),
  withheld: z.optional(z.array(z.enum(['id', 'namespace']))),
  pack: z.optional(text),
  registry: z.optional(z.looseObject({ url: text, ref: text })),
  undeclared: z.optional(texts),
  cost: z.optional(number),
});
const kind = z.enum(['service', 'system', 'batch', 'sysbatch', 'periodic', 'parameterized']);
const spec = { commit: maybeText, inputs, specHash: text, kind, keepCount: z.nullable(texts), hadSecrets: flag };

const intent = z.looseObject({
  until: number,
  index: z.optional(number),
  replaced: z.optional(z.looseObject({ ...spec, rollout })),
});

const managed = {
  owner: maybeText,
  source,
  defaults: z.optional(text),
  file: text,
  protect: flag,
  removal: z.optional(
    z.looseObject({ commit: text, until: z.optional(number), confirmed: z.optional(flag), mass: z.optional(flag) }),
  ),
  history,
};
const key = { region: text, namespace: text, id: text };

const record = z.looseObject({
  key: z.looseObject(key),
  ...managed,
  ...spec,
  rollout: z.extend(rollout, { intent: z.optional(intent) }),
  released: z.optional(flag),
  retry: z.nullable(z.enum(['register', 'restart'])),
  earlierVersions: z.optional(z.array(earlierVersion)),
  hadPrivate: z.optional(flag),
  flagMarks: z.optional(texts),
  checkedOut: z.optional(text),
  formerOwners: z.optional(z.array(z.looseObject({ name: maybeText, commit: maybeText }))),
  formerStandIns: z.optional(z.array(z.looseObject({ id: text, commit: maybeText }))),
  undoneCommits: z.optional(
    z.array(
      z.looseObject({
        commit: text,
        name: maybeText,
        standIn: z.optional(text),
        version: maybeNumber,
        outcome,
        summary: text,
        reasons,
      }),
    ),
  ),
  outsideBefore: z.optional(z.looseObject({ outside: texts })),
  confirmedAt: z.optional(number),
});

const resourceSpec = { commit: maybeText, inputs: z.looseObject({ hash: text }), specHash: text, retry: flag };
const resourceRollout = z.looseObject({
  cause,
  startedAt: number,
  mark: maybeText,
  watched: z.optional(flag),
  undoing: z.optional(z.looseObject({ failure: verdict, emptied: z.record(text, number) })),
  verdict: z.nullable(verdict),
});
const replaced = z.optional(z.looseObject({ ...resourceSpec, rollout: resourceRollout }));

const resource = z.looseObject({
  key: z.looseObject({ ...key, kind: z.enum(KINDS) }),
  ...managed,
  ...resourceSpec,
  ref: maybeText,
  rollout: z.extend(resourceRollout, {
    intent: z.optional(z.looseObject({ base: maybeText, until: number, replaced })),
  }),
});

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

export const RECORD: Codec<JobRecord> = {
  format: 1,
  noun: 'ledger record',
  repair: '"drover release REGION/NAMESPACE/ID" discards it and leaves the job running.',
  // The checked copy takes more memory than what was parsed, and is no different.
  parse: (data) => (record.parse(data) satisfies JobRecord) && withSharedParts(data as JobRecord),
};

export const RESOURCE: Codec<ResourceRecord> = {
  format: 1,
  noun: 'ledger record',
  repair: '"drover release KIND/NAME" discards it and leaves the resource as it is.',
  parse: (data) => resource.parse(data),
};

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
