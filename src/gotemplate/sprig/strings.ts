import { randomInt } from 'node:crypto';
import { posix } from 'node:path';
import { quote, show } from '../format.js';
import { COST, LIMITS, Mistake, checkListLength, checkTextLength, joinWithin, type Budget } from '../limits.js';
import { compareStrings, sliceBytes, type Dict, type GoValue } from '../values.js';
import {
  fn,
  slow,
  typed,
  unrepeatable,
  type Context,
  type FunctionTable,
  type TemplateFunction,
} from '../functions.js';

const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
const DIGITS = '0123456789';
const PRINTABLE = String.fromCharCode(...Array.from({ length: 95 }, (_, index) => index + 32));

const trimAll = slow(
  fn(['string', 'string'], (characters, text) => {
    const cut = new Set(characters);
    return trimWhile(text, (rune) => cut.has(rune));
  }),
);

const PATHS = {
  base: fn(['string'], (path) => posix.basename(path) || (path ? '/' : '.')),
  dir: slow(fn(['string'], (path) => cleanPath(path.slice(0, path.lastIndexOf('/') + 1)))),
  ext: fn(['string'], (path) =>
    path.lastIndexOf('.') > path.lastIndexOf('/') ? path.slice(path.lastIndexOf('.')) : '',
  ),
  clean: slow(fn(['string'], cleanPath)),
  isAbs: fn(['string'], (path) => path.startsWith('/')),
};

/** Sprig's functions for strings and paths. */
export const STRINGS: FunctionTable = {
  upper: slow(fn(['string'], upper)),
  lower: slow(fn(['string'], lower)),
  trim: slow(fn(['string'], (text) => trimWhile(text, (rune) => /\p{White_Space}/u.test(rune)))),
  trimAll,
  trimall: trimAll,
  trimPrefix: fn(['string', 'string'], (prefix, text) => (text.startsWith(prefix) ? text.slice(prefix.length) : text)),
  trimSuffix: fn(['string', 'string'], (suffix, text) =>
    text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text,
  ),
  nospace: slow(fn(['string'], (text) => text.replace(/\p{White_Space}/gu, ''))),
  contains: fn(['string', 'string'], (part, text, { budget }) => {
    budget.search(text, part);
    return text.includes(part);
  }),
  hasPrefix: fn(['string', 'string'], (prefix, text) => text.startsWith(prefix)),
  hasSuffix: fn(['string', 'string'], (suffix, text) => text.endsWith(suffix)),
  replace: fn(['string', 'string', 'string'], (from, to, text, context) => replaceAll(text, from, to, context)),
  repeat: fn(['int', 'string'], repeat),
  substr: fn(['int', 'int', 'string'], (start, end, text) => {
    const length = Buffer.byteLength(text);
    const stop = start >= 0 && (end < 0 || end > length) ? length : end;
    if (Math.max(start, 0) > stop || stop > length)
      throw new Mistake(`${start} to ${end} is outside a text of ${length} bytes`);
    return sliceBytes(text, Math.max(start, 0), stop);
  }),
  trunc: fn(['int', 'string'], (length, text) => (length < 0 ? sliceBytes(text, length) : sliceBytes(text, 0, length))),
  indent: fn(['int', 'string'], indent),
  nindent: fn(['int', 'string'], (spaces, text, context) => `\n${indent(spaces, text, context)}`),
  quote: slow(fn(['...any'], (values) => joinWithin(textsOf(values), (text) => quote(text), ' '))),
  squote: fn(['...any'], (values) => joinWithin(textsOf(values), (text) => `'${text}'`, ' ')),
  cat: fn(['...any'], (values) => textsOf(values).join(' ')),
  plural: fn(['string', 'string', 'int'], (one, many, count) => (count === 1 ? one : many)),
  toString: fn(['any'], show),
  toStrings: typed('string', fn(['any'], textsOf)),
  join: fn(['string', 'any'], (separator, items) => joinWithin(textsOf(items), (text) => text, separator)),
  sortAlpha: typed(
    'string',
    fn(['any'], (items) => (Array.isArray(items) ? textsOf(items).sort(compareStrings) : [show(items)])),
  ),
  splitList: typed(
    'string',
    fn(['string', 'string'], (separator, text, { budget }) => split(text, separator, budget)),
  ),
  split: fn(['string', 'string'], (separator, text, { budget }) => {
    const parts = split(text, separator, budget);
    budget.spend(parts.length * COST.step);
    return numbered(parts);
  }),
  splitn: fn(['string', 'int', 'string'], (separator, most, text, { budget }) => {
    const parts = most === 0 ? [] : split(text, separator, budget);
    budget.spend(parts.length * COST.step);
    if (most > 0 && parts.length > most) parts.push(parts.splice(most - 1).join(separator));
    return numbered(parts);
  }),

  randAlpha: randomText(LETTERS),
  randAlphaNum: randomText(LETTERS + DIGITS),
  randNumeric: randomText(DIGITS),
  randAscii: randomText(PRINTABLE),
  shuffle: unrepeatable(
    fn(['string'], (text, { budget }) => {
      budget.spend(text.length * COST.step);
      const keyed = split(text, '', budget).map((rune) => ({ rune, key: Math.random() }));
      return keyed
        .sort((a, b) => a.key - b.key)
        .map(({ rune }) => rune)
        .join('');
    }),
  ),

  ...PATHS,
  osBase: PATHS.base,
  osDir: PATHS.dir,
  osExt: PATHS.ext,
  osClean: PATHS.clean,
  osIsAbs: PATHS.isAbs,
};

