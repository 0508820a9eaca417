/** Which of a folder's jobs use a variable, and where each takes it from. */
import type { DesiredJob, Rendering } from '../model/desired.js';
import { DroverError } from '../model/errors.js';
import type { Selectable } from '../model/project.js';
import { entryLabel, type Located } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import { nearest, truncate } from '../model/text.js';
import { type Reader, variablesRead } from '../render/git-variables.js';
import type { Definition, Definitions } from './definitions.js';

/** A folder, rendered. */
export interface Environment {
  readonly definitions: Definitions;
  readonly rendering: Pick<Rendering, 'jobs' | 'problems' | 'packs'>;
  /** `--only`; null without it. */
  readonly selects: ((job: Selectable) => boolean) | null;
}

/** A job, or a pack's template that prints nothing with its present values. */
export interface User {
  readonly entry: Located;
  readonly reader: Reader;
  /** The variables that it reads. A pack's template is given all that the pack declares, and may read few. */
  readonly asked: readonly string[];
  readonly outside: readonly string[];
}

export interface Use {
  readonly user: User;
  readonly definition: Definition;
}

export function folderName({ source }: Snapshot): string {
  return source.path || 'the top folder';
}

export function readerOf({
  file,
  key,
  inputs,
  allReads,
}: Pick<DesiredJob, 'file' | 'key' | 'inputs' | 'allReads'>): Reader {
  return { file, region: key.region, reads: allReads ?? inputs.reads };
}

export function usersIn({ rendering }: Environment): User[] {
  const jobs = rendering.jobs.map((job): User => {
    const [reader, entry] = [readerOf(job), { ...job.key, file: job.file }];
    return { entry, reader, asked: job.asked ?? variablesRead(reader.reads), outside: job.inputs.outside };
  });
  const blanks = rendering.packs.flatMap(({ file, blanks }) =>
    blanks.map(({ region, asked, inputs: { reads, outside } }): User => ({
      entry: { file, region, namespace: null, id: null },
      reader: { file, region, reads },
      asked,
      outside,
    })),
  );
  return [...jobs, ...blanks];
}

/** A name with dots may lead into one of `variables`. */
export function isAmong(name: string, variables: readonly string[]): boolean {
  return variables.some((one) => one === name || name.startsWith(`${one}.`));
}

export function isSelected({ selects }: Environment, { entry }: User): boolean {
  return selects?.(entry) ?? true;
}

/**
 * Those of the selected jobs. Throws unless there are some, and each takes a single value from Git. A pack's variable
 * that no template reads at present can still be set, so it then counts as used by all that are given it.
 */
export async function usesOf(environment: Environment, name: string): Promise<Use[]> {
  const { definitions, rendering, selects } = environment;
  const folder = folderName(definitions.snapshot);
  // A file that does not render may use it too.
  const broken = rendering.problems.find((one) => one.id === null || (selects?.(one) ?? true));
  if (broken)
    throw new DroverError(
      broken.summary,
      broken.id === null ? undefined : 'If that job is not meant, leave it out with --only.',
    );
  const selected = usersIn(environment).filter((user) => isSelected(environment, user));
  const readers = selected.filter(({ asked }) => isAmong(name, asked));
  const users =
    readers.length > 0 ? readers : selected.filter(({ reader }) => isAmong(name, variablesRead(reader.reads)));
  if (users.length === 0) {
    const guess = nearest(
      name,
      selected.flatMap(({ reader }) => variablesRead(reader.reads)),
    );
    const problem = `no ${selects ? 'selected ' : ''}job in ${folder} has the variable "${truncate(name, 80)}"`;
    throw new DroverError(problem, guess ? `Did you mean "${guess}"?` : 'Check the name, the folder and --only.');
  }
  const useOf = async (user: User): Promise<Use> => {
    const [definition, label] = [await definitions.of(user.reader, name), entryLabel(user.entry)];
    if (isAmong(name, user.outside))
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
    return { user, definition };
  };
  return Promise.all(users.map(useOf));
}

/** Two jobs may well each have a `tag` of their own. */
export function requireOneValue(uses: readonly Use[], name: string): string {
  const [first] = uses;
  const other = uses.find(({ definition }) => definition.text !== first?.definition.text);
  if (!first || !other) return first?.definition.text ?? '';
  const [a, b] = [first, other].map(
    ({ user, definition }) => `${truncate(definition.text, 60)} for ${entryLabel(user.entry)}`,
  );
  throw new DroverError(`"${name}" is ${a}, and ${b}`, 'Choose the jobs with --only.');
}
