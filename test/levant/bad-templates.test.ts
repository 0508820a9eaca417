import test from 'ava';
import { FileError } from '../../src/model/errors.ts';
import { render } from './support.ts';

const PLACED = [
  ['a\n  [[ if .x ]]\nb', '2:6: this "if" has no [[ end ]]'],
  ['é😀 [[ .a | uper ]]', '1:12: the function "uper" is not supported'],
  ['\n\n[[ print (index .list 5) ]]', '3:11: index: there is no item 5 among 1'],
  ['[[ define "t" ]]\n[[ .a.b ]][[ end ]][[ template "t" . ]]', '2:4: cannot read .b: what comes before it is not set'],
  ['[[ .missing | upper ]]', '1:15: upper: argument 1 must be a string, but is not set'],
  ['if [[ -f x ]]; then', '1:7: unexpected "-" in an action'],
  ['x [[ .a', '1:3: this "[[" is never closed'],
];

for (const [source, message] of PLACED) {
  test(`${JSON.stringify(source)} is refused with its place`, async (t) => {
    await t.throwsAsync(render(source, { list: [1] }), { instanceOf: FileError, message: `job.nomad:${message}` });
  });
}

test('a place in the output leads back to the template', async (t) => {
  const source = '[[/* two\nlines */ -]]\n[[ range .list -]]\né [[ . ]] b\n[[ end -]]\nlast';
  const { text, sourcePosition } = await render(source, { list: ['one\ntwo', 'three'] });
  t.is(text, 'é one\ntwo b\né three b\nlast');
  const from = (line, column) => Object.values(sourcePosition(line, column)).join(':');
  t.deepEqual(
    [from(1, 1), from(2, 2), from(2, 5), from(3, 9), from(4, 3)],
    ['job.nomad:4:1', 'job.nomad:4:3', 'job.nomad:4:11', 'job.nomad:4:11', 'job.nomad:6:3'],
  );
});

const PAST_A_LIMIT = {
  'a huge source': ['x'.repeat(2_000_001), /length of the template/],
  'deep blocks': ['[[ if 1 ]]'.repeat(101), /nesting/],
  'deep parentheses': [`[[ ${'('.repeat(50_000)} ]]`, /nesting/],
  'endless recursion': ['[[ block "a" . ]][[ template "a" ]][[ end ]]', /depth of template calls/],
  'endless recursion in deep blocks': [
    `[[ block "a" . ]]${'[[ if 1 ]]'.repeat(99)}[[ template "a" ]]${'[[ end ]]'.repeat(100)}`,
    /depth of template calls/,
  ],
  'a long loop': ['[[ range 9000000000000000000 ]][[ end ]]', /loop iterations/],
  'a long list': ['[[ until 1000000000 ]]', /length of the list/],
  'a long sequence': ['[[ seq 1000000000 ]]', /length of the list/],
  'a long repeat': ['[[ repeat 1000000000 "x" ]]', /length of the text/],
  'a wide indent': ['[[ repeat 100000 "\\n" | indent 100000 ]]', /length of the text/],
  'a growing replace': ['[[ $s := repeat 100000 "x" ]][[ replace "x" $s $s ]]', /length of the text/],
  'a growing join': ['[[ join (repeat 100000 "x") (until 100000) ]]', /length of the text/],
  'a wide printf': ['[[ printf "%1000000v" (until 100000) ]]', /length of the text/],
  'a doubling string': ['[[ $s := "x" ]][[ range 99 ]][[ $s = print $s $s ]][[ end ]]', /length of the text/],
  'a doubling list': ['[[ $l := list 1 ]][[ range 60 ]][[ $l = list $l $l ]][[ end ]][[ $l ]]', /work/],
  'a map inside itself': ['[[ $d := dict ]][[ set $d "d" $d ]]', /nesting/],
  'a huge output': ['[[ range 9 ]][[ repeat 1000000 "x" ]][[ end ]]', /length of the output/],
  'a long pattern': ['[[ regexMatch (repeat 1001 "a") "a" ]]', /length of the pattern/],
  'a costly search': ['[[ regexMatch "(a?){500}b" (repeat 1000000 "a") ]]', /work/],
  'a long key': ['[[ dict (repeat 10001 "k") 1 ]]', /length of the key/],
  'many reads': ['[[ range 2000 ]][[ consulKeyExists (print .) ]][[ end ]]', /files and keys/],
};

for (const [name, [source, message]] of Object.entries(PAST_A_LIMIT)) {
  test(`${name} is refused`, async (t) => {
    await t.throwsAsync(render(source, {}, { consulKey: async () => '' }), { instanceOf: FileError, message });
  });
}

test('a pattern that backtracking could not finish is answered', async (t) => {
  t.is((await render('[[ regexMatch "^(a+)+$" (print (repeat 5000 "a") "!") ]]')).text, 'false');
});

test('a long chain of else-if is not deep', async (t) => {
  t.is((await render(`[[ if 0 ]]${'[[ else if 0 ]]'.repeat(500)}[[ else ]]last[[ end ]]`)).text, 'last');
});
