import { createHmac } from 'node:crypto';
import http from 'node:http';
import test from 'ava';
import { createWorld, idle } from '../support/index.ts';
import { startOperator } from '../support/operator.ts';
import { ask, WITH_TOKEN } from './support.ts';

const SECRET = 'hook-secret';
const PUSH = JSON.stringify({ ref: 'refs/heads/main' });
const MIB = 1024 * 1024;

function signed(body: string, secret = SECRET) {
  const signature = createHmac('sha256', secret).update(body).digest('hex');
  return { 'x-github-event': 'push', 'x-hub-signature-256': `sha256=${signature}` };
}

/** Sends a body that never ends, so any answer shows that the server stopped reading. */
function unfinished(url: string, headers: Record<string, string>, bytes: number): Promise<number | undefined> {
  return new Promise((resolve, reject) => {
    const request = http.request(url, { method: 'POST', headers, agent: false }, ({ statusCode }) => {
      resolve(statusCode);
      request.destroy();
    });
    request.on('error', reject).write(Buffer.alloc(bytes));
  });
}

test('an unsigned, wrongly signed, malformed or oversized webhook changes nothing', async (t) => {
  const w = await createWorld(t, { files: { 'rpc.nomad.hcl': idle('rpc') } });
  const operator = await startOperator(w, ['--repo', w.dir], {
    env: { ...WITH_TOKEN.env, DROVER_WEBHOOK_SECRET: SECRET },
  });
  await operator.job('rpc', { outcome: 'deployed' });
  const source = async () => (await (await operator.fetch('/api/v1/sources')).json()).sources[0];
  const url = `${operator.url}/webhook`;
  const before = await source();
  await w.commit({ 'rpc.nomad.hcl': idle('rpc', { version: 2 }) });

  t.is((await ask(url, { 'x-github-event': 'push' }, PUSH)).status, 401);
  t.is((await ask(url, signed(PUSH, 'another'), PUSH)).status, 401);
  t.is((await ask(url, signed('{'), '{')).status, 400);
  t.is(await unfinished(url, { ...signed(PUSH), 'content-length': String(26 * MIB) }, 1), 413);
  for (let times = 0; times < 3; times++) t.is(await unfinished(url, signed(PUSH), 25 * MIB + 1), 413);
  t.is((await ask(url, { ...signed('{}'), 'x-github-event': 'ping' }, '{}')).status, 200);
  t.like(await source(), { fetchedAt: before.fetchedAt, commit: before.commit });
  t.is((await w.eu.job('rpc')).Version, 0);

  t.is((await ask(url, signed(PUSH), PUSH)).status, 202);
  await operator.job('rpc', { outcome: 'deployed', version: 1 });
});
