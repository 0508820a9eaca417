import { createHash, randomBytes, randomUUID } from 'node:crypto';
import type { Value } from '../../model/project.js';
import { COST, Mistake, checkListLength, joinWithin } from '../limits.js';
import { GoTime } from '../time.js';
import { fromData, plain, sortedEntries, type GoValue } from '../values.js';
import { fn, slow, unrepeatable, type Context, type FunctionTable, type TemplateFunction } from '../functions.js';

const BASE32 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';
const ADLER_MODULUS = 65_521;

/** Sprig's functions for JSON, base 64 and 32, hashes and identifiers. */
export const ENCODING: FunctionTable = {
  toJson: fn(['any'], (value) => escapeMarkup(toJson(value))),
  toPrettyJson: fn(['any'], (value) => escapeMarkup(toJson(value, '\n'))),
  toRawJson: fn(['any'], (value) => toJson(value)),
  fromJson: fn(['string'], tryJson),
  mustFromJson: fn(['string'], parseJson),

  b64enc: fn(['string'], (text) => Buffer.from(text).toString('base64')),
  b64dec: slow(
    fn(['string'], (text) => Buffer.from(encoded(text, /^[A-Za-z\d+/]*={0,2}$/, 4), 'base64').toString()),
    4,
  ),
  b32enc: slow(
    fn(['string'], (text) => {
      const letters = Buffer.from(regroup(Buffer.from(text), 8, 5).map((digit) => BASE32.charCodeAt(digit))).toString();
      return letters.padEnd(Math.ceil(letters.length / 8) * 8, '=');
    }),
  ),
  b32dec: slow(
    fn(['string'], (text) => {
      const letters = encoded(text, /^[A-Z2-7]*={0,6}$/, 8).replaceAll('=', '');
      const digits = Buffer.from(letters).map((code) => BASE32.indexOf(String.fromCharCode(code)));
      return Buffer.from(regroup(digits, 5, 8)).toString('utf8', 0, Math.floor((letters.length * 5) / 8));
    }),
  ),

  sha1sum: hash('sha1'),
  sha256sum: hash('sha256'),
  sha512sum: hash('sha512'),
  adler32sum: slow(
    fn(['string'], (text) => {
      let [low, high] = [1, 0];
      for (const byte of Buffer.from(text)) {
        low = (low + byte) % ADLER_MODULUS;
        high = (high + low) % ADLER_MODULUS;
      }
      return String(high * 0x10000 + low);
    }),
  ),

  uuidv4: unrepeatable(fn([], () => randomUUID())),
  randBytes: unrepeatable(
    fn(['int'], (count, { budget }) => {
      checkListLength(count);
      budget.spend(COST.step * 3);
      return randomBytes(Math.max(0, count)).toString('base64');
    }),
  ),
};

function hash(algorithm: string): TemplateFunction {
  return fn(['string'], (text) => createHash(algorithm).update(text).digest('hex'));
}

/** Sprig puts the decoder's complaint into the job as if it were the value. Here it is an error. */
function encoded(text: string, shape: RegExp, blockLength: number): string {
  const compact = text.replace(/[\r\n]/g, '');
  if (compact.length % blockLength !== 0 || !shape.test(compact)) throw new Mistake('the text is not in this encoding');
  return compact;
}

/** The same bits in groups of another size, the last one filled with zeros. */
function regroup(groups: Uint8Array, from: number, to: number): Uint8Array {
  const result = new Uint8Array(Math.ceil((groups.length * from) / to));
  let [bits, count, index] = [0, 0, 0];
  for (const group of groups) {
    bits = ((bits << from) | group) & 0xffff;
    for (count += from; count >= to; count -= to) result[index++] = (bits >> (count - to)) & (2 ** to - 1);
  }
  if (count > 0) result[index] = (bits << (to - count)) & (2 ** to - 1);
  return result;
}

/** As in Go, every number becomes a float. */
function tryJson(text: string, { budget }: Context): GoValue {
  budget.spend(COST.step * 10);
  for (const character of text)
    budget.spend(character === '{' || character === '[' ? COST.step : character === ',' ? COST.element : 1);
  try {
    return fromData(JSON.parse(text) as Value, (number) => number);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

export function parseJson(text: string, context: Context): GoValue {
  const value = tryJson(text, context);
  if (value === undefined) throw new Mistake('the text is not JSON');
  return value;
}

/** `margin` starts each line at this depth; without one, there is a single line. */
function toJson(given: GoValue, margin = ''): string {
  const value = plain(given);
  if (typeof value === 'number' && !Number.isFinite(value)) throw new Mistake('JSON has no infinity and no NaN');
  if (typeof value === 'string') return JSON.stringify(value).replace(/[\u2028\u2029]/g, escapeUnit);
  if (value instanceof GoTime) return `"${value.format('2006-01-02T15:04:05.999999999Z07:00')}"`;
  if (typeof value !== 'object' || value === null) return String(value ?? null);
  const inner = margin && `${margin}  `;
  const items = Array.isArray(value)
    ? joinWithin(value, (item) => inner + toJson(item, inner), ',')
    : joinWithin(
        sortedEntries(value),
        ([key, item]) => `${inner}${toJson(key)}:${inner && ' '}${toJson(item, inner)}`,
        ',',
      );
  const body = items && items + margin;
  return Array.isArray(value) ? `[${body}]` : `{${body}}`;
}

function escapeMarkup(json: string): string {
  return json.replace(/[<>&]/g, escapeUnit);
}

function escapeUnit(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
