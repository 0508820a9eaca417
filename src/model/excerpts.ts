/** Finds what a task has cut out of a value and printed. That needs no knowledge of the value's syntax. */
import { fold, inEachView, type Span, withoutEscapes } from './escapes.js';
import { SHORTEST_SECRET as SHORTEST, textInBase64 } from './secret-search.js';

/** So many characters in a row count wherever they stand. Fewer must begin and end with a word, in the value or in the text. */
const RUN = 8;
const BASE64 = /[\w+/-]{6,}={0,2}/g;
/** How programs print bytes, each with what the code says, from whichever of its characters that begins at. */
const ENCODINGS: readonly (readonly [RegExp, (code: string) => string])[] = [
  [BASE64, fromBase64],
  [/(?:0x)?[\da-f]{2}(?:[ :,-]{0,2}(?:0x)?[\da-f]{2}){3,}[\da-f]?/gi, fromHex],
  [/-?\b\d{1,3}(?:[ ,]{1,4}(?:"\d{1,6}": ?)?-?\d{1,3}\b){3,}/g, fromDecimal],
  // One character at a time: in quotes, set apart, or in UTF-16, whose zeros are not printable.
  [/(['"]).\1(?:, ?(['"]).\2){3,}/g, (code) => code.replace(/.(.).(?:, ?)?/g, '$1')],
  [/[^\s\0\ufffd](?:[\s\0\ufffd]{1,8}[^\s\0\ufffd]){3,}/g, (code) => code.replace(/[\s\ufffd]/g, '')],
  [/[^\s,](?:, ?[^\s,]){3,}/g, (code) => code.replace(/, ?/g, '')],
];
/** Lines of a code that goes on in the next, so that each may have too little of a secret to know it by. */
const WRAPPED = [
  // A full line of `base64`, `openssl` or `xxd -p`.
  /^(?:[A-Za-z\d+/]{76}|(?![\da-f]+$)[A-Za-z\d+/]{64}|[\da-f]{60})$/,
  // A row of `xxd`, `hexdump` or `od`.
  /^000[\da-f]{3,5}:? +\S/,
  // An indented list of bytes or characters.
  /^\s+(?:(?:"\d{1,6}": ?)?(?:-?\d{1,3}|0x[\da-f]{2}|'.'|".")(?:,\s*|\s*$))+$/,
];
const LETTER = /[\p{L}\p{N}]/u;
/** Any JSON has these. */
const PUNCTUATION = /^[\s"',:{}[\]]*$/;

/** The value, without its escapes, and each text that it holds in base64. Some formats escape a sign by doubling it. */
export function plainFormsOf(value: string): string[] {
  const words = [value.replace(/\s/g, ''), ...(value.match(BASE64) ?? [])].filter((word) =>
    /^[\w+/=-]{8,}$/.test(word),
  );
  const forms = [value, ...words.flatMap((word) => textInBase64(word) ?? asciiInBase64(word))].flatMap((text) => [
    text,
    withoutEscapes(text),
    text.replace(/(['"}])\1/g, '$1'),
    // The search itself takes no notice of the case of ASCII letters.
    ...(/[^\s -~]/.test(text) ? [text.toUpperCase(), text.toLowerCase()] : []),
  ]);
  return [...new Set(forms)];
}

/** A file in Latin-1 or UTF-16 still has its ASCII characters. */
function asciiInBase64(word: string): string[] {
  const text = Buffer.from(word, 'base64').toString('latin1').replaceAll('\0', '');
  return text.replace(/[^\s -~]/g, '').length > text.length * 0.8 ? [text.replace(/[^\s -~\xa0-\xff]/g, ' ')] : [];
}

export class Excerpts {
  private readonly shortest = new Set<string>();
  private readonly words = new Set<string>();
  private readonly runs = new Set<string>();

  /** An excerpt that `isPublic` is no find. */
  constructor(private readonly isPublic: (excerpt: string) => boolean = () => false) {}

  add(value: string): void {
    const text = fold(value);
    for (let at = 0; at + SHORTEST <= text.length; at++) {
      this.shortest.add(text.slice(at, at + SHORTEST));
      this.runs.add(text.slice(at, at + RUN));
      if (!isEdge(text, at)) continue;
      for (let end = at + SHORTEST; end < at + RUN; end++) if (isEdge(text, end)) this.words.add(text.slice(at, end));
    }
  }

  /** Each span reaches to the ends of its words, so that the rest of a word does not give the excerpt away. */
  find(text: string): Span[] {
    if (this.shortest.size === 0) return [];
    if (WRAPPED.some((pattern) => pattern.test(text))) return [[0, text.length]];
    const encoded = (view: string): Span[] =>
      ENCODINGS.flatMap(([pattern, decode]) =>
        [...view.matchAll(pattern)].filter(([code]) => this.search(decode(code).replaceAll('\0', '')).length > 0),
      ).map(({ index, 0: { length } }) => [index, index + length]);
    return inEachView(text, (view) => [...this.search(view), ...encoded(view)]).map(([start, end]) => {
      while (!isEdge(text, start)) start--;
      while (!isEdge(text, end)) end++;
      return [start, end];
    });
  }

  private search(original: string): Span[] {
    const text = fold(original);
    const spans: Span[] = [];
    for (let at = 0; at < text.length; at++) {
      const last = Math.min(text.length, at + RUN);
      for (let end = at + SHORTEST; end <= last && this.shortest.has(text.slice(end - SHORTEST, end)); end++) {
        const piece = text.slice(at, end);
        const isFound =
          piece.length === RUN
            ? this.runs.has(piece)
            : this.words.has(piece) || (isEdge(text, at) && isEdge(text, end));
        if (!isFound) continue;
        const said = original.slice(at, end);
        const [start, { length }] = [at + said.search(/\S|$/), said.trim()];
        if (length >= SHORTEST && !PUNCTUATION.test(said)) spans.push([start, start + length]);
      }
    }
    return spans.filter((span) => !this.isPublic(original.slice(...span)));
  }
}

function isEdge(text: string, at: number): boolean {
  return !LETTER.test(text.charAt(at - 1)) || !LETTER.test(text.charAt(at));
}

function fromBase64(word: string): string {
  return [0, 1, 2, 3].map((shift) => Buffer.from(word.slice(shift), 'base64')).join('\n');
}

function fromHex(code: string): string {
  const digits = code.replace(/0x|[^\da-f]/gi, '');
  return [digits, digits.slice(1)].map((one) => Buffer.from(one, 'hex')).join('\n');
}

/** JSON gives each byte of a typed array its number as a key. */
function fromDecimal(code: string): string {
  return Buffer.from(
    code
      .replace(/"\d+":/g, '')
      .split(/[ ,]+/)
      .map(Number),
  ).toString();
}
