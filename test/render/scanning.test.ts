import test from 'ava';
import fc from 'fast-check';
import { FileError } from '../../src/model/errors.ts';
import type { Value } from '../../src/model/project.ts';
import { holdsJob } from '../../src/render/formats/index.ts';
import { inFile } from '../../src/render/edits.ts';
import { stableJson } from '../../src/model/stable-json.ts';
import { fromHcl1 } from '../../src/render/formats/levant/hcl1.ts';
import { literalOf, toHcl } from '../../src/render/hcl/literal.ts';
import { outline } from '../../src/render/hcl/outline.ts';
import { scan } from '../../src/render/hcl/scan.ts';
import { readJson } from '../../src/render/json.ts';
import { readVarText } from '../../src/render/var-files.ts';

const SEEDED = { seed: 7, numRuns: 3000 };
const soup = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 30, size: 'max' });

test('file( in a comment, a string or the text of a heredoc is no call', (t) => {
  const { calls, scan } = outline(`
# file("a")
// file("b")
/* file("c")
   " */
a = "file(\\"d\\") $\${file(e)} %%{file(f)} # \${yes1("}")} \\\\"
b = <<-END
  file("g") " /* \${yes2(<<INNER
END
INNER
  )}END
  %{ if yes3() }x%{ endif } \\\${yes4()}
  END
c = x.file (1) + yes5 (2)
`);
  t.is(scan.error, null);
  t.deepEqual(
    calls.map(({ name }) => name),
    ['yes1', 'yes2', 'yes3', 'yes4', 'yes5'],
  );
});

test('the scanner takes any text, and its tokens are in order', async (t) => {
  const pieces = [
    ...'{}[]()"\\\n #=,.$%-1é\0',
    '${',
    '%{',
    '$${',
    '/*',
    '*/',
    '//',
    '<<E\n',
    '<<-E\n',
    '\nE\n',
    '[[',
    ']]',
    '\ud800',
  ];
  await fc.assert(
    fc.asyncProperty(soup(...pieces, 'job ', 'variable ', 'a = ', 'file(', '"a"', '\nenv {', 'var.'), async (text) => {
      const scanned = outline(text).scan;
      scanned.tokens.forEach((token, index, tokens) => {
        const ordered = token.start >= (tokens[index - 1]?.end ?? 0) && token.end <= text.length;
        if (!ordered || token.last < index || token.last >= tokens.length) throw new Error(`token ${index}`);
      });
      holdsJob('a.hcl', text, null);
      fromHcl1({ source: text, locate: inFile('a') }).locate(1, 1);
      await readVarText('v.tf', text).catch((error) => {
        if (!(error instanceof FileError)) throw error;
      });
    }),
    SEEDED,
  );
  t.pass();
});

test('long runs of what opens something end without a crash', (t) => {
  for (const piece of ['[', '"${', '[[ ', '[[ a ', '/*', '<<E\n', '\n', 'a ', '\\', '$', '{"a":']) {
    t.false(holdsJob('a.txt', `${piece.repeat(100_000)} job `, null), piece);
  }
});

test('a value that is written as HCL reads back the same', (t) => {
  const value = fc.oneof(fc.jsonValue({ stringUnit: 'grapheme' }), soup(...'$%{}"\\\nu'));
  fc.assert(
    fc.property(value, (given) => {
      fc.pre(!/\d{16}/.test(JSON.stringify(given)));
      const scanned = scan(toHcl(given as Value));
      return stableJson(literalOf(scanned, { from: 0, to: scanned.tokens.length })) === stableJson(given);
    }),
    { ...SEEDED, numRuns: 500 },
  );
  t.pass();
});

test('JSON is refused exactly when JSON.parse refuses it', (t) => {
  const outcome = (parse: () => unknown, refusal: new (...args: never[]) => Error) => {
    try {
      return JSON.stringify(parse());
    } catch (error) {
      return error instanceof refusal ? 'refused' : error;
    }
  };
  const edited = fc
    .tuple(fc.json({ maxDepth: 2 }), fc.nat(20), fc.nat(1), fc.constantFrom('', ...'{}[],:"\\ \n0-.e'))
    .map(([text, at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut));
  fc.assert(
    fc.property(
      edited,
      (text) =>
        outcome(() => readJson(text, inFile('a')).data, FileError) === outcome(() => JSON.parse(text), SyntaxError),
    ),
    SEEDED,
  );
  t.pass();
});
