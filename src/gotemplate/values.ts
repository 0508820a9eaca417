import type { Value } from '../model/project.js';
import { COST, checkNesting, type Budget } from './limits.js';
import { GoTime } from './time.js';

/**
 * A value as Go sees it: a bigint is an int and a number is a float64. Null is a nil inside a map or list, or a missing
 * key; undefined is what a pipeline makes of it. Maps are Maps, so no name in a template can reach a JavaScript property.
 */
export type GoValue = undefined | null | boolean | bigint | number | string | Whole | GoTime | GoValue[] | Dict;

export type Dict = Map<string, GoValue>;

/**
 * A whole number among the variables. Go reads one as an int from YAML and as a float64 from JSON, and templates
 * were written for either. So it is an int, except where it is compared with a float or printed with a float's verb.
 */
export class Whole {
  constructor(readonly int: bigint) {}
}

export function plain(value: GoValue): Exclude<GoValue, Whole> {
  return value instanceof Whole ? value.int : value;
}

/** The Go type of a list's items. Most lists take any value, and have none. */
export type ItemType = 'string' | 'int' | '[]interface {}';

const itemTypes = new WeakMap<GoValue[], ItemType>();

export function itemTypeOf(list: GoValue[]): ItemType | undefined {
  return itemTypes.get(list);
}

/** Gives a new list its type. A copy has none, as with most of Sprig's functions for lists. */
export function listOf(type: ItemType | undefined, list: GoValue[]): GoValue[] {
  if (type) itemTypes.set(list, type);
  return list;
}

/** Go's integers wrap around. */
export function int64(value: bigint): bigint {
  return BigInt.asIntN(64, value);
}

/** JSON-like data as Go values. `number` says what becomes of each number. */
export function fromData(data: Value, number: (value: number) => GoValue, depth = 0): GoValue {
  checkNesting(depth);
  if (typeof data === 'number') return number(data);
  if (typeof data !== 'object' || data === null) return data;
  if (Array.isArray(data)) return data.map((item: Value) => fromData(item, number, depth + 1));
  return new Map(Object.entries(data).map(([key, item]) => [key, fromData(item, number, depth + 1)]));
}

export function isTrue(given: GoValue): boolean {
  const value = plain(given);
  if (Array.isArray(value)) return value.length > 0;
  if (value instanceof Map) return value.size > 0;
  return typeof value === 'number' ? value !== 0 : Boolean(value);
}

export function typeName(given: GoValue): string {
  const value = plain(given);
  if (value == null) return '<nil>';
  if (Array.isArray(value)) return `[]${itemTypeOf(value) ?? 'interface {}'}`;
  if (value instanceof Map) return 'map[string]interface {}';
  if (value instanceof GoTime) return 'time.Time';
  if (typeof value === 'string') return 'string';
  return typeof value === 'boolean' ? 'bool' : typeof value === 'bigint' ? 'int' : 'float64';
}

export function deepEqual(left: GoValue, right: GoValue): boolean {
  if (left instanceof Whole && typeof right === 'number') return Number(left.int) === right;
  if (right instanceof Whole) return left instanceof Whole ? left.int === right.int : deepEqual(right, left);
  if (Array.isArray(left) && Array.isArray(right)) {
    return left.length === right.length && left.every((item, index) => deepEqual(item, right[index]));
  }
  if (left instanceof Map && right instanceof Map) {
    return (
      left.size === right.size && [...left].every(([key, item]) => right.has(key) && deepEqual(item, right.get(key)))
    );
  }
  if (left instanceof GoTime && right instanceof GoTime) return left.ms === right.ms;
  return (plain(left) ?? null) === (right ?? null);
}

/** Go orders strings by their UTF-8 bytes, which is by code point and not by UTF-16 unit. */
export function compareStrings(a: string, b: string): number {
  if (a === b) return 0;
  let index = 0;
  while (a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}

export function sortedEntries(dict: Dict): [string, GoValue][] {
  return [...dict].sort(([a], [b]) => compareStrings(a, b));
}

/** Go cuts strings by byte. */
export function sliceBytes(text: string, start: number, end?: number): string {
  return Buffer.from(text).subarray(start, end).toString();
}

interface Prices {
  readonly perCharacter?: number;
  readonly perFloat?: number;
}

/** Pays for a walk over all of `value`. A value that contains itself, or one list a billion times, is refused here. */
export function weigh(value: GoValue, budget: Budget, { perCharacter = 1, perFloat = COST.step }: Prices = {}): void {
  const walk = (item: GoValue, depth: number): void => {
    checkNesting(depth);
    // What lies deep is copied, and indented, once for each level around it.
    budget.spend(costOf(item, { perCharacter, perFloat }) * (1 + (depth >> 3)) + depth);
    if (Array.isArray(item)) for (const inner of item) walk(inner, depth + 1);
    if (!(item instanceof Map)) return;
    for (const [key, inner] of item) {
      budget.spend(COST.step + key.length * perCharacter);
      walk(inner, depth + 1);
    }
  };
  walk(value, 0);
}

/** Of printing it, less what it contains. */
function costOf(value: GoValue, { perCharacter, perFloat }: Required<Prices>): number {
  if (typeof value === 'string') return COST.element + value.length * perCharacter;
  return value instanceof GoTime ? COST.zone : typeof value === 'number' ? perFloat : COST.element;
}
