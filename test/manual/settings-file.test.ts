import test from 'ava';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readSettingsFile, schemaFor } from '../../src/config/settings-file.ts';
import { ROOT, tempDir } from '../support/index.ts';

const read = (page) => readFileSync(join(ROOT, 'docs', page), 'utf8');
const namesIn = (text) => [...new Set([...text.matchAll(/`([a-z_]+)`/g)].map(([, name]) => name))].sort();
const keysOf = (shape) => Object.keys(shape).sort();

/** The keys in the rows of the manual's tables that start with this label. */
function documented(label: string) {
  const rows = (read('operating.md') + read('outcomes.md')).split('\n');
  return namesIn(rows.filter((row) => row.startsWith(`| ${label}`)).join());
}

test('the manual lists exactly the keys of each table of the --config file', (t) => {
  const { regions, clusters, sources, notifications, ...top } = schemaFor('.').shape;
  t.deepEqual(documented('Top level'), keysOf(top));
  t.deepEqual(documented('`[regions.NAME]`'), keysOf(regions.unwrap().valueType.shape));
  t.deepEqual(documented('`[[sources]]`'), keysOf(sources.unwrap().element.shape));
  const section = read('notifications.md').split(/^## /m)[1];
  t.deepEqual(namesIn(section.match(/^\| [^|]+/gm)!.join()), keysOf(notifications.unwrap().element.shape));
});

test("the manual's examples load, also as Windows saves them", async (t) => {
  const examples = [...(read('operating.md') + read('notifications.md')).matchAll(/```toml\n([^`]*)```/g)];
  const text = examples.map(([, toml]) => toml).join('\n');
  const file = join(tempDir(t), 'operator.toml');
  const load = (bytes) => (writeFileSync(file, bytes), readSettingsFile(file));
  const clean = await load(text);
  t.like(clean.data, { sources: [{ name: 'prod' }, { name: 'data' }], notifications: [{ kind: 'slack' }] });
  const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
  for (const saved of [windows, Buffer.from(windows, 'utf16le')]) t.deepEqual(await load(saved), clean);
});
