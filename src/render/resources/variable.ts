/** A Variable's file: the spec that `nomad var put` takes, or a flat list of items, which may be encrypted. */
import { posix } from 'node:path';
import { FileError } from '../../model/errors.js';
import type { ResourceSettings } from '../../model/project.js';
import type { Declaration, Encryption, Items } from '../../model/resource.js';
import { shapeOf } from '../../model/shapes.js';
import { isObject } from '../json.js';
import { readEntries } from './entries.js';
import { quoted, readFields, readMap } from './fields.js';
import { holdsCiphertext, requireTexts, servicesIn, servicesInDotenv } from './sops.js';

const MOST_BYTES = 64 * 1024;
const FORMATS = new Map(
  Object.entries({ yaml: 'yaml', yml: 'yaml', json: 'json', env: 'dotenv', hcl: 'hcl' } as const),
);

interface Content {
  readonly items: Items;
  readonly path?: string;
  readonly namespace?: string;
  /** Undefined for a file that is not encrypted. */
  readonly services?: readonly string[];
}

export async function declareVariable(file: string, text: string, { folder }: ResourceSettings): Promise<Declaration> {
  const format = FORMATS.get(file.toLowerCase().split('.').at(-1) ?? '');
  if (format === undefined) {
    const hint = 'Rename it, or exclude it in drover.toml.';
    throw new FileError({ file }, "a Variable's file ends in .yaml, .yml, .json, .env or .hcl", hint);
  }
  if (format === 'hcl' && holdsCiphertext(text)) {
    throw new FileError({ file }, 'an encrypted HCL file hides its path', 'Encrypt a flat YAML, JSON or dotenv file.');
  }
  const content =
    format === 'yaml'
      ? await readYaml(file, text)
      : format === 'dotenv'
        ? readDotenv(file, text)
        : readSpec(file, text);
  const { items, services } = content;
  const name = content.path || posix.relative(`/${folder}`, `/${file}`).replace(/\.[^/]*$/, '');
  checkPath(file, name);
  checkItems(file, content);
  const encryption = services ? ({ format, services: [...new Set(services)] } as Encryption) : null;
  return { name, namespace: content.namespace || null, fields: items, encryption, text };
}

function checkPath(file: string, path: string): void {
  const refuse = (problem: string, hint: string): never => {
    throw new FileError({ file }, `the Variable's path ${quoted(path)} ${problem}`, hint);
  };
  if (!/^[\w~-]+(\/[\w~-]+)*$/.test(path) || path.length > 128) {
    refuse('is not one that Nomad takes', 'Use up to 128 letters, digits, "-", "_" and "~", with "/" between names.');
  }
  if (/^drover(-undo)?(\/|$)/.test(path)) refuse("is among Drover's own", 'Choose another.');
  if (/^nomad(\/|$)(?!jobs(\/|$)|job-templates\/)/.test(path)) refuse('is reserved', 'Did you mean nomad/jobs/?');
}

function checkItems(file: string, { items, services }: Content): void {
  const entries = Object.entries(items);
  if (entries.length === 0) throw new FileError({ file }, 'a Variable needs an item', 'Add one, or delete the file.');
  if (services) return requireTexts(file, items);
  if (entries.some(([, value]) => holdsCiphertext(value))) {
    throw new FileError({ file }, 'it has encrypted values, and no SOPS metadata', 'Restore the file from Git.');
  }
  if (/\.(sops|enc)\.[^/]*$/i.test(file)) {
    const hint = 'Encrypt it with "sops encrypt --in-place", or rename it. If it held a secret, change that secret.';
    throw new FileError({ file }, 'its name says that it is encrypted, and it is not', hint);
  }
  checkSize(file, items);
}

export function checkSize(file: string, items: Items): void {
  if (Buffer.byteLength(Object.entries(items).flat().join('')) <= MOST_BYTES) return;
  throw new FileError({ file }, "its items are larger than Nomad's limit of 64 KiB", 'Split it.');
}

function readSpec(file: string, text: string): Content {
  const entries = readEntries(file, text);
  const isObjectAt = (name: RegExp): boolean =>
    entries.some(({ key, value }) => name.test(key) && value.is === 'object');
  if (isObjectAt(/^sops$/)) {
    const { sops, ...items } = JSON.parse(text) as Record<string, Record<string, unknown>>;
    return { items: textsOnly(file, items), services: servicesIn(sops ?? {}) };
  }
  const isFlat = /\.json$/i.test(file) && !isObjectAt(/^items$/i);
  if (!isFlat) return readFields(entries, shapeOf('variable'), { file }) as unknown as Content;
  const [unset] = Object.entries(JSON.parse(text) as object).find(([, value]) => value === null) ?? [];
  return { items: unset === undefined ? readMap(entries) : textsOnly(file, { [unset]: null }) };
}

/** A plain value is taken as it is written, so that `1.10` and `no` stay what they are. */
async function readYaml(file: string, text: string): Promise<Content> {
  const { readFlatYaml } = await import('./yaml-items.js');
  const { sops, ...rest } = readFlatYaml(file, text);
  if (isObject(sops)) return { items: textsOnly(file, rest), services: servicesIn(sops) };
  return { items: textsOnly(file, sops === undefined ? rest : { ...rest, sops }) };
}

function textsOnly(file: string, items: Readonly<Record<string, unknown>>): Items {
  const [name] = Object.entries(items).find(([, value]) => typeof value !== 'string') ?? [];
  if (name === undefined) return items as Items;
  throw new FileError({ file }, `${quoted(name)} must be text`, 'A Variable is a flat list of names and texts.');
}

function readDotenv(file: string, text: string): Content {
  const items = new Map<string, string>();
  const isPlain = !/^sops_mac=/m.test(text);
  for (const [index, line] of text.split('\n').entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const [, key, value = ''] = /^([^=]+)=(.*)$/s.exec(line) ?? [];
    const name = dotenvName(key ?? '');
    const position = { file, line: index + 1 };
    // The rest of a value that was wrapped can read as a line of its own, as base64 does with its padding.
    if (!(isPlain ? /^[A-Za-z_][\w.-]*$/.test(name) && /[^=]/.test(value) : /^\S+$/.test(name)))
      throw new FileError(position, 'expected NAME=value', 'Write a line break as \\n, and an empty value as "".');
    if (items.has(name)) throw new FileError(position, `${quoted(name)} is set twice`, 'Keep one.');
    if (isPlain && dotenvValue(value) === value && /^\s*["']/.test(value))
      throw new FileError(position, 'the value opens a quote, and does not end with it', 'Write a line break as \\n.');
    // Programs disagree on whether these belong to the value.
    if (dotenvValue(value) === value && /\s(#|$)/.test(value) && !name.startsWith('sops_'))
      throw new FileError(
        position,
        'the value ends in a space or a comment',
        'Take that out, or put the value in quotes.',
      );
    items.set(name, dotenvValue(value.replaceAll('\\n', '\n')));
  }
  if (!items.has('sops_mac')) return { items: Object.fromEntries(items) };
  const isMetadata = (key: string): boolean => key.startsWith('sops_');
  const own = [...items].filter(([key]) => !isMetadata(key));
  return { items: Object.fromEntries(own), services: servicesInDotenv([...items.keys()].filter(isMetadata)) };
}

/** `sops` leaves `export` and quotes in place, so these two read what it gives back as well. */
export function dotenvName(key: string): string {
  return key.trim().replace(/^export\s+/, '');
}

export function dotenvValue(value: string): string {
  return /^\s*(["'])(.*)\1\s*$/s.exec(value)?.[2] ?? value;
}
