import { deepStrictEqual } from 'node:assert';
import test from 'ava';
import fc from 'fast-check';
import picomatch from 'picomatch';
import { compileGlobs } from '../../src/config/glob.ts';
import { escapeGlob } from '../../src/glob/syntax.ts';
import { fuzz, soup } from './support.ts';

const joined = (part: fc.Arbitrary<string>, gap: string) =>
  fc.array(part, { minLength: 1, maxLength: 3 }).map((parts) => parts.join(gap));

const PARTS = 'a b .c - é ? [ab] [a-c] [!a] [^a] []a] {a,b} {a,b/a} {a,{b,c}} {*.c,b} {1..3} *a *.c a*b'.split(' ');
/** What the manual describes. */
const documented = joined(fc.oneof(joined(fc.constantFrom(...PARTS), ''), fc.constantFrom('*', '**')), '/');
const anyGlob = soup(...'ab/*?[]{},!^-\\.:é\ud83d', '**', '[:alpha:]', '..');
const path = joined(fc.constantFrom(...'a b c 1 ab ba a.c .c a-b é ] [ab]'.split(' ')), '/');
const paths = fc.array(path, { minLength: 30, maxLength: 30 });

test('a glob matches what it does in picomatch', async (t) => {
  // There, a dot before a range stands for any character.
  await fuzz(t, 500, fc.tuple(documented, paths), ([glob, texts]) => {
    fc.pre(!/\.c\{1/.test(glob));
    const theirs = picomatch.makeRe(glob, { dot: true, posix: true, fastpaths: false });
    const ours = compileGlobs([glob]);
    deepStrictEqual(
      texts.filter((text) => ours.matches(text)),
      texts.filter((text) => theirs.test(text)),
    );
  });
});

test('globs match together as each does alone, whatever their text', async (t) => {
  const globs = fc.array(fc.oneof(documented, anyGlob), { maxLength: 6 });
  await fuzz(t, 300, fc.tuple(globs, paths), ([all, texts]) => {
    const [together, alone] = [compileGlobs(all), all.map((glob) => compileGlobs([glob]))];
    for (const text of texts) {
      deepStrictEqual(
        together.matching(text),
        alone.flatMap((one, index) => (one.matches(text) ? [index] : [])),
      );
    }
  });
});

test('a glob reaches every folder of a file that it matches', async (t) => {
  await fuzz(t, 300, fc.tuple(documented, paths), ([glob, texts]) => {
    const set = compileGlobs([glob]);
    const folders = (text: string) => [...text.matchAll(/\//g)].map(({ index }) => text.slice(0, index));
    return texts.filter((text) => set.matches(text)).every((text) => folders(text).every((one) => set.reaches(one)));
  });
});

test('an escaped text matches itself and nothing else', async (t) => {
  await fuzz(t, 500, fc.tuple(anyGlob, anyGlob), ([text, other]) => {
    const set = compileGlobs([escapeGlob(text)]);
    return set.matches(text) && set.matches(other) === (other === text);
  });
});

test('the work of a match is at most the length of the glob for each character', async (t) => {
  await fuzz(t, 300, fc.tuple(anyGlob, fc.integer({ min: 1, max: 15 })), ([part, times]) => {
    const [glob, text] = [part.repeat(times), 'ab'.repeat(50)];
    let steps = 0;
    compileGlobs([glob], { spend: (more) => (steps += more) }).matches(text);
    return steps <= 40 * (glob.length + 5) * text.length;
  });
});
