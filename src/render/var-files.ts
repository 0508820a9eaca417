import { posix } from 'node:path';
import { decodeFile } from '../model/encoding.js';
import { FileError } from '../model/errors.js';
import type { Value, Variables } from '../model/project.js';
import { inFile, positionFinder } from './edits.js';
import { attribute, type Item, readBody, sourceOf } from './hcl/body.js';
import { readEntries } from './hcl/entries.js';
import { literalOf } from './hcl/literal.js';
import { scan } from './hcl/scan.js';
import { isObject, readJson } from './json.js';
import { checkSize, counted, LIMITS } from './limits.js';
import type { ParsedVarFile, Setting, Settings, Size, VarFile } from './setting.js';

const SOPS_VALUE = /ENC\[AES256_GCM,/;
/** As it is written in YAML, dotenv, INI and JSON. A value that only holds such a file is indented or escaped. */
const SOPS_METADATA = /^(?:sops:|sops_mac=|\[sops\])|"sops"\s*:\s*\{/m;

export async function readVarFile(file: string, bytes: Uint8Array): Promise<Settings> {
  return (await readVarText(file, decodeFile(file, bytes))).settings;
}

/** `admit` is told the file's size once, as soon as it is known, and may throw to refuse it. */
export async function readVarText(file: string, text: string, admit?: (size: Size) => void): Promise<VarFile> {
  checkSize(file, text);
  if (SOPS_VALUE.test(text) && SOPS_METADATA.test(text)) {
    const hint =
      'Keep the secrets in Nomad Variables and read them in a template block, or pass a decrypted --var-file.';
    throw new FileError({ file }, 'this file is encrypted with SOPS, so the job would get its ciphertext', hint);
  }
  const read = await readByName(file, text);
  const { tokens } = read.size;
  const size = { tokens, characters: Math.max(read.size.characters, text.length) };
  admit?.(size);
  const settings = read.settings();
  const tooMany =
    (tokens > LIMITS.variableTokens && counted(LIMITS.variableTokens, 'tokens')) ||
    (settings.size > LIMITS.variableNames && counted(LIMITS.variableNames, 'variables'));
  if (tooMany) throw new FileError({ file }, `the file has more than the limit of ${tooMany}`, 'Make it smaller.');
  return { settings, size, unlessPack: read.unlessPack };
}

/** As for Nomad and Levant: whatever is not named as YAML, JSON or TOML is HCL. */
async function readByName(file: string, text: string): Promise<ParsedVarFile> {
  const extension = posix.extname(file).toLowerCase();
  if (extension === '.yaml' || extension === '.yml') return (await import('./var-yaml.js')).readYaml(file, text);
  if (extension !== '.toml' && extension !== '.json') return readHcl(file, text, { declares: extension === '.tf' });
  const { data, tokens } =
    extension === '.toml' ? (await import('../toml/parse.js')).readToml(text, file) : readJson(text, inFile(file));
  if (!isObject(data)) throw new FileError({ file }, 'a variable file must be an object of names and values');
  return { settings: () => settingsOf(file, data as Variables), size: { tokens, characters: text.length } };
}

/** In characters of plain text, which take as much time and memory. */
export function weightOf({ tokens, characters }: Size): number {
  return characters + tokens * 30;
}

export function settingsOf(file: string, variables: Variables): Settings {
  return new Map(Object.entries(variables).map(([name, value]) => [name, { value, position: { file } }]));
}

/** As a template sees them. */
export function valuesOf(settings: Settings): Variables {
  const entries = [...settings].map(([name, { value, position }]): [string, Value] => {
    if (value !== undefined) return [name, value];
    throw new FileError(position, `"${name}" is an expression, and a template takes plain values`, 'Write it out.');
  });
  return Object.fromEntries(entries);
}

/** `declares`: a Terraform file, whose values are the defaults of its `variable` blocks. */
function readHcl(file: string, text: string, { declares }: { declares: boolean }): ParsedVarFile {
  const scanned = scan(text);
  const at = positionFinder(text, inFile(file));
  const [body, entries] = [readBody(scanned), readEntries(scanned)];
  const hint = 'A variable file is read as HCL unless its name ends in .yaml, .yml, .json or .toml.';
  const unlessPack = body.error ? new FileError(at(body.error.offset), body.error.message, hint) : undefined;
  if (unlessPack && !entries) throw unlessPack;
  const items = entries ?? body.items;
  const settings = new Map<string, Setting>();
  const set = (name: string, { span, offset }: Item): void => {
    if (settings.has(name)) throw new FileError(at(offset), `"${name}" is set twice`, 'Keep one.');
    settings.set(name, {
      value: literalOf(scanned, span),
      hcl: sourceOf(scanned, span),
      position: at(offset),
    });
  };
  for (const item of items) {
    if (item.kind === 'attribute') set(item.name, item);
    else if (!declares) throw new FileError(at(item.offset), 'a variable file has no blocks', 'Write name = value.');
    else if (item.name === 'variable') {
      const inside = readBody(scanned, item.span);
      if (inside.error) throw new FileError(at(inside.error.offset), inside.error.message);
      const fallback = attribute(inside.items, 'default');
      if (fallback) set(item.labels[0] ?? '', fallback);
    }
  }
  return { settings: () => settings, size: { tokens: scanned.tokens.length, characters: text.length }, unlessPack };
}
