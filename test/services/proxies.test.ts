import test from 'ava';
import { proxyFor } from '../../src/http/proxy.ts';
import { describeError } from '../../src/model/errors.ts';
import { startGitHub } from '../support/forges/index.ts';
import { startForwardProxy } from '../support/forward-proxy.ts';
import { createWorld, idle, secureNomad, sharedConsul } from '../support/index.ts';

test('each scheme has its own variable, and a proxy needs no scheme', (t) => {
  const cases: [string, Record<string, string>, string | null][] = [
    ['https://a.example', { HTTPS_PROXY: 'proxy.example:3128' }, 'http://proxy.example:3128/'],
    ['https://a.example', { https_proxy: 'https://proxy.example' }, 'https://proxy.example/'],
    ['https://a.example', { HTTPS_PROXY: 'socks5h://proxy.example:1080' }, 'socks5://proxy.example:1080'],
    ['https://a.example', { HTTP_PROXY: 'proxy.example' }, null],
    ['http://a.example', { HTTPS_PROXY: 'proxy.example' }, null],
    ['http://a.example', { HTTP_PROXY: '', http_proxy: 'proxy.example' }, 'http://proxy.example/'],
    ['http://localhost:4646', { HTTP_PROXY: 'proxy.example' }, null],
    ['http://127.0.0.2', { HTTP_PROXY: 'proxy.example' }, null],
  ];
  for (const [url, env, expected] of cases) t.is(proxyFor(new URL(url), env)?.href ?? null, expected, url);
  const error = t.throws(() => proxyFor(new URL('http://a.example'), { HTTP_PROXY: 'ftp://me:hunter2@proxy.example' }));
  t.regex(describeError(error), /^HTTP_PROXY is not the address of a proxy\. Write it as/);
  t.notRegex(describeError(error), /hunter2/);
});

test('NO_PROXY takes names, ports, addresses and ranges', (t) => {
  const cases: [exceptions: string, direct: string[], proxied: string[]][] = [
    ['*', ['a.example', '192.0.2.1'], []],
    ['other.example, Corp.Example', ['corp.example', 'a.corp.example:8443'], ['notcorp.example']],
    ['.corp.example,*.lab.example', ['a.corp.example', 'a.lab.example'], ['corp.example']],
    ['a.example:443,b.example:4646', ['a.example', 'b.example:4646'], ['a.example:4646', 'b.example']],
    ['192.0.2.0/25', ['192.0.2.127:4646'], ['192.0.2.128', 'a.example', '[2001:db8::1]']],
    ['2001:db8::/64,192.0.2.7:4646', ['[2001:db8::5]', '192.0.2.7:4646'], ['[2001:db8:1::5]', '192.0.2.7']],
    ['2001:db8:0::1,[2001:db8::2]:443', ['[2001:db8::1]:4646', '[2001:db8::2]'], ['[2001:db8::3]']],
    ['192.0.2.0/33,nonsense/8,2.1', [], ['192.0.2.1']],
  ];
  for (const [NO_PROXY, direct, proxied] of cases) {
    const isDirect = (host: string) => !proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'p.example', NO_PROXY });
    t.deepEqual([...direct, ...proxied].filter(isDirect), direct, NO_PROXY);
  }
});

test('Nomad, Consul and the forge are all reached through HTTP_PROXY', async (t) => {
  const w = await createWorld(t);
  const [proxy, consul, github] = await Promise.all([startForwardProxy(t), sharedConsul(), startGitHub(t)]);
  await consul.put(`${w.namespace}/id`, 'web');
  const sha = await w.commit({ 'web.nomad': idle('ID').replace('"ID"', `"[[ consulKey "${w.namespace}/id" ]]"`) });
  Object.assign(w.env, github.env, {
    HTTP_PROXY: proxy.address,
    NOMAD_ADDR: proxy.behind(w.nomad.address),
    CONSUL_HTTP_ADDR: proxy.behind(consul.address),
    DROVER_FORGE_URL: proxy.behind(github.url),
  });
  const result = await w.sync('--allow-consul', `${w.namespace}/`);
  t.is(result.job('web').outcome, 'deployed', result.output);
  t.is(github.status(sha)?.state, 'success');
  t.false(proxy.seen.some((request) => request.startsWith('CONNECT')));
});

test('mutual TLS and the event stream pass through HTTPS_PROXY, and a refusal names the proxy', async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad(), files: { 'web.nomad.hcl': idle('web') } });
  const proxy = await startForwardProxy(t);
  Object.assign(w.env, { NOMAD_ADDR: proxy.behind(w.nomad.address), NOMAD_TLS_SERVER_NAME: 'server.eu.nomad' });
  const [doctor, refused] = await Promise.all([
    w.drover('doctor', { env: { HTTPS_PROXY: proxy.address } }),
    w.drover('status', { env: { HTTPS_PROXY: proxy.address.replace('p%40ss', 'hunter2') } }),
  ]);
  t.is(doctor.code, 0, doctor.output);
  t.regex(doctor.stdout, /events in eu +ok/);
  t.regex(refused.stderr, /through the proxy 127\.0\.0\.1:\d+: .*407[^]*NO_PROXY/);
  t.notRegex(refused.output, /hunter2/);
});
