import test from 'ava';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { COMMANDS } from '../../src/cli/catalog.ts';
import { FLAGS } from '../../src/config/flags.ts';
import { OUTCOMES } from '../../src/model/outcome.ts';
import { ROOT } from '../support/command.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const topics = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
const pages = ['README.md', 'deploy/README.md', 'jobs.example/README.md', ...topics.map((name) => `docs/${name}`)];
const firstCells = (page) => [...read(page).matchAll(/^\| ((?:\\\||[^|])+) \|/gm)].map(([, cell]) => cell).join('\n');

test('every flag has a row in the manual, and every row a flag', (t) => {
  const rows = firstCells('docs/commands.md') + firstCells('docs/operating.md');
  const documented = new Set([...rows.matchAll(/`--([a-z-]+)/g)].map(([, name]) => name));
  t.deepEqual([...documented].sort(), Object.keys(FLAGS).sort());
});

test('every command has a row in the manual', (t) => {
  for (const { usage } of COMMANDS)
    t.regex(firstCells('docs/commands.md'), new RegExp(`\`${usage.split(' ')[0]}[ \`]`));
});

test('every outcome has a row with its exit code', (t) => {
  for (const [name, { exit }] of Object.entries(OUTCOMES)) {
    t.regex(read('docs/outcomes.md'), new RegExp(`^\\| \`${name}\` \\|.*\\| ${exit} \\|$`, 'm'));
  }
});

test('every drover command line in the manual uses flags that the command takes', (t) => {
  for (const page of pages) {
    for (const [line, name, rest] of read(page).matchAll(/(?:^|[`$] ?)drover ([a-z]+)([^`#|&\n]*)/gm)) {
      if (name === 'levant') continue;
      const command = COMMANDS.find(({ usage }) => usage.split(' ')[0] === name);
      t.truthy(command, `${page}: ${line}`);
      const known = [...(command?.flags ?? []), 'help'];
      for (const [, flag] of rest.matchAll(/ --([a-z-]+)/g)) t.true(known.includes(flag), `${page}: ${line}`);
    }
  }
});

test('the README links to every page, and every link leads somewhere', (t) => {
  for (const name of topics) t.true(read('README.md').includes(`(docs/${name})`), name);
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  for (const page of pages) {
    const prose = read(page).replace(/```[^]*?```|`[^`\n]*`/g, '');
    for (const [link, file, anchor] of prose.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)) {
      const target = file === '' ? page : join(dirname(page), file);
      if (!t.true(existsSync(join(ROOT, target)), `${page}: ${link}`) || !anchor) continue;
      const anchors = [...read(target).matchAll(/^#+ (.+)$/gm)].map(([, heading]) => anchorOf(heading));
      t.true(anchors.includes(anchor), `${page}: ${link}`);
    }
  }
});
