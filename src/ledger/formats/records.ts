/** The records of jobs and of the other kinds. */
import * as z from 'zod/mini';
import { KINDS } from '../../model/identity.js';
import type { JobRecord } from '../../model/record.js';
import type { ResourceRecord } from '../../model/resource.js';
import type { Codec } from '../codec.js';
import { withSharedParts } from './shared-parts.js';
import {
  flag,
  happening,
  masked,
  maybeNumber,
  maybeText,
  number,
  outcome,
  reasons,
  source,
  text,
  texts,
} from './fields.js';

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
    scaledToZero: z.optional(texts),
  }),
);
const note = z.nullable(masked);

const verification = z.looseObject({
  id: number,
  window: z.nullable(z.looseObject({ of: z.enum(['canaries', 'job']), since: number })),
  canariesPassed: flag,
  restores: flag,
  handovers: z.optional(number),
  promotes: z.optional(flag),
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
  failedLater: z.optional(flag),
  postponed: z.optional(z.array(text)),
  checks: z.optional(text),
  formerCommits: z.optional(texts),
  firstVersion: z.optional(number),
  fromGit: z.optional(flag),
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
  goneAfter: z.optional(number),
  planned: z.optional(flag),
  clock: z.looseObject({
    startedAt: number,
    healthyAt: maybeNumber,
    failures: z.optional(number),
    watched: z.optional(number),
    deployment: z.optional(number),
  }),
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
  retriedOver: z.optional(text),
  checks: z.optional(text),
  formerCommits: z.optional(texts),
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
