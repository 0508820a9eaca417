import { posix } from 'node:path';
import { compileGlob, isGlob } from './glob.js';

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

interface Rule {
  readonly index: number;
  /** Takes the part of a path below the rule's place. */
  readonly test: (rest: string) => boolean;
}

/**
 * Finds which of many patterns match a file. A pattern is a file, a folder (everything in it) or a glob, and is
 * filed under the plain path that it starts with, so a file is tried only against those on its own way down.
 */
export class PathPatterns {
  readonly #byPlace = new Map<string, Rule[]>();

  /** The patterns are relative to `folder`, whose own name is never read as a glob. */
  constructor(folder: string, patterns: readonly string[]) {
    patterns.forEach((pattern, index) => {
      const steps = posix.normalize(withSlashes(pattern)).split('/');
      const first = steps.findIndex(isGlob);
      this.#add(repositoryPath(folder, pattern), { index, test: () => true });
      if (first < 0) return;
      const test = compileGlob(steps.slice(first).join('/').replace(/\/$/, '/**/*'));
      this.#add(repositoryPath(folder, steps.slice(0, first).join('/')), {
        index,
        test: (rest) => rest !== '' && test(rest),
      });
    });
  }

  /** The indexes of the patterns that match, in order. */
  matching(file: string): number[] {
    if (this.#byPlace.size === 0) return [];
    const found: number[] = [];
    for (let end = 0; end >= 0; end = end === file.length ? -1 : `${file}/`.indexOf('/', end + 1)) {
      const rest = end === 0 ? file : file.slice(end + 1);
      for (const { index, test } of this.#byPlace.get(file.slice(0, end)) ?? []) {
        if (test(rest) && !found.includes(index)) found.push(index);
      }
    }
    return found.sort((a, b) => a - b);
  }

  /** Whether any pattern could match something in `folder`. */
  reaches(folder: string): boolean {
    return [...this.#byPlace.keys()].some((place) => isWithin(folder, place) || isWithin(place, folder));
  }

  #add(place: string | undefined, rule: Rule): void {
    if (place === undefined) return;
    const rules = this.#byPlace.get(place);
    if (rules) rules.push(rule);
    else this.#byPlace.set(place, [rule]);
  }
}
