import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import test from 'ava';
import { liveVersion, withVariable } from '../drift/scenes.ts';
import { createWorld, startOperator, writeFiles } from '../support/index.ts';
import { expectOutcome } from '../sync/expect.ts';

test('a --var beside the operator is reported as what it is, and gives way to a later change of that variable in Git', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': withVariable('web', 'tag', '1.1') } });
  const messages: string[] = [];
  const chat = createServer(async (request, response) => response.end(String(messages.push(await text(request)))));
  await once(chat.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void chat.close().closeAllConnections());
  writeFiles(w.tmp, { 'operator.toml': '[[notifications]]\nkind = "slack"\nurl_env = "CHAT_URL"\n' });
  const env = { CHAT_URL: `http://127.0.0.1:${(chat.address() as AddressInfo).port}/` };
  const operator = await startOperator(w, ['--config', `${w.tmp}/operator.toml`], { env });
  await operator.job('web', { outcome: 'deployed' });

  expectOutcome(t, await w.sync('--var', 'tag=1.2'), 'web', 'deployed');
  await operator.job('web', {
    outcome: 'waiting',
    drift: 'modified',
    moved: 'live',
    driftSummary: /"tag" from outside Git/,
  });
  const { history } = (await w.drover('history web --json')).job('web');
  t.regex(history.find(({ event }) => event === 'submit').summary, /with "tag" from outside Git/);
  await operator.until(() => messages.some((message) => message.includes('from outside Git')));

  await w.commit({ 'web.nomad.hcl': withVariable('web', 'tag', '1.1').replace('cpu = 10', 'cpu = 20') });
  expectOutcome(t, await w.sync(), 'web', 'waiting');
  await w.commit({ 'web.nomad.hcl': withVariable('web', 'tag', '1.3') });
  await operator.until(async () => (await liveVersion(w.eu, 'web')) === '1.3');
});
