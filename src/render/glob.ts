import { posix } from 'node:path';
import { FileError } from '../model/errors.js';
import { truncate } from '../model/text.js';
import { LIMITS } from './limits.js';

export function escapeGlob(path: string): string {
  return path.replace(/[*?[\]{}\\]/g, '\\$&');
}

/** The folders at the start of a pattern that have no wildcard, with a final slash unless there are none. */
export function fixedFolder(pattern: string): string {
  const fixed = /^(?:\\.|[^*?[{\\])*/s.exec(pattern)?.[0] ?? '';
  return fixed.slice(0, fixed.lastIndexOf('/') + 1).replace(/\\(.)/gs, '$1');
}

/** A matcher for the patterns of `fileset`: `*`, `**`, `?`, `{a,b}` and `[a-z]`. Dot files match too. */
export async function globMatcher(pattern: string): Promise<(path: string) => boolean> {
  // Each star multiplies the time that a failing match takes.
  if (
    (pattern.replace(/\\./gs, '').match(/\*+/g)?.length ?? 0) > LIMITS.patternStars ||
    pattern.length > LIMITS.patternLength
  ) {
    const problem = `a pattern has at most ${LIMITS.patternStars} stars and ${LIMITS.patternLength} characters`;
    throw new FileError({ file: truncate(pattern, 100) }, problem);
  }
  const { default: picomatch } = await import('picomatch');
  const folder = fixedFolder(pattern);
  const rest = pattern.split('/').slice(folder.split('/').length - 1);
  if (rest.join('') === '') return () => false;
  // These mean something to picomatch, and nothing to Nomad.
  const plain = posix.join(...rest).replace(/\\.|[()|+"]/gs, (text) => (text.length === 1 ? `\\${text}` : text));
  const matches = picomatch(plain, { dot: true, nonegate: true, noextglob: true, windows: false });
  return (path) => path.startsWith(folder) && matches(path.slice(folder.length));
}

/** A test of whether the pattern could match a file somewhere in a folder whose content is not known. */
export async function globReaches(pattern: string): Promise<(folder: string) => boolean> {
  const steps = pattern.split('/');
  // From a step that can stand for several folders on, anything is possible.
  const open = steps.findIndex((step) => step.includes('**') || /\{[^}]*$/.test(step.replace(/\\./gs, '')));
  const fixed = await Promise.all(steps.slice(0, open < 0 ? -1 : open).map(globMatcher));
  return (folder) => folder.split('/').every((name, depth) => fixed[depth]?.(name) ?? open >= 0);
}
