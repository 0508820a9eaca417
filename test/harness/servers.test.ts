import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { bad, createWorld, eventually, gated, good, secureNomad, sharedConsul } from '../support/index.ts';

test('good, bad and gated jobs end as their names say, in both regions', async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  await Promise.all([w.eu.run(good('web')), w.us.run(bad('web')), w.eu.run(good('slow', gated(gate)))]);
  await eventually(async () => (await w.eu.deployment('web')).Status === 'successful');
  await eventually(async () => (await w.us.deployment('web')).Status === 'failed');
  t.is((await w.eu.deployment('slow')).Status, 'running');
  writeFileSync(gate, '');
  await eventually(async () => (await w.eu.deployment('slow')).Status === 'successful');
});

test('the secure agent wants a client certificate and a token', async (t) => {
  const nomad = await secureNomad();
  const token = await nomad.token('namespace "default" { policy = "read" }');
  t.deepEqual(await nomad.api.with({ token }).jobs(), []);
  await t.throwsAsync(nomad.api.with({ token: undefined }).jobs(), { message: /403/ });
  await t.throwsAsync(nomad.api.with({ tls: undefined }).jobs());
});

test('a published checkout is on Gitea, with its statuses in order', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const sha = await w.commit({ 'README.md': 'jobs' });
  for (const state of ['pending', 'success']) await remote.api('POST', `/statuses/${sha}`, { state, context: 'ci' });
  t.deepEqual(
    (await remote.statuses(sha)).map(({ state }) => state),
    ['pending', 'success'],
  );
});

test('Consul keeps a key', async (t) => {
  const consul = await sharedConsul();
  await consul.put('harness/key', 'value');
  t.is(await (await fetch(`${consul.address}/v1/kv/harness/key?raw`)).text(), 'value');
});
