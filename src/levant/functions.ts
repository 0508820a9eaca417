import { parseGoFloat } from '../gotemplate/literals.js';
import {
  fn,
  slow,
  type Context,
  type FunctionTable,
  type TemplateFunction,
  unrepeatable,
} from '../gotemplate/functions.js';
import { COST, Mistake } from '../gotemplate/limits.js';
import { parseJson } from '../gotemplate/sprig/encoding.js';
import { divisor, parseDecimal, sequence } from '../gotemplate/sprig/maths.js';
import { lower, replaceAll, upper } from '../gotemplate/sprig/strings.js';
import { GoTime, isZone, RFC3339 } from '../gotemplate/time.js';
import { type GoValue, int64, plain, typeName } from '../gotemplate/values.js';

/** Levant's own functions, less those that read. Messages never quote a value: it may be secret. */
export const LEVANT: FunctionTable = {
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
  parseJSON: fn(['string'], (text, context) => (text ? parseJson(text, context) : new Map())),

  timeNow: unrepeatable(fn([], (context) => timeIn('Local', context))),
  timeNowUTC: unrepeatable(fn([], (context) => timeIn('UTC', context))),
  timeNowTimezone: unrepeatable(fn(['string'], timeIn)),

  toLower: slow(fn(['string'], lower)),
  toUpper: slow(fn(['string'], upper)),
  levantReplace: fn(['string', 'string', 'string'], replaceAll),
  firstRuneToUpper: slow(fn(['string'], (text) => changeRune(text, 0, upper))),
  firstRuneToLower: slow(fn(['string'], (text) => changeRune(text, 0, lower))),
  runeToUpper: slow(fn(['string', 'int'], (text, index) => changeRune(text, index, upper))),
  runeToLower: slow(fn(['string', 'int'], (text, index) => changeRune(text, index, lower))),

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

  sprigVersion: fn([], () => '3.2.3'),
};

/** The time now, or '' if no zone is named. */
function timeIn(zone: string, { now, budget }: Context): string {
  budget.spend(COST.zone * 3);
  if (zone && !isZone(zone)) throw new Mistake(`${JSON.stringify(zone.slice(0, 60))} is not a time zone`);
  return zone && new GoTime(now, zone).format(RFC3339);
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
