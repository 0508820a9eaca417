import { FileError } from '../../model/errors.js';
import type { Job } from '../../model/job.js';
import { assembleDraft, type Expanded, type Parsed, unexpanded } from '../draft.js';
import { inFile, type Locate } from '../edits.js';
import type { Format } from '../format.js';
import type { Trace } from '../inputs.js';
import { isObject, readJson, startsAsJsonObject } from '../json.js';
import { isTypoOf } from '../typos.js';
import { JobVariables } from '../variables.js';

const WORK_PER_TOKEN = 80;

/** What `jobIn` needs, or a letter that is written as an escape. A dashboard that only says "job" has none of them. */
const KEY_OF_JOB = /"[Tt][Aa][Ss][Kk][Gg][Rr][Oo][Uu][Pp][Ss]"|"Job"\s*:\s*\{|\\u00[4-7]/;

/** A job in the shape of Nomad's API. */
export const json: Format = {
  recognises: (file, text) => startsAsJsonObject(text) || (/\.json$/i.test(file) && !/^job\s/m.test(text)),
  holdsJob(file, text, beforeScan) {
    if (!json.recognises(file, text) || !/job|taskgroups/i.test(text) || !KEY_OF_JOB.test(text)) return false;
    beforeScan();
    return holdsJsonJob(file, text);
  },
  mentions: () => [],
  open: ({ trace, text }) => ({
    async draft(region) {
      const variables = await JobVariables.gather(trace, region);
      const expanded = unexpanded(trace.unit.file, text);
      return assembleDraft({ trace, text, variables, expanded, parsed: parseJsonJob(trace, expanded) });
    },
  }),
};

export function parseJsonJob({ unit, share }: Trace, { source, locate }: Expanded): Parsed {
  const { data, tokens } = readJson(source, locate);
  share.charge(tokens * WORK_PER_TOKEN);
  const job = asJob(data, unit.file);
  return { job, text: source, syntax: 'json', storableVariables: '', declared: [], unrepeatable: [], outside: [] };
}

function holdsJsonJob(file: string, text: string): boolean {
  try {
    const document = readJson(text, inFile(file)).data;
    if (jobIn(document)) return true;
    const [only, another] = isObject(document) ? Object.entries(document) : [];
    return only !== undefined && !another && isTypoOf(only[0], 'job') && jobIn(only[1]) !== undefined;
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    return /"TaskGroups"\s*:\s*\[/.test(text);
  }
}

type Kind = 'string' | 'number' | 'boolean' | 'object';

/** A list is written as the shape of its items in brackets. */
interface Shape {
  readonly [field: string]: Kind | Shape | readonly [Shape];
}

/** The fields that Drover itself reads. Nomad checks the rest when it plans. */
const JOB: Shape = {
  ID: 'string',
  Name: 'string',
  Region: 'string',
  Namespace: 'string',
  Type: 'string',
  NodePool: 'string',
  Stop: 'boolean',
  Periodic: 'object',
  ParameterizedJob: 'object',
  Meta: 'object',
  TaskGroups: [
    {
      Name: 'string',
      Count: 'number',
      Scaling: { Min: 'number', Max: 'number' },
      Update: { MinHealthyTime: 'number', MaxParallel: 'number' },
      Volumes: 'object',
      Tasks: [{ Name: 'string', Env: 'object', Lifecycle: { Hook: 'string', Sidecar: 'boolean' } }],
    },
  ],
};

/** Nomad reads keys in any letter case. */
function field(object: Record<string, unknown>, name: string): unknown {
  return Object.entries(object).findLast(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
}

/** The job in a JSON document, bare or wrapped in `Job`, if it has the shape of one. */
function jobIn(document: unknown): Record<string, unknown> | undefined {
  if (!isObject(document)) return undefined;
  const wrapped = field(document, 'Job');
  const job = isObject(wrapped) ? wrapped : document;
  // An allocation or a deployment that was saved to a file has a job or task groups in it too.
  if (field(document, 'JobID') !== undefined) return undefined;
  return Array.isArray(field(job, 'TaskGroups')) || (document.Job === job && 'ID' in job) ? job : undefined;
}

export function readJsonJob(text: string, file: string, locate: Locate): Job {
  return asJob(readJson(text, locate).data, file);
}

function asJob(document: unknown, file: string): Job {
  const found = jobIn(document);
  if (!found) {
    const hint = 'A JSON job has "ID" and "TaskGroups", as "nomad job run -output" prints it.';
    throw new FileError({ file }, 'this JSON is not a Nomad job', hint);
  }
  const job = conform(found, JOB, '', file);
  if (!job.ID) throw new FileError({ file }, 'the job has no "ID"', 'Add one.');
  return job as Job;
}

/** Respells the keys of `shape` as Nomad does, and checks their types. */
function conform(value: unknown, shape: Shape, path: string, file: string): Record<string, unknown> {
  const refuse = (where: string, kind: string): never => {
    throw new FileError({ file }, `${where} must be ${kind === 'object' ? 'an' : 'a'} ${kind}`);
  };
  if (!isObject(value)) return refuse(path, 'object');
  const fields = Object.entries(value).map(([key, item]): [string, unknown] => {
    const name = Object.keys(shape).find((known) => known.toLowerCase() === key.toLowerCase());
    const expected = name && shape[name];
    if (!name || !expected || item === null) return [name ?? key, item];
    const where = path ? `${path}.${name}` : name;
    if (typeof expected === 'string') {
      return typeof item === expected && !Array.isArray(item) ? [name, item] : refuse(where, expected);
    }
    if (!Array.isArray(expected)) return [name, conform(item, expected as Shape, where, file)];
    if (!Array.isArray(item)) return refuse(where, 'list');
    return [name, item.map((entry, index) => conform(entry, expected[0] as Shape, `${where}[${index}]`, file))];
  });
  return Object.fromEntries(fields);
}
