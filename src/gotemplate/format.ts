import { formatFloat } from './floats.js';
import { joinWithin } from './limits.js';
import { GoTime } from './time.js';
import { Whole, plain, sortedEntries, typeName, type GoValue } from './values.js';

/** One `%` directive of Go's fmt. */
export interface Directive {
  readonly verb: string;
  readonly flags: string;
  readonly width?: number;
  readonly precision?: number;
}

const DEFAULT: Directive = { verb: 'v', flags: '' };
const BASES: Readonly<Record<string, number>> = { v: 10, d: 10, b: 2, o: 8, O: 8, x: 16, X: 16 };
const FLOAT_VERBS = 'eEfFgG';
const NAMED_ESCAPES = 'abtnvfr';

/** Go's `%v`. */
export function show(value: GoValue): string {
  return typeof value === 'string' ? value : format(value, DEFAULT);
}

/** Go's Sprint: a space goes between two operands when neither is a string. */
export function sprint(values: readonly GoValue[]): string {
  const spaced = (index: number): boolean =>
    index > 0 && typeof values[index - 1] !== 'string' && typeof values[index] !== 'string';
  return values.map((value, index) => (spaced(index) ? ' ' : '') + show(value)).join('');
}

export function format(given: GoValue, directive: Directive): string {
  const { verb } = directive;
  if (verb === 'T') return pad(typeName(given), directive);
  const value = given instanceof Whole && FLOAT_VERBS.includes(verb) ? Number(given.int) : plain(given);
  if (value == null) return verb === 'v' ? pad('<nil>', directive) : `%!${verb}(<nil>)`;
  if (Array.isArray(value) || value instanceof Map) return formatCollection(value, directive);
  const text = formatScalar(value, directive);
  return text ?? `%!${verb}(${typeName(value)}=${format(value, { ...directive, verb: 'v' })})`;
}

function formatCollection(value: GoValue[] | Map<string, GoValue>, directive: Directive): string {
  const asCode = directive.verb === 'v' && directive.flags.includes('#');
  const item = (inner: GoValue): string =>
    inner != null ? format(inner, directive) : asCode ? 'interface {}(nil)' : '<nil>';
  const separator = asCode ? ', ' : ' ';
  const items = Array.isArray(value)
    ? joinWithin(value, item, separator)
    : joinWithin(sortedEntries(value), ([key, inner]) => `${item(key)}:${item(inner)}`, separator);
  return asCode ? `${typeName(value)}{${items}}` : `${Array.isArray(value) ? '' : 'map'}[${items}]`;
}

/** Undefined if the verb does not suit the value. */
function formatScalar(value: boolean | bigint | number | string | GoTime, directive: Directive): string | undefined {
  if (typeof value === 'boolean') return 'tv'.includes(directive.verb) ? pad(String(value), directive) : undefined;
  if (typeof value === 'bigint') return formatInteger(value, directive);
  if (typeof value === 'number') return formatNumber(value, directive);
  return formatString(value instanceof GoTime ? value.toString() : value, directive);
}

function formatInteger(value: bigint, directive: Directive): string | undefined {
  const { verb, flags, width = 0, precision } = directive;
  if ('cqU'.includes(verb)) return pad(formatCharacter(value, directive), directive);
  const base = BASES[verb];
  if (base === undefined) return undefined;
  const sign = signOf(value, directive);
  const zeros = precision ?? (flags.includes('0') && !flags.includes('-') ? width - sign.length : 0);
  const digits =
    precision === 0 && value === 0n ? '' : (value < 0n ? -value : value).toString(base).padStart(zeros, '0');
  let prefix = verb === 'O' ? '0o' : '';
  if (flags.includes('#') && base !== 10) prefix += base !== 8 ? `0${verb}` : digits.startsWith('0') ? '' : '0';
  return pad(sign + prefix + (verb === 'X' ? digits.toUpperCase() : digits), directive, ' ');
}

function formatCharacter(value: bigint, { verb, flags, precision = 4 }: Directive): string {
  const character = value >= 0n && value <= 0x10ffffn ? String.fromCodePoint(Number(value)) : '\ufffd';
  if (verb === 'c') return character;
  if (verb === 'q') return quote(character, { mark: "'", asciiOnly: flags.includes('+') });
  const code = BigInt.asUintN(64, value).toString(16).toUpperCase().padStart(precision, '0');
  return `U+${code}${flags.includes('#') ? ` '${character}'` : ''}`;
}

function formatNumber(value: number, directive: Directive): string | undefined {
  const { verb, flags, width = 0, precision } = directive;
  if (verb !== 'v' && !FLOAT_VERBS.includes(verb)) return undefined;
  const sign = signOf(value, directive);
  if (!Number.isFinite(value)) return pad(Number.isNaN(value) ? `${sign}NaN` : `${sign || '+'}Inf`, directive, ' ');
  const style = 'eE'.includes(verb) ? 'e' : 'fF'.includes(verb) ? 'f' : 'g';
  let digits = formatFloat(Math.abs(value), style, precision ?? (style === 'g' ? undefined : 6));
  if ('EG'.includes(verb)) digits = digits.toUpperCase();
  if (flags.includes('0') && !flags.includes('-')) digits = digits.padStart(width - sign.length, '0');
  return pad(sign + digits, directive);
}

function signOf(value: bigint | number, { verb, flags }: Directive): string {
  if (value < 0 || Object.is(value, -0)) return '-';
  return flags.includes('+') && verb !== 'v' ? '+' : flags.includes(' ') ? ' ' : '';
}

function formatString(value: string, directive: Directive): string | undefined {
  const { verb, flags, precision } = directive;
  const sharp = flags.includes('#');
  if (verb === 'x' || verb === 'X') {
    const prefix = sharp && value ? '0x' : '';
    const pairs = Buffer.from(value).subarray(0, precision).toString('hex');
    const hex = prefix + (flags.includes(' ') ? pairs.replace(/..(?!$)/g, `$& ${prefix}`) : pairs);
    return pad(verb === 'X' ? hex.toUpperCase() : hex, directive);
  }
  const text = precision === undefined ? value : [...value.slice(0, 2 * precision)].slice(0, precision).join('');
  if (verb === 's' || (verb === 'v' && !sharp)) return pad(text, directive);
  if (verb !== 'q' && verb !== 'v') return undefined;
  const raw = verb === 'q' && sharp && !/[`\ufeff]|(?!\t)\p{Cc}/u.test(text);
  return pad(raw ? `\`${text}\`` : quote(text, { asciiOnly: verb === 'q' && flags.includes('+') }), directive);
}

function pad(text: string, { flags, width }: Directive, fill = flags.includes('0') ? '0' : ' '): string {
  if (!width || text.length >= 2 * width) return text;
  const missing = Math.max(0, width - [...text].length);
  return flags.includes('-') ? text + ' '.repeat(missing) : fill.repeat(missing) + text;
}

/** Go's `%q`. */
export function quote(text: string, { mark = '"', asciiOnly = false } = {}): string {
  const special = asciiOnly ? /["'\\]|[^ -~]/gu : /["'\\]|[^ \p{L}\p{M}\p{N}\p{P}\p{S}]/gu;
  const escaped = text.replace(special, (character) => {
    const code = character.codePointAt(0) ?? 0;
    if (code > 32 && code < 127) return character === mark || character === '\\' ? `\\${character}` : character;
    if (code >= 7 && code <= 13) return `\\${NAMED_ESCAPES.charAt(code - 7)}`;
    const [letter, length] = code < 128 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8];
    return `\\${letter}${code.toString(16).padStart(length, '0')}`;
  });
  return mark + escaped + mark;
}
