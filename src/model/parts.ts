import type { Value } from './project.js';

export interface Parts {
  /** Values of any type, itself among them. */
  readonly all: number;
  readonly maps: number;
  readonly characters: number;
}

/** Many jobs may share one large value. */
const known = new WeakMap<object, Parts>();

/** How much a variable's value has in it, which is what copying or hashing it costs. */
export function partsOf(value: Value | undefined): Parts {
  if (typeof value !== 'object' || value === null)
    return { all: 1, maps: 0, characters: typeof value === 'string' ? value.length : 0 };
  const found = known.get(value);
  if (found) return found;
  const parts = { all: 0, maps: 0, characters: 0 };
  for (const left: Value[] = [value]; left.length > 0; parts.all++) {
    const next = left.pop();
    if (typeof next === 'string') parts.characters += next.length;
    if (typeof next !== 'object' || next === null) continue;
    if (!Array.isArray(next)) parts.maps++;
    for (const inner of Object.values(next)) left.push(inner);
  }
  known.set(value, parts);
  return parts;
}
