import { nearest } from '../model/text.js';

const LONGEST_NAME = 100;

/**
 * Whether `word` is a slip for `meant`. It is stricter than a suggestion, because it refuses things: `vv` is one for
 * `v`, and `imgae` for `image`, but `min_count` is none for `max_count`, nor `port2` for `port1`.
 */
export function isTypoOf(word: string, meant: string): boolean {
  const [a, b] = [plain(word), plain(meant)];
  if (a === b) return true;
  if (Math.abs(a.length - b.length) > 2 || a.length > LONGEST_NAME) return false;
  if (a.replace(/\d/g, '') === b.replace(/\d/g, '') || nearest(a, [b]) === undefined) return false;
  const rest = [...b];
  const extra = [...a].filter((letter) => !rest.includes(letter) || !rest.splice(rest.indexOf(letter), 1));
  return extra.length + rest.length <= (Math.min(a.length, b.length) <= 2 ? 1 : 2);
}

function plain(name: string): string {
  return name.toLowerCase().replace(/[-_ ]/g, '');
}
