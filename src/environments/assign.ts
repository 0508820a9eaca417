/** Works out what `drover set` changes, and refuses what would reach further than was asked. */
import { isDeepStrictEqual } from 'node:util';
import type { DesiredJob } from '../model/desired.js';
import { DroverError } from '../model/errors.js';
import { keyText } from '../model/identity.js';
import { entryLabel, type Located } from '../model/report.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Definition } from './definitions.js';
import { neighboursOf, otherFolder, type RealPath, type RenderFolder, type Test } from './neighbours.js';
import { type Environment, folderName, isAmong, isSelected, requireOneValue, usersIn, usesOf } from './uses.js';

export interface Assignment extends Omit<Definition, 'isSingle'> {
  readonly name: string;
  readonly value: string;
}

export interface Assignments {
  /** Only those that change something. */
  readonly changes: readonly Assignment[];
  /** The jobs that use one of the variables. */
  readonly jobs: readonly Located[];
}

export async function assign(
  environment: Environment,
  values: ReadonlyMap<string, string>,
  { real, render, snapshot }: { real: RealPath; render: RenderFolder; snapshot: Snapshot },
): Promise<Assignments> {
  const [changes, jobs] = [[] as Assignment[], new Set<Located>()];
  for (const [name, value] of values) {
    const uses = await usesOf(environment, name);
    if (!environment.selects) requireOneValue(uses, name);
    for (const {
      user,
      definition: { file, path, text },
    } of uses) {
      jobs.add(user.entry);
      const change = { file: real(file), path, text, name, value };
      if (text !== value && !changes.some((one) => isDeepStrictEqual(one, change))) changes.push(change);
    }
  }
  const neighbours = changes.length > 0 ? await neighboursOf(snapshot, render) : [];
  for (const change of changes) {
    const isHere = (found: Definition | undefined): boolean =>
      found !== undefined && real(found.file) === change.file && isDeepStrictEqual(found.path, change.path);
    const other =
      (await unselectedUser(environment, change.name, isHere)) ??
      (await otherFolder(neighbours, change, { isHere, real }));
    if (other === undefined) continue;
    const own = environment.selects ? 'those jobs' : folderName(environment.definitions.snapshot);
    throw new DroverError(
      `${change.file} also gives "${change.name}" to ${other}`,
      `Give ${own} a value of its own first, in vars or a later variable file.`,
    );
  }
  return { changes, jobs: [...jobs] };
}

async function unselectedUser(environment: Environment, name: string, isHere: Test): Promise<string | undefined> {
  for (const user of usersIn(environment)) {
    if (isSelected(environment, user) || !isAmong(name, user.asked)) continue;
    if (isHere(await environment.definitions.of(user.reader, name))) return entryLabel(user.entry);
  }
  return undefined;
}

/** The jobs that an edit adds, removes or changes, whichever files give them. */
export function changedJobs(before: readonly DesiredJob[], after: readonly DesiredJob[]): Located[] {
  // The spec of a job that renders differently each time shows nothing.
  const markOf = ({ key, inputs, specHash }: DesiredJob): string => `${keyText(key)} ${inputs.used ?? specHash}`;
  const onlyIn = (some: readonly DesiredJob[], others: readonly DesiredJob[]): DesiredJob[] => {
    const marks = new Set(others.map(markOf));
    return some.filter((job) => !marks.has(markOf(job)));
  };
  return [...onlyIn(before, after), ...onlyIn(after, before)].map(({ key, file }) => ({ ...key, file }));
}

/** `snapshot` as it would be with these files. */
export function withFiles(snapshot: Snapshot, files: ReadonlyMap<string, Uint8Array>, real: RealPath): Snapshot {
  return {
    ...snapshot,
    peek: undefined,
    stamp: (file) => (snapshot.stamp(file) !== undefined && files.has(real(file)) ? 'edited' : snapshot.stamp(file)),
    read: async (file) => {
      const bytes = await snapshot.read(file);
      return bytes && (files.get(real(file)) ?? bytes);
    },
  };
}
