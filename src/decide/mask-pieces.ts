/** Masks part of a number, an image or a placement rule, where some of it may come from outside Git. */
import type { PublicText } from '../model/public-text.js';
import type { Span } from '../model/escapes.js';
import { findSecrets } from '../model/secret-search.js';
import { MASK } from '../model/secrets.js';

export interface Proof {
  readonly publicText: PublicText;
  /** Never shown, wherever else they stand. */
  readonly strict: readonly string[];
  /** Whether the text is the value of an ordinary `--var`. */
  readonly isFlag: (text: string) => boolean;
}

const PIECE = /[^\s/:@]+/g;
/** Every run of them is tried as a flag's value. */
const MOST_WORDS = 40;

/** One mask stands for all from the first piece that is not known to be public to the last, which hides its shape too. */
export function provenPieces(value: string, { publicText, strict, isFlag }: Proof): string {
  const secrets = findSecrets(value, strict);
  let rest = value;
  for (const [start, end] of flagsIn(value, isFlag)) {
    rest = rest.slice(0, start) + ' '.repeat(end - start) + rest.slice(end);
  }
  const isPublic = (part: string): boolean => publicText.has(part) || publicText.has(part.replace(/^v(?=\d)/, ''));
  const hidden = [...value.matchAll(PIECE)]
    .map(({ 0: piece, index }): Span => [index, index + piece.length])
    .filter(
      ([start, end]) =>
        strict.includes(value.slice(start, end)) ||
        secrets.some(([from, to]) => from < end && to > start) ||
        !rest.slice(start, end).split(' ').every(isPublic),
    );
  const [first, last] = [hidden[0], hidden.at(-1)];
  return first && last ? value.slice(0, first[0]) + MASK + value.slice(last[1]) : value;
}

/** A flag's value starts and ends with a word, which may follow a `v`: a `1` proves nothing about `4182`. */
function flagsIn(value: string, isFlag: Proof['isFlag']): Span[] {
  const words = [...value.matchAll(/[a-z\d]+/gi)].slice(0, MOST_WORDS);
  return words.flatMap(({ 0: word, index: start }, at) =>
    words
      .slice(at)
      .map(({ 0: last, index }): Span => [start, index + last.length])
      .filter(([, end]) => isFlag(value.slice(start, end)) || (word[0] === 'v' && isFlag(value.slice(start + 1, end)))),
  );
}
