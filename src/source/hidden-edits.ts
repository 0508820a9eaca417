/**
 * Compares files on disk with what Git recorded. `git status` can be kept from seeing an edit: by assume-unchanged,
 * skip-worktree, a clean filter, or a size and time that look as before. The bytes cannot.
 */
import { hash } from 'node:crypto';
import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { FileError } from '../model/errors.js';
import type { Disk } from './disk.js';
import { lfsPointerTo } from './lfs-pointer.js';
import type { Worktree } from './worktree.js';

/** For each checkout, the hidden edits that reads have found. A later pass does not read a file again if its stamp stands. */
const found = new Map<string, Set<string>>();

/** Adds to `uncommitted` what is known to be worth a look before any read. */
export function addHiddenEdits(tree: Worktree, disk: Disk): void {
  const earlier = found.get(disk.top) ?? [];
  found.delete(disk.top);
  for (const link of tree.links) if (!tree.uncommitted.has(link)) checkLink(tree, disk, link);
  for (const path of new Set([...tree.unwatched, ...earlier])) {
    if (tree.links.has(path) || tree.notCheckedOut.has(path) || !tree.blobs.has(path)) continue;
    try {
      const bytes = disk.read(path);
      if (!bytes) noteGone(tree, path);
      else if (disk.resolve(path) !== path) tree.uncommitted.add(path);
      else noteIfEdited(tree, disk, { path, bytes });
    } catch (error) {
      // A job that needs the file fails in the same way.
      if (!(error instanceof FileError)) throw error;
    }
  }
}

/** `bytes` were read from `path`, which may lead through links. */
export function noteIfEdited(tree: Worktree, disk: Disk, { path, bytes }: { path: string; bytes: Uint8Array }): void {
  const real = disk.resolve(path);
  const id = tree.blobs.get(real);
  if (id === undefined || isContentOf(id, bytes)) return;
  tree.uncommitted.add(path).add(real);
  found.set(disk.top, (found.get(disk.top) ?? new Set<string>()).add(real));
}

function noteGone(tree: Worktree, path: string): void {
  tree.uncommitted.add(path);
  tree.files.delete(path);
}

function checkLink(tree: Worktree, disk: Disk, link: string): void {
  if (tree.notCheckedOut.has(link)) return;
  try {
    const target = readlinkSync(join(disk.top, link), 'buffer');
    if (!isBlob(tree.blobs.get(link) ?? '', target)) tree.uncommitted.add(link);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') noteGone(tree, link);
    // With core.symlinks off, Git writes the link's target into a plain file.
    else tree.notCheckedOut.set(link, 'link');
  }
}

/** Git's own conversions do not count as edits: line endings, and an LFS pointer's content. */
export function isContentOf(id: string, bytes: Uint8Array): boolean {
  if (isBlob(id, bytes) || isBlob(id, lfsPointerTo(bytes))) return true;
  return isBlob(id, Buffer.from(Buffer.from(bytes).toString('latin1').replaceAll('\r\n', '\n'), 'latin1'));
}

function isBlob(id: string, bytes: Uint8Array): boolean {
  return (
    hash(id.length === 40 ? 'sha1' : 'sha256', Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes])) === id
  );
}
