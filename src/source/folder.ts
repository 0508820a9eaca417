import { hash } from 'node:crypto';
import { outsideGit, type Snapshot } from '../model/snapshot.js';
import { Disk } from './disk.js';
import { locateFolder } from './locate.js';

/** The files on disk now, of the checkout that holds `dir`. Outside Git, `dir` itself counts as the repository. */
export async function openFolder(dir: string): Promise<Snapshot> {
  const { top, path, inGit } = locateFolder(dir);
  const disk = new Disk(top);
  const snapshot = inGit ? await (await import('./checkout.js')).openCheckout(disk, path) : plainFolder(disk, path);
  return { ...snapshot, source: { ...snapshot.source, folder: hash('sha256', top).slice(0, 16) } };
}

function plainFolder(disk: Disk, path: string): Snapshot {
  return {
    ...outsideGit(path),
    files: disk.walk('').sort(),
    stamp: (file) => disk.stamp(file),
    realPath: (path) => disk.resolve(path),
    peek: (file) => disk.peek(file),
    read: async (file) => disk.read(file),
  };
}