/** Go changes case a character at a time, so "ß" stays and a final "Σ" is like any other. */
function changeCase(text: string, change: (text: string) => string): string {
  const whole = change(text);
  if (whole.length === text.length && !text.includes('Σ')) return whole;
  return text.replace(/[ -~]+|[^]/gu, (part) => (change(part).length === part.length ? change(part) : part));
}

export function upper(text: string): string {
  return changeCase(text, (part) => part.toUpperCase());
}

export function lower(text: string): string {
  return changeCase(text, (part) => part.toLowerCase());
}

export function replaceAll(text: string, from: string, to: string, { budget }: Context): string {
  budget.search(text, from);
  budget.spend(from === '' ? text.length * COST.element : 0);
  const parts = from === '' ? ['', ...text, ''] : text.split(from);
  budget.spend(parts.length * COST.character);
  checkTextLength(text.length + (parts.length - 1) * (to.length - from.length));
  return parts.join(to);
}

function repeat(count: number, text: string): string {
  if (count < 0) throw new Mistake('the count is negative');
  checkTextLength(count * text.length);
  return text && text.repeat(count);
}

function indent(spaces: number, text: string, context: Context): string {
  const margin = repeat(spaces, ' ');
  return margin + replaceAll(text, '\n', `\n${margin}`, context);
}

function trimWhile(text: string, goes: (rune: string) => boolean): string {
  let [start, end, at] = [-1, 0, 0];
  for (const rune of text) {
    if (!goes(rune)) [start, end] = [start < 0 ? at : start, at + rune.length];
    at += rune.length;
  }
  return start < 0 ? '' : text.slice(start, end);
}

/** Sprig leaves nils out, and takes anything but a list as a list of one. */
function textsOf(items: GoValue): string[] {
  return (Array.isArray(items) ? items : [items]).filter((item) => item != null).map(show);
}

function split(text: string, separator: string, budget: Budget): string[] {
  budget.search(text, separator);
  // This much is enough to be refused.
  const most = LIMITS.listLength + 1;
  const parts = separator === '' ? [...text.slice(0, 2 * most)] : text.split(separator, most);
  budget.spend(parts.length * COST.element);
  checkListLength(parts.length);
  return parts;
}

/** Go's map of strings, in which a missing key reads as "" and not as `<no value>`. */
class StringMap extends Map<string, GoValue> {
  override get(key: string): GoValue {
    return super.get(key) ?? '';
  }
}

function numbered(parts: readonly string[]): Dict {
  return new StringMap(parts.map((part, index) => [`_${index}`, part]));
}

function randomText(alphabet: string): TemplateFunction {
  return unrepeatable(
    fn(['int'], (length, { budget }) => {
      checkListLength(length);
      budget.spend(Math.max(0, length) * COST.element);
      return Array.from({ length }, () => alphabet.charAt(randomInt(alphabet.length))).join('');
    }),
  );
}

/** Go's path.Clean. Node's `normalize` takes quadratic time on a run of `../`. */
function cleanPath(path: string): string {
  const root = path.startsWith('/') ? '/' : '';
  const names: string[] = [];
  for (const name of path.split('/')) {
    if (name === '..' && (root || (names.at(-1) ?? '..') !== '..')) names.pop();
    else if (name !== '' && name !== '.') names.push(name);
  }
  return root + names.join('/') || '.';
}
