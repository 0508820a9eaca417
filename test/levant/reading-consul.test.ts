import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { createConsulReader } from '../../src/levant/consul.ts';
import { UnavailableError } from '../../src/model/errors.ts';
import {
  deadAddress,
  eventually,
  exec,
  findProgram,
  freePort,
  sharedConsul,
  startConsul,
  startProxy,
  tempDir,
} from '../support/index.ts';

test('a key gives its value, an empty value, or nothing', async (t) => {
  const consul = await sharedConsul();
  const prefix = randomUUID();
  await consul.put(`${prefix}/a`, 'é\n');
  await consul.put(`${prefix}/empty`, '');
  const read = createConsulReader(consul.env);
  t.deepEqual(await Promise.all([`${prefix}/a`, `/${prefix}//a`, `${prefix}/empty`, `${prefix}/no`].map(read)), [
    'é\n',
    'é\n',
    '',
    undefined,
  ]);
});

test('an address may lack its scheme, and a given one beats the variable', async (t) => {
  const consul = await sharedConsul();
  const key = randomUUID();
  await consul.put(key, 'v');
  t.is(
    await createConsulReader({ CONSUL_HTTP_ADDR: await deadAddress() }, consul.address.replace('http://', ''))(key),
    'v',
  );
});

test('a key stays text in the URL', async (t) => {
  const consul = await sharedConsul();
  const prefix = randomUUID();
  await consul.put(`${prefix}/private`, 'secret');
  await consul.put(`${prefix}/open/a b?keys#%2e`, 'odd');
  const read = createConsulReader(consul.env);
  t.is(await read(`${prefix}/open/a b?keys#%2e`), 'odd');
  t.is(await read(`${prefix}/open/%2e%2e/private`), undefined);
  t.is(await read(`${prefix}/?recurse`), undefined);
  await t.throwsAsync(read(`${prefix}/open/../private`), { message: /"\.\." segment/ });
});

test('a closed port is an outage, not a missing key', async (t) => {
  const read = createConsulReader({ CONSUL_HTTP_ADDR: await deadAddress() });
  await t.throwsAsync(read('a'), { instanceOf: UnavailableError, message: /ECONNREFUSED/ });
});

test("a 404 that is not the key store's is an outage too", async (t) => {
  const read = createConsulReader({}, `${(await sharedConsul()).address}/wrong`);
  await t.throwsAsync(read('a'), { instanceOf: UnavailableError, message: /not Consul/ });
});

test('the token comes from its variable or its file, and without it a key is not called missing', async (t) => {
  const token = randomUUID();
  const consul = await startConsul(`primary_datacenter = "dc1"
    acl { enabled = true default_policy = "deny" tokens { master = "${token}" } }`);
  t.teardown(() => consul.stop());
  const put = { method: 'PUT', body: 'v', headers: { 'x-consul-token': token } };
  await eventually(async () => (await fetch(`${consul.address}/v1/kv/k`, put)).ok);
  const file = join(tempDir(t), 'token');
  writeFileSync(file, `\ufeff${token}\r\n`);

  t.is(await createConsulReader({ ...consul.env, CONSUL_HTTP_TOKEN: token })('k'), 'v');
  t.is(await createConsulReader({ ...consul.env, CONSUL_HTTP_TOKEN_FILE: file })('k'), 'v');
  await t.throwsAsync(createConsulReader(consul.env)('k'), { instanceOf: UnavailableError, message: /HTTP 403/ });
});

test('mutual TLS follows the CONSUL_* variables', async (t) => {
  const [dir, port] = [tempDir(t), await freePort()];
  for (const args of ['ca create', 'cert create -server', 'cert create -cli']) {
    await exec(await findProgram('consul'), ['tls', ...args.split(' ')], { cwd: dir });
  }
  const consul = await startConsul(`ports { https = ${port} }
    verify_incoming_https = true
    ca_file = "${dir}/consul-agent-ca.pem"
    cert_file = "${dir}/dc1-server-consul-0.pem"
    key_file = "${dir}/dc1-server-consul-0-key.pem"`);
  t.teardown(() => consul.stop());
  await consul.put('k', 'v');
  const read = (changes) =>
    createConsulReader({
      CONSUL_HTTP_ADDR: `127.0.0.1:${port}`,
      CONSUL_HTTP_SSL: 'true',
      CONSUL_CACERT: `${dir}/consul-agent-ca.pem`,
      CONSUL_CLIENT_CERT: `${dir}/dc1-cli-consul-0.pem`,
      CONSUL_CLIENT_KEY: `${dir}/dc1-cli-consul-0-key.pem`,
      ...changes,
    })('k');

  t.is(await read({}), 'v');
  t.is(await read({ CONSUL_TLS_SERVER_NAME: 'server.dc1.consul' }), 'v');
  t.is(await read({ CONSUL_CACERT: '', CONSUL_HTTP_SSL_VERIFY: 'false' }), 'v');
  for (const broken of [
    { CONSUL_CACERT: '' },
    { CONSUL_TLS_SERVER_NAME: 'other' },
    { CONSUL_CLIENT_CERT: '', CONSUL_CLIENT_KEY: '' },
  ]) {
    await t.throwsAsync(read(broken), { instanceOf: UnavailableError });
  }
});

test('CONSUL_HTTP_AUTH reaches a proxy in front of Consul', async (t) => {
  const proxy = await startProxy(t, (await sharedConsul()).address);
  await createConsulReader({ CONSUL_HTTP_ADDR: proxy.url, CONSUL_HTTP_AUTH: 'ann:p:w' })(randomUUID());
  t.is(proxy.seen()[0].headers.authorization, `Basic ${btoa('ann:p:w')}`);
});
