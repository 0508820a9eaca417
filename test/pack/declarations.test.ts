import test from 'ava';
import fc from 'fast-check';
import { describeError, FileError } from '../../src/model/errors.ts';
import { readDeclarations } from '../../src/render/formats/pack/declarations.ts';
import { readMetadata } from '../../src/render/formats/pack/metadata.ts';
import { convert } from '../../src/render/formats/pack/types.ts';
import { readVarText } from '../../src/render/var-files.ts';
import { metadata, variables } from './packs.ts';

const converted = (type: string, value, isExact = true, isPublic = true, isDefault = false) =>
  convert(value, readDeclarations('v.hcl', variables({ x: `type = ${type}` }))[0].type, 'x', {
    isExact,
    isDefault,
    isPublic,
    count: () => undefined,
  });
const PORT = 'object({\n name = string, # its label\n "to": optional(number, 80)\n tags = optional(list(string))\n})';

const CONVERSIONS: [type: string, value: unknown, expected: unknown, fromFile?: unknown][] = [
  ['string', 5, '5'],
  ['string', true, 'true'],
  ['number', '1.5', 1.5],
  ['number', '9007199254740993', '9007199254740993'],
  ['bool', 'false', false],
  ['any', { a: [1] }, { a: [1] }],
  ['list(string)', [1, null], ['1', null]],
  ['list(\n any\n)', [1, 'a'], [1, 'a']],
  ['set(string)', ['b', 'a', 'b'], ['a', 'b'], ['b', 'a', 'b']],
  ['set(number)', [10, 9], [9, 10], [10, 9]],
  ['map(number)', { a: '1' }, { a: 1 }],
  ['tuple([string, bool])', [1, 'true'], ['1', true]],
  ['object({ a = string })', { a: 1 }, { a: '1' }],
  [`list(${PORT})`, [{ name: 'a' }], [{ name: 'a', to: 80, tags: null }]],
  [PORT, { name: null, to: null, tags: [1] }, { name: null, to: 80, tags: ['1'] }],
];

for (const [type, value, expected, fromFile = expected] of CONVERSIONS) {
  test(`a pack's ${JSON.stringify(type)} takes ${JSON.stringify(value)}`, (t) => {
    t.deepEqual([converted(type, value), converted(type, value, false)], [expected, fromFile]);
  });
}

const MISMATCHES: [type: string, value: unknown, message: string][] = [
  ['number', 'many', '"x" must be a number, and is a string'],
  ['number', '', '"x" must be a number, and is a string'],
  ['number', true, '"x" must be a number, and is a boolean'],
  ['bool', 1, '"x" must be true or false, and is a number'],
  ['string', ['a'], '"x" must be a string, and is a list of 1'],
  ['list(string)', 'a', '"x" must be a list, and is a string'],
  ['map(list(number))', { a: [1, {}] }, '"x.a[1]" must be a number, and is an object'],
  ['tuple([string])', [], '"x" must be a list of 1, and is a list of 0'],
  [PORT, { nmae: 'a' }, '"x" lacks the attribute "name", and has "nmae"'],
  [PORT, { name: 'a', too: 1 }, '"x" has the attribute "too", which its type lacks, and not "to"'],
  [`list(${PORT})`, [{ name: 'a', protocol: 1 }], '"x[0]" has the attribute "protocol", which its type lacks'],
];

for (const [type, value, message] of MISMATCHES) {
  test(`a pack's ${JSON.stringify(type)} refuses ${JSON.stringify(value)}`, (t) => {
    t.throws(() => converted(type, value), { message });
  });
}

test("a pack's default loses an attribute that its type lacks, unless that is a slip", (t) => {
  t.deepEqual(converted(PORT, { name: 'a', protocol: 1 }, true, true, true), { name: 'a', to: 80, tags: null });
  t.throws(() => converted(PORT, { name: 'a', tag: [] }, true, true, true), { message: /and not "tags"/ });
});

test('a mismatch names no key of a value from outside Git', (t) => {
  t.throws(() => converted(PORT, { name: 'a', hunter2: 1 }, true, false), { message: /has an attribute that/ });
  t.throws(() => converted('map(number)', { hunter2: 'a' }, true, false), { message: /^"x\.\*" must/ });
  t.throws(() => converted(PORT, { nmae: 'a' }, true, false), { message: '"x" lacks the attribute "name"' });
});

