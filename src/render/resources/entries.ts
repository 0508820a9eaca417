/** Reads a resource's file as a list of keys and values, whether it is JSON or the older HCL that these files are in. */
import { FileError, type Position } from '../../model/errors.js';
import { inFile, positionFinder } from '../edits.js';
import { textOf } from '../hcl/literal.js';
import { type Scan, scan, type Token } from '../hcl/scan.js';
import { isObject, readJson, refuseRepeatedKeys, startsAsJsonObject } from '../json.js';

export type Datum =
  | { readonly is: 'text' | 'number' | 'flag'; readonly text: string }
  | { readonly is: 'list'; readonly items: readonly Datum[] }
  | { readonly is: 'object'; readonly entries: readonly Entry[] };

export interface Entry {
  readonly key: string;
  readonly labels: readonly string[];
  readonly value: Datum;
  readonly position: Position;
}

const ESCAPE = /\$\{[^{}]*\}|\\(?:u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)/g;

export function readEntries(file: string, text: string): Entry[] {
  if (!startsAsJsonObject(text) && !/\.json$/i.test(file)) return new HclReader(file, scan(text)).read();
  const { data } = readJson(text, inFile(file));
  if (!isObject(data)) throw new FileError({ file }, 'it must be one JSON object', 'Give each resource a file.');
  refuseRepeatedKeys(text, inFile(file));
  return entriesOf(data, { file });
}

function entriesOf(data: Record<string, unknown>, position: Position): Entry[] {
  const datumOf = (value: unknown): Datum => {
    if (Array.isArray(value)) return { is: 'list', items: value.map(datumOf) };
    if (isObject(value)) return { is: 'object', entries: entriesOf(value, position) };
    const is = typeof value === 'string' ? 'text' : typeof value === 'number' ? 'number' : 'flag';
    return { is, text: String(value) };
  };
  return Object.entries(data).flatMap(([key, value]) =>
    value === null ? [] : { key, labels: [], value: datumOf(value), position },
  );
}

/** Keys may be quoted and commas may part entries. Nothing is evaluated, so `${x}` is just text. */
class HclReader {
  private readonly at: (offset: number) => Position;
  private index = 0;

  constructor(
    file: string,
    private readonly scanned: Scan,
  ) {
    this.at = positionFinder(scanned.source, inFile(file));
  }

  read(): Entry[] {
    const { error, tokens } = this.scanned;
    if (error) throw new FileError(this.at(error.offset), error.message);
    return this.upTo(tokens.length, () => this.entry());
  }

  private upTo<T>(end: number, one: () => T): T[] {
    const found: T[] = [];
    while (this.index < end) {
      if (['\n', ','].includes(this.peek()?.text ?? '')) this.index++;
      else found.push(one());
    }
    this.index = end + 1;
    return found;
  }

  private entry(): Entry {
    const position = this.at(this.peek()?.start ?? 0);
    const words: string[] = [];
    for (let word; (word = this.word()) !== undefined;) words.push(word);
    const [key, ...labels] = words;
    const isAttribute = this.peek()?.text === '=' && labels.length === 0;
    if (isAttribute) this.index++;
    if (key === undefined || !(isAttribute || this.peek()?.text === '{')) {
      throw new FileError(position, 'expected `name = value` or a block');
    }
    return { key, labels, value: this.value(position), position };
  }

  /** A bare key may have dots in it. */
  private word(): string | undefined {
    const first = this.peek();
    if (first?.text === '"') return this.string(first);
    if (first?.kind !== 'name') return undefined;
    let { end } = first;
    for (let next; (next = this.scanned.tokens[++this.index]) && next.start === end && /^[\w.-]/.test(next.text);) {
      end = next.end;
    }
    return this.scanned.source.slice(first.start, end);
  }

  private value(position: Position): Datum {
    const token = this.peek();
    if (token?.text === '"') return { is: 'text', text: this.string(token) };
    this.index++;
    if (token?.text === '{') return { is: 'object', entries: this.upTo(token.last, () => this.entry()) };
    if (token?.text === '[') return { is: 'list', items: this.upTo(token.last, () => this.value(position)) };
    if (token?.kind === 'number') return { is: 'number', text: token.text };
    if (token?.text === 'true' || token?.text === 'false') return { is: 'flag', text: token.text };
    throw new FileError(
      position,
      'expected a plain value',
      'Put text in quotes. This file has no variables or functions.',
    );
  }

  private string(token: Token): string {
    const { source, tokens } = this.scanned;
    const raw = source.slice(token.start, tokens[token.last]?.end);
    this.index = token.last + 1;
    // `textOf` reads today's HCL, in which a doubled sign stands for a single one.
    const plain = (text: string): string => textOf(text, { ...token, start: 0, end: text.length });
    if (!raw.startsWith('"'))
      return plain(raw.replace(/[$%]{2}\{/g, (signs) => (signs[0] === signs[1] ? signs[0] + signs : signs)));
    return raw.slice(1, -1).replace(ESCAPE, (escape) => {
      const meant = escape.startsWith('$') ? escape : plain(`"${escape}"`);
      if (escape.startsWith('$') || meant !== escape) return meant;
      throw new FileError(this.at(token.start), 'this string has a bad escape', 'Write a backslash as two.');
    });
  }

  private peek(): Token | undefined {
    return this.scanned.tokens[this.index];
  }
}
