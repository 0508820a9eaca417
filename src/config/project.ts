import { posix } from 'node:path';
import { decodeFile } from '../model/encoding.js';
import { FileError } from '../model/errors.js';
import { DEFAULT_JOB_SETTINGS, type Project } from '../model/project.js';
import type { Snapshot } from '../model/snapshot.js';
import { decodeText } from '../model/text.js';

const FILE_NAME = 'drover.toml';
const DEFAULT_CONCURRENCY = 8;

const loaded = new WeakMap<Snapshot, Project>();

/**
 * Reads the `drover.toml` in the snapshot's folder. Without one, every file in the folder may be a job. Each snapshot's
 * is read once, unless `fresh`.
 */
export async function loadProject(snapshot: Snapshot, fresh = false): Promise<Project> {
  const project = (!fresh && loaded.get(snapshot)) || (await readProject(snapshot));
  loaded.set(snapshot, project);
  return project;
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

async function readProject(snapshot: Snapshot): Promise<Project> {
  const folder = snapshot.source.path;
  const prefix = folder === '' ? '' : `${folder}/`;
  const everywhere = snapshot.files.filter((path) => /(^|\/)drover\.toml$/i.test(path));
  const here = everywhere.filter((path) => path === prefix + posix.basename(path));
  if (here.length > 1)
    throw new FileError({ file: prefix + FILE_NAME }, `there are two: ${here.join(' and ')}`, 'Keep one.');
  const [file = prefix + FILE_NAME] = here;
  const bytes = await snapshot.read(file);
  if (!bytes && here.length > 0) {
    throw new FileError({ file }, 'is a symbolic link that leads to no file', 'Repair the link, or remove it.');
  }
  const below = everywhere.filter((path) => path !== file && path.startsWith(prefix));
  const above = bytes ? [] : everywhere.filter((path) => prefix.startsWith(path.slice(0, -FILE_NAME.length)));
  const defaults: Project = {
    file: null,
    name: null,
    prune: false,
    concurrency: DEFAULT_CONCURRENCY,
    regionConcurrency: null,
    windows: [],
    regions: [],
    paths: [],
    candidates: snapshot.files.filter((path) => path.startsWith(prefix) && path !== file),
    warnings: [],
    drops: () => false,
    settingsFor: () => DEFAULT_JOB_SETTINGS,
  };
  // The parser and the validator take longer to load than all the rest of this.
  const project = bytes
    ? await (
        await import('./project-file.js')
      ).readProjectFile({ file, text: decodeFile(file, bytes) }, snapshot, defaults)
    : defaults;
  const unread = [...above, ...below]
    .filter((path) => !project.drops(path))
    .map((path) => `${path} is not read: only the ${FILE_NAME} in the folder that Drover is given applies`);
  return { ...project, warnings: [...project.warnings, ...unread] };
}
