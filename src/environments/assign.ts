/** Works out what `drover set` changes, and refuses what would reach further than was asked. */
import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { projectFiles } from '../config/project.js';
import { LEVANT_FILES } from '../levant/autoload.js';
import type { DesiredJob } from '../model/desired.js';
import { DroverError } from '../model/errors.js';
import { keyText } from '../model/identity.js';
import type { Snapshot } from '../model/snapshot.js';
import { decodeText } from '../model/text.js';
import { hasJobLikeName } from '../render/discover.js';
import { type Definition, Definitions } from './definitions.js';
import { type Environment, folderName, isSelected, readerOf, requireOneValue, usesOf, usesVariable } from './uses.js';

export interface Assignment extends Omit<Definition, 'isSingle'> {
  readonly name: string;
  readonly value: string;
}

export interface Assignments {
  /** Only those that change something. */
  readonly changes: readonly Assignment[];
  /** The jobs that use one of the variables. */
  readonly jobs: readonly DesiredJob[];
}

/** Gives the path of a file once its symbolic links are followed. */
export type RealPath = (file: string) => string;

export async function assign(
  environment: Environment,
  values: ReadonlyMap<string, string>,
  real: RealPath,
): Promise<Assignments> {
  const [changes, jobs] = [[] as Assignment[], new Set<DesiredJob>()];
  for (const [name, value] of values) {
    const uses = await usesOf(environment, name);
    if (!environment.selects) requireOneValue(uses, name);
    for (const {
      job,
      definition: { file, path, text },
    } of uses) {
      jobs.add(job);
      const change = { file: real(file), path, text, name, value };
      if (text !== value && !changes.some((one) => isDeepStrictEqual(one, change))) changes.push(change);
    }
  }
  const neighbours = changes.length > 0 ? await neighboursOf(environment.definitions.snapshot) : [];
  for (const change of changes) {
    const isHere = (found: Definition | undefined): boolean =>
      found !== undefined && real(found.file) === change.file && isDeepStrictEqual(found.path, change.path);
    const other =
      (await unselectedUser(environment, change.name, isHere)) ?? (await otherFolder(neighbours, change, isHere));
    if (other === undefined) continue;
    const own = environment.selects ? 'those jobs' : folderName(environment.definitions.snapshot);
    throw new DroverError(
      `${change.file} also gives "${change.name}" to ${other}`,
      `Give ${own} a value of its own first, in vars or a later variable file.`,
    );
  }
  return { changes, jobs: [...jobs] };
}

type Test = (found: Definition | undefined) => boolean;

async function unselectedUser(environment: Environment, name: string, isHere: Test): Promise<string | undefined> {
  for (const job of environment.rendering.jobs) {
    if (isSelected(environment, job) || !usesVariable(job, name)) continue;
    if (isHere(await environment.definitions.of(readerOf(job), name))) return keyText(job.key);
  }
  return undefined;
}

/** The other folders that have a `drover.toml`. One that cannot be read may share anything, and so throws. */
function neighboursOf(snapshot: Snapshot): Promise<Definitions[]> {
  const folders = projectFiles(snapshot).map((file) => posix.dirname(file).replace(/^\.$/, ''));
  const others = folders.filter((path) => path !== snapshot.source.path);
  return Promise.all(others.map((path) => Definitions.in({ ...snapshot, source: { ...snapshot.source, path } })));
}

/** They are not rendered, so each of their files is taken to use every variable that it is given. */
async function otherFolder(
  neighbours: readonly Definitions[],
  change: Assignment,
  isHere: Test,
): Promise<string | undefined> {
  for (const neighbour of neighbours) {
    const { snapshot, project } = neighbour;
    for (const file of project.candidates) {
      const settings = project.settingsFor(file);
      if (await includes(snapshot, file, change.file)) return folderName(snapshot);
      const isJobLike =
        !LEVANT_FILES.includes(posix.basename(file)) &&
        !/drover\.toml$/i.test(file) &&
        !settings.varFiles.includes(file);
      const near = ['.', snapshot.source.path, posix.dirname(file)].flatMap((folder) =>
        LEVANT_FILES.map((name) => posix.join(folder, name)),
      );
      const reads = near.filter((path) => snapshot.stamp(path) !== undefined).map((path) => `text:${path}`);
      for (const region of isJobLike ? (settings.regions ?? ['', ...Object.keys(settings.byRegion)]) : []) {
        if (isHere(await neighbour.of({ file, region, reads }, change.name))) return folderName(snapshot);
      }
    }
  }
  return undefined;
}

/** Whether a job file names the other by its path, as `file()` takes it. */
async function includes(snapshot: Snapshot, job: string, file: string): Promise<boolean> {
  const bytes = hasJobLikeName(job) ? await snapshot.read(job).catch(() => undefined) : undefined;
  const [text, path] = [bytes ? decodeText(bytes) : '', posix.relative(posix.dirname(job), file)];
  return [path, `./${path}`].some((one) => text.includes(`"${one}"`));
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
