import { FileError } from '../model/errors.js';
import type { Snapshot } from '../model/snapshot.js';
import type { BlobReader } from './blobs.js';
import { refusedStamp, resolveInside } from './confine.js';
import { gitOutput, records, type GitOptions } from './git.js';

const LINK = '120000';
const SUBMODULE = '160000';

/** The files of one commit, read from Git's objects. */
export async function readTree(
  repository: GitOptions,
  revision: string,
  reader: BlobReader,
): Promise<Pick<Snapshot, 'files' | 'uncommitted' | 'missingSubmodules' | 'stamp' | 'read'>> {
  const blobs = new Map<string, string>();
  const submodules = new Set<string>();
  const targets: Promise<[string, string]>[] = [];
  for (const record of records(await gitOutput(['ls-tree', '-r', '-z', revision], repository))) {
    const tab = record.indexOf('\t');
    const [id, path] = [record.slice(record.lastIndexOf(' ', tab) + 1, tab), record.slice(tab + 1)];
    if (record.startsWith(SUBMODULE)) submodules.add(path);
    else blobs.set(path, id);
    if (record.startsWith(LINK))
      targets.push(reader.read(id, path).then((bytes) => [path, Buffer.from(bytes).toString()]));
  }
  const links = new Map(await Promise.all(targets));

  const blobAt = (file: string): string | undefined => {
    const real = resolveInside(file, (step) => {
      if (!submodules.has(step)) return links.get(step);
      const hint = 'Run Drover in a checkout made with "git clone --recurse-submodules".';
      throw new FileError({ file }, 'is in a submodule, which Drover does not fetch', hint);
    });
    return blobs.get(real);
  };
  return {
    files: [...blobs.keys()].sort(),
    uncommitted: new Set(),
    missingSubmodules: [...submodules],
    stamp: (file) => {
      try {
        return blobAt(file);
      } catch (error) {
        return refusedStamp(error);
      }
    },
    read: async (file) => {
      const id = blobAt(file);
      return id === undefined ? undefined : reader.read(id, file);
    },
  };
}
