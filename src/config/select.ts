import { isGlob } from '../glob/syntax.js';
import { DroverError } from '../model/errors.js';
import { spellings } from '../model/identity.js';
import type { Selectable } from '../model/project.js';
import { checkGlob, compileGlobs } from './glob.js';

/** Stands for a region or namespace that is not known: a wildcard matches it, and no name does. */
const UNKNOWN = '\ufffd';

/**
 * Whether any glob matches the job's `id`, `namespace/id` or `region/namespace/id`, or its file: the path in the
 * repository, or any trailing part of that. The names of another resource start with its kind. No globs at all means no filter, so every job matches.
 */
export function jobMatcher(globs: readonly string[]): (job: Selectable) => boolean {
  if (globs.length === 0) return () => true;
  const patterns = globs.map((glob) => glob.replace(/^(\.\.?\/)+(?=.)/, '').replace(/(?<=.)\/$/, '/**'));
  patterns.forEach(checkGlob);
  // A glob also matches its own text.
  const plain = new Set(patterns);
  const wild = patterns.filter(isGlob);
  const [byName, byFile] = [compileGlobs(wild), compileGlobs(wild, { inAnyFolder: true })];
  return (job) =>
    namesOf(job).some((name) => plain.has(name) || byName.matches(name)) ||
    trailingParts(job.file).some((part) => plain.has(part)) ||
    byFile.matches(job.file);
}

/** For a command whose exit code vouches for the jobs that were named, where a slip would pass for a success. */
export function requireMatches(globs: readonly string[] | undefined, jobs: readonly Selectable[]): void {
  const [slip] = unmatchedWarnings(globs ?? [], jobs);
  if (slip !== undefined) throw new DroverError(slip, '"drover status" lists them.');
}

/** A pass goes on with the other globs, since a pipeline may give it every file that a commit has changed. */
export function unmatchedWarnings(globs: readonly string[], jobs: readonly Selectable[]): string[] {
  return globs.filter((glob) => !jobs.some(jobMatcher([glob]))).map((glob) => `--only ${glob} matches no job`);
}

function namesOf({ kind, region, namespace, id }: Selectable): string[] {
  if (kind && id !== null) return spellings({ kind, region: region ?? UNKNOWN, namespace: namespace ?? UNKNOWN, id });
  const scoped = `${namespace ?? UNKNOWN}/${id}`;
  return id === null ? [] : [id, scoped, `${region ?? UNKNOWN}/${scoped}`];
}

function trailingParts(file: string): string[] {
  return [file, ...[...file.matchAll(/\//g)].map(({ index }) => file.slice(index + 1))];
}
