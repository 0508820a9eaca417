import type { Value } from '../../model/project.js';
import type { Scan, Span, Token } from './scan.js';

const ESCAPED: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\' };
const KEYWORDS = new Map<string, Value>([
  ['true', true],
  ['false', false],
  ['null', null],
]);

/** The value of a `text` token. */
export function textOf(source: string, token: Token): string {
  const raw = source.slice(token.start, token.end);
  if (raw.startsWith('"')) {
    return raw.slice(1, -1).replace(/\\(?:u[\da-fA-F]{4}|U[\da-fA-F]{8}|[nrt"\\])|\$\$\{|%%\{/g, unescape);
  }
  const lines = raw.slice(raw.indexOf('\n') + 1, raw.lastIndexOf('\n') + 1);
  return (raw.startsWith('<<-') ? withoutIndent(lines) : lines).replace(/\$\$\{|%%\{/g, unescape);
}

function unescape(escape: string): string {
  if (!escape.startsWith('\\')) return escape.slice(1);
  return ESCAPED[escape.slice(1)] ?? String.fromCodePoint(Math.min(parseInt(escape.slice(2), 16), 0x10ffff));
}

/** Blank lines stay as they are. */
function withoutIndent(lines: string): string {
  let indent = Infinity;
  // Each search is for a line with less indent than any before it.
  for (let from = 0; indent > 0;) {
    const less = new RegExp(`(?<![^\\n])[^\\S\\n]{0,${indent === Infinity ? '' : indent - 1}}(?=\\S)`, 'g');
    less.lastIndex = from;
    const found = less.exec(lines);
    if (!found) break;
    [indent, from] = [found[0].length, less.lastIndex];
  }
  return indent === Infinity || indent === 0
    ? lines
    : lines.replace(new RegExp(`(?<![^\\n])(?=[^\\S\\n]*\\S)[^]{${indent}}`, 'g'), '');
}

/** The value of an expression made of literals only; undefined if it would have to be evaluated. */
export function literalOf(scan: Scan, { from, to }: Span): Value | undefined {
  const token = scan.tokens[from];
  if (!token || from >= to) return undefined;
  if (token.text === '-' && to === from + 2 && scan.tokens[from + 1]?.kind === 'number') {
    return numberOf(`-${scan.tokens[from + 1]?.text}`);
  }
  if (token.last !== to - 1) return undefined;
  if (token.kind === 'text') return textOf(scan.source, token);
  if (token.kind === 'number') return numberOf(token.text);
  if (token.kind === 'name') return KEYWORDS.get(token.text);
  const inside = { from: from + 1, to: token.last };
  if (token.text === '[') return literalsOf(scan, inside);
  return token.text === '{' ? objectOf(scan, inside) : undefined;
}

/** A whole number that a double cannot hold stays text, and so keeps its digits. */
export function numberOf(text: string): number | string {
  return /^-?\d+$/.test(text) && !Number.isSafeInteger(Number(text)) ? text : Number(text);
}

/** The values of a list's items or a call's arguments, if all are literals. */
export function literalsOf(scan: Scan, span: Span): Value[] | undefined {
  const values = split(scan, span, [',']).map((part) => literalOf(scan, part));
  return values.every((value) => value !== undefined) ? values : undefined;
}

function objectOf(scan: Scan, span: Span): Value | undefined {
  const entries: [string, Value][] = [];
  for (const { from, to } of split(scan, span, [',', '\n'])) {
    const [key, sign] = [scan.tokens[from], scan.tokens[from + 1]];
    const value = literalOf(scan, { from: from + 2, to });
    if (!key || !['name', 'number', 'text'].includes(key.kind) || value === undefined) return undefined;
    if (sign?.text !== '=' && sign?.text !== ':') return undefined;
    entries.push([key.kind === 'text' ? textOf(scan.source, key) : key.text, value]);
  }
  return Object.fromEntries(entries);
}

/** The parts between separators, without the line breaks around them. */
export function split({ tokens }: Scan, span: Span, separators: readonly string[]): Span[] {
  const parts: { from: number; to: number }[] = [];
  let part: { from: number; to: number } | undefined;
  for (let index = span.from, token; index < span.to && (token = tokens[index]); index = token.last + 1) {
    if (separators.includes(token.text)) part = undefined;
    else if (token.kind === 'newline') continue;
    else if (part) part.to = token.last + 1;
    else parts.push((part = { from: index, to: token.last + 1 }));
  }
  return parts;
}

/** A value as an HCL expression on one line. */
export function toHcl(value: Value): string {
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'number' && !Number.isFinite(value)) return `"${value}"`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map(toHcl).join(', ')}]`;
  const fields = Object.entries(value).map(([key, item]) => `${toHcl(key)} = ${toHcl(item)}`);
  return `{${fields.join(', ')}}`;
}

/** JSON's escapes that HCL lacks. A doubled backslash is listed so that the letter after it is not taken for one. */
const FROM_JSON: Readonly<Record<string, string>> = { '\\b': '\\u0008', '\\f': '\\u000c', '\\\\': '\\\\' };

function quoted(text: string): string {
  // HCL has no way to write half a surrogate pair.
  const json = JSON.stringify(Buffer.from(text).toString());
  const plain = /[\b\f]/.test(text) ? json.replace(/\\[bf\\]/g, (one) => FROM_JSON[one] ?? one) : json;
  return plain.replace(/[\x7f-\x9f\ufeff]|(?<![$%])[$%]\{|[$%](?=\{)/g, escape);
}

/** HCL misreads a doubled sign that follows another sign, so there the sign is written by its number. */
function escape(text: string): string {
  if (text.endsWith('{')) return `${text[0]}${text}`;
  return `\\u${text.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
