import test from 'ava';
import fc from 'fast-check';
import { FileError } from '../../src/model/errors.ts';
import { casesIn, fixture, FUNCTION_NAMES, render } from '../levant/support.ts';
import { damaged, fuzz, soup } from './support.ts';

const variables = JSON.parse(fixture('variables.json'));
const host = { env: () => 'e', readFile: async () => 'f', consulKey: async () => undefined };

/** A render ends in text, or in a FileError that points into the source. */
async function endsCleanly(source) {
  try {
    return typeof (await render(source, variables, host)).text === 'string';
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    return error.position.line <= source.split('\n').length && error.position.column >= 1;
  }
}

test('no soup of tokens crashes the parser', async (t) => {
  const pieces =
    `[[ [[ [[- ]] ]] -]] /* */ if else end range with define template block break continue ( ) | := = , . .name
    $ $x " ' \` \\ "a" 1 -1 0x 1e 1.5 nil and print é \ud83d`.split(/\s+/);
  await fuzz(t, 1500, soup(...pieces, ' ', ' ', ' ', '\n'), endsCleanly);
});

test('no damaged template crashes the engine', async (t) => {
  const sound = fc.constantFrom(...[...casesIn('language.txt'), ...casesIn('sprig.txt')].map(({ source }) => source));
  await fuzz(t, 1500, damaged(sound), endsCleanly);
});

const VALUES =
  `0 1 -1 7 9223372036854775807 -9223372036854775808 1.5 1e300 (divide 0.0 1) "" "a" "é😀" "(" "%*[9]d" "2006-01" "1h"
  nil true .missing .count .ports .mixed .none .job .bare now`.match(/\(d.*?\)|\S+/g);

test('no arguments crash a function, nor do the results of others', async (t) => {
  const callOf = (argument: fc.Arbitrary<string>) =>
    fc
      .tuple(fc.constantFrom(...FUNCTION_NAMES), fc.array(argument, { maxLength: 3 }))
      .map(([name, args]) => `(${name} ${args.join(' ')})`);
  const value = fc.constantFrom(...VALUES);
  const calls = callOf(fc.oneof(value, value, value, callOf(value)));
  await fuzz(t, 4000, calls, (call) => endsCleanly(`[[ ${call} ]]`));
});

test('no layout crashes printf or a date', async (t) => {
  const layouts = soup(...'%%%[]*.-+# 0129vdsqxefgcUT', '2006', 'Jan', '_2', 'Z07:00', '.999', 'MST', 'PM');
  const value = fc.constantFrom(...VALUES);
  await fuzz(t, 1000, fc.tuple(layouts, value, value), ([layout, first, second]) =>
    endsCleanly(`[[ printf "${layout}" ${first} ${second} ]][[ date "${layout}" now | toDate "${layout}" ]]`),
  );
});
