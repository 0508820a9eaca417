import { show, sprint } from './format.js';
import { Mistake } from './limits.js';
import { sprintf } from './printf.js';
import { GoTime } from './time.js';
import { Whole, compareStrings, isTrue, plain, typeName, type GoValue } from './values.js';
import { fn, slow, type Context, type FunctionTable } from './functions.js';

const HTML: Readonly<Record<string, string>> = {
  '"': '&#34;',
  "'": '&#39;',
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '\0': '\ufffd',
};

/** The functions of text/template itself. */
export const BUILTINS: FunctionTable = {
  not: fn(['ref'], (value) => !isTrue(value)),
  len: fn(['ref'], lengthOf),
  index: fn(['ref', '...any'], (holder, keys, context) => {
    if (holder == null) throw new Mistake('the first argument is not set');
    return keys.reduce((value: GoValue, key) => itemAt(value, key, context), holder);
  }),
  call: fn(['ref', '...ref'], (callee) => {
    throw new Mistake(`a value of type ${typeName(callee)} is not a function`);
  }),

  eq: fn(['any', 'any', '...any'], (left, right, more) => [right, ...more].some((other) => equal(left, other))),
  ne: fn(['any', 'any'], (left, right) => !equal(left, right)),
  lt: fn(['any', 'any'], less),
  le: fn(['any', 'any'], (left, right) => less(left, right) || equal(left, right)),
  gt: fn(['any', 'any'], (left, right) => !less(left, right) && !equal(left, right)),
  ge: fn(['any', 'any'], (left, right) => !less(left, right)),

  print: fn(['...any'], sprint),
  println: fn(['...any'], (values) => `${values.map(show).join(' ')}\n`),
  printf: fn(['string', '...any'], (layout, values, { budget }) => sprintf(layout, values, budget)),

  html: slow(fn(['...any'], (values) => printed(values).replace(/["'&<>\0]/g, (character) => HTML[character] ?? ''))),
  js: slow(
    fn(['...any'], (values) =>
      printed(values).replace(/[\\'"<>&=]|[^ \x7f\p{L}\p{M}\p{N}\p{P}\p{S}]/gu, escapeForScript),
    ),
  ),
  urlquery: slow(
    fn(['...any'], (values) =>
      encodeURIComponent(Buffer.from(printed(values)).toString())
        .replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`)
        .replaceAll('%20', '+'),
    ),
  ),
};

function printed(values: readonly GoValue[]): string {
  return sprint(values.map((value) => value ?? '<no value>'));
}

function escapeForScript(character: string): string {
  if (`\\'"`.includes(character)) return `\\${character}`;
  return `\\u${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}`;
}

function lengthOf(value: GoValue, { budget }: Context): bigint {
  if (Array.isArray(value)) return BigInt(value.length);
  if (value instanceof Map) return BigInt(value.size);
  if (typeof value !== 'string') throw new Mistake(`a value of type ${typeName(value)} has no length`);
  budget.spend(value.length);
  return BigInt(Buffer.byteLength(value));
}

function itemAt(holder: GoValue, given: GoValue, { budget }: Context): GoValue {
  const key = plain(given);
  // YAML allows numbers as keys, and they arrive here as text.
  if (holder instanceof Map && (typeof key === 'string' || typeof key === 'bigint')) return holder.get(String(key));
  if (typeof key !== 'bigint' || !(typeof holder === 'string' || Array.isArray(holder))) {
    throw new Mistake(`cannot index a value of type ${typeName(holder)} with one of type ${typeName(key)}`);
  }
  if (typeof holder === 'string') budget.spend(holder.length);
  const items = typeof holder === 'string' ? Buffer.from(holder) : holder;
  if (key < 0 || key >= items.length) throw new Mistake(`there is no item ${key} among ${items.length}`);
  return Array.isArray(items) ? items[Number(key)] : BigInt(items.readUInt8(Number(key)));
}

/** Both operands, which must have one type. */
function alike(left: GoValue, right: GoValue): [GoValue, GoValue] {
  const beside = (value: GoValue, other: GoValue): GoValue =>
    value instanceof Whole && typeof other === 'number' ? Number(value.int) : plain(value);
  const [a, b] = [beside(left, right), beside(right, left)];
  if (typeName(a) !== typeName(b)) throw new Mistake(`cannot compare ${typeName(a)} with ${typeName(b)}`);
  return [a, b];
}

function equal(left: GoValue, right: GoValue): boolean {
  if (left == null || right == null) return left == null && right == null;
  const [a, b] = alike(left, right);
  if (a instanceof GoTime && b instanceof GoTime) return a.ms === b.ms;
  if (typeof a === 'object') throw new Mistake(`cannot compare values of type ${typeName(a)}; use deepEqual`);
  return a === b;
}

function less(left: GoValue, right: GoValue): boolean {
  const [a, b] = alike(left, right);
  if (typeof a === 'string') return compareStrings(a, b as string) < 0;
  if (typeof a === 'bigint' || typeof a === 'number') return a < (b as bigint | number);
  throw new Mistake(`values of type ${typeName(a)} have no order`);
}
