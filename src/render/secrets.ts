/** The values that a render took from outside Git, which are to be masked wherever they turn up. */
import { posix } from 'node:path';
import type { JobSettings } from '../model/project.js';
import { memoize } from './memory.js';
import { leavesOf } from './outside.js';
import { SEPARATORS, valuesIn, withParts } from '../model/value-parts.js';
import { splitRead, type World } from './world.js';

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
    lists.push(
      [settings, ...Object.values(settings.byRegion)].flatMap(({ vars }) => leavesOf(vars).flatMap(withParts)),
    );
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
  if (values.length === 0) return new Set();
  const words = new Set([...text.split(/[\s"',=[\]{}()]+/), ...text.split(SEPARATORS)]);
  return new Set(values.filter((value) => words.has(value)));
}
