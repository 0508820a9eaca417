import test from 'ava';
import { LineReader, outputMask } from '../../src/decide/task-output.ts';

// The pieces of a log, whether its start is cut off, and the lines that are shown.
const LOGS: Record<string, [string[], boolean, string[]]> = {
  'a secret in two pieces': [['a ghp_0123', '456789\r\nb'], false, ['a (masked)', 'b']],
  'a secret with a colour in it': [['ghp_0123\x1b[1m456789\n'], false, ['(masked)']],
  'a secret whose start is cut off': [['0123', '456789\nnext\n'], true, ['next']],
  'a secret where a long line is cut': [[`${'. '.repeat(8188)}ghp_0123456789\n`], false, [`${'. '.repeat(4096)}.…`]],
  'a private key': [
    ['-----BEGIN PRIVATE KEY-----\nMIIEvQ\n', 'AB==\n-----END PRIVATE KEY-----\nup\n'],
    false,
    ['(masked)', '(masked)', '(masked)', '-----END PRIVATE KEY-----', 'up'],
  ],
  'a very long value': [[`secret=${'a'.repeat(3000)}`], false, ['secret=(masked)']],
  'what would steer a terminal': [['\ta\rb\x9b2J\u202e\x1bc\n'], false, ['\ta b\ufffd2J\ufffd\ufffdc']],
};

for (const [name, [pieces, isCut, shown]] of Object.entries(LOGS)) {
  test(`a task prints ${name}`, (t) => {
    const reader = new LineReader(isCut);
    const lines = [...pieces.flatMap((piece) => reader.take(piece)), ...reader.rest()];
    t.deepEqual(lines.map(outputMask()).map(String), shown);
  });
}

// What is to be masked stands in guillemets.
for (const line of [
  'auth: connection refused',
  'invalid token: expired',
  'KeyError: missing key: user_id',
  'open /etc/tls/site.key: no such file or directory',
  'Missing required secret: STRIPE_KEY is not set',
  '{"level":"error","key":"orders:42","msg":"cache miss"}',
  'duplicate key: (id)=(42) already exists',
  'tokens=1200 duration=3ms',
  'GET /api/v1/orders?page=2&sort=asc',
  'basic authentication is required',
  'token: «4f2a9c1e77» was refused',
  'password: «correct horse»',
  'client_secret: «horse»',
  '{"token": «"two words"», "msg": "refused"}',
  'db_password=«horse» user=app',
  'run --api-key «horse» --port 80',
  'key=«k7Hq2mZp9XvB»',
  'GET /a?access_token=«horse» 200',
  'postgres://app:«horse»@db/x refused',
  'proxy_set_header Authorization "Bearer «k7Hq2mZp9XvB4nRt6YwL»";',
  "CREATE USER app WITH PASSWORD '«horse»';",
  'https://b.example/a?X-Amz-Signature=«0123456789abcdef01»',
]) {
  test(`a task prints ${line}`, (t) => {
    t.is(String(outputMask()(line.replace(/[«»]/g, ''))), line.replace(/«.*?»/g, '(masked)'));
  });
}
