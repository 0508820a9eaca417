import type { Selectable } from '../model/project.js';
import { compileGlob } from './glob.js';

/** Stands for a region or namespace that is not known: a wildcard matches it, and no name does. */
const UNKNOWN = '\ufffd';

/**
 * Whether any glob matches the job's `id`, `namespace/id` or `region/namespace/id`, or its file: the path in the
 * repository, or any trailing part of that. No globs at all means no filter, so every job matches.
 */
export function jobMatcher(globs: readonly string[]): (job: Selectable) => boolean {
  if (globs.length === 0) return () => true;
  const tests = globs.map((glob) => compileGlob(glob.replace(/^(\.\.?\/)+(?=.)/, '').replace(/(?<=.)\/$/, '/**')));
  return (job) => namesOf(job).some((name) => tests.some((test) => test(name)));
}

function namesOf({ region, namespace, id, file }: Selectable): string[] {
  const scoped = `${namespace ?? UNKNOWN}/${id}`;
  const names = id === null ? [file] : [id, scoped, `${region ?? UNKNOWN}/${scoped}`, file];
  for (let slash = file.indexOf('/'); slash >= 0; slash = file.indexOf('/', slash + 1))
    names.push(file.slice(slash + 1));
  return names;
}
