import type { RE2JS } from 're2js';
import { plural } from '../model/text.js';
import { COST, Mistake, checkListLength, checkTextLength, type Budget } from './limits.js';
import { GoTime } from './time.js';
import { listOf, plain, typeName, weigh, type Dict, type GoValue, type ItemType } from './values.js';

/** What the functions of one render share. */
export interface Context {
  readonly functions: Pick<ReadonlyMap<string, TemplateFunction>, 'get'>;
  readonly budget: Budget;
  readonly now: number;
  readonly unrepeatable: Set<string>;
  readonly patterns: Map<string, RE2JS>;
  /** Runs a text as a template, with the functions, definitions and budget of this render. */
  expand(text: string, dot: GoValue): Promise<string>;
}

/** What a function receives for each kind of parameter. */
interface Kinds {
  string: string;
  bool: boolean;
  int: number;
  time: GoTime;
  list: GoValue[];
  dict: Dict;
  any: GoValue;
  /** These are not paid for by size, so the function must not walk or print them. */
  ref: GoValue;
  listRef: GoValue[];
  dictRef: Dict;
}

type Kind = keyof Kinds;
/** A last parameter with dots takes the remaining arguments, as an array. */
type Parameter = Kind | `...${Kind}`;
type Received<P> = P extends `...${infer K extends Kind}` ? Kinds[K][] : P extends Kind ? Kinds[P] : never;
type Result = GoValue | Promise<GoValue>;

export interface TemplateFunction {
  readonly parameters: readonly Parameter[];
  readonly run: (...args: unknown[]) => Result;
  readonly unrepeatable?: boolean;
  /** What each character of its arguments costs. Default: 1. */
  readonly perCharacter?: number;
  /** Of the list that it returns. */
  readonly itemType?: ItemType;
}

export type FunctionTable = Readonly<Record<string, TemplateFunction>>;

/** Defines a function by the kinds of its parameters. `run` gets the checked arguments, then the context. */
export function fn<const P extends readonly Parameter[]>(
  parameters: P,
  run: (...args: [...{ -readonly [I in keyof P]: Received<P[I]> }, Context]) => Result,
): TemplateFunction {
  return { parameters, run: run as TemplateFunction['run'] };
}

/** Marks a function whose result depends on the clock or on chance. */
export function unrepeatable(callee: TemplateFunction): TemplateFunction {
  return { ...callee, unrepeatable: true };
}

/** Marks a function that looks at its text a character at a time, which is far slower than copying it. */
export function slow(callee: TemplateFunction, perCharacter: number = COST.character): TemplateFunction {
  return { ...callee, perCharacter };
}

/** Marks a function that returns a new list with a type of its own in Go, such as `[]string`. */
export function typed(itemType: ItemType, callee: TemplateFunction): TemplateFunction {
  return { ...callee, itemType };
}

const BY_REFERENCE: ReadonlySet<Kind> = new Set(['ref', 'listRef', 'dictRef']);

export async function invoke(
  { parameters, run, perCharacter = 1, itemType }: TemplateFunction,
  values: GoValue[],
  context: Context,
): Promise<GoValue> {
  const rest = parameters.at(-1)?.startsWith('...') ? (parameters.at(-1)?.slice(3) as Kind) : undefined;
  const fixed = parameters.length - (rest ? 1 : 0);
  if (rest ? values.length < fixed : values.length !== fixed) {
    throw new Mistake(`takes ${rest ? 'at least ' : ''}${plural(fixed, 'argument')}, but got ${values.length}`);
  }
  const args = values.map((value, index) => {
    const kind = (index < fixed ? parameters[index] : rest) as Kind;
    if (!BY_REFERENCE.has(kind)) weigh(value, context.budget, { perCharacter });
    return convert(value, kind, index);
  });
  const received = rest ? [...args.slice(0, fixed), args.slice(fixed)] : args;
  const result = await run(...received, context);
  if (typeof result === 'string') {
    checkTextLength(result.length);
    context.budget.spend(result.length);
  } else if (Array.isArray(result)) {
    checkListLength(result.length);
    context.budget.spend(result.length * COST.element);
    return listOf(itemType, result);
  }
  return result;
}

const EXPECTED: Readonly<Record<Exclude<Kind, 'any' | 'ref'>, [name: string, fits: (value: GoValue) => boolean]>> = {
  string: ['a string', (value) => typeof value === 'string'],
  bool: ['true or false', (value) => typeof value === 'boolean'],
  int: ['an integer', (value) => typeof value === 'bigint' || Number.isInteger(value)],
  time: ['a time', (value) => value instanceof GoTime],
  list: ['a list', (value) => Array.isArray(value)],
  listRef: ['a list', (value) => Array.isArray(value)],
  dict: ['a map', (value) => value instanceof Map],
  dictRef: ['a map', (value) => value instanceof Map],
};

function convert(given: GoValue, kind: Kind, index: number): Kinds[Kind] {
  if (kind === 'any' || kind === 'ref') return given ?? null;
  const value = plain(given);
  // Go passes a pipeline that has no value as a nil map, which reads as an empty one. A missing key it refuses.
  if (value === undefined && kind.startsWith('dict')) return new Map();
  const [name, fits] = EXPECTED[kind];
  if (fits(value)) return kind === 'int' ? Number(value) : value;
  const found = value == null ? 'is not set' : `has the type ${typeName(value)}`;
  throw new Mistake(`argument ${index + 1} must be ${name}, but ${found}`);
}
