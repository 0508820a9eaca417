import { FileError } from '../../../model/errors.js';
import type { Parsed } from '../../draft.js';
import type { Locate } from '../../edits.js';
import type { JobSource } from '../../format.js';
import { assign, type Assignment, variablesText } from '../../hcl/assign.js';
import { attribute, sourceOf } from '../../hcl/body.js';
import type { JobFiles } from '../../hcl/file-calls.js';
import { literalOf } from '../../hcl/literal.js';
import { type Outline, outline as outlineOf, plainAttribute } from '../../hcl/outline.js';
import { parseHcl } from '../../hcl/parse.js';
import type { Trace } from '../../inputs.js';
import { inMib, LIMITS } from '../../limits.js';
import type { JobVariables } from '../../variables.js';

/** HCL's functions that give another result each time. */
const UNREPEATABLE_CALLS = new Set(['uuidv4', 'bcrypt']);

const WORK_PER_TOKEN = 40;

/** Also tells `trace` which job the text seems to be, in case it does not parse. */
export function outlineJob(trace: Trace, source: string): Outline {
  const outline = outlineOf(source);
  const named = attribute(outline.jobItems, 'id') ? plainAttribute(outline, 'id') : outline.job?.labels[0];
  trace.guess = {
    id: named || undefined,
    namespace: plainAttribute(outline, 'namespace'),
    region: plainAttribute(outline, 'region'),
  };
  trace.share.charge(outline.scan.tokens.length * WORK_PER_TOKEN);
  return outline;
}

export interface HclText {
  readonly outline: Outline;
  readonly locate: Locate;
  readonly variables: Pick<JobVariables, 'use' | 'isOutside'>;
  readonly region: string;
  /** Default: those of the repository, from the job file's folder. */
  readonly files?: JobFiles;
}

/** Gives the job the variables that it declares, and has Nomad parse it. */
export async function parseHclJob(
  { trace, parse }: JobSource,
  { outline, locate, variables, region, files = trace.jobFiles() }: HclText,
): Promise<Parsed> {
  const { file, settings } = trace.unit;
  const assignments = await assignAll(trace, outline, variables);
  trace.guess = { ...trace.guess, namespace: trace.guess.namespace ?? namespaceVariable(outline, assignments) };
  const namespace = trace.guess.namespace ?? settings.namespace ?? trace.world.scene.defaults.namespace;
  const { job, text } = await parseHcl({
    file,
    outline,
    locate,
    assignments,
    files,
    parse: (hcl, values) => parse({ hcl, variables: values, namespace, region }),
  });
  if (!job?.ID) throw new FileError({ file }, 'the job has no name', 'Write job "NAME" { … }.');
  const assigned = assignments.map(({ declaration }) => declaration.name);
  return {
    job,
    text,
    syntax: 'hcl2',
    storableVariables: variablesText(assignments.filter(({ declaration }) => !variables.isOutside(declaration.name))),
    declared: outline.variables.map(({ name, default: span }) => ({
      name,
      default: span && { value: literalOf(outline.scan, span), hcl: sourceOf(outline.scan, span) },
    })),
    unrepeatable: outline.calls.map(({ name }) => name).filter((name) => UNREPEATABLE_CALLS.has(name)),
    unused: outline.variables.map(({ name }) => name).filter((name) => !outline.refersTo(name)),
    outside: assigned.filter((name) => outline.refersTo(name) && variables.isOutside(name)),
  };
}

async function assignAll(trace: Trace, outline: Outline, variables: HclText['variables']): Promise<Assignment[]> {
  const assignments: Assignment[] = [];
  let characters = 0;
  for (const declaration of outline.variables) {
    const given = variables.use(declaration.name);
    if (!given) continue;
    const assignment = assign(declaration, given);
    assignments.push(assignment);
    if ((characters += assignment.hcl.length) > LIMITS.variableCharacters) {
      const problem = `the values of its variables pass the limit of ${inMib(LIMITS.variableCharacters)}`;
      throw new FileError(
        { file: trace.unit.file },
        problem,
        'Have the job fetch large content with an artifact block.',
      );
    }
    await trace.share.add(assignment.hcl.length);
    trace.share.charge(tokensIn(assignment.hcl) * WORK_PER_TOKEN);
  }
  return assignments;
}

/** Roughly: an item of a list or map, and the comma after it. */
function tokensIn(value: string): number {
  return (value.split(',').length - 1) * 2;
}

/** The value behind `namespace = var.NAME`. */
function namespaceVariable(
  { scan, jobItems, variables }: Outline,
  assignments: readonly Assignment[],
): string | undefined {
  const item = attribute(jobItems, 'namespace');
  const name = item && /^(?:"\$\{)?var\.([\w-]+)(?:\}")?$/.exec(sourceOf(scan, item.span))?.[1];
  const fallback = variables.find((declaration) => declaration.name === name)?.default;
  const given = assignments.find(({ declaration }) => declaration.name === name)?.setting.value;
  const value = given ?? (fallback && literalOf(scan, fallback));
  return typeof value === 'string' && value !== '' ? value : undefined;
}
