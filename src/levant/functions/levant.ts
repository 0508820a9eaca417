import { quote, show } from '../format.js';
import { LIMITS, Mistake, pastLimit } from '../limits.js';
import { parseGoFloat } from '../literals.js';
import { sprintf } from '../printf.js';
import { GoTime, RFC3339, isZone } from '../time.js';
import { int64, plain, sortedEntries, typeName, type GoValue } from '../values.js';
import { fn, unrepeatable, type Context, type FunctionTable, type TemplateFunction } from './define.js';
import { parseJson } from './encoding.js';
import { divisor, parseDecimal, sequence } from './maths.js';
import { lower, replaceAll, upper } from './strings.js';

const env = fn(['string'], (name, { host }) => (name && host.env(name)) ?? '');

/** Levant's own functions, and the two of Sprig's that read the environment. Messages never quote a value: it may be secret. */
export const LEVANT: FunctionTable = {
  consulKey: fn(['string'], async (key, context) => {
    const value = key && (await consulValue(key, context));
    if (value === undefined) throw new Mistake(`Consul has no key ${JSON.stringify(key)}`);
    return value;
  }),
  consulKeyExists: fn(['string'], async (key, context) => (await consulValue(key, context)) !== undefined),
  consulKeyOrDefault: fn(
    ['string', 'string'],
    async (key, otherwise, context) => (await consulValue(key, context)) ?? otherwise,
  ),
  fileContents: fn(
    ['string'],
    (path, context) => path && readOnce(`file:${path}`, () => context.host.readFile(path), context),
  ),
  env,
  levantEnv: env,
  expandenv: fn(['string'], (text, { host, budget }) =>
    text.replace(/\$(?:\{([^}$]*)\}|([\d*#$@!?-]|\w+))/g, (_, braced?: string, bare?: string) => {
      const name = braced ?? bare;
      const value = (name && host.env(name)) ?? '';
      budget.spend(value.length);
      return value;
    }),
  ),

  loop: fn(['...int'], (bounds) => {
    const [stop, start = 0] = bounds.toReversed();
    if (stop === undefined || bounds.length > 2) throw new Mistake(`takes 1 or 2 arguments, but got ${bounds.length}`);
    return sequence(start, stop, 1);
  }),

  parseBool: parser('true or false', false, (text) =>
    /^(1|t|T|true|TRUE|True)$/.test(text) ? true : /^(0|f|F|false|FALSE|False)$/.test(text) ? false : undefined,
  ),
  parseFloat: parser('a number', 0, parseGoFloat),
  parseInt: parser('a 64-bit integer', 0n, parseDecimal),
  parseUint: parser('a 64-bit integer without a sign', 0n, (text) =>
    /^0*\d{1,20}$/.test(text) && BigInt(text) < 2n ** 64n ? BigInt(text) : undefined,
  ),
  parseJSON: fn(['string'], (text) => (text ? parseJson(text) : new Map())),

  timeNow: unrepeatable(fn([], ({ now }) => new GoTime(now).format(RFC3339))),
  timeNowUTC: unrepeatable(fn([], ({ now }) => new GoTime(now, 'UTC').format(RFC3339))),
  timeNowTimezone: unrepeatable(
    fn(['string'], (zone, { now }) => {
      if (zone && !isZone(zone)) throw new Mistake(`${JSON.stringify(zone.slice(0, 60))} is not a time zone`);
      return zone && new GoTime(now, zone).format(RFC3339);
    }),
  ),

  toLower: fn(['string'], lower),
  toUpper: fn(['string'], upper),
  levantReplace: fn(['string', 'string', 'string'], replaceAll),
  firstRuneToUpper: fn(['string'], (text) => changeRune(text, 0, upper)),
  firstRuneToLower: fn(['string'], (text) => changeRune(text, 0, lower)),
  runeToUpper: fn(['string', 'int'], (text, index) => changeRune(text, index, upper)),
  runeToLower: fn(['string', 'int'], (text, index) => changeRune(text, index, lower)),

  levantAdd: arithmetic(
    (a, b) => a + b,
    (a, b) => a + b,
  ),
  subtract: arithmetic(
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  multiply: arithmetic(
    (a, b) => a * b,
    (a, b) => a * b,
  ),
  divide: arithmetic(
    (a, b) => a / divisor(b),
    (a, b) => a / b,
  ),
  modulo: arithmetic((a, b) => a % divisor(b)),

  spewDump: fn(['any'], (value) => `${dump(value, '')}\n`),
  spewPrintf: fn(['string', '...any'], (layout, values, { budget }) => sprintf(layout, [values], budget)),
  sprigVersion: fn([], () => '3.2.3'),
};

async function readOnce(
  name: string,
  read: () => Promise<string | undefined>,
  { reads }: Context,
): Promise<string | undefined> {
  if (!reads.has(name)) {
    if (reads.size >= LIMITS.reads) throw pastLimit('the number of files and keys read', LIMITS.reads);
    reads.set(name, await read());
  }
  return reads.get(name);
}

async function consulValue(key: string, context: Context): Promise<string | undefined> {
  return key ? readOnce(`consul:${key}`, () => context.host.consulKey(key), context) : undefined;
}

function parser(wanted: string, whenEmpty: GoValue, parse: (text: string) => GoValue): TemplateFunction {
  return fn(['string'], (text) => {
    const value = text === '' ? whenEmpty : parse(text);
    if (value !== undefined) return value;
    throw new Mistake(`the text is not ${wanted}${text === text.trim() ? '' : ': it has white space at one end'}`);
  });
}

function changeRune(text: string, index: number, change: (rune: string) => string): string {
  const runes = [...text];
  const rune = runes[index];
  if (rune === undefined) throw new Mistake(`there is no character ${index} among ${runes.length}`);
  return runes.with(index, change(rune)).join('');
}

/** The operands come in reverse, to suit a pipe: `10 | subtract 3` is 7. */
function arithmetic(
  onInts: (a: bigint, b: bigint) => bigint,
  onFloats?: (a: number, b: number) => number,
): TemplateFunction {
  return fn(['any', 'any'], (second, first) => {
    const [a, b] = [plain(first), plain(second)];
    if (typeof a === 'bigint' && typeof b === 'bigint') return int64(onInts(a, b));
    if (onFloats && [a, b].every((value) => typeof value === 'bigint' || typeof value === 'number')) {
      return onFloats(Number(a), Number(b));
    }
    throw new Mistake(`takes two ${onFloats ? 'numbers' : 'integers'}, but got ${typeName(b)} and ${typeName(a)}`);
  });
}

/** A value with its types and lengths, for debugging. */
function dump(value: GoValue, indent: string): string {
  if (value == null) return '(interface {}) <nil>';
  const type = `(${typeName(value)})`;
  if (typeof value === 'string') return `${type} (len=${Buffer.byteLength(value)}) ${quote(value)}`;
  if (!Array.isArray(value) && !(value instanceof Map)) return `${type} ${show(value)}`;
  const inner = `${indent} `;
  const lines = Array.isArray(value)
    ? value.map((item) => dump(item, inner))
    : sortedEntries(value).map(([key, item]) => `${dump(key, inner)}: ${dump(item, inner)}`);
  return `${type} (len=${lines.length}) {${lines.map((line) => `\n${inner}${line}`).join(',')}\n${indent}}`;
}
