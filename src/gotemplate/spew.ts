import { quote, show } from './format.js';
import { fn, slow, type FunctionTable } from './functions.js';
import { sprintf } from './printf.js';
import { type GoValue, sortedEntries, typeName } from './values.js';

/** The debugging functions of go-spew. */
export const SPEW: FunctionTable = {
  spewDump: slow(fn(['any'], (value) => `${dump(value, '')}\n`)),
  spewPrintf: fn(['string', '...any'], (layout, values, { budget }) => sprintf(layout, [values], budget)),
};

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
