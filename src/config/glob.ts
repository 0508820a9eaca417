import { type GlobOptions, GlobSet } from '../glob/glob-set.js';
import { DroverError } from '../model/errors.js';

const MAX_LENGTH = 500;

/** Why `glob` cannot be used, if it cannot. */
export function globProblem(glob: string): string | undefined {
  if (glob === '') return 'must not be empty';
  if (glob.length > MAX_LENGTH) return `must be at most ${MAX_LENGTH} characters long`;
  if (glob.startsWith('!')) return 'must not start with "!": a glob cannot be negated';
  return undefined;
}

export function checkGlob(glob: string): void {
  const problem = globProblem(glob);
  if (problem) throw new DroverError(`The glob ${JSON.stringify(glob.slice(0, 100))} ${problem}`);
}

/** For settings and flags, where `*`, `**`, `?`, `[a-z]`, `[!a-z]` and `{a,b}` are special. */
export function compileGlobs(globs: readonly string[], options: Omit<GlobOptions, 'negators'> = {}): GlobSet {
  return new GlobSet(globs, { ...options, negators: '!^' });
}
