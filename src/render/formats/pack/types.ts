/** The types of a pack's variables, and HCL's rules for converting a value to one. */
import { FileError } from '../../../model/errors.js';
import type { Value, Variables } from '../../../model/project.js';
import { stableJson } from '../../../model/stable-json.js';
import { compareText, nearest, truncate } from '../../../model/text.js';
import { literalOf, numberOf, split, textOf } from '../../hcl/literal.js';
import type { Span } from '../../hcl/scan.js';
import { isTypoOf } from '../../typos.js';
import type { HclDocument } from './document.js';

export type Type =
  | { readonly is: 'string' | 'number' | 'bool' | 'any' }
  | { readonly is: 'list' | 'set' | 'map'; readonly of: Type }
  | { readonly is: 'tuple'; readonly of: readonly Type[] }
  | { readonly is: 'object'; readonly of: ReadonlyMap<string, Attribute> };

interface Attribute {
  readonly type: Type;
  /** Set for an optional one. */
  readonly fallback?: Value;
}

export const ANY: Type = { is: 'any' };

export function readType(document: HclDocument, span: Span): Type {
  const { name, args } = callIn(document, span);
  const [first, second] = args ?? [];
  const opener = first && document.scan.tokens[first.from];
  if (!args && (name === 'string' || name === 'number' || name === 'bool' || name === 'any')) return { is: name };
  if (!first || second) throw notType(document, span);
  if (name === 'list' || name === 'set' || name === 'map') return { is: name, of: readType(document, first) };
  if (opener?.last !== first.to - 1) throw notType(document, span);
  const inside = { from: first.from + 1, to: opener.last };
  if (name === 'tuple' && opener.text === '[') {
    return { is: name, of: split(document.scan, inside, [',']).map((part) => readType(document, part)) };
  }
  if (name !== 'object' || opener.text !== '{') throw notType(document, span);
  return {
    is: name,
    of: new Map(split(document.scan, inside, [',', '\n']).map((part) => readAttribute(document, part))),
  };
}

function readAttribute(document: HclDocument, span: Span): [string, Attribute] {
  const { scan } = document;
  const [key, sign] = [scan.tokens[span.from], scan.tokens[span.from + 1]?.text];
  if ((key?.kind !== 'name' && key?.kind !== 'text') || (sign !== '=' && sign !== ':')) throw notType(document, span);
  const label = key.kind === 'name' ? key.text : textOf(scan.source, key);
  const rest = { from: span.from + 2, to: span.to };
  const { name, args: [inner, written, extra] = [] } = callIn(document, rest);
  if (name !== 'optional') return [label, { type: readType(document, rest) }];
  const fallback = written ? literalOf(scan, written) : null;
  if (!inner || extra || fallback === undefined) throw notType(document, rest);
  return [label, { type: readType(document, inner), fallback }];
}

/** A bare name has no `args`. What is neither that nor a call has no name. */
function callIn({ scan }: HclDocument, { from, to }: Span): { name: string; args?: Span[] } {
  const [head, next] = [scan.tokens[from], scan.tokens[from + 1]];
  if (head?.kind !== 'name' || from >= to) return { name: '' };
  if (to === from + 1) return { name: head.text };
  if (next?.text !== '(' || next.last !== to - 1) return { name: '' };
  return { name: head.text, args: split(scan, { from: from + 2, to: next.last }, [',']) };
}

function notType({ scan, at }: HclDocument, { from }: Span): FileError {
  const hint = 'Write one such as string, number, bool, list(string) or object({ name = string }), without quotes.';
  return new FileError(at(scan.tokens[from]?.start ?? 0), 'this is not a type', hint);
}

/** Its message starts with the name of the part that does not fit, and never quotes a value. */
export class Mismatch extends Error {}

export interface Conversion {
  /** Whether a set is sorted. Nomad Pack does that to defaults and flags, and not to the values of a file. */
  readonly isExact: boolean;
  /** Published packs have defaults with attributes that their types lack. Those are dropped, unless they look like slips. */
  readonly isDefault: boolean;
  /** Whether messages may name the keys of the value. */
  readonly isPublic: boolean;
  /** Is told of each part of the result, and may throw. Optional attributes can make much of little. */
  count(part: Value): void;
}

const NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const WANTED = { string: 'a string', number: 'a number', bool: 'true or false', map: 'a map', object: 'an object' };

/** `name` is what a `Mismatch` calls the value. Null fits every type. */
export function convert(value: Value, type: Type, name: string, how: Conversion): Value {
  how.count(value);
  if (value === null) return value;
  if (type.is === 'any')
    return typeof value === 'object'
      ? convert(value, { is: isList(value) ? 'list' : 'map', of: ANY }, name, how)
      : value;
  if (typeof value !== 'object') {
    const text = String(value);
    if (type.is === 'string') return text;
    if (type.is === 'number' && NUMBER.test(text) && Number.isFinite(Number(text))) return numberOf(text);
    if (type.is === 'bool' && typeof value !== 'number' && /^(?:true|false|1|0)$/.test(text)) return /^[t1]/.test(text);
  } else if (isList(value)) {
    if (type.is === 'list' || type.is === 'set') {
      const items = value.map((item, index) => convert(item, type.of, `${name}[${index}]`, how));
      return type.is === 'set' && how.isExact ? asSet(items) : items;
    }
    if (type.is === 'tuple' && type.of.length === value.length) {
      return value.map((item, index) => convert(item, type.of[index] ?? ANY, `${name}[${index}]`, how));
    }
  } else if (type.is === 'map') {
    const label = (key: string): string => `${name}.${how.isPublic ? truncate(key, 60) : '*'}`;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, convert(item, type.of, label(key), how)]),
    );
  } else if (type.is === 'object') return convertObject(value, type.of, name, how);
  throw new Mismatch(`"${name}" must be ${wanted(type)}, and is ${kindOf(value)}`);
}

function convertObject(value: Variables, types: ReadonlyMap<string, Attribute>, name: string, how: Conversion): Value {
  const extra = Object.entries(value).filter(([key]) => !types.has(key));
  const declared = [...types].map(([key, { type, fallback }]): [string, Value] => {
    const given = Object.hasOwn(value, key) ? value[key] : fallback;
    if (given !== undefined) return [key, convert(given ?? fallback ?? null, type, `${name}.${key}`, how)];
    const slip = how.isPublic && nearest(key, new Map(extra).keys());
    throw new Mismatch(`"${name}" lacks the attribute "${key}"${slip ? `, and has "${slip}"` : ''}`);
  });
  const unset = [...types.keys()].filter((key) => !Object.hasOwn(value, key));
  const [stray] = extra.find(([key]) => !how.isDefault || unset.some((one) => isTypoOf(key, one))) ?? [];
  if (stray === undefined) return Object.fromEntries(declared);
  if (!how.isPublic) throw new Mismatch(`"${name}" has an attribute that its type lacks`);
  const meant = nearest(stray, unset);
  throw new Mismatch(
    `"${name}" has the attribute "${truncate(stray, 60)}", which its type lacks${meant ? `, and not "${meant}"` : ''}`,
  );
}

function asSet(items: readonly Value[]): Value[] {
  const order = (a: Value, b: Value): number =>
    typeof a === 'number' && typeof b === 'number' ? a - b : compareText(textFor(a), textFor(b));
  return [...new Map(items.map((item) => [textFor(item), item])).values()].sort(order);
}

function textFor(value: Value): string {
  return typeof value === 'string' ? value : stableJson([value]);
}

function isList(value: Value): value is readonly Value[] {
  return Array.isArray(value);
}

function wanted(type: Type): string {
  if (type.is === 'tuple') return `a list of ${type.of.length}`;
  return type.is === 'list' || type.is === 'set' || type.is === 'any' ? 'a list' : WANTED[type.is];
}

function kindOf(value: Value): string {
  if (typeof value === 'object') return isList(value) ? `a list of ${value.length}` : 'an object';
  return typeof value === 'boolean' ? 'a boolean' : `a ${typeof value}`;
}
