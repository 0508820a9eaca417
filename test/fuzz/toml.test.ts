import { deepStrictEqual } from 'node:assert';
import test from 'ava';
import fc from 'fast-check';
import { type KeyPath, lineFinder } from '../../src/toml/lines.ts';
import { parseToml } from '../../src/toml/parse.ts';
import { damaged, fuzz, soup, unlessRefused } from './support.ts';

/** Ways to write the key `k7`, or one that ends in it. */
const KEYS: ((name: string) => [written: string, meant: string])[] = [
  (name) => [name, name],
  (name) => [`"${name}"`, name],
  (name) => [`"\\u006b${name.slice(1)}"`, name],
  (name) => [`'a.b\\ ${name}'`, `a.b\\ ${name}`],
  (name) => [`"\\"#[${name}"`, `"#[${name}`],
];
/** Each has what could be taken for a key, a header, a comment or an end. */
const SCALARS = [
  '1_0',
  '-1.5e+3',
  'true',
  '1979-05-27 07:32:00Z',
  '07:32:00',
  '""',
  "''",
  '"] # \\" x = 1"',
  "'\\'",
  '"""\n[t]\nx = "1" \\"""\n"""""',
  "'''\n[[t]]\n# '' '''''",
  '"""a\\\n  b\\\\"""',
];
const GAPS = ['', ' # x = [ "\n', '\n\n', ' # \u2028 [t]\n'];

/** Writes a document from a list of choices, and notes the line of every key and item. */
class Writer {
  text = '';
  readonly expected: [KeyPath, number][] = [];
  private count = 0;

  constructor(private readonly choices: number[]) {}

  write(): this {
    let table: KeyPath = [];
    let list: { written: string; path: KeyPath; length: number } | undefined;
    while (this.choices.length > 0) {
      const kind = this.pick(['pair', 'pair', 'table', 'list', 'again', 'below']);
      if (kind === 'pair') this.pair(table, 0);
      else if (kind === 'table') table = this.between('[ ', ']', () => this.key([]));
      else if (kind === 'list' || !list) {
        const start = this.text.length + 2;
        const path = this.between('[[', ']]', () => this.key([]));
        list = { written: this.text.slice(start, -2), path, length: 1 };
        table = this.note([...path, 0]);
      } else if (kind === 'again') {
        this.text += `[[${list.written}]]`;
        table = this.note([...list.path, list.length++]);
      } else {
        const latest = [...list.path, list.length - 1];
        table = this.between(`[${list.written}.`, ']', () => this.key(latest));
      }
      this.text += `${this.pick(GAPS)}\n`;
    }
    return this;
  }

  private pair(table: KeyPath, depth: number): void {
    const path = this.key(table);
    this.text += ' = ';
    this.value(path, depth);
  }

  private value(path: KeyPath, depth: number): void {
    const kind = depth > 2 ? 'scalar' : this.pick(['scalar', 'scalar', 'list', 'table']);
    const length = kind === 'scalar' ? 0 : this.pick([0, 1, 2, 3]);
    this.text += kind === 'scalar' ? this.pick(SCALARS) : kind === 'list' ? '[' : '{';
    for (let index = 0; index < length; index++) {
      this.text += (index > 0 ? ',' : '') + (kind === 'list' ? this.pick(GAPS) : ' ');
      if (kind === 'list') this.value(this.note([...path, index]), depth + 1);
      else this.pair(path, depth + 1);
    }
    this.text += kind === 'scalar' ? '' : kind === 'list' ? ']' : '}';
  }

  private key(from: KeyPath): KeyPath {
    const [written, meant] = this.pick(KEYS)(`k${this.count++}`);
    this.text += written;
    const path = this.note([...from, meant]);
    const dot = path.length < 10 ? this.pick(['', '', '.', ' . ']) : '';
    this.text += dot;
    return dot ? this.key(path) : path;
  }

  private between(open: string, close: string, write: () => KeyPath): KeyPath {
    this.text += open;
    const path = write();
    this.text += close;
    return path;
  }

  private note(path: KeyPath): KeyPath {
    this.expected.push([path, this.text.split('\n').length]);
    return path;
  }

  private pick<T>(options: readonly T[]): T {
    return options[(this.choices.pop() ?? 0) % options.length];
  }
}

const documents = fc
  .array(fc.nat(59), { maxLength: 80, size: 'max' })
  .map((choices) => new Writer([...choices]).write());

function pathsIn(value: unknown, path: KeyPath = []): KeyPath[] {
  if (typeof value !== 'object' || value === null) return [];
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return entries.flatMap(([key, item]) => [[...path, key], ...pathsIn(item, [...path, key])]);
}

test('every key and item is found on the line where it was written, also with a BOM and CRLF', async (t) => {
  await fuzz(t, 500, fc.tuple(documents, fc.boolean()), ([{ text, expected }, isFromWindows]) => {
    const saved = isFromWindows ? `\ufeff${text.replaceAll('\n', '\r\n')}` : text;
    const lineOf = lineFinder(saved);
    const sorted = (paths: KeyPath[]) => paths.map((path) => JSON.stringify(path)).sort();
    deepStrictEqual(sorted(pathsIn(parseToml(saved, 'f'))), sorted(expected.map(([path]) => path)));
    deepStrictEqual(
      expected.map(([path]) => [path, lineOf(path)]),
      expected,
    );
  });
});

test('any text is refused, or has a line for each of its keys', async (t) => {
  const pieces = [...'[]{}=,."\'#\\\n a1-', '"""', "'''", 'a = ', '[[a]]\n', '[a]\n', '1979-05-27', '\\U0010ffff'];
  const texts = fc.oneof(
    soup(...pieces),
    damaged(
      documents.map(({ text }) => text),
      fc.constantFrom('', ...pieces),
    ),
  );
  await fuzz(t, 1500, texts, async (text) => {
    const [data, lineOf, lines] = [await unlessRefused(() => parseToml(text, 'f')), lineFinder(text), text.split('\n')];
    return pathsIn(data).every((path) => lineOf(path)! >= 1 && lineOf(path)! <= lines.length);
  });
});
