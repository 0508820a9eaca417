import { readFileSync } from 'node:fs';
import test from 'ava';
import { FLAGS } from '../../src/cli/levant/flags.ts';
import { DroverError, FileError, UnavailableError } from '../../src/model/errors.ts';
import { FUNCTION_NAMES, render } from './support.ts';

process.env.TZ = 'UTC';
const keys = new Map([
  ['app/count', '3'],
  ['app/empty', ''],
]);
const host = {
  env: (name) => (name === 'TAG' ? '1.4' : undefined),
  readFile: async (path) => `contents of ${path}`,
  consulKey: async (key) => keys.get(key),
};
const variables = { count: 5, memory: 2000000, ports: { 80: 'http' } };

const GIVES = [
  ['[[ consulKey "app/count" ]]|[[ consulKey "" ]]', '3|'],
  ['[[ consulKeyExists "app/empty" ]] [[ consulKeyExists "app/no" ]] [[ consulKeyExists "" ]]', 'true false false'],
  ['[[ consulKeyOrDefault "app/count" "1" ]] [[ consulKeyOrDefault "app/no" "1" ]]', '3 1'],
  ['<[[ consulKeyOrDefault "app/empty" "1" ]]>', '<>'],
  ['[[ env "TAG" ]] [[ levantEnv "TAG" ]] <[[ env "UNSET" ]]>', '1.4 1.4 <>'],
  ['[[ expandenv "$TAG-${TAG}-$UNSET-$" ]]', '1.4-1.4--$'],
  ['[[ fileContents "a.txt" ]]|[[ fileContents "" ]]', 'contents of a.txt|'],
  ['[[ range loop 3 ]][[ . ]][[ end ]] [[ range $i := loop 2 .count ]][[ $i ]][[ end ]] [[ loop 3 1 ]]', '012 234 []'],
  ['[[ parseBool "T" ]] [[ parseBool "0" ]] [[ parseBool "" ]]', 'true false false'],
  ['[[ parseInt "-010" ]] [[ parseInt "" ]] [[ parseUint "18446744073709551615" ]]', '-10 0 18446744073709551615'],
  ['[[ parseFloat "1.50" ]] [[ parseFloat "2000000" ]] [[ parseFloat "" ]]', '1.5 2e+06 0'],
  ['[[ with parseJSON `{"a":[1,{"b":2}]}` ]][[ (index .a 1).b ]][[ end ]] [[ parseJSON "" ]]', '2 map[]'],
  ['[[ toLower "ÉA" ]] [[ toUpper "éa" ]]', 'éa ÉA'],
  ['[[ replace "a" "b" "aa" ]] [[ levantReplace "aa" "a" "b" ]]', 'bb bb'],
  [
    '[[ firstRuneToUpper "éa" ]] [[ firstRuneToLower "AB" ]] [[ runeToUpper "abc" 1 ]] [[ runeToLower "ABC" 2 ]]',
    'Éa aB aBc ABc',
  ],
  ['[[ add 1 1.5 ]] [[ levantAdd 1 1.5 ]] [[ levantAdd 1 .count ]]', '2 2.5 6'],
  ['[[ subtract 2 5 ]] [[ 10 | subtract 3 ]] [[ multiply 2 1.5 ]]', '3 7 3'],
  ['[[ divide 2 7 ]] [[ divide 2.0 7 ]] [[ divide 0.0 1 ]] [[ modulo 2 7 ]]', '3 3.5 +Inf 1'],
  ['[[ spewPrintf "%v" 1 2 ]] [[ sprigVersion ]]', '[1 2] 3.2.3'],
  [
    '[[ spewDump .ports ]]',
    '(map[string]interface {}) (len=1) {\n (string) (len=2) "80": (string) (len=4) "http"\n}\n',
  ],
  ['[[ timeNowTimezone "" ]][[ timeNowTimezone "Asia/Tokyo" | trunc -6 ]] [[ timeNowUTC | trunc -1 ]]', '+09:00 Z'],
  ['[[ sha512sum "" | trunc 16 ]]', 'cf83e1357eefb8bd'],
  // Where Drover differs on purpose; docs/levant.md lists these.
  ['[[ .memory ]] [[ printf "%.0f" .memory ]] [[ gt .count 1.5 ]] [[ gt .count 1 ]]', '2000000 2000000 true true'],
  ['[[ index .ports 80 ]] [[ until (add 1 1) ]] [[ slice "hello" 1 3 ]]', 'http [0 1] el'],
  ['[[ $d := dict "b" 1 "c" 2 "a" 3 ]][[ keys $d ]] [[ values $d ]]', '[a b c] [3 1 2]'],
];

for (const [source, text] of GIVES) {
  test(`${source} renders`, async (t) => t.is((await render(source, variables, host)).text, text));
}