test('of two declarations of one name, the later counts', (t) => {
  const declared = readDeclarations('v.hcl', variables({ a: 'default = 1' }) + variables({ a: 'default = "$${b}"' }));
  t.deepEqual(
    declared.map(({ name, position, default: { value } }) => [name, position.line, value]),
    [['a', 4, '${b}']],
  );
});

const dependency = (body: string, name = 'db') => metadata('a', `dependency "${name}" {\n${body}\n}\n`);
const BAD_FILES: [read: typeof readMetadata | typeof readDeclarations, text: string, message: RegExp][] = [
  [readDeclarations, variables({ a: 'type = "string"' }), /^f:2:10: this is not a type/],
  [readDeclarations, variables({ a: 'type = list(strin)' }), /^f:2:15: this is not a type/],
  [readDeclarations, variables({ a: 'type = list()' }), /^f:2:10: this is not a type/],
  [readDeclarations, variables({ a: 'type = object({ a })' }), /^f:2:19: this is not a type/],
  [readDeclarations, variables({ a: 'type = optional(string)' }), /^f:2:10: this is not a type/],
  [readDeclarations, variables({ a: 'defualt = 1' }), /^f:2:3: "defualt" has no meaning here\. Did you mean "default"/],
  [readDeclarations, variables({ 'a.b': '' }), /^f:1:1: this variable has no name/],
  [readDeclarations, variables({ a: 'validation {}' }), /^f:2:3: this validation has no condition/],
  [readDeclarations, 'Variable "a" {}', /^f:1:1: .* Did you mean "variable"/],
  [readDeclarations, '\nvariable "a" {', /^f:2:14: this { is never closed/],
  [readDeclarations, 'nomad_variable "a" {}', /^f:1:1: .* \[\[resources\]\]/],
  [readMetadata, '', /^f:1:1: the pack has no name/],
  [readMetadata, 'pack {\n name = upper("a")\n}', /^f:2:2: "name" is an expression/],
  [readMetadata, metadata('a', 'dependancy "db" {}'), /^f:9:1: .* Did you mean "dependency"/],
  [readMetadata, dependency('enable = false'), /^f:10:1: .* Did you mean "enabled"/],
  [readMetadata, dependency('enabled = "no"'), /^f:9:1: its "enabled" must be true or false/],
  [readMetadata, dependency('', '../db'), /^f:9:1: this dependency has no name that a folder could have/],
  [readMetadata, dependency('alias = "2"'), /^f:9:1: a template could not name/],
  [readMetadata, dependency('}\ndependency "db" {'), /^f:11:1: two dependencies are called "db"/],
];

for (const [read, text, message] of BAD_FILES) {
  test(`${read.name} refuses ${JSON.stringify(text.slice(-50))}`, (t) => {
    t.regex(describeError(t.throws(() => read('f', text))), message);
  });
}

test('a variable file may be written as the inside of an object, which only a pack accepts', async (t) => {
  const { settings, unlessPack } = await readVarText('v.hcl', 'a = 1, "b" = [1,\n2],\ndb.disk.size = <<E\nx\nE\n');
  t.deepEqual(
    [...settings].map(([name, { value, position }]) => [name, value, position.line]),
    [
      ['a', 1, 1],
      ['b', [1, 2], 1],
      ['db.disk.size', 'x\n', 3],
    ],
  );
  t.is(unlessPack.position.line, 3);
  await t.throwsAsync(readVarText('v.hcl', 'a = 1\ndb. = 2'), { message: /^v\.hcl:2:1: expected/ });
});

test('any jumble of words is either a type or a mistake with its line', (t) => {
  const word = fc.constantFrom(...'string any list( object({ tuple([ optional( a= "a" , 1 ) }) ]) \n'.split(' '));
  const property = fc.property(fc.array(word, { maxLength: 9 }), (words) => {
    try {
      return readDeclarations('f', variables({ a: `type = ${words.join(' ')}` }))[0].type.is !== undefined;
    } catch (error) {
      return error instanceof FileError && error.position.line > 0;
    }
  });
  t.notThrows(() => fc.assert(property, { seed: 7, numRuns: 1000 }));
});
