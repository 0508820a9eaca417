/** The small text that Git holds in place of a file whose content is in Git LFS. */
import { createHash } from 'node:crypto';
import { FileError, MissingContentError } from '../model/errors.js';

export interface LfsPointer {
  /** The SHA-256 of the content, in hex. */
  readonly oid: string;
  readonly size: number;
  /** The content was stored through an extension, which is a program that would have to be run to restore it. */
  readonly extended: boolean;
}

const MAX_POINTER_BYTES = 1024;

const VERSION = /^\s*version https:\/\/(git-lfs|hawser)\.github\.com\/spec\/v1\r?\n/;

export function parseLfsPointer(bytes: Uint8Array): LfsPointer | undefined {
  if (bytes.length > MAX_POINTER_BYTES) return undefined;
  const text = Buffer.from(bytes).toString();
  if (!VERSION.test(text)) return undefined;
  const oid = /^oid sha256:([0-9a-f]{64})$/m.exec(text)?.[1];
  const size = /^size (\d+)$/m.exec(text)?.[1];
  return oid && size ? { oid, size: Number(size), extended: /^ext-\d/m.test(text) } : undefined;
}

export function isLfsPointer(bytes: Uint8Array): boolean {
  return parseLfsPointer(bytes) !== undefined;
}

export function lfsOid(content: Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

/** The pointer that Git LFS commits for this content. */
export function lfsPointerTo(content: Uint8Array): Uint8Array {
  const oid = lfsOid(content);
  return Buffer.from(`version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${content.length}\n`);
}

export function pointerOnDisk(file: string): FileError {
  return new MissingContentError(
    { file },
    'this is a Git LFS pointer, and its content is not checked out',
    'Run "git lfs install" and "git lfs pull" in the repository or submodule that holds it, or use --repo.',
  );
}
