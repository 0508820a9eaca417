import { show } from '../format.js';
import { COST, Mistake, checkedKey, checkNesting, type Budget } from '../limits.js';
import { isTrue, itemTypeOf, listOf, sortedEntries, type Dict, type GoValue } from '../values.js';
import { fn, typed, type FunctionTable, type TemplateFunction } from '../functions.js';

/** Sprig's functions for maps. Where Go's order is random, here it is by key, so that renders repeat. */
export const DICTS: FunctionTable = {
  dict: fn(['...any'], (items) => {
    const dict: Dict = new Map();
    for (let index = 0; index < items.length; index += 2) {
      dict.set(checkedKey(show(items[index])), index + 1 < items.length ? items[index + 1] : '');
    }
    return dict;
  }),
  get: fn(['dictRef', 'string'], (dict, key) => (dict.has(key) ? dict.get(key) : '')),
  set: fn(['dictRef', 'string', 'ref'], (dict, key, value) => dict.set(checkedKey(key), value)),
  unset: fn(['dictRef', 'string'], (dict, key) => {
    dict.delete(key);
    return dict;
  }),
  hasKey: fn(['dictRef', 'string'], (dict, key) => dict.has(key)),
  pluck: fn(['string', '...dictRef'], (key, dicts) =>
    dicts.filter((dict) => dict.has(key)).map((dict) => dict.get(key)),
  ),
  keys: typed(
    'string',
    fn(['...dict'], (dicts) => dicts.flatMap((dict) => sortedEntries(dict).map(([key]) => key))),
  ),
  values: fn(['dict'], (dict) => sortedEntries(dict).map(([, value]) => value)),
  pick: fn(
    ['dictRef', '...string'],
    (dict, keys) => new Map(keys.filter((key) => dict.has(key)).map((key) => [key, dict.get(key)])),
  ),
  omit: fn(['dict', '...string'], (dict, keys) => {
    const rest = new Map(dict);
    for (const key of keys) rest.delete(key);
    return rest;
  }),
  dig: fn(['...ref'], dig),
  deepCopy: fn(['any'], deepCopy),
  merge: merger({ overwrite: false }),
  mergeOverwrite: merger({ overwrite: true }),
};

function dig(args: readonly GoValue[]): GoValue {
  if (args.length < 3) throw new Mistake('takes at least one key, a default and a map');
  let value = args.at(-1);
  for (const key of args.slice(0, -2)) {
    if (typeof key !== 'string' || !(value instanceof Map))
      throw new Mistake('each key must be a string that leads into a map');
    if (!value.has(key)) return args.at(-2);
    value = value.get(key);
  }
  return value;
}

function deepCopy(value: GoValue): GoValue {
  if (Array.isArray(value)) return listOf(itemTypeOf(value), value.map(deepCopy));
  return value instanceof Map ? new Map([...value].map(([key, item]) => [key, deepCopy(item)])) : value;
}

/** Changes its first map. Without `overwrite`, an empty value there (0, false, "") counts as missing. */
function merger({ overwrite }: { overwrite: boolean }): TemplateFunction {
  const merge = (target: Dict, source: Dict, budget: Budget, depth: number): void => {
    // Merging can tie a map to itself on the way.
    checkNesting(depth);
    for (const [key, value] of [...source]) {
      budget.spend(COST.step);
      const present = target.has(key) ? target.get(key) : undefined;
      if (present instanceof Map && value instanceof Map) merge(present, value, budget, depth + 1);
      else if (overwrite || (value != null && !isTrue(present))) target.set(key, value);
    }
  };
  return fn(['dictRef', '...dict'], (target, sources, { budget }) => {
    for (const source of sources) merge(target, source, budget, 0);
    return target;
  });
}
