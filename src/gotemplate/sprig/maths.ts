import { randomInt } from 'node:crypto';
import { show } from '../format.js';
import { COST, Mistake, checkListLength } from '../limits.js';
import { parseGoFloat, parseGoInteger } from '../literals.js';
import { int64, plain, type GoValue } from '../values.js';
import { fn, typed, unrepeatable, type Context, type FunctionTable, type TemplateFunction } from '../functions.js';

const max = onInts((a, b) => (a > b ? a : b));

/** Sprig's arithmetic and number conversions. They take any value, and read one that is no number as 0. */
export const MATHS: FunctionTable = {
  int: fn(['any'], toInt),
  int64: fn(['any'], toInt),
  float64: fn(['any'], toFloat),
  atoi: fn(['string'], (text) => parseDecimal(text) ?? 0n),
  toDecimal: fn(['any'], (octal) => parseGoInteger(show(octal).replace(/^[+-]?/, '$&0o')) ?? 0n),

  add: fn(['...any'], (values) => values.reduce((sum: bigint, value) => int64(sum + toInt(value)), 0n)),
  add1: fn(['any'], (value) => int64(toInt(value) + 1n)),
  sub: fn(['any', 'any'], (a, b) => int64(toInt(a) - toInt(b))),
  mul: onInts((a, b) => int64(a * b)),
  div: fn(['any', 'any'], (a, b) => int64(toInt(a) / divisor(toInt(b)))),
  mod: fn(['any', 'any'], (a, b) => toInt(a) % divisor(toInt(b))),
  max,
  biggest: max,
  min: onInts((a, b) => (a < b ? a : b)),

  addf: fn(['...any'], (values, context) => inDecimal([0, ...values], add, context)),
  add1f: fn(['any'], (value, context) => inDecimal([value, 1], add, context)),
  subf: fn(['any', '...any'], (first, rest, context) =>
    inDecimal([first, ...rest], (a, b) => add(a, { ...b, digits: -b.digits }), context),
  ),
  mulf: fn(['any', '...any'], (first, rest, context) =>
    inDecimal([first, ...rest], (a, b) => ({ digits: a.digits * b.digits, power: a.power + b.power }), context),
  ),
  divf: fn(['any', '...any'], (first, rest, context) => inDecimal([first, ...rest], divide, context)),
  maxf: fn(['any', '...any'], (first, rest) =>
    rest.reduce((best: number, value) => Math.max(best, toFloat(value)), toFloat(first)),
  ),
  minf: fn(['any', '...any'], (first, rest) =>
    rest.reduce((best: number, value) => Math.min(best, toFloat(value)), toFloat(first)),
  ),
  floor: fn(['any'], (value) => Math.floor(toFloat(value))),
  ceil: fn(['any'], (value) => Math.ceil(toFloat(value))),
  round: fn(['any', 'int', '...any'], (value, places, [threshold = 0.5]) => {
    const scaled = toFloat(value) * 10 ** places;
    return (scaled % 1 >= toFloat(threshold) ? Math.ceil(scaled) : Math.floor(scaled)) / 10 ** places;
  }),
  randInt: unrepeatable(
    fn(['int', 'int'], (least, bound) => {
      if (!(least < bound && bound - least < 2 ** 48)) throw new Mistake('the range is empty or too wide');
      return BigInt(least) + BigInt(randomInt(bound - least));
    }),
  ),

  until: typed(
    'int',
    fn(['int'], (count) => sequence(0, count, count < 0 ? -1 : 1)),
  ),
  untilStep: typed('int', fn(['int', 'int', 'int'], sequence)),
  seq: fn(['...int'], (args, { budget }) => {
    const end = args.at(-1);
    if (end === undefined || args.length > 3) return '';
    const [start = 1, step] = args.slice(0, -1);
    const direction = end < start ? -1 : 1;
    const numbers = sequence(start, end + direction, step ?? direction);
    budget.spend(numbers.length * COST.element);
    return numbers.join(' ');
  }),
};

export function toInt(given: GoValue): bigint {
  const value = plain(given);
  if (typeof value === 'bigint' || typeof value === 'boolean') return int64(BigInt(value));
  if (typeof value === 'number') return Number.isFinite(value) ? int64(BigInt(Math.trunc(value))) : 0n;
  return typeof value === 'string' ? (parseGoInteger(value.replace(/\.0+$/, '')) ?? 0n) : 0n;
}

function toFloat(given: GoValue): number {
  const value = plain(given);
  if (typeof value === 'string') return parseGoFloat(value) ?? 0;
  return typeof value === 'object' || value === undefined ? 0 : Number(value);
}

/** A 64-bit integer in base ten. */
export function parseDecimal(text: string): bigint | undefined {
  return /^[+-]?\d+$/.test(text) ? parseGoInteger(text.replace(/^([+-]?)0+(?=\d)/, '$1')) : undefined;
}

export function divisor(value: bigint): bigint {
  if (value === 0n) throw new Mistake('cannot divide by zero');
  return value;
}

/** From `start` towards `stop`, which is left out. Empty if the step leads away from it. */
export function sequence(start: number, stop: number, step: number): bigint[] {
  const length = step === 0 ? 0 : Math.max(0, Math.ceil((stop - start) / step));
  checkListLength(length);
  return Array.from({ length }, (_, index) => BigInt(start + index * step));
}

function onInts(combine: (a: bigint, b: bigint) => bigint): TemplateFunction {
  return fn(['any', '...any'], (first, rest) =>
    rest.reduce((result: bigint, value) => combine(result, toInt(value)), toInt(first)),
  );
}

/** Sprig does float arithmetic in decimal, so that 0.1 and 0.2 make 0.3. */
interface Decimal {
  readonly digits: bigint;
  readonly power: number;
}

/** Exact products grow with every factor. */
const MOST_OPERANDS = 100;
const QUOTIENT_PLACES = 16;

function inDecimal(
  values: readonly GoValue[],
  combine: (a: Decimal, b: Decimal) => Decimal,
  { budget }: Context,
): number {
  if (values.length > MOST_OPERANDS) throw new Mistake(`takes at most ${MOST_OPERANDS} arguments`);
  budget.spend(values.length ** 2 * COST.step * 2);
  const { digits, power } = values.map(toFloat).map(decimalOf).reduce(combine);
  return Number(`${digits}e${power}`);
}

function decimalOf(value: number): Decimal {
  if (!Number.isFinite(value)) throw new Mistake('takes finite numbers only');
  const [mantissa = '', exponent] = value.toExponential().split('e');
  const [whole = '', fraction = ''] = mantissa.split('.');
  return { digits: BigInt(whole + fraction), power: Number(exponent) - fraction.length };
}

function scaled({ digits, power }: Decimal, to: number): bigint {
  return digits * 10n ** BigInt(power - to);
}

function add(a: Decimal, b: Decimal): Decimal {
  const power = Math.min(a.power, b.power);
  return { digits: scaled(a, power) + scaled(b, power), power };
}

function divide(a: Decimal, b: Decimal): Decimal {
  const power = Math.min(a.power, b.power);
  const doubled = (2n * scaled(a, power - QUOTIENT_PLACES)) / divisor(scaled(b, power));
  return { digits: (doubled + (doubled < 0n ? -1n : 1n)) / 2n, power: -QUOTIENT_PLACES };
}
