import { posix } from 'node:path';
import { distance } from 'fastest-levenshtein';
import { decodeFile } from '../model/encoding.js';
import { DroverError, FileError } from '../model/errors.js';
import { inFolder } from '../model/pack.js';
import { DEFAULT_JOB_SETTINGS, type Project } from '../model/project.js';
import type { Snapshot } from '../model/snapshot.js';
import { decodeText } from '../model/text.js';
import { PackFolders } from './pack-folders.js';
import { forSource } from './preview.js';
import { requireSubmodules } from './submodules.js';

const FILE_NAME = 'drover.toml';
const MOST_NAMED = 5;

const DEFAULTS: Project = {
  file: null,
  name: null,
  prune: false,
  concurrency: 8,
  regionConcurrency: null,
  windows: [],
  regions: [],
  paths: [],
  candidates: [],
  packs: [],
  unnamedPacks: [],
  resources: new Map(),
  warnings: [],
  drops: () => false,
  excludes: () => false,
  packOf: () => undefined,
  settingsFor: () => DEFAULT_JOB_SETTINGS,
  positionOfVar: () => ({ file: FILE_NAME }),
  keyOfVar: () => [],
};

const loaded = new WeakMap<Snapshot, Project>();

/**
 * Reads the `drover.toml` in the snapshot's folder. Without one, every file in the folder may be a job. Each snapshot's
 * is read once, unless `fresh`, and not at all if it would be the same as that of the snapshot `before`.
 */
export async function loadProject(
  snapshot: Snapshot,
  { fresh = false, before }: { fresh?: boolean; before?: Snapshot | undefined } = {},
): Promise<Project> {
  const project =
    (!fresh && (loaded.get(snapshot) ?? (before && projectIfSame(before, snapshot)))) ||
    forSource((await readOwnFile(snapshot)) ?? (await projectWithoutFile(snapshot)), snapshot.source);
  loaded.set(snapshot, project);
  return project;
}

/** A project is made of `drover.toml` and the names of the files. */
function projectIfSame(before: Snapshot, now: Snapshot): Project | undefined {
  const project = loaded.get(before);
  if (!project?.file || !before.isTip || !now.isTip || now.missingSubmodules?.length) return undefined;
  const hasSameFiles =
    before.files.length === now.files.length && now.files.every((one, at) => one === before.files[at]);
  const isSame =
    hasSameFiles && !before.missingSubmodules?.length && before.stamp(project.file) === now.stamp(project.file);
  return isSame ? project : undefined;
}

/** For one file that a person has named, which leaves no doubt about the folder that was meant. */
export async function projectOfOneFile(snapshot: Snapshot, file: string): Promise<Project> {
  const project = (await readOwnFile(snapshot)) ?? DEFAULTS;
  const packs = project.packs.filter(({ folder, registry }) => !registry && file.startsWith(inFolder(folder, '')));
  const pack = project.packOf(file) ?? new PackFolders(snapshot.files, snapshot.source.path).packOf(file);
  if (pack === undefined) return forSource({ ...project, candidates: [file], packs: [] }, snapshot.source);
  if (packs.length === 0) {
    const hint = `Add [[jobs]] with pack = "FOLDER" to ${FILE_NAME}.`;
    throw new FileError({ file }, 'this file is part of a pack that no entry names', hint);
  }
  return forSource({ ...project, candidates: [], packs, excludes: (other) => other !== file }, snapshot.source);
}

/** `Project.paths` for the bytes of any `drover.toml`, valid or not. Empty if they are not TOML. */
export async function pathsIn(bytes: Uint8Array): Promise<string[]> {
  const { parseToml } = await import('../toml/parse.js');
  try {
    const { jobs } = parseToml(decodeText(bytes), FILE_NAME);
    const entries = Array.isArray(jobs) ? (jobs as { path?: unknown }[]) : [];
    return entries.flatMap(({ path }) => (typeof path === 'string' ? [path] : []));
  } catch (error) {
    if (error instanceof FileError) return [];
    throw error;
  }
}

