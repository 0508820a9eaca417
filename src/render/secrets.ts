/** The values that a render took from outside Git, which are to be masked wherever they turn up. */
import { posix } from 'node:path';
import type { JobSettings } from '../model/project.js';
import { memoize } from './memory.js';
import { leavesOf } from './outside.js';
import { splitRead, type World } from './world.js';

/** A shorter part of a line is more likely a word than a secret. */
const SHORTEST_PART = 8;

const ignoredValues = new WeakMap<World, Map<string, Promise<string[]>>>();

/** `reads` have been looked up. This reads only files that Git ignores, so it makes no call to Git. */
export async function outsideValues(world: World, settings: JobSettings, reads: readonly string[]): Promise<string[]> {
  const given = world.secretsOf(reads);
  if (!world.scene.snapshot.ignores) return given;
  const cache = ignoredValues.get(world) ?? new Map<string, Promise<string[]>>();
  ignoredValues.set(world, cache);
  const lists = [given];
  for (const [kind, name] of reads.map(splitRead)) {
    const paths = kind === 'files' ? (await world.glob(name)).paths : kind === 'file' || kind === 'text' ? [name] : [];
    for (const path of paths.filter((one) => isOutsideGit(world, one))) {
      // A file that cannot be read has given the render nothing.
      const read = (): Promise<string[]> =>
        world.loadText(path).then(
          ({ text }) => valuesIn(text),
          () => [],
        );
      lists.push(await memoize(cache, path, read));
    }
  }
  if (hasIgnoredSettings(world)) {
    lists.push([settings, ...Object.values(settings.byRegion)].flatMap(({ vars }) => leavesOf(vars)));
  }
  return lists.flat();
}

export function isOutsideGit(world: World, path: string): boolean {
  return world.scene.snapshot.ignores?.(path) ?? false;
}

export function hasIgnoredSettings(world: World): boolean {
  return isOutsideGit(world, posix.join(world.scene.snapshot.source.path, 'drover.toml'));
}

/** Those of `values` that the job file spells out itself, such as a task's name. Masking them would hide nothing. */
export function statedIn(text: string, values: readonly string[]): Set<string> {
  const words = new Set(values.length > 0 ? text.split(/[\s"',=[\]{}()]+/) : []);
  return new Set(values.filter((value) => words.has(value)));
}

/** What a job could take from a file of any format: all of it, a line, or what a line assigns, lists or quotes. */
export function valuesIn(text: string): string[] {
  const parts = text.split('\n').flatMap((line) => {
    const value = line.replace(/^\s*(?:export |- )?(?:["']?[\w.-]{1,200}["']?\s{0,40}[=:])?/, '').trim();
    const quoted = [...value.matchAll(/"((?:[^"\\]|\\.){0,4096})"|'([^']*)'/g)].map(([, a, b]) => a ?? b ?? '');
    const words = value.split(/[\s"',[\]{}]+/).filter(({ length }) => length >= SHORTEST_PART);
    return [line.trim(), value, ...quoted, ...quoted.map((one) => one.replace(/\\(.)/g, '$1')), ...words];
  });
  return [...new Set([text, ...parts])].filter((part) => /[\p{L}\p{N}]/u.test(part) && !/^(true|false)$/.test(part));
}
