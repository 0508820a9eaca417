import { renameSync, writeFileSync } from 'node:fs';

/** Changes a file in one step, since another process reads it. */
export function replaceFile(path: string, text: string): void {
  writeFileSync(`${path}.new`, text);
  renameSync(`${path}.new`, path);
}
