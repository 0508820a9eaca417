import { posix } from 'node:path';
import type { Project } from '../model/project.js';
import { hasJobLikeName } from './discover.js';
import { FilePattern } from './glob.js';
import { splitRead, type World } from './world.js';

/** The uncommitted or ignored paths that the renders read, or would have read had they not been deleted. */
export function uncommittedInputs(
  world: World,
  project: Project,
  jobFiles: readonly string[],
  reads: ReadonlySet<string>,
): string[] {
  const { snapshot } = world.scene;
  const inputs = [...reads].map(splitRead);
  const files = inputs.flatMap(([kind, name]) =>
    kind === 'file' || kind === 'text' || kind === 'exists' ? [name] : [],
  );
  const ignored = snapshot.commit ? files.filter((path) => world.isIgnored(path)) : [];
  if (snapshot.uncommitted.size === 0) return [...new Set(ignored)].sort();
  const folder = snapshot.source.path;
  const paths = new Set([...jobFiles, ...files, project.file ?? posix.join(folder, 'drover.toml')]);
  const patterns: FilePattern[] = [];
  for (const [kind, name] of inputs) {
    if (kind === 'glob' || kind === 'files') patterns.push(new FilePattern(name));
    else if (kind === 'levant') for (const path of world.levantFiles(name)) paths.add(path);
  }
  const deletedJob = (path: string): boolean =>
    (folder === '' || path.startsWith(`${folder}/`)) &&
    hasJobLikeName(path) &&
    snapshot.stamp(path) === undefined &&
    !project.drops(path);
  // A submodule that is not there is listed as a folder.
  const folders = new Set(
    [...paths].flatMap((path) => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index))),
  );
  const changed = [...snapshot.uncommitted].filter(
    (path) =>
      paths.has(path) || folders.has(path) || deletedJob(path) || patterns.some((pattern) => pattern.matches(path)),
  );
  return [...new Set([...changed, ...ignored])].sort();
}
