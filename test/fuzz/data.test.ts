import { deepStrictEqual } from 'node:assert';
import test from 'ava';
import fc from 'fast-check';
import { parse } from 'yaml';
import { inFile } from '../../src/render/edits.ts';
import { readJson } from '../../src/render/json.ts';
import { readVarText, valuesOf } from '../../src/render/var-files.ts';
import { damaged, fuzz, soup, unlessRefused } from './support.ts';

function attempt(read: () => unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(read()));
  } catch {
    return undefined;
  }
}

test('JSON is refused exactly when JSON.parse refuses it', async (t) => {
  const texts = damaged(fc.json({ maxDepth: 2 }), fc.constantFrom('', '//', '/**/', ...'{}[],:"\\ \n\t\f\u00a00-.e'));
  await fuzz(t, 2000, texts, async (text) => {
    const ours = await unlessRefused(() => readJson(text, inFile('a')).data);
    return JSON.stringify(ours) === JSON.stringify(attempt(() => JSON.parse(text)));
  });
});

const { node } = fc.letrec<{ node: string }>((tie) => {
  const anchor = fc.constantFrom('', '', '&p ', '&q ');
  const items = fc.array(tie('node'), { maxLength: 3 });
  const pairs = fc.array(fc.tuple(fc.constantFrom('a', 'b', '<<', '__proto__'), tie('node')), { maxLength: 3 });
  return {
    node: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('*p', '*q', '*p', 'a', '"b"', '1.5', '&q c', '~'),
      fc.tuple(anchor, items).map(([name, all]) => `${name}[${all.join(' , ')} ]`),
      fc.tuple(anchor, pairs).map(([name, all]) => `${name}{${all.map((pair) => pair.join(': ')).join(' , ')} }`),
    ),
  };
});

test('aliases and merges come to what the library makes of them by itself', async (t) => {
  await fuzz(t, 500, fc.tuple(node, node), async ([first, second]) => {
    const text = `p: &p {c: 1}\nq: &q {d: [2]}\nfirst: ${first}\nsecond: ${second}\n`;
    const ours = await unlessRefused(async () => valuesOf((await readVarText('v.yaml', text)).settings));

    // A node that holds its own alias is refused, even if a later key replaces it.
    fc.pre(ours !== undefined || !/&([pq]) [[{].*\*\1/.test(`${first}\n${second}`));
    deepStrictEqual(
      ours,
      attempt(() => parse(text, { merge: true, uniqueKeys: false, maxAliasCount: -1 })),
    );
  });
});

test('any text is read as YAML or refused', async (t) => {
  const pieces = [
    ...'[]{},"\'#\\\n\t|>?-!%',
    ' ',
    ': ',
    'a: ',
    '- ',
    '&a ',
    '*a ',
    '<<: ',
    '---\n',
    '!!set ',
    '!!omap ',
    '!!binary ',
  ];
  await fuzz(t, 1000, soup(...pieces), async (text) => void (await unlessRefused(() => readVarText('v.yaml', text))));
});