const REFUSES = [
  ['[[ consulKey "app/no" ]]', 'consulKey: Consul has no key "app/no"'],
  ['[[ consulKeyOrDefault "app/no" 1 ]]', 'consulKeyOrDefault: argument 2 must be a string, but has the type int'],
  ['[[ loop ]]', 'loop: takes 1 or 2 arguments, but got 0'],
  ['[[ parseBool "yes" ]]', 'parseBool: the text is not true or false'],
  ['[[ parseInt "3\\n" ]]', 'parseInt: the text is not a 64-bit integer: it has white space at one end'],
  ['[[ parseUint "-1" ]]', 'parseUint: the text is not a 64-bit integer without a sign'],
  ['[[ parseJSON "{secret" ]]', 'parseJSON: the text is not JSON'],
  ['[[ b64dec "not base 64" ]]', 'b64dec: the text is not in this encoding'],
  ['[[ divide 0 1 ]]', 'divide: cannot divide by zero'],
  ['[[ modulo 2 1.5 ]]', 'modulo: takes two integers, but got int and float64'],
  ['[[ subtract "1" 2 ]]', 'subtract: takes two numbers, but got string and int'],
  ['[[ firstRuneToUpper "" ]]', 'firstRuneToUpper: there is no character 0 among 0'],
  ['[[ timeNowTimezone "Mars/Base" ]]', 'timeNowTimezone: "Mars/Base" is not a time zone'],
  ['[[ genCA "x" 1 ]]', 'the function "genCA" is not supported'],
  ['[[ now.Weekday ]]', 'the method "Weekday" of a time is not supported'],
];

for (const [source, problem] of REFUSES) {
  test(`${source} is refused`, async (t) => {
    const error = await t.throwsAsync(render(source, variables, host), { instanceOf: FileError });
    t.is(error.problem, problem);
  });
}

test('timeNow is the present moment', async (t) => {
  const before = Date.now() - 1000;
  const time = Date.parse((await render('[[ timeNow ]]')).text);
  t.true(time >= before && time <= Date.now());
});

test('only the unrepeatable calls that ran are reported', async (t) => {
  const source = '[[ uuidv4 ]][[ timeNow ]][[ date "2006" 0 ]][[ if false ]][[ randAlpha 1 ]][[ end ]]';
  t.deepEqual((await render(source)).unrepeatable, ['timeNow', 'uuidv4']);
  t.deepEqual((await render('[[ date "2006" "not a time" ]]')).unrepeatable, ['now']);
});

test('the variables that were read are reported, however they were reached', async (t) => {
  const given = { a: { x: 1 }, b: 1, c: 1, d: 1, e: 1, unread: 1 };
  const source = `[[ define "t" ]][[ .e ]][[ end ]][[ with .a ]][[ .x ]][[ $.b ]][[ end ]][[ index . "c" ]]
    [[ hasKey . "d" ]][[ template "t" . ]][[ .unset ]][[ if false ]][[ .unread ]][[ end ]]`;
  t.deepEqual((await render(source, given)).usedVariables, ['a', 'b', 'c', 'd', 'e', 'unset']);
  for (const whole of ['[[ toJson . ]]', '[[ range . ]][[ end ]]']) {
    t.deepEqual((await render(whole, given)).usedVariables, Object.keys(given));
  }
});

test("a template changes neither the caller's variables nor any prototype", async (t) => {
  const given = { job: { id: 'web' } };
  await render('[[ set .job "id" "x" ]][[ merge .job (fromJson `{"__proto__":{"polluted":1}}`) ]]', given);
  t.deepEqual(given, { job: { id: 'web' } });
  t.false('polluted' in {});
});

test('a key is read once, so a render sees one value', async (t) => {
  let reads = 0;
  const { text } = await render(
    '[[ consulKey "k" ]][[ consulKeyOrDefault "k" "d" ]]',
    {},
    { consulKey: async () => String(++reads) },
  );
  t.is(text, '11');
});

test('an outage passes through, and never becomes the default', async (t) => {
  const outage = new UnavailableError('Consul is down');
  const down = { consulKey: () => Promise.reject(outage) };
  await t.throwsAsync(render('[[ consulKeyOrDefault "k" "d" | default "e" ]]', {}, down), { is: outage });
  await t.throwsAsync(render('[[ if consulKeyExists "k" ]][[ end ]]', {}, down), { is: outage });
});

test('a read that the host refuses is placed in the template, with its next step', async (t) => {
  const env = () => {
    throw new DroverError('HOME may not be read', 'Allow it.');
  };
  const error = await t.throwsAsync(render('\n  [[ env "HOME" ]]', {}, { env }), { instanceOf: FileError });
  t.like(error, { message: 'job.nomad:2:6: HOME may not be read', hint: 'Allow it.' });
});

test('the manual lists every function and flag', (t) => {
  const manual = readFileSync(new URL('../../docs/levant.md', import.meta.url), 'utf8');
  t.deepEqual(
    FUNCTION_NAMES.filter((name) => !name.startsWith('must') && !manual.includes(`\`${name}\``)),
    [],
  );
  t.deepEqual(
    Object.keys(FLAGS).filter((name) => !new RegExp(`\`-${name}[ \`]`).test(manual)),
    [],
  );
});
