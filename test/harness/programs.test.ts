import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { crc32 } from 'node:zlib';
import test, { type ExecutionContext } from 'ava';
import { exec, findProgram, tempDir, writeFiles } from '../support/index.ts';
import { release } from '../support/releases.ts';

const prints = (text: string) => `#!/bin/sh\necho '${text}'\n`;

function script(dir: string, name: string, text: string): string {
  writeFiles(dir, { [name]: text });
  chmodSync(join(dir, name), 0o755);
  return join(dir, name);
}

/** A zip archive of one executable file, stored uncompressed. */
function zip(name: string, text: string): Buffer {
  const u16 = (...values: number[]) => Buffer.from(Uint16Array.from(values).buffer);
  const u32 = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);
  const entry = Buffer.concat([u16(10, 0, 0, 0, 33), u32(crc32(text), text.length, text.length), u16(name.length, 0)]);
  const local = Buffer.concat([u32(0x04034b50), entry, Buffer.from(name + text)]);
  const executable = u32(0o100755 * 0x10000, 0);
  const central = Buffer.concat([u32(0x02014b50), u16(0x030a), entry, u16(0, 0, 0), executable, Buffer.from(name)]);
  return Buffer.concat([local, central, u32(0x06054b50), u16(0, 0, 1, 1), u32(central.length, local.length), u16(0)]);
}

/** A machine with an empty cache and an empty PATH, whose downloads come from a local server. */
async function machine(t: ExecutionContext) {
  const served = new Map<string, string | Buffer>();
  const server = createServer((request, response) => {
    const body = served.get(request.url!.slice(1));
    response.writeHead(body ? 200 : 404, { connection: 'close' }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const env = { PATH: tempDir(t), DROVER_TEST_CACHE: tempDir(t), DROVER_TEST_DOWNLOAD_URL: url };
  const publish = (name, version: string, bytes: string | Buffer, summed = bytes) => {
    const { file, sums } = release(name, version);
    const sum = createHash('sha256').update(summed).digest('hex');
    served.set(file, bytes);
    served.set(sums, name === 'go' ? sum : `${'0'.repeat(64)}  another.zip\n${sum}  ${basename(file)}\n`);
  };
  return { env, served, publish };
}

const outputOf = async (program: string) => (await exec(program)).stdout.trim();

test('a setting beats PATH, and PATH counts only with the right version', async (t) => {
  const { env } = await machine(t);
  const [old, right] = [tempDir(t), tempDir(t)];
  const other = script(old, 'nomad', prints('Nomad v1.11.30'));
  const wanted = script(right, 'nomad', prints('Nomad v1.11.3'));
  env.PATH = `${old}:${right}`;
  t.is(await findProgram('nomad', env), wanted);
  t.is(await findProgram('nomad', { ...env, DROVER_TEST_NOMAD_VERSION: '1.11.30' }), other);
  t.is(await findProgram('nomad', { ...env, DROVER_TEST_NOMAD: other }), other);
  await t.throwsAsync(findProgram('nomad', { ...env, DROVER_TEST_NOMAD: '/no/such' }), {
    message: /DROVER_TEST_NOMAD/,
  });
});

test('installs that race leave one copy, which is then found without a download', async (t) => {
  const { env, served, publish } = await machine(t);
  publish('nomad', '1.11.3', zip('nomad', prints('downloaded')));
  const paths = await Promise.all([1, 2, 3].map(() => findProgram('nomad', env)));
  for (const path of paths) t.is(await outputOf(path), 'downloaded');
  t.is(readdirSync(env.DROVER_TEST_CACHE).length, 2, 'one folder and the link to it');
  served.clear();
  t.is(await findProgram('nomad', env), paths[0]);
});

test('bare programs and tarballs are installed too, also when micromamba fails', async (t) => {
  const { env, publish } = await machine(t);
  script(env.PATH, 'micromamba', '#!/bin/sh\nexit 1\n');
  const tree = tempDir(t);
  mkdirSync(join(tree, 'go'));
  script(tree, 'go/bin/go', prints('go'));
  publish('go', '1.25.1', (await exec('tar', ['-czf', '-', 'go'], { cwd: tree, encoding: 'buffer' })).stdout);
  publish('gitea', '1.25.5', prints('gitea'));
  for (const name of ['go', 'gitea'] as const) t.is(await outputOf(await findProgram(name, env)), name);
});

test('a download with the wrong SHA-256 is refused and not kept', async (t) => {
  const { env, publish } = await machine(t);
  publish('gitea', '1.25.5', prints('damaged'), prints('gitea'));
  await t.throwsAsync(findProgram('gitea', env), { message: /DROVER_TEST_GITEA.*SHA-256/s });
  t.deepEqual(readdirSync(env.DROVER_TEST_CACHE), []);
});
