import { posix } from 'node:path';

/** Where no variable file is named, Levant loads the first of these that exists. */
export const LEVANT_FILES: readonly string[] = ['levant.yaml', 'levant.yml', 'levant.json', 'levant.tf'];

/** Where a template's files are looked for, nearest first: beside it, in the source's folder, and at the top. */
export function levantFolders(folder: string, source: string): string[] {
  return [...new Set([folder, source || '.', '.'])];
}

/** The variable files that a template in `folder` may load, of which the first that exists counts. */
export function levantFiles(folder: string, source: string): string[] {
  return levantFolders(folder, source).flatMap((place) => LEVANT_FILES.map((name) => posix.join(place, name)));
}
