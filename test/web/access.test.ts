import test from 'ava';
import { isLoopback, parseListen } from '../../src/web/address.ts';
import { openSession, sealSession, SESSION_SECONDS } from '../../src/web/cookies.ts';
import { Throttle } from '../../src/web/throttle.ts';
import { createWorld, idle } from '../support/index.ts';
import { startOperator } from '../support/operator.ts';
import { ask, BEARER, sessionCookie, signIn, WITH_TOKEN } from './support.ts';

const files = { 'rpc.nomad.hcl': idle('rpc') };

test('with a token, only health checks and sign-in are open, and a session works on every replica', async (t) => {
  const w = await createWorld(t, { files });
  const leader = await startOperator(w, [], WITH_TOKEN);
  const { commit } = await leader.job('rpc', { outcome: 'deployed' });
  const standby = await (await startOperator(w, [], WITH_TOKEN)).ready();
  await standby.job('rpc', { outcome: 'deployed' });
  const [{ url }, cookie] = [standby, await sessionCookie(leader.url)];

  for (const path of ['/healthz', '/readyz', '/sign-in', '/assets/main.js']) t.is((await ask(url + path)).status, 200);
  const pages = ['/', `/jobs/eu/${w.namespace}/rpc`, `/commits/${commit}`];
  for (const path of [
    ...pages,
    ...pages.slice(1).map((page) => `/api/v1${page}`),
    '/api/v1/jobs',
    '/api/v1/sources',
    '/metrics',
  ]) {
    const refused = pages.includes(path) ? 303 : 401;
    t.is((await ask(url + path)).status, refused, path);
    t.is((await ask(url + path, { cookie: `${cookie}x` })).status, refused, path);
    t.is((await ask(url + path, { cookie })).status, 200, path);
    t.is((await ask(url + path, BEARER)).status, 200, path);
  }
  const { body, headers } = await ask(url, { cookie });
  t.regex(body, />standby</);
  t.regex(String(headers['content-security-policy']), /default-src 'none'.*frame-ancestors 'none'/);
  t.notRegex(String(headers['content-security-policy']), /unsafe/);
  t.is((await ask(url, { cookie, 'if-none-match': (await ask(url, { cookie })).headers.etag! })).status, 304);

  t.regex((await signIn(url)).headers['set-cookie']![0], /; HttpOnly; SameSite=Lax$/);
  t.regex((await signIn(url, {}, url.replace('http', 'https'))).headers['set-cookie']![0], /; Secure/);
  t.is((await signIn(url, {}, 'http://other.test')).status, 403);
  for (const next of [
    '//other.test',
    '/\\other.test',
    'http://other.test',
    '/jobs/..//other.test',
    '/\t/other.test',
    '@other.test',
  ]) {
    t.is((await signIn(url, { next })).headers.location, '/', next);
  }

  for (let tries = 0; tries < 5; tries++) {
    t.is((await signIn(url, { token: 'wrong' })).status, 401);
    t.is((await ask(`${url}/metrics`, { authorization: 'Bearer wrong' })).status, 401);
  }
  t.like(await signIn(url, { token: 'wrong' }), { status: 429, headers: { 'set-cookie': undefined } });
  t.is((await ask(`${url}/metrics`, BEARER)).status, 200);
  t.is((await ask(url, { cookie })).status, 200);

  t.is((await ask(`${leader.url}/sign-out`, { cookie, origin: leader.url }, '')).status, 303);
  t.is((await ask(leader.url, { cookie })).status, 303);
  await standby.until(async () => (await ask(url, { cookie })).status === 303);
  const other = await sessionCookie(url);
  await w.eu.delete('/v1/var/drover/sessions');
  await standby.until(async () => (await ask(url, { cookie: other })).status === 303);
  t.is((await ask(url, { cookie })).status, 303);
});

test('a token that could be guessed is not let in while its address is guessing', async (t) => {
  const w = await createWorld(t, { files });
  const { url } = await startOperator(w, [], { env: { DROVER_API_TOKEN: 'short' } });
  for (let tries = 0; tries < 10; tries++) await ask(`${url}/metrics`, { authorization: `Bearer guess${tries}` });
  t.is((await ask(`${url}/metrics`, { authorization: 'Bearer short' })).status, 429);
});

test('without a token it answers only to its own names, and takes no action and no webhook', async (t) => {
  const w = await createWorld(t, { files });
  const { url } = await (await startOperator(w, '--public-url https://drover.test')).ready();
  const hosts = { localhost: 200, '[::1]:80': 200, 'drover.test': 200, 'other.test': 403, '127.0.0.1.other.test': 403 };
  for (const [host, status] of Object.entries(hosts)) {
    for (const path of ['/', '/api/v1/jobs', '/metrics']) t.is((await ask(url + path, { host })).status, status, host);
  }
  t.is((await ask(`${url}/healthz`, { host: 'other.test' })).status, 200);
  for (const path of ['sync', `jobs/eu/${w.namespace}/rpc/suspend`]) {
    t.is((await ask(`${url}/api/v1/${path}`, BEARER, {})).status, 403);
  }
  t.is((await signIn(url, { token: '' })).status, 401);
  t.regex((await ask(`${url}/webhook`, {}, {})).body, /No webhook secret/);
});

test('it will not listen off loopback without a token or a waiver', async (t) => {
  const w = await createWorld(t, { files });
  const result = await w.drover('run --listen 0.0.0.0:0');
  t.is(result.code, 1);
  t.regex(result.stderr, /without a token.*DROVER_API_TOKEN.*--allow-anonymous/s);
  t.deepEqual(await w.eu.jobs(), []);
});

test('only an address that cannot be reached from elsewhere counts as loopback', (t) => {
  const onLoopback = (listen: string) => isLoopback(parseListen(listen).host);
  for (const listen of ['127.0.0.1:1', '127.9.9.9:1', 'LOCALHOST:1', '[::1]:1', ':1', '1'])
    t.true(onLoopback(listen), listen);
  for (const listen of ['0.0.0.0:1', '[::]:1', '10.0.0.1:1', '127.0.0.1.other.test:1'])
    t.false(onLoopback(listen), listen);
  for (const listen of ['', 'host', 'host:65536', '::1:80', 'http://host:80']) {
    t.throws(() => parseListen(listen), { message: /not HOST:PORT/ });
  }
});

test('a session ends with its time or its token, and cannot be edited', (t) => {
  const session = sealSession('Zoë', 'one', 0);
  t.is(openSession(session, 'one', SESSION_SECONDS * 1000 - 1), 'Zoë');
  t.is(openSession(session, 'one', SESSION_SECONDS * 1000), null);
  t.is(openSession(session, 'two', 0), null);
  for (const edited of [`9${session}`, session.replace(/\..*\./, '..'), '', '..'])
    t.is(openSession(edited, 'one', 0), null);
});

test('wrong tokens hold back one address, for the rest of a minute', (t) => {
  const throttle = new Throttle();
  for (let tries = 0; tries < 10; tries++) throttle.fail('a', 0);
  t.deepEqual([throttle.wait('a', 15_000), throttle.wait('b', 15_000), throttle.wait('a', 60_000)], [45, 0, 0]);
  for (let address = 0; address < 1010; address++) throttle.fail(String(address), 0);
  t.is(throttle.wait('b', 0), 60);
});
