import { posix } from 'node:path';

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
  const { default: picomatch } = await import('picomatch');
  const folder = fixedFolder(pattern);
  const rest = pattern.split('/').slice(folder.split('/').length - 1);
  if (rest.join('') === '') return () => false;
  // These mean something to picomatch, and nothing to Nomad.
  const plain = posix.join(...rest).replace(/\\.|[()|+"]/gs, (text) => (text.length === 1 ? `\\${text}` : text));
  const matches = picomatch(plain, { dot: true, nonegate: true, noextglob: true, windows: false });
  return (path) => path.startsWith(folder) && matches(path.slice(folder.length));
}
