import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import test from 'ava';
import { FileError } from '../../src/model/errors.ts';
import { type Owner, startProxy, tempDir } from '../support/index.ts';
import { hosted, pointerTo, recordSubmodule, trackInLfs } from './hosting.ts';
import { cloneOf, repoWith, setEnv, text } from './support.ts';

const withLogin = ({ headers }) => headers.authorization !== undefined;

/** An LFS server on a port of its own, which sends every download to `href`. */
async function lfsServer(t: Owner, href: string): Promise<string> {
  const server = createServer((request, response) => {
    if (request.method === 'GET') response.end('no');
    else response.end(JSON.stringify({ objects: [{ actions: { download: { href } } }] }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test('the token goes to no submodule or LFS server on another port', async (t) => {
  const other = await hosted(t, { a: 'public' });
  await other.remote.api('PATCH', '', { private: false });
  const secret = await hosted(t, { a: 'private' });
  const { repo, remote } = await hosted(t, { 'x.conf': 'large' }, { lfs: '*.conf' });
  const elsewhere = await startProxy(t, remote.gitea.url);
  await recordSubmodule(repo, 'open', `${elsewhere.url}/${other.remote.fullName}.git`, await other.repo.head());
  await recordSubmodule(repo, 'shut', `${elsewhere.url}/${secret.remote.fullName}.git`, await secret.repo.head());
  await repo.git('config', 'lfs.url', `${remote.pushUrl}/info/lfs`);
  await repo.commit({ '.lfsconfig': `[lfs]\nurl = ${elsewhere.url}/${remote.fullName}.git/info/lfs\n` });

  for (const clone of [cloneOf(t, remote.cloneUrl, { token: () => remote.gitea.token }), cloneOf(t, remote.pushUrl)]) {
    const snapshot = await clone.fetch();
    t.is(await text(snapshot, 'open/a'), 'public');
    const refused = await t.throwsAsync(snapshot.read('shut/a'), { instanceOf: FileError });
    t.regex(refused.hint!, /only to the repository's own host/);
    await t.throwsAsync(snapshot.read('x.conf'), { instanceOf: FileError, message: /answered 401/ });
  }
  t.true(elsewhere.count(/objects\/batch/) > 0);
  t.is(elsewhere.count(withLogin), 0);
});

test('the token is not sent on when the LFS server hands it back for another host, or redirects', async (t) => {
  const { remote } = await hosted(t, { 'x.conf': 'large' }, { lfs: '*.conf' });
  const { url, token } = remote.gitea;
  const [home, elsewhere] = [await startProxy(t, url), await startProxy(t, url)];
  const read = async () =>
    text(await cloneOf(t, `${home.url}/${remote.fullName}.git`, { token: () => token }).fetch(), 'x.conf');
  const downloadFrom = (host: string) =>
    home.rewrite(/objects\/batch/, (body) => body.replace(/http:\/\/127\.0\.0\.1:\d+/g, host));

  downloadFrom(home.url);
  t.is(await read(), 'large');
  home.add(/^GET .*\/info\/lfs\/objects\//, ({ request, response }) =>
    response.writeHead(307, { location: elsewhere.url + request.path }).end(),
  );
  await t.throwsAsync(read(), { message: /answered 401/ });
  downloadFrom(elsewhere.url);
  await t.throwsAsync(read(), { message: /answered 401/ });
  t.is(elsewhere.count(), 2);
  t.is(elsewhere.count(withLogin), 0);
});

test('LFS content is fetched only when it is read, once, and never past the size limit', async (t) => {
  const files = { 'x.conf': 'large', 'y.conf': 'unread', disk: pointerTo('a disk', 2e9) };
  const { remote } = await hosted(t, files, { lfs: '*.conf' });
  await remote.api('PATCH', '', { private: false });
  const proxy = await startProxy(t, remote.gitea.url);
  const cacheDir = tempDir(t);
  for (let run = 0; run < 2; run++) {
    const clone = cloneOf(t, `${proxy.url}/${remote.fullName}`, { cacheDir });
    const snapshot = await clone.fetch();
    await t.throwsAsync(snapshot.read('disk'), { message: /larger than the limit/ });
    t.is(await text(snapshot, 'x.conf'), 'large');
    await clone.close();
  }
  t.is(proxy.count(/objects\/batch/), 1);
});

test('LFS content of another size or hash is refused, and so is a download that is not HTTP', async (t) => {
  const local = join(tempDir(t), 'secret');
  writeFileSync(local, 'ok');
  for (const [href, content, message] of [
    ['/object', 'ok', /other content/],
    ['/object', 'n', /other content/],
    [`file://${local}`, 'ok', /does not answer as an LFS server/],
  ] as const) {
    const repo = await repoWith(t, { x: pointerTo(content), '.lfsconfig': `[lfs]\nurl = ${await lfsServer(t, href)}` });
    await t.throwsAsync((await cloneOf(t, repo.dir).fetch()).read('x'), { instanceOf: FileError, message });
  }
});

test('an address in the repository reads no local repository and runs no program', async (t) => {
  const local = await repoWith(t, { secret: 'local' });
  const marker = join(tempDir(t), 'ran');
  const addresses = [local.dir, `file://${local.dir}`, '../../../../x', `ext::touch ${marker}`, '-u./x'];
  const included = join(tempDir(t), 'included');
  writeFileSync(included, '[submodule "included"]\npath = included\nurl = ../x.git\n');
  const { repo, remote } = await hosted(t, { x: pointerTo('local') });
  addresses.push(remote.cloneUrl.replace('http://', 'ssh://a%20b@'));
  const sha = await local.head();
  for (const [index, address] of addresses.entries()) await recordSubmodule(repo, `s${index}`, address, sha);
  await recordSubmodule(repo, 'included', '', sha);
  await repo.git('config', '-f', '.gitmodules', '--remove-section', 'submodule.included');
  await repo.git('config', '-f', '.gitmodules', 'include.path', included);
  await repo.git('config', '-f', '.gitmodules', 'submodule.s0.update', `!touch ${marker}`);
  await repo.commit({ '.lfsconfig': `[lfs]\nurl = file://${local.dir}\n` });

  const snapshot = await cloneOf(t, remote.pushUrl).fetch();
  for (const file of ['x', ...addresses.map((_, index) => `s${index}/secret`)]) {
    await t.throwsAsync(snapshot.read(file), { message: /its address is (a path on|not one that)/ }, file);
  }
  await t.throwsAsync(snapshot.read('included/secret'), { message: /gives no address/ });
  t.false(existsSync(marker));
});

test.serial('a local repository has its LFS content, and local submodules once Git allows them', async (t) => {
  const inner = await repoWith(t, { a: 'recorded' });
  const repo = await repoWith(t, {}, { link: 'sub/a' });
  await trackInLfs(repo, '*.conf');
  await recordSubmodule(repo, 'sub', inner.dir, await inner.head());
  await recordSubmodule(repo, 'unpushed', inner.dir, await repo.head());
  await inner.commit({ a: 'later' });
  await repo.commit({ 'x.conf': 'large' });
  const before = await cloneOf(t, repo.dir).fetch();
  t.is(await text(before, 'x.conf'), 'large');
  await t.throwsAsync(before.read('sub/a'), { message: /a path on Drover's machine/ });
  t.regex(before.whyMissing!('sub'), /protocol\.file\.allow/);

  // The oldest protocol gives out no commit but the tip of a branch.
  for (const version of [2, 0]) {
    const settings = join(tempDir(t), 'gitconfig');
    writeFileSync(settings, `[protocol]\nversion = ${version}\n[protocol "file"]\nallow = always\n`);
    setEnv(t, { GIT_CONFIG_GLOBAL: settings });
    const snapshot = await cloneOf(t, repo.dir).fetch();
    t.is(await text(snapshot, 'link'), 'recorded');
    await t.throwsAsync(snapshot.read('unpushed/a'), { message: /has no commit/ });
    t.deepEqual(snapshot.missingSubmodules, ['unpushed']);
  }
});

test.serial("the user's credential helper and insteadOf serve submodules and LFS too", async (t) => {
  const inner = await hosted(t, { 'x.conf': 'large' }, { lfs: '*.conf' });
  const { repo, remote } = await hosted(t, {});
  const ssh = `ssh://git@${new URL(remote.cloneUrl).host}/`;
  await recordSubmodule(repo, 'sub', `${ssh}${inner.remote.fullName}.git`, await inner.repo.head());
  await repo.commit();
  const [settings, logins] = ['gitconfig', 'logins'].map((name) => join(tempDir(t), name));
  writeFileSync(logins, `${new URL('/', remote.pushUrl).href}\n`);
  writeFileSync(settings, `[url "${remote.gitea.url}/"]\ninsteadOf = ${ssh}\n`);
  setEnv(t, { GIT_CONFIG_GLOBAL: settings });
  const withToken = await cloneOf(t, remote.cloneUrl, { token: () => remote.gitea.token }).fetch();
  t.is(await text(withToken, 'sub/x.conf'), 'large');

  execFileSync('git', ['config', '-f', settings, 'credential.helper', `store --file ${logins}`]);
  t.is(await text(await cloneOf(t, remote.cloneUrl).fetch(), 'sub/x.conf'), 'large');
});