function prefixOf({ source }: Snapshot): string {
  return source.path === '' ? '' : `${source.path}/`;
}

export function projectFiles({ files }: Snapshot): string[] {
  return files.filter((path) => /(^|\/)drover\.toml$/i.test(path));
}

async function readOwnFile(snapshot: Snapshot): Promise<Project | undefined> {
  const prefix = prefixOf(snapshot);
  const here = projectFiles(snapshot).filter((path) => path === prefix + posix.basename(path));
  if (here.length > 1)
    throw new FileError({ file: prefix + FILE_NAME }, `there are two: ${here.join(' and ')}`, 'Keep one.');
  const [file = prefix + FILE_NAME] = here;
  const bytes = await snapshot.read(file);
  if (!bytes && here.length > 0) {
    throw new FileError({ file }, 'is a symbolic link that leads to no file', 'Repair the link, or remove it.');
  }
  if (!bytes) return undefined;
  // The parser and the validator take longer to load than all the rest of this.
  const { readProjectFile } = await import('./project-file.js');
  const project = await readProjectFile({ file, text: decodeFile(file, bytes) }, snapshot, DEFAULTS);
  const unread = projectFiles(snapshot)
    .filter((path) => path !== file && path.startsWith(prefix) && !project.drops(path))
    .map((path) => `${path} is not read: only the ${FILE_NAME} in the folder that Drover is given applies`);
  return { ...project, warnings: [...project.warnings, ...unread] };
}

/** Refuses a folder whose jobs have settings elsewhere: without them it would start copies in the default namespace. */
async function projectWithoutFile(snapshot: Snapshot): Promise<Project> {
  const prefix = prefixOf(snapshot);
  await requireSubmodules(snapshot, (path) => path.startsWith(prefix));
  const candidates = snapshot.files.filter((path) => path.startsWith(prefix));
  const everywhere = projectFiles(snapshot);
  const folder = prefix === '' ? 'the top of the repository' : snapshot.source.path;
  const otherwise = `To deploy ${folder} by itself, give it a ${FILE_NAME} of its own.`;
  const misnamed = candidates.find((path) => distance(path.slice(prefix.length).toLowerCase(), FILE_NAME) <= 2);
  if (misnamed !== undefined)
    throw new DroverError(`${folder} has no ${FILE_NAME}, but it has ${misnamed}`, `Rename that. ${otherwise}`);
  const below = everywhere.filter((path) => path.startsWith(prefix));
  if (below.length > 0) {
    const named = `${below.slice(0, MOST_NAMED).join(', ')}${below.length > MOST_NAMED ? ', …' : ''}`;
    throw new DroverError(
      `${folder} has no ${FILE_NAME}, but folders below it do: ${named}`,
      `Name one of those folders as DIR, or with --path. ${otherwise}`,
    );
  }
  for (const file of everywhere.filter((path) => prefix.startsWith(path.slice(0, -FILE_NAME.length)))) {
    const { dropsAll } = await import('./project-file.js');
    const text = decodeFile(file, (await snapshot.read(file)) ?? new Uint8Array());
    if (dropsAll({ file, text }, candidates)) continue;
    throw new DroverError(
      `${folder} has no ${FILE_NAME}, but ${file} above it covers its files`,
      `Name the folder of that file as DIR, or with --path, and choose jobs with --only. ${otherwise}`,
    );
  }
  const packs = new PackFolders(snapshot.files, snapshot.source.path);
  const packOf = (file: string): string | undefined => packs.packOf(file);
  const unnamedPacks = packs.unnamed(DEFAULTS.drops);
  const loose = candidates.filter((file) => packOf(file) === undefined);
  return { ...DEFAULTS, candidates: loose, packOf, unnamedPacks, warnings: unnamedPacks };
}
