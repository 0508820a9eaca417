import test from 'ava';
import { redactorFor } from '../../src/decide/redactor.ts';
import { LineReader, outputMask } from '../../src/decide/task-output.ts';

const mask = redactorFor(['hunter2-horse'], null);
const PROSE = ['auth: connection refused', 'invalid token: expired at noon', 'KeyError: missing key: user_id'];

// The pieces of a log, whether its start is cut off, and the lines that are shown.
const LOGS: Record<string, [string[], boolean, string[]]> = {
  'a secret in two pieces': [['a hunter2', '-horse\r\nb'], false, ['a (masked)', 'b']],
  'a secret with a colour in it': [['hunter2\x1b[1m-horse\n'], false, ['(masked)']],
  'a secret whose start is cut off': [['ter2-', 'horse\nnext\n'], true, ['next']],
  'a secret where a long line is cut': [[`${'. '.repeat(8188)}hunter2-horse\n`], false, [`${'. '.repeat(4096)}.…`]],
  'a private key': [
    ['-----BEGIN PRIVATE KEY-----\nMIIEvQ\n', 'AB==\n-----END PRIVATE KEY-----\nup\n'],
    false,
    ['(masked)', '(masked)', '(masked)', '-----END PRIVATE KEY-----', 'up'],
  ],
  'errors that speak of secrets': [[PROSE.join('\n')], false, PROSE],
  'secrets under their names': [
    ['token: 4f2a9c1e77\npassword: horse\n{"token": "horse"}\nkey=horse'],
    false,
    ['token: (masked)', 'password: (masked)', '{"token": (masked)', 'key=(masked)'],
  ],
  'what would steer a terminal': [['\ta\rb\x9b2J\u202e\x1bc\n'], false, ['\ta b\ufffd2J\ufffd\ufffdc']],
};

for (const [name, [pieces, isCut, shown]] of Object.entries(LOGS)) {
  test(`a task prints ${name}`, (t) => {
    const reader = new LineReader(isCut);
    const lines = [...pieces.flatMap((piece) => reader.take(piece)), ...reader.rest()];
    t.deepEqual(lines.map(outputMask(mask)).map(String), shown);
  });
}
