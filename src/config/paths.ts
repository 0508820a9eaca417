import { posix } from 'node:path';
import type { GlobSet } from '../glob/glob-set.js';
import { isGlob } from '../glob/syntax.js';
import { compileGlobs } from './glob.js';

const MATCH_STEPS = 8;

/** `path`, written relative to `folder`, as a path in the repository; undefined if it is absolute or leaves it. */
export function repositoryPath(folder: string, path: string): string | undefined {
  const written = withSlashes(path);
  const joined = posix.join(folder, written).replace(/\/$/, '');
  if (/^(\/|[a-z]:\/)/i.test(written) || /^\.\.(\/|$)/.test(joined)) return undefined;
  return joined === '.' ? '' : joined;
}

export function isWithin(path: string, folder: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`);
}

function withSlashes(path: string): string {
  return path.replaceAll('\\', '/');
}

/** The patterns that start with one plain path, by their indexes. */
interface Place {
  /** Those that name the place itself, and so match everything in it. */
  readonly whole: number[];
  readonly indexes: number[];
  /** For each of `indexes`, the part that follows the place. */
  readonly globs: string[];
  compiled?: GlobSet;
}

/**
 * Finds which of many patterns match a file. A pattern is a file, a folder (everything in it) or a glob, and is
 * filed under the plain path that it starts with, so a file is tried only against those on its own way down.
 */
export class PathPatterns {
  readonly #places = new Map<string, Place>();
  /** Many places have the same globs, such as `*.hcl`. */
  readonly #compiled = new Map<string, GlobSet>();

  /** The patterns are relative to `folder`, whose own name is never read as a glob. `spend` is as for a `GlobSet`. */
  constructor(
    folder: string,
    patterns: readonly string[],
    private readonly spend: (steps: number) => void = () => undefined,
  ) {
    patterns.forEach((pattern, index) => {
      this.#placeAt(repositoryPath(folder, pattern))?.whole.push(index);
      if (!isGlob(pattern)) return;
      const steps = posix.normalize(withSlashes(pattern)).split('/');
      const first = steps.findIndex(isGlob);
      const place = first < 0 ? undefined : this.#placeAt(repositoryPath(folder, steps.slice(0, first).join('/')));
      place?.indexes.push(index);
      place?.globs.push(steps.slice(first).join('/').replace(/\/$/, '/**/*'));
    });
  }

  /** The indexes of the patterns that match, in order. */
  matching(file: string): number[] {
    if (this.#places.size === 0) return [];
    const found: number[] = [];
    for (let end = 0; end >= 0; end = end === file.length ? -1 : nextEnd(file, end)) {
      this.spend(end >> 3);
      const place = this.#places.get(file.slice(0, end));
      if (!place) continue;
      for (const index of place.whole) found.push(index);
      if (place.globs.length === 0 || end === file.length) continue;
      const matches = this.#globsOf(place).matching(end === 0 ? file : file.slice(end + 1));
      for (const match of matches) found.push(place.indexes[match] ?? 0);
    }
    this.spend(found.length * MATCH_STEPS);
    return found.length > 1 ? [...new Set(found)].sort((a, b) => a - b) : found;
  }

  /** Whether any pattern could match something in `folder`. */
  reaches(folder: string): boolean {
    this.spend(this.#places.size);
    return [...this.#places.keys()].some((place) => isWithin(folder, place) || isWithin(place, folder));
  }

  #globsOf(place: Place): GlobSet {
    if (place.compiled) return place.compiled;
    const key = place.globs.join('\0');
    place.compiled = this.#compiled.get(key) ?? compileGlobs(place.globs, { spend: this.spend });
    this.#compiled.set(key, place.compiled);
    return place.compiled;
  }

  #placeAt(path: string | undefined): Place | undefined {
    if (path !== undefined && !this.#places.has(path)) this.#places.set(path, { whole: [], indexes: [], globs: [] });
    return path === undefined ? undefined : this.#places.get(path);
  }
}

/** Where the name after `end` ends. */
function nextEnd(file: string, end: number): number {
  const slash = file.indexOf('/', end + 1);
  return slash < 0 ? file.length : slash;
}
