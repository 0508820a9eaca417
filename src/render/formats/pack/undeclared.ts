/** The names that a template reads and its pack does not declare. Each gives "", which can turn a job off. */
import { FileError, type Position, positionText } from '../../../model/errors.js';
import { lineAndColumn } from '../../../model/position.js';
import { truncate } from '../../../model/text.js';
import { ITEM } from '../../../pack/context.js';
import type { TemplateSource } from '../../../pack/template.js';
import { isTypoOf } from '../../typos.js';
import type { Declaration } from './declarations.js';
import { ANY, type Type } from './types.js';

/** Each is looked for in every file, and is kept in the job's record. */
const MOST_NAMES = 40;
/** A name that the template builds may be made of a value from outside Git. */
const COMPUTED = '(a computed name)';

export interface Undeclared {
  readonly names: readonly string[];
  readonly warnings: readonly string[];
}

export interface Reading {
  /** By their addresses. */
  readonly declarations: ReadonlyMap<string, Declaration>;
  /** What the addresses of the template's own pack start with. */
  readonly prefix: string;
  /** The template, and then its helpers. */
  readonly sources: readonly [TemplateSource, ...TemplateSource[]];
}

/** Throws for a slip of the pen. Published packs read other such names to no harm, so those only hold back a change. */
export function undeclaredAmong(missing: readonly string[], { declarations, prefix, sources }: Reading): Undeclared {
  const own = new Map(
    [...declarations].flatMap(([address, one]) =>
      address.startsWith(prefix) ? [[address.slice(prefix.length), one] as const] : [],
    ),
  );
  const strays = [...new Set(missing)].filter((name) => !isOptionalKey(name, own)).sort();
  const found = new Map<string, Position>();
  for (const name of strays.slice(0, MOST_NAMES)) {
    const position = whereWritten(name, sources);
    const meant = position && !name.startsWith('.') && [...own.keys()].find((one) => isTypoOf(name, one));
    if (meant) throw new FileError(position, problemWith(name), `Did you mean "${meant}"?`);
    found.set(position ? truncate(name, 80) : COMPUTED, position ?? { file: sources[0].file });
  }
  return {
    names: [...found.keys(), ...(strays.length > MOST_NAMES ? [`(${strays.length - MOST_NAMES} more)`] : [])],
    warnings: [...found].map(([name, at]) => `${positionText(at)}: ${problemWith(name)}, so it reads as empty`),
  };
}

function problemWith(name: string): string {
  return `the pack declares no variable "${truncate(name, 80)}"`;
}

/** Whether the path leads into a declared variable, at a key that its type allows. */
function isOptionalKey(path: string, declarations: ReadonlyMap<string, Declaration>): boolean {
  const keys = path.split('.');
  const cut = keys.findIndex((_, index) => declarations.has(keys.slice(0, index + 1).join('.'))) + 1;
  let type: Type | undefined = declarations.get(keys.slice(0, cut).join('.'))?.type;
  for (const key of keys.slice(cut)) type = type && typeAt(type, key);
  return type !== undefined;
}

function typeAt(type: Type, key: string): Type | undefined {
  switch (type.is) {
    case 'any':
      return type;
    case 'map':
      return type.of;
    case 'object':
      return type.of.get(key)?.type;
    case 'list':
    case 'set':
      return key === ITEM ? type.of : undefined;
    case 'tuple':
      return key === ITEM ? ANY : undefined;
    default:
      return undefined;
  }
}

/** Undefined unless each part of the name stands in the files. The place is that of its last. */
function whereWritten(name: string, sources: Reading['sources']): Position | undefined {
  const places = name
    .split('.')
    .filter((part) => part !== '' && part !== ITEM)
    .map((part): Position | undefined => {
      if (!/^[\p{L}\p{N}_-]{1,200}$/u.test(part)) return undefined;
      const pattern = new RegExp(`(?<=[."\`])${part}(?![\\p{L}\\p{N}_-])`, 'u');
      const within = sources.find(({ source }) => pattern.test(source));
      return within && { file: within.file, ...lineAndColumn(within.source, within.source.search(pattern)) };
    });
  return places.includes(undefined) ? undefined : places.at(-1);
}
