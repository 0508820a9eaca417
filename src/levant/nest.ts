import { DroverError } from '../model/errors.js';
import type { Value, Variables } from '../model/project.js';

/** Levant's rule for variables on the command line: `a.b=c` is the key `b` of the map `a`. */
export function nestVariables(pairs: readonly (readonly [string, string])[]): Variables {
  return pairs.reduce((all: Variables, [key, value]) => withValue(all, key.split('.'), value), {});
}

function withValue(variables: Variables, [key = '', ...deeper]: readonly string[], value: string): Variables {
  if (deeper.length === 0) return { ...variables, [key]: value };
  const inner: Value | undefined = Object.hasOwn(variables, key) ? variables[key] : {};
  if (typeof inner !== 'object') {
    throw new DroverError(`the variable "${key}" is given both a value and keys of its own`, 'Keep one.');
  }
  return { ...variables, [key]: withValue(inner as Variables, deeper, value) };
}
