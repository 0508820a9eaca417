import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { distance } from 'fastest-levenshtein';

/** A file's text, the same however it was saved: UTF-8 or UTF-16 with a BOM, and LF, CRLF or CR. */
export function decodeText(bytes: Uint8Array): string {
  const text = legacyHookDecode(bytes, 'utf-8');
  return text.replaceAll(text.includes('\n') ? '\r\n' : '\r', '\n');
}

/** One line that cannot steer a terminal or reorder the text around it. */
export function oneLine(text: string): string {
  return text
    .replace(/\s+/g, (space) => (/[\r\n\t\u2028\u2029]/.test(space) ? ' ' : space))
    .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, '\ufffd')
    .trim();
}

/** At most `limit` UTF-16 units, never cut through a surrogate pair. */
export function truncate(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** "1 job", "2 jobs". */
export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Orders by code unit, so that the order is the same in every locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** The known word that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, known: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bestDistance = Math.max(2, Math.floor(word.length / 3)) + 1;
  const typed = word.slice(0, 100).toLowerCase();
  for (const candidate of known) {
    const meant = candidate.toLowerCase();
    const apart = distance(typed, meant);
    // Two letters in each other's place are one slip.
    const edits = apart === 2 && [...typed].sort().join() === [...meant].sort().join() ? 1 : apart;
    if (edits < bestDistance && edits < Math.max(typed.length, meant.length)) [best, bestDistance] = [candidate, edits];
  }
  return best;
}
