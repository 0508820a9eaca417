import { Mistake } from './limits.js';

const ESCAPES: Readonly<Record<string, number>> = { a: 7, b: 8, f: 12, n: 10, r: 13, t: 9, v: 11, '\\': 92 };
const PIECE = /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-3][0-7]{2}|[^])|[^\\]+/g;

/** The value of a string literal, given with its quotes. */
export function unquote(literal: string): string {
  const body = literal.slice(1, -1);
  if (literal.startsWith('`')) return body.replaceAll('\r', '');
  if (!body.includes('\\')) return body;
  // No escape is shorter than the bytes that it stands for.
  const bytes = Buffer.alloc(Buffer.byteLength(body));
  let length = 0;
  for (const [piece] of body.matchAll(PIECE)) {
    if (!piece.startsWith('\\')) length += bytes.write(piece, length);
    else if (/^\\u/i.test(piece)) length += bytes.write(String.fromCodePoint(escapedCode(piece, '"')), length);
    else bytes[length++] = escapedCode(piece, '"');
  }
  return bytes.toString('utf8', 0, length);
}

/** The code point of a character literal, given with its quotes. */
export function characterCode(literal: string): bigint {
  const [piece = '', ...more] = literal.slice(1, -1).match(PIECE) ?? [];
  const escaped = piece.startsWith('\\');
  if (more.length > 0 || (!escaped && [...piece].length !== 1)) {
    throw new Mistake('single quotes hold one character; write a string in double quotes');
  }
  return BigInt(escaped ? escapedCode(piece, "'") : (piece.codePointAt(0) ?? 0));
}

function escapedCode(escape: string, quote: string): number {
  const letter = escape.charAt(1);
  if (letter === quote) return quote.charCodeAt(0);
  const code =
    escape.length === 2
      ? ESCAPES[letter]
      : /\d/.test(letter)
        ? parseInt(escape.slice(1), 8)
        : parseInt(escape.slice(2), 16);
  if (code === undefined || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) {
    throw new Mistake(`${escape} is not an escape; double the backslash, or use \`raw quotes\``);
  }
  return code;
}

/** An integer in Go's notation (0x1f, 0o17, 017, 0b1, 1_000) that fits 64 bits. */
export function parseGoInteger(text: string): bigint | undefined {
  if (text.length > 200) return undefined;
  const match = /^([+-]?)(0x(?:_?[\da-f])+|0b(?:_?[01])+|0o(?:_?[0-7])+|0(?:_?[0-7])*|[1-9](?:_?\d)*)$/i.exec(text);
  if (!match) return undefined;
  const digits = (match[2] ?? '').replaceAll('_', '').replace(/^0(?=\d)/, '0o');
  const value = match[1] === '-' ? -BigInt(digits) : BigInt(digits);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

/** A float as Go's ParseFloat reads it. */
export function parseGoFloat(text: string): number | undefined {
  const sign = text.startsWith('-') ? -1 : 1;
  if (/^[+-]?inf(inity)?$/i.test(text)) return sign * Infinity;
  if (/^nan$/i.test(text)) return NaN;
  const [, whole, fraction = '', power] = /^[+-]?0x([\da-f]*)(?:\.([\da-f]*))?p([+-]?\d+)$/i.exec(text) ?? [];
  let value = NaN;
  if (whole !== undefined) value = sign * parseInt(whole + fraction, 16) * 2 ** (Number(power) - 4 * fraction.length);
  else if (/^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text)) value = Number(text);
  return Number.isFinite(value) ? value : undefined;
}

/** A number literal is a float if it is written as one, whatever its value. */
export function numberValue(literal: string): bigint | number {
  const value =
    parseGoInteger(literal) ??
    (/[.ep]/i.test(literal) ? parseGoFloat(literal.replace(/(?<=\d)_(?=\d)/g, '')) : undefined);
  if (value === undefined) throw new Mistake(`${literal.slice(0, 40)} is not a 64-bit integer or a float`);
  return value;
}
