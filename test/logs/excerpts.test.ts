import test from 'ava';
import fc from 'fast-check';
import { OutputMask } from '../../src/control/logs/mask.ts';
import { redactorFor } from '../../src/decide/redactor.ts';
import { shownLine } from '../../src/decide/task-output.ts';
import { Excerpts, plainFormsOf } from '../../src/model/excerpts.ts';
import { PublicText } from '../../src/model/public-text.ts';
import { ENCODINGS } from '../leaks/encodings.ts';

function shown(line: string, value: string, secrets: string[] = []): string {
  const excerpts = new Excerpts();
  for (const form of plainFormsOf(value)) excerpts.add(form);
  return shownLine(line, redactorFor(secrets, null), (text) => excerpts.find(text));
}

// A Variable's value, a line of output, and what is shown of it.
const LINES: Record<string, [string, string, string]> = {
  'a short password': ['app^Ab3x^db', 'login with Ab3x failed', 'login with (masked) failed'],
  'one that is joined to a flag': ['app^Ab3x^db', '+ mysql -pAb3x -h x', '+ mysql -(masked) -h x'],
  'one that the value has joined to a flag': ['-pAb3x', 'with Ab3x.', 'with (masked).'],
  'one that ends in a plus': ['app Ab3+ db', 'with Ab3+', 'with (masked)'],
  'one of signs alone': ['app !@#$% db', 'with !@#$% again', 'with (masked) again'],
  'one in another letter case': ['app|grün7|db', 'with GRÜN7 now', 'with (masked) now'],
  'the start of a long one': ['Xk29fLq0Zr71', 'it is Xk29f... here', 'it is (masked)... here'],
  'the middle of a long one': ['Xk29fLq0Zr71', 'a zz29fLq0Zrzz b', 'a (masked) b'],
  'one with a colour in it': ['app^Ab3x^db', 'with Ab\x1b[1m3x', 'with (masked)'],
  'one as bytes in hex': ['u|hunt3r', 'got <Buffer 68 75 6e 74 33 72>', 'got <Buffer (masked)>'],
  'one in a hex dump': ['u|hunt3r', '0000000 7568 746e 7233', '(masked)'],
  'one as bytes in hex with colons': ['u|hunt3r', 'got 68:75:6e:74:33:72!', 'got (masked)!'],
  'one as bytes in decimal': ['u|hunt3r', 'got [104 117 110 116 51 114]', 'got [(masked)]'],
  'one as a typed array in JSON': ['u|hunt3r', JSON.stringify(new TextEncoder().encode('hunt3r')), '{"0":(masked)}'],
  'a row of a list of bytes': ['u|hunt3r', '   72, 106,  50,', '(masked)'],
  'the last row of a list of bytes': ['u|hunt3r', '    114', '(masked)'],
  'one from od -c': ['u|hunt3r', '0000000   h   u   n   t   3   r', '(masked)'],
  'one as a list of characters': ['u|hunt3r', "[ 'h', 'u', 'n', 't', '3', 'r' ]", '[ (masked) ]'],
  'one that crosses a row of a dump': ['x=q7Zk;db', '00000000  78 3d 71 37 5a  |x=q7Z|', '(masked)'],
  'one as signed bytes': ['u|pä5ß!', 'got [112, -61, -92, 53, -61, -97, 33]', 'got [(masked)]'],
  'one as a list with quotes in it': [`u|s'3 c"t`, `got ['s', "'", '3', ' ', 'c', '"', 't']`, 'got [(masked)]'],
  "one in Python's escapes": ['u|pä5ß!', String.raw`got p\xe45\xdf!`, 'got (masked)'],
  'one in escaped UTF-16': ['u|q7Zk', String.raw`q\x007\x00Z\x00k\x00`, String.raw`(masked)\x00`],
  'one as bytes of UTF-16': ['u|q7Zk', 'got <71 00 37 00 5a 00 6b 00>', 'got <(masked)>'],
  'numbers that are no secret': ['u|hunt3r', 'took 12, 130, 14, 15 ms', 'took 12, 130, 14, 15 ms'],
  'one in UTF-16': ['u|hunt3r', 'h\0u\0n\0t\x003\0r', '(masked)'],
  'the start of one in wrapped base64': ['u|hunt3r', btoa(`${'x'.repeat(54)}hun`), '(masked)'],
  'one that a pattern would cut in two': ['u|Ab&cd9|h', 'in x_token=Ab&cd9', 'in x_token=(masked)'],
  'another secret after a name that the value has': ['password=x', 'my password: Yellow42', 'my (masked): (masked)'],
  'another secret in a URL like the value': ['postgres://db', 'to postgres://u:Yellow42@h', 'to (masked)u:(masked)@h'],
  'words that only share letters with the value': [
    'postgres://app@internal',
    'posted an interval',
    'posted an interval',
  ],
  'JSON, beside a value in JSON': ['{"a": {"b": "c"}}', '{"level": {"is": "up"}}', '{"level": {"is": "up"}}'],
};

for (const [name, [value, line, wanted]] of Object.entries(LINES)) {
  test(`a task prints ${name}`, (t) => void t.is(shown(line, value), wanted));
}

test('an excerpt that overlaps another secret leaves none of it', (t) => {
  t.is(shown('ERROR login aZZfHx no', 'machine m login app', ['aZZfHx']), 'ERROR (masked) no');
});

test('the text between two other secrets stays', (t) => {
  const line = 'as Ab3x with first1 on port 80 and second2 now';
  t.is(shown(line, 'app^Ab3x', ['first1', 'second2']), 'as (masked) with (masked) on port 80 and (masked) now');
});

test('a value from outside Git that has only short words is found as bytes, and cut short', async (t) => {
  const value = 'my dog is Rex 42';
  const mask = await OutputMask.of({ ID: 'web' }, { values: [value], publicText: new PublicText(['job "web"']) });
  const lines = await mask.show([[...Buffer.from(value)].join(','), value.slice(0, -1)]);
  t.deepEqual(lines.map(String), ['(masked)', '(masked)']);
});

test('an excerpt that is public text stays', (t) => {
  const excerpts = new Excerpts((piece) => 'image = "redis:${var.tag}"'.includes(piece));
  excerpts.add('redis:Vb7q');
  t.deepEqual(excerpts.find('redis has Vb7q'), [[10, 14]]);
});

for (const [name, encode] of Object.entries(ENCODINGS)) {
  test(`a password that is cut from between any signs is masked as ${name}`, (t) => {
    const sign = fc.constantFrom(...' !"#$\'()*,-./:;<=>?@[]^_`{|}~\n\t');
    const password = fc.stringMatching(/^[A-Za-z\d][A-Za-z\d!#&*:@ü-]{2,12}[A-Za-z\d]$/);
    const property = fc.property(sign, password, sign, (before, secret, after) => {
      t.is(shown(`>> ${encode(secret)} <<`, `user${before}${secret}${after}host`), '>> (masked) <<');
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
}
