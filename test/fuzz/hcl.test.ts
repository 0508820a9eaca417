import { deepStrictEqual } from 'node:assert';
import test from 'ava';
import fc from 'fast-check';
import type { Value } from '../../src/model/project.ts';
import { stableJson } from '../../src/model/stable-json.ts';
import { inFile } from '../../src/render/edits.ts';
import { holdsJob } from '../../src/render/formats/index.ts';
import { fromHcl1 } from '../../src/render/formats/levant/hcl1.ts';
import { literalOf, toHcl } from '../../src/render/hcl/literal.ts';
import { outline } from '../../src/render/hcl/outline.ts';
import { scan } from '../../src/render/hcl/scan.ts';
import { readVarText } from '../../src/render/var-files.ts';
import { sharedNomad } from '../support/index.ts';
import { damaged, fuzz, soup, unlessRefused } from './support.ts';

function valueOf(expression: string): Value | undefined {
  const scanned = scan(expression);
  return literalOf(scanned, { from: 0, to: scanned.tokens.length });
}

const short = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 6 });
const quoted = short(
  ...'a é😀#{}',
  '\\n',
  '\\t',
  '\\"',
  '\\\\',
  '\\u00e9',
  '\\U0001F600',
  '$${',
  '%%{',
  '$a',
  '%a',
  '/*',
).map((text) => `"${text}"`);
const heredoc = fc
  .tuple(
    fc.constantFrom('', '-'),
    fc.array(short(' ', '  ', '\t', 'a', 'aE', '"', '\\n', '$${', '%%{', '#'), { maxLength: 4 }),
  )
  .map(([flush, lines]) => `<<${flush}E\n${lines.map((line) => `${line}\n`).join('')}  E\n`);
const { literal } = fc.letrec<{ literal: string }>((tie) => ({
  literal: fc.oneof(
    { maxDepth: 3 },
    quoted,
    fc.constantFrom('0', '-7', '1.50', '1e3', '007', 'true', 'false', 'null'),
    fc
      .tuple(
        fc.array(fc.oneof(tie('literal'), heredoc), { maxLength: 3 }),
        fc.constantFrom(',', ', # ]\n', ' /* , */ ,\n'),
      )
      .map(([items, gap]) => `[${items.join(gap)}]`),
    fc
      .tuple(
        fc.array(fc.tuple(fc.oneof(quoted, fc.constantFrom('a', 'a-b', 'é', '1', 'null')), tie('literal')), {
          maxLength: 3,
        }),
        fc.constantFrom(' = ', ': '),
        fc.constantFrom(', ', '\n'),
      )
      .map(([entries, sign, gap]) => `{${entries.map((entry) => entry.join(sign)).join(gap)}}`),
  ),
}));

/** What Nomad makes of each expression. */
async function nomadsValues(expressions: string[]): Promise<unknown> {
  const JobHCL = `job "j" {\n  meta {\n    all = jsonencode([\n${expressions.join(',\n')}\n])\n  }\n}\n`;
  return JSON.parse((await (await sharedNomad()).api.post('/v1/jobs/parse', { JobHCL })).Meta.all);
}

test('a literal has the value that Nomad gives it', async (t) => {
  await fuzz(t, 20, fc.array(literal, { maxLength: 20, size: 'max' }), async (literals) => {
    deepStrictEqual(literals.map(valueOf), await nomadsValues(literals));
  });
});

test('a text that is written as HCL is the same to Nomad', async (t) => {
  await fuzz(t, 20, fc.array(soup(...'$%{}~"\\\n\r\0ué😀\ufeff'), { maxLength: 20, size: 'max' }), async (texts) => {
    deepStrictEqual(await nomadsValues(texts.map(toHcl)), texts);
  });
});

test('a value that is written as HCL reads back the same', async (t) => {
  await fuzz(t, 500, fc.oneof(fc.jsonValue({ stringUnit: 'grapheme' }), soup(...'$%{}"\\\nu')), (given) => {
    fc.pre(!/\d{16}/.test(JSON.stringify(given)));
    return stableJson(valueOf(toHcl(given as Value))) === stableJson(given);
  });
});

test('the scanner takes any text, and its tokens are in order', async (t) => {
  const signs = [...'{}[]()"\\\n #=,.$%-1é\0\ud800', '${', '%{', '$${', '/*', '*/', '//', '[[', ']]'];
  const pieces = [...signs, '<<E\n', '<<-E\n', '\nE\n', 'job ', 'variable ', 'a = ', 'file(', '"a"', '\nenv {', 'var.'];
  const texts = fc.oneof(
    soup(...pieces),
    damaged(
      literal.map((text) => `a = ${text}\n`),
      fc.constantFrom('', ...pieces),
    ),
  );
  await fuzz(t, 2000, texts, async (text) => {
    holdsJob('a.hcl', text, null);
    fromHcl1({ source: text, locate: inFile('a') }).locate(1, 1);
    await unlessRefused(() => readVarText('v.tf', text));
    return outline(text).scan.tokens.every(
      ({ start, end, last }, index, tokens) =>
        start >= (tokens[index - 1]?.end ?? 0) && end <= text.length && last >= index && last < tokens.length,
    );
  });
});
