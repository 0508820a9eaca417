import { closeSync, lstatSync, openSync, readdirSync, readFileSync, readlinkSync, readSync, type Stats } from 'node:fs';
import { isAbsolute, join, relative, sep } from 'node:path';
import { DroverError, FileError } from '../model/errors.js';
import { MAX_FILE_BYTES, refusedStamp, resolveInside, tooLarge } from './confine.js';
import { parseLfsPointer, pointerOnDisk } from './lfs-pointer.js';

/** Outside Git nothing is ignored, so a wrong folder (a home directory, say) has to be noticed by its size. */
const MAX_WALKED_FILES = 200_000;

const LARGE_FILE_BYTES = 64 * 1024;
const PEEKED_BYTES = 4096;

const ABSENT = new Set(['ENOENT', 'ENOTDIR', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE']);

interface Entry {
  readonly link?: string;
  /** Only for a regular file. */
  readonly file?: { readonly size: number; readonly written: number; readonly stamp: string };
}

/**
 * Reads below one folder and nowhere else. Each path is looked at once, so a stamp is never newer than the bytes read.
 * The calls are synchronous: for thousands of small files that is several times quicker than the thread pool.
 */
export class Disk {
  readonly #entries = new Map<string, Entry>();

  constructor(
    /** An absolute path without links. */
    readonly top: string,
  ) {}

  resolve(path: string): string {
    // A file that has been looked at was reached by a path with no link in it, and a pass asks about each many times.
    return this.#entries.get(path)?.file ? path : resolveInside(path, (step) => this.#entry(step).link);
  }

  stamp(path: string): string | undefined {
    try {
      return this.#entry(this.resolve(path)).file?.stamp;
    } catch (error) {
      return refusedStamp(error);
    }
  }

  read(path: string): Uint8Array | undefined {
    const real = this.resolve(path);
    const { file } = this.#entry(real);
    if (!file) return undefined;
    if (file.size > MAX_FILE_BYTES) throw tooLarge(path);
    const bytes = attempt(path, () => readFileSync(`${this.top}/${real}`));
    const pointer = bytes && parseLfsPointer(bytes);
    if (pointer) throw pointer.size > MAX_FILE_BYTES ? tooLarge(path) : pointerOnDisk(path);
    return bytes;
  }

  /** Whether the file was written after `time`. A date in the future says only that some clock is wrong. */
  writtenAfter(path: string, time: number): boolean {
    const written = Math.floor(this.#entry(this.resolve(path)).file?.written ?? 0);
    return written > time && written <= Date.now();
  }

  peek(path: string): Uint8Array | undefined {
    const real = this.resolve(path);
    if ((this.#entry(real).file?.size ?? 0) < LARGE_FILE_BYTES) return undefined;
    return attempt(path, () => {
      const [start, descriptor] = [Buffer.alloc(PEEKED_BYTES), openSync(`${this.top}/${real}`, 'r')];
      try {
        return start.subarray(0, readSync(descriptor, start));
      } finally {
        closeSync(descriptor);
      }
    });
  }

  /** Every file and link below `folder`. Like Git, it does not go through links. */
  walk(folder: string): string[] {
    const files: string[] = [];
    const folders = [folder];
    for (const current of folders) {
      for (const entry of attempt(current || '.', () =>
        readdirSync(join(this.top, current), { withFileTypes: true }),
      ) ?? []) {
        const path = current === '' ? entry.name : `${current}/${entry.name}`;
        if (entry.name.toLowerCase() === '.git') continue;
        if (entry.isDirectory()) folders.push(path);
        else if (entry.isFile() || entry.isSymbolicLink()) files.push(path);
      }
      if (files.length + folders.length > MAX_WALKED_FILES) {
        const problem = `${join(this.top, folder)} holds more than ${MAX_WALKED_FILES} files`;
        throw new DroverError(problem, 'Name the folder that holds the job files.');
      }
    }
    return files;
  }

  #entry(path: string): Entry {
    let entry = this.#entries.get(path);
    if (!entry) this.#entries.set(path, (entry = attempt(path, () => this.#look(path)) ?? {}));
    return entry;
  }

  #look(path: string): Entry {
    const absolute = `${this.top}/${path}`;
    const stats = lstatSync(absolute, { throwIfNoEntry: false });
    if (stats?.isFile()) return { file: { size: stats.size, written: stats.mtimeMs, stamp: stampOf(stats) } };
    if (!stats?.isSymbolicLink()) return {};
    const target = readlinkSync(absolute);
    const inside = isAbsolute(target) && target.startsWith(this.top + sep);
    return { link: inside ? relative(join(absolute, '..'), target) : target };
  }
}

function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  // Where the file system keeps whole seconds, a file just written can change again without its times showing it.
  const unsettled = ctimeMs % 1000 === 0 && Math.abs(Date.now() - ctimeMs) < 2000;
  return `${ino}:${size}:${mtimeMs}:${ctimeMs}${unsettled ? `:${performance.now()}` : ''}`;
}

/** Undefined if the file is not there. A file that is there but cannot be read must never look deleted. */
function attempt<T>(file: string, action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    const { code = 'unknown error' } = error as NodeJS.ErrnoException;
    if (ABSENT.has(code)) return undefined;
    throw new FileError({ file }, `cannot be read (${code})`, 'Check that the user who runs Drover may read it.');
  }
}
