import { tidy } from './parse.js';

export type KeyPath = readonly PropertyKey[];

/** A comment, the start of a string of any of the four kinds, a bare word, or one other character. */
const TOKEN = /#[^\r\n]*|"{3}|'{3}|[\w-]+|[^ \t\r]/g;
const STRING_ENDS: Readonly<Record<string, RegExp>> = {
  '"': /\\[^]|"/g,
  "'": /'/g,
  '"""': /\\[^]|"{3,5}/g,
  "'''": /'{3,5}/g,
};
const ESCAPE = /\\(?:u([\da-fA-F]{4})|U([\da-fA-F]{8})|([^]))/g;
const ESCAPED: Readonly<Record<string, string>> = { b: '\b', t: '\t', n: '\n', f: '\f', r: '\r' };

interface Token {
  readonly text: string;
  readonly line: number;
  readonly start: number;
}

export interface Extent {
  readonly start: number;
  readonly end: number;
}

/** A table, a list or a value, with the line that first names it. */
interface Place {
  readonly line: number | undefined;
  inside?: Map<PropertyKey, Place>;
  /** Of an array of tables: the one that later headers go on from. */
  latest?: Place;
  /** Of a value that is no list and no table. */
  extent?: Extent;
}

/**
 * The line of a valid TOML document on which `path` is written, or else that of the nearest thing around it.
 * The parser keeps no positions, so this goes over the text again, once the first line is asked for.
 */
export function lineFinder(text: string): (path: KeyPath) => number | undefined {
  let top: Place | undefined;
  return (path) => {
    let place = (top ??= new KeyScanner(tidy(text)).scan());
    for (const key of path) {
      const inner = place.inside?.get(key);
      if (!inner) break;
      place = inner;
    }
    return place.line;
  };
}

/** Where the single value at `path` stands in a valid TOML document. */
export function extentInToml(text: string, path: KeyPath): Extent | undefined {
  return path.reduce<Place | undefined>((place, key) => place?.inside?.get(key), new KeyScanner(text).scan())?.extent;
}

function* tokensOf(source: string): Generator<Token, undefined> {
  const pattern = new RegExp(TOKEN);
  let line = 1;
  for (let found; (found = pattern.exec(source));) {
    const ends = Object.hasOwn(STRING_ENDS, found[0]) ? STRING_ENDS[found[0]] : undefined;
    if (ends) pattern.lastIndex = endOfString(source, pattern.lastIndex, ends);
    const text = source.slice(found.index, pattern.lastIndex);
    if (!text.startsWith('#')) yield { text, line, start: found.index };
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) line++;
  }
  return undefined;
}

function endOfString(source: string, from: number, ends: RegExp): number {
  ends.lastIndex = from;
  for (let found; (found = ends.exec(source));) if (!found[0].startsWith('\\')) return ends.lastIndex;
  return source.length;
}

function keyOf({ text }: Token): string {
  if (!text.startsWith('"')) return text.startsWith("'") ? text.slice(1, -1) : text;
  return text.slice(1, -1).replace(ESCAPE, (_, short?: string, long?: string, letter: string = '') => {
    const digits = short ?? long;
    return digits ? String.fromCodePoint(parseInt(digits, 16)) : (ESCAPED[letter] ?? letter);
  });
}

function enter(place: Place, key: PropertyKey, line: number): Place {
  const inner = place.inside?.get(key) ?? { line };
  (place.inside ??= new Map()).set(key, inner);
  return inner;
}

class KeyScanner {
  readonly #tokens: Generator<Token, undefined>;
  #next: Token | undefined;

  constructor(source: string) {
    this.#tokens = tokensOf(source);
    this.#advance();
  }

  scan(): Place {
    const top: Place = { line: undefined };
    let table = top;
    while (this.#next) {
      if (this.#take('\n') || this.#take(']')) continue;
      if (this.#take('[')) table = this.#header(top, this.#next.line);
      else this.#pair(table);
    }
    return top;
  }

  #header(top: Place, line: number): Place {
    const isArray = this.#take('[');
    const place = this.#key(top);
    if (isArray) place.latest = enter(place, place.inside?.size ?? 0, line);
    return place.latest ?? place;
  }

  #pair(table: Place): void {
    const place = this.#key(table);
    this.#take('=');
    this.#value(place);
  }

  #value(place: Place): void {
    const close = this.#take('[') ? ']' : this.#take('{') ? '}' : undefined;
    if (!close) {
      const start = this.#next?.start ?? 0;
      let last: Token | undefined;
      do last = this.#advance();
      while (!/^[\n,\]}]/.test(this.#next?.text ?? '\n'));
      place.extent = last && { start, end: last.start + last.text.length };
      return;
    }
    for (let index = 0; this.#next && !this.#take(close);) {
      if (this.#take('\n') || this.#take(',')) continue;
      if (close === '}') this.#pair(place);
      else this.#value(enter(place, index++, this.#next.line));
    }
  }

  /** Reads a dotted key, and gives the place that it names. */
  #key(from: Place): Place {
    let place = from;
    do {
      const token = this.#advance();
      if (token) place = enter(place.latest ?? place, keyOf(token), token.line);
    } while (this.#take('.'));
    return place;
  }

  #take(text: string): boolean {
    return this.#next?.text === text && this.#advance() !== undefined;
  }

  #advance(): Token | undefined {
    const token = this.#next;
    this.#next = this.#tokens.next().value;
    return token;
  }
}
