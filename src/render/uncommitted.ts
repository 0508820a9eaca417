import { posix } from 'node:path';
import type { Project } from '../model/project.js';
import { hasJobLikeName } from './discover.js';
import { globMatcher } from './glob.js';
import { splitRead, type World } from './world.js';

/** The snapshot's uncommitted paths that the renders read, or would have read had they not been deleted. */
export async function uncommittedInputs(
  world: World,
  project: Project,
  jobFiles: readonly string[],
  reads: ReadonlySet<string>,
): Promise<string[]> {
  const { snapshot } = world.scene;
  if (snapshot.uncommitted.size === 0) return [];
  const folder = snapshot.source.path;
  const paths = new Set([...jobFiles, project.file ?? posix.join(folder, 'drover.toml')]);
  const matchers: ((path: string) => boolean)[] = [];
  for (const [kind, name] of [...reads].map(splitRead)) {
    if (kind === 'file' || kind === 'text' || kind === 'exists') paths.add(name);
    else if (kind === 'glob' || kind === 'files') matchers.push(await globMatcher(name));
    else if (kind === 'levant') for (const path of world.levantFiles(name)) paths.add(path);
  }
  const deletedJob = (path: string): boolean =>
    (folder === '' || path.startsWith(`${folder}/`)) &&
    hasJobLikeName(path) &&
    snapshot.stamp(path) === undefined &&
    !project.drops(path);
  return [...snapshot.uncommitted]
    .filter((path) => paths.has(path) || deletedJob(path) || matchers.some((matches) => matches(path)))
    .sort();
}
