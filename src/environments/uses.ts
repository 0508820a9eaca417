/** Which of a folder's jobs use a variable, and where each takes it from. */
import type { DesiredJob, Rendering } from '../model/desired.js';
import { DroverError } from '../model/errors.js';
import { keyText } from '../model/identity.js';
import type { Selectable } from '../model/project.js';
import type { Snapshot } from '../model/snapshot.js';
import { nearest, truncate } from '../model/text.js';
import { type Reader, variablesRead } from '../render/git-variables.js';
import type { Definition, Definitions } from './definitions.js';

/** A folder, rendered. */
export interface Environment {
  readonly definitions: Definitions;
  readonly rendering: Pick<Rendering, 'jobs' | 'problems'>;
  /** `--only`; null without it. */
  readonly selects: ((job: Selectable) => boolean) | null;
}

export interface Use {
  readonly job: DesiredJob;
  readonly definition: Definition;
}

export function folderName({ source }: Snapshot): string {
  return source.path || 'the top folder';
}

export function readerOf({ file, key, inputs }: Pick<DesiredJob, 'file' | 'key' | 'inputs'>): Reader {
  return { file, region: key.region, reads: inputs.reads };
}

export function usesVariable({ inputs }: DesiredJob, name: string): boolean {
  return variablesRead(inputs.reads).some((read) => read === name || name.startsWith(`${read}.`));
}

export function isSelected({ selects }: Environment, { key, file }: DesiredJob): boolean {
  return selects?.({ ...key, file }) ?? true;
}

/** Those of the selected jobs. Throws unless there are some, and each takes a single value from Git. */
export async function usesOf(environment: Environment, name: string): Promise<Use[]> {
  const { definitions, rendering, selects } = environment;
  const folder = folderName(definitions.snapshot);
  // A file that does not render may use it too.
  const broken = rendering.problems.find((one) => one.id === null || (selects?.(one) ?? true));
  if (broken) throw new DroverError(broken.summary);
  const selected = rendering.jobs.filter((job) => isSelected(environment, job));
  const users = selected.filter((job) => usesVariable(job, name));
  if (users.length === 0) {
    const guess = nearest(
      name,
      selected.flatMap(({ inputs }) => variablesRead(inputs.reads)),
    );
    const problem = `no ${selects ? 'selected ' : ''}job in ${folder} has the variable "${truncate(name, 80)}"`;
    throw new DroverError(problem, guess ? `Did you mean "${guess}"?` : 'Check the name, the folder and --only.');
  }
  const useOf = async (job: DesiredJob): Promise<Use> => {
    const [definition, label] = [await definitions.of(readerOf(job), name), keyText(job.key)];
    if (job.inputs.outside.some((one) => one === name || name.startsWith(`${one}.`)))
      throw new DroverError(
        `${label} takes "${name}" from outside Git`,
        'Take it out of --var, --var-file and NOMAD_VAR_*.',
      );
    if (!definition)
      throw new DroverError(
        `nothing in ${folder} gives ${label} a value for "${name}"`,
        'Add it to a variable file or to vars in drover.toml first.',
      );
    if (!definition.isSingle)
      throw new DroverError(
        `"${name}" in ${definition.file} is not a single value`,
        `Name a key in it, as in ${name}.KEY.`,
      );
    return { job, definition };
  };
  return Promise.all(users.map(useOf));
}

/** Two jobs may well each have a `tag` of their own. */
export function requireOneValue(uses: readonly Use[], name: string): string {
  const [first] = uses;
  const other = uses.find(({ definition }) => definition.text !== first?.definition.text);
  if (!first || !other) return first?.definition.text ?? '';
  const [a, b] = [first, other].map(
    ({ job, definition }) => `${truncate(definition.text, 60)} for ${keyText(job.key)}`,
  );
  throw new DroverError(`"${name}" is ${a}, and ${b}`, 'Choose the jobs with --only.');
}
