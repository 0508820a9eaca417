import { Mistake, type Budget } from '../limits.js';
import { deepEqual, isTrue, itemTypeOf, listOf, weigh, type GoValue } from '../values.js';
import { fn, typed, type FunctionTable } from '../functions.js';
import { toInt } from './maths.js';

const list = fn(['...ref'], (items) => items);
const append = fn(['listRef', 'ref'], (items, item) => [...items, item]);

/** Sprig's functions for lists. None of them changes its argument. */
export const LISTS: FunctionTable = {
  list,
  tuple: list,
  append,
  push: append,
  prepend: fn(['listRef', 'ref'], (items, item) => [item, ...items]),
  concat: fn(['...list'], (lists) => lists.flat()),
  first: fn(['listRef'], (items) => items[0]),
  last: fn(['listRef'], (items) => items.at(-1)),
  rest: fn(['listRef'], (items) => items.slice(1)),
  initial: fn(['listRef'], (items) => items.slice(0, -1)),
  reverse: fn(['list'], (items) => items.toReversed()),
  compact: fn(['list'], (items) => items.filter(isTrue)),
  uniq: fn(['list'], (items, { budget }) => {
    const kept: GoValue[] = [];
    for (const item of items) if (!includes(kept, item, budget)) kept.push(item);
    return kept;
  }),
  without: fn(['list', '...any'], (items, unwanted, { budget }) =>
    items.filter((item) => !includes(unwanted, item, budget)),
  ),
  has: fn(['any', 'any'], (item, items) => {
    if (items != null && !Array.isArray(items)) throw new Mistake('argument 2 must be a list');
    return items?.some((other) => deepEqual(other, item)) ?? false;
  }),
  chunk: typed('[]interface {}', fn(['int', 'list'], chunk)),
  slice: fn(['any', '...any'], slice),
};

function includes(items: GoValue[], item: GoValue, budget: Budget): boolean {
  weigh(items, budget);
  return items.some((other) => deepEqual(other, item));
}

function chunk(size: number, items: GoValue[]): GoValue[] {
  if (size < 1) throw new Mistake('the size must be at least 1');
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

/** Sprig's takes lists only. This one takes strings too, as the `slice` of Go that it hides does. */
function slice(holder: GoValue, bounds: readonly GoValue[]): GoValue {
  const items = typeof holder === 'string' ? Buffer.from(holder) : holder;
  if (!Array.isArray(items) && !Buffer.isBuffer(items)) throw new Mistake('argument 1 must be a list or a string');
  if (Array.isArray(items) && items.length === 0) return null;
  const [start = 0, end = items.length] = bounds.map((bound) => Number(toInt(bound)));
  if (start < 0 || start > end || end > items.length)
    throw new Mistake(`${start} to ${end} is outside ${items.length} items`);
  return Array.isArray(items)
    ? listOf(itemTypeOf(items), items.slice(start, end))
    : items.subarray(start, end).toString();
}
