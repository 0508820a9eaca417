/** Changes one value in a variable file or a `drover.toml`, and leaves every other byte alone. */
import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { findNodeAtLocation, parseTree } from 'jsonc-parser';
import { isScalar, parseDocument } from 'yaml';
import { type Extent, extentInToml, type KeyPath } from '../toml/lines.js';
import { FileError } from '../model/errors.js';
import { attribute, blocks, extent, readBody } from '../render/hcl/body.js';
import { readEntries } from '../render/hcl/entries.js';
import { scan } from '../render/hcl/scan.js';
import { readVarFile } from '../render/var-files.js';
import { parseToml } from '../toml/parse.js';

type Step = string | number;

interface Syntax {
  find(text: string, path: readonly Step[]): Extent | undefined;
  /** The ways to write a text, the nearest to how `old` is written first. */
  spellings(value: string, old: string): string[];
}

const code = (sign: string): string => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** With the escapes that all four formats have. */
function quoted(value: string): string {
  return `"${value.replace(/["\\]/g, '\\$&').replace(/[\p{Cc}\u2028\u2029\ufeff]/gu, code)}"`;
}

const YAML: Syntax = {
  find(text, path) {
    const node = parseDocument(text, { uniqueKeys: false }).getIn(path, true);
    const [start = 0, end = 0] = (isScalar(node) && node.range) || [];
    // A block scalar's range has its last line break.
    return isScalar(node) ? { start, end: start + text.slice(start, end).trimEnd().length } : undefined;
  },
  spellings: (value, old) => [
    ...(old.startsWith("'") ? [`'${value.replaceAll("'", "''")}'`] : []),
    ...(/^[^"'|>]/.test(old) && /^\w[\w./@:+-]*$/.test(value) ? [value] : []),
    quoted(value),
    // After "name:" with no value.
    ` ${quoted(value)}`,
  ],
};

const JSON_SYNTAX: Syntax = {
  find(text, path) {
    const tree = parseTree(text);
    const node = tree && findNodeAtLocation(tree, [...path]);
    return node && !node.children ? { start: node.offset, end: node.offset + node.length } : undefined;
  },
  spellings: (value) => [JSON.stringify(value)],
};

const TOML: Syntax = {
  find: extentInToml,
  spellings: (value, old) => [...(/^'(?!'')/.test(old) && !value.includes("'") ? [`'${value}'`] : []), quoted(value)],
};

const HCL: Syntax = {
  find(text, [name = '', ...deeper]) {
    const scanned = scan(text);
    const items = readEntries(scanned) ?? readBody(scanned).items;
    const declared = blocks(items, 'variable').find(({ labels }) => labels[0] === name);
    const item =
      attribute(items, String(name)) ?? (declared && attribute(readBody(scanned, declared.span).items, 'default'));
    return item && deeper.length === 0 ? extent(scanned, item.span) : undefined;
  },
  spellings: (value) => [
    quoted(value).replace(/[$%]+(?=\{)/g, (signs) => (signs.length === 1 ? signs + signs : signs.replace(/./g, code))),
  ],
};

const SYNTAXES: Readonly<Record<string, Syntax>> = { '.yaml': YAML, '.yml': YAML, '.json': JSON_SYNTAX, '.toml': TOML };

/** Each spelling is tried by reading the file back, so a value can change nothing but itself. */
export async function withValue(file: string, bytes: Uint8Array, keys: KeyPath, value: string): Promise<Uint8Array> {
  const syntax = SYNTAXES[posix.extname(file).toLowerCase()] ?? HCL;
  const { mark, text, encode } = opened(bytes);
  const path = keys as readonly Step[];
  const [found, expected] = [syntax.find(text, path), await dataIn(file, bytes)];
  const holder = path.slice(0, -1).reduce((data, key) => (data?.[key] ?? {}) as Data, expected);
  const [key = '', name] = [path.at(-1), `"${String(path.at(-1))}"`];
  if (!found || (typeof holder[key] === 'object' && holder[key] !== null)) {
    throw new FileError({ file }, `${name} is not written out there as a single value`, 'Change it by hand.');
  }
  // A template prints a longer fraction with an exponent.
  const isBare =
    typeof holder[key] === 'number'
      ? /^-?(\d+|\d{1,6}\.\d{1,4})$/.test(value) && String(Number(value)) === value
      : typeof holder[key] === 'boolean' && /^(true|false)$/.test(value);
  holder[key] = isBare ? JSON.parse(value) : value;
  for (const spelling of isBare ? [value] : syntax.spellings(value, text.slice(found.start, found.end))) {
    const edited = encode(mark + text.slice(0, found.start) + spelling + text.slice(found.end));
    if (isDeepStrictEqual(await dataIn(file, edited).catch(() => null), expected)) return edited;
  }
  throw new FileError({ file }, `${name} cannot be changed without changing something else`, 'Change it by hand.');
}

function opened(bytes: Uint8Array): { mark: string; text: string; encode: (text: string) => Buffer } {
  const encoding = getBOMEncoding(bytes);
  const ordered = (buffer: Buffer): Buffer => (encoding === 'utf-16be' ? buffer.swap16() : buffer);
  const unit = encoding?.startsWith('utf-16')
    ? 'utf16le'
    : Buffer.from(Buffer.from(bytes).toString()).equals(bytes)
      ? 'utf8'
      : 'latin1';
  const whole = ordered(Buffer.from(bytes)).toString(unit);
  const mark = whole.startsWith('\ufeff') ? '\ufeff' : '';
  return { mark, text: whole.slice(mark.length), encode: (text) => ordered(Buffer.from(text, unit)) };
}

type Data = Record<Step, unknown>;

/** A copy of what the file says. An HCL expression stands as its source, in a list. */
async function dataIn(file: string, bytes: Uint8Array): Promise<Data> {
  const data = /\.toml$/i.test(file)
    ? parseToml(opened(bytes).text, file)
    : Object.fromEntries(
        [...(await readVarFile(file, bytes))].map(([name, { value, hcl }]) => [
          name,
          value === undefined ? [hcl] : value,
        ]),
      );
  return JSON.parse(
    JSON.stringify(data, (_, value: unknown) => (typeof value === 'bigint' ? String(value) : value)),
  ) as Data;
}
