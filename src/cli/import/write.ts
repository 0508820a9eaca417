import { lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describeError, DroverError } from '../../model/errors.js';

/** Refuses if any of the paths is taken, even by a link that leads nowhere. */
export function checkFree(dir: string, paths: Iterable<string>): void {
  const [first, ...more] = [...paths].map((path) => join(dir, path)).filter(isTaken);
  if (first === undefined) return;
  const others = more.length > 0 ? ` (and ${more.length} more)` : '';
  throw new DroverError(`${first} already exists${others}, so nothing was written`, 'Import into a new folder.');
}

/** Writes all the files or none, and never over another. */
export function writeNew(dir: string, files: ReadonlyMap<string, string>): void {
  checkFree(dir, files.keys());
  const written: string[] = [];
  try {
    for (const [name, text] of files) {
      const path = join(dir, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { flag: 'wx' });
      written.push(path);
    }
  } catch (error) {
    for (const path of written) rmSync(path, { force: true });
    throw new DroverError(`cannot write to ${dir}: ${describeError(error)}`, 'Import into a new folder.');
  }
}

function isTaken(path: string): boolean {
  try {
    lstatSync(path);
    return true;
  } catch {
    return false;
  }
}
