import { oneLine, truncate } from '../../model/text.js';
import { Mistake } from '../limits.js';
import { GoTime } from '../time.js';
import { deepEqual, isTrue, typeName, type GoValue } from '../values.js';
import { fn, type FunctionTable } from '../functions.js';

const typeIs = fn(['string', 'ref'], (name, value) => typeName(value) === name);

/** Sprig's functions for defaults, choices and types. */
export const DEFAULTS: FunctionTable = {
  default: fn(['ref', '...ref'], (otherwise, [value]) => (isTrue(value) ? value : otherwise)),
  empty: fn(['ref'], (value) => !isTrue(value)),
  coalesce: fn(['...ref'], (values) => values.find(isTrue)),
  all: fn(['...ref'], (values) => values.every(isTrue)),
  any: fn(['...ref'], (values) => values.some(isTrue)),
  ternary: fn(['ref', 'ref', 'bool'], (yes, no, condition) => (condition ? yes : no)),
  fail: fn(['string'], (message) => {
    throw new Mistake(oneLine(truncate(message, 500)));
  }),

  deepEqual: fn(['any', 'any'], deepEqual),
  typeOf: fn(['ref'], typeName),
  typeIs,
  typeIsLike: typeIs,
  kindOf: fn(['ref'], kindOf),
  kindIs: fn(['string', 'ref'], (name, value) => kindOf(value) === name),
};

function kindOf(value: GoValue): string {
  if (value == null) return 'invalid';
  if (Array.isArray(value)) return 'slice';
  return value instanceof Map ? 'map' : value instanceof GoTime ? 'struct' : typeName(value);
}
