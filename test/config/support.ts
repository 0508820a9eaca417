import { posix } from 'node:path';
import { loadProject } from '../../src/config/project.ts';
import type { Snapshot } from '../../src/model/snapshot.ts';

/** The project in `folder` of a repository that holds `files` and this `drover.toml`. */
export function projectOf(toml: string | Buffer | null, files: string[] = [], folder = 'env', name = 'drover.toml') {
  const file = posix.join(folder, name);
  return loadProject({
    source: { root: null, origin: null, path: folder },
    missingSubmodules: files.filter((path) => path.endsWith('submodule')),
    files: [...files, ...(toml === null ? [] : [file])].sort(),
    read: async (path) => (path === file && toml !== null ? Buffer.from(toml) : undefined),
  } as Snapshot);
}
