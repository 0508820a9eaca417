import test from 'ava';
import fc from 'fast-check';
import { withValue } from '../../src/environments/edit.ts';
import { readVarFile } from '../../src/render/var-files.ts';

const edited = async (file: string, text: string, path: unknown[], value: string) =>
  Buffer.from(await withValue(file, Buffer.from(text), path as never, value)).toString();

/** The file, its text, the new value of `tag`, and the text afterwards. */
const EDITS = [
  ['a.yaml', '# why\ntag:   v1 # note\nz: 1\n', 'v2', '# why\ntag:   v2 # note\nz: 1\n'],
  ['a.yaml', "tag: '1.9'", "it's", "tag: 'it''s'"],
  ['a.yaml', 'tag: v1', '1.10', 'tag: "1.10"'],
  ['a.yaml', 'tag: v1', 'no', 'tag: "no"'],
  ['a.yaml', 'tag: 1.9', '1.10', 'tag: "1.10"'],
  ['a.YML', 'tag: 2', '3', 'tag: 3'],
  ['a.yaml', 'tag: false', 'true', 'tag: true'],
  ['a.yaml', 'tag:\nz: 1', 'v2', 'tag: "v2"\nz: 1'],
  ['a.yaml', 'tag: |\n  old\nz: 1\n', 'new', 'tag: "new"\nz: 1\n'],
  ['a.yaml', '{ tag: a, z: 1 }', 'b, y: 2', '{ tag: "b, y: 2", z: 1 }'],
  ['a.json', '{\n\t"z": 1.0,\n\t"tag" : "a"\n}', '1.10', '{\n\t"z": 1.0,\n\t"tag" : "1.10"\n}'],
  ['a.toml', "tag = 'a' # note\n[x]\ntag = 1\n", 'b', "tag = 'b' # note\n[x]\ntag = 1\n"],
  ['a.toml', 'tag = 1.5\n', '2.25', 'tag = 2.25\n'],
  [
    'a.hcl',
    'z = upper("a")\ntag = "a" // note\n',
    '${file("x")}',
    'z = upper("a")\ntag = "$${file(\\"x\\")}" // note\n',
  ],
  ['a.tf', 'variable "tag" {\n  default = "a"\n}\n', 'b', 'variable "tag" {\n  default = "b"\n}\n'],
];

test('only the value changes, however the file was saved', async (t) => {
  for (const [file, before, value, after] of EDITS) {
    for (const saved of [(text: string) => text, (text: string) => `\ufeff${text.replaceAll('\n', '\r\n')}`]) {
      t.is(await edited(file, saved(before), ['tag'], value).catch(String), saved(after), before);
    }
    const wide = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
    t.deepEqual(await withValue(file, wide(before), ['tag'], value).catch(String), wide(after), before);
  }
});

test('a path leads into tables and into the entries of drover.toml', async (t) => {
  const toml = (tag: string) => `[[jobs]]\nvars.tag = "a"\n[[jobs]]\nvars = { n = 1, tag = "${tag}" }\n`;
  t.is(await edited('drover.toml', toml('a'), ['jobs', 1, 'vars', 'tag'], 'b'), toml('b'));
  t.is(await edited('a.yaml', 'image:\n  tag: a\ntag: a\n', ['image', 'tag'], 'b'), 'image:\n  tag: b\ntag: a\n');
});

test('a value that is not one of its own is refused', async (t) => {
  for (const [file, text] of [
    ['a.yaml', 'tag: &t a\nother: *t'],
    ['a.yaml', 'other: &t a\ntag: *t'],
    ['a.yaml', 'base: &b { tag: a }\n<<: *b'],
    ['a.json', '{"tag": ["a"]}'],
    ['a.hcl', 'tag = upper("a")'],
  ]) {
    await t.throwsAsync(edited(file, text, ['tag'], 'b'), { message: /"tag"/ }, text);
  }
});

test('any text is read back as that text, and changes no other variable', async (t) => {
  const signs = fc.constantFrom(...'a1"\'\\\n\r\t $%{}#:,[]=&*|\0\u007fé\u2028', '${', '%{', '😀');
  const files = {
    'a.yaml': 'tag: a\nz: b',
    'a.json': '{"tag":"a","z":"b"}',
    'a.toml': "tag = 'a'\nz = 'b'",
    'a.hcl': 'tag = "a"\nz = "b"',
  };
  const property = fc.asyncProperty(fc.string({ unit: signs, maxLength: 8 }), async (value) => {
    for (const [file, text] of Object.entries(files)) {
      const settings = await readVarFile(file, Buffer.from(await edited(file, text, ['tag'], value)));
      t.deepEqual(
        [...settings].map(([name, one]) => [name, one.value]),
        [
          ['tag', value],
          ['z', 'b'],
        ],
      );
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});
