import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { DroverError } from '../model/errors.js';

export interface Location {
  /** The top of the checkout, or outside Git the folder itself: absolute, and without links. */
  readonly top: string;
  /** The folder, relative to `top`. */
  readonly path: string;
  readonly inGit: boolean;
}

/**
 * Finds the checkout that holds `dir`. It looks for `.git` and does not ask Git, so a checkout that Git refuses to
 * open is never taken for a plain folder, and a plain folder needs no Git.
 */
export function locateFolder(dir: string): Location {
  const folder = realFolder(dir);
  for (let top = folder; ; top = dirname(top)) {
    if (existsSync(join(top, '.git'))) return { top, path: relative(top, folder).replaceAll(sep, '/'), inGit: true };
    if (top === dirname(top)) return { top: folder, path: '', inGit: false };
  }
}

function realFolder(dir: string): string {
  let real: string;
  try {
    real = realpathSync.native(dir);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const problem = code === 'ENOENT' ? 'does not exist' : `cannot be opened (${code})`;
    throw new DroverError(`The folder ${dir} ${problem}`, 'Name the folder that holds the job files.');
  }
  if (statSync(real).isDirectory()) return real;
  throw new DroverError(`${dir} is not a folder`, 'Name the folder that holds it, and choose the job with --only.');
}
