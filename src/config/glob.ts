import picomatch from 'picomatch';
import { DroverError } from '../model/errors.js';

const MAX_LENGTH = 500;

/** Each wildcard multiplies the time that a failing match takes. */
const MAX_STARS = 8;
const MAX_STARS_IN_A_NAME = 4;

export function isGlob(text: string): boolean {
  return /[*?[{]/.test(text);
}

/** Why `glob` cannot be used, if it cannot. */
export function globProblem(glob: string): string | undefined {
  const stars = (text: string): number => text.match(/\*+/g)?.length ?? 0;
  if (glob === '') return 'must not be empty';
  if (glob.length > MAX_LENGTH) return `must be at most ${MAX_LENGTH} characters long`;
  if (glob.startsWith('!')) return 'must not start with "!": a glob cannot be negated';
  if (stars(glob) > MAX_STARS || glob.split('/').some((name) => stars(name) > MAX_STARS_IN_A_NAME)) {
    return `must have at most ${MAX_STARS} stars, and at most ${MAX_STARS_IN_A_NAME} between two slashes`;
  }
  return undefined;
}

/** `*`, `**`, `?`, `[a-z]` and `{a,b}` are special, and nothing else is. A glob also matches its own text. */
export function compileGlob(glob: string): (text: string) => boolean {
  const problem = globProblem(glob);
  if (problem) throw new DroverError(`The glob ${JSON.stringify(glob.slice(0, 100))} ${problem}`);
  if (!isGlob(glob)) return (text) => text === glob;
  const pattern = picomatch.makeRe(glob.replace(/[()|+"]/g, '\\$&'), {
    dot: true,
    noextglob: true,
    posix: true,
    windows: false,
    fastpaths: false,
  });
  // Most paths differ from a glob in its plain start or end, which is far quicker to see.
  const end = /[^*?\]}/\\]*$/.exec(glob)?.[0] ?? '';
  const start = glob.slice(0, glob.search(/[*?[{\\]/)).replace(/\/$/, '');
  return (text) => text.startsWith(start) && text.endsWith(end) && (text === glob || pattern.test(text));
}
