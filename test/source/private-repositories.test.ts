import ava from 'ava';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeError, UnavailableError } from '../../src/model/errors.ts';
import { loginFor } from '../../src/source/http-login.ts';
import { ANY, deadAddress, eventually, exec, sharedGitea, startProxy, tempDir } from '../support/index.ts';
import { giteaWithSsh, hosted, PLAIN_SSH, recordSubmodule } from './hosting.ts';
import { cloneOf, repoWith, setEnv, text } from './support.ts';

const test = ava.serial;

async function privateRepo(t, gitea) {
  const remote = await gitea.createRepo({ private: true });
  const repo = await repoWith(t, { a: '1' });
  await repo.setOrigin(remote.cloneUrl, remote.pushUrl);
  return { repo, remote, url: remote.cloneUrl, token: gitea.token };
}

const failure = async (t, clone) => describeError(await t.throwsAsync(clone.fetch(), { instanceOf: UnavailableError }));

test('a token opens a private repository, and is in no argument, file or snapshot', async (t) => {
  const { remote, url, token } = await privateRepo(t, await sharedGitea());
  const cacheDir = tempDir(t);
  const git = (await exec('sh', ['-c', 'command -v git'])).stdout.trim();
  writeFileSync(join(cacheDir, 'git'), `#!/bin/sh\necho "$@" >> '${cacheDir}/arguments'\nexec '${git}' "$@"\n`, {
    mode: 0o755,
  });
  setEnv(t, { PATH: `${cacheDir}:${process.env.PATH}` });

  for (const options of [
    { token: () => `${token}\n` },
    { url: remote.pushUrl },
    { url: url.replace('://', `://${token}@`) },
  ]) {
    const snapshot = await cloneOf(t, url, { cacheDir, ...options }).fetch();
    t.is(await text(snapshot, 'a'), '1');
    t.is(snapshot.remoteUrl, url);
    t.false(JSON.stringify(snapshot).includes(token));
  }
  const written = readdirSync(cacheDir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    .join();
  t.regex(written, /^fetch /m);
  t.notRegex(written, new RegExp(`${token}|Basic `));
});

test('a missing or wrong token is an error without a prompt, and a rotated one is picked up', async (t) => {
  const { repo, url, token } = await privateRepo(t, await sharedGitea());
  let current;
  const clone = cloneOf(t, url, { token: () => current });
  t.regex(await failure(t, clone), /^Cannot fetch http.*Set DROVER_GIT_TOKEN/);
  current = token;
  await clone.fetch();
  current = 'wrong-token';
  for (const refused of [clone, cloneOf(t, url.replace('://', '://me:wrong-token@'))]) {
    const message = await failure(t, refused);
    t.regex(message, /Set DROVER_GIT_TOKEN/);
    t.notRegex(message, /wrong-token/);
  }
  current = token;
  t.is(await repo.commit({ a: '2' }), (await clone.fetch()).commit.sha);
});

test("the user's credential helper answers when there is no token", async (t) => {
  const { url, token } = await privateRepo(t, await sharedGitea());
  const helper = `!f() { echo username=drover; echo password=${token}; }; f`;
  setEnv(t, { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'credential.helper', GIT_CONFIG_VALUE_0: helper });
  t.is(await text(await cloneOf(t, url).fetch(), 'a'), '1');
});

test('a long user name is sent as the name, with the token or with what a helper has for it', async (t) => {
  const gitea = await sharedGitea();
  const { url, token } = await privateRepo(t, gitea);
  const proxy = await startProxy(t, gitea.url);
  const name = 'deploy-token-for-production-2';
  const named = url.replace(gitea.url, proxy.url.replace('://', `://${name}@`));
  const lastLogin = () => atob(proxy.seen().at(-1)!.headers.authorization!.slice('Basic '.length));
  await cloneOf(t, named, { token: () => token }).fetch();
  t.is(lastLogin(), `${name}:${token}`);

  proxy.reset();
  const helper = `!f() { echo password=${token}; }; f`;
  setEnv(t, { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'credential.helper', GIT_CONFIG_VALUE_0: helper });
  await cloneOf(t, named).fetch();
  t.is(lastLogin(), `${name}:${token}`);
});

test('a token gets the user name that its forge demands', (t) => {
  for (const [origin, token, expected] of [
    ['github.com/a/b', 'ghp_example', 'x-access-token:ghp_example'],
    ['gitlab.example/a/b', 'glcbt-example', 'gitlab-ci-token:glcbt-example'],
    ['bitbucket.org/a/b', 'ATCTT-example', 'x-token-auth:ATCTT-example'],
    ['bitbucket.org/a/b', 'ATATT-example', 'x-bitbucket-api-token-auth:ATATT-example'],
    ['bitbucket.org/a/b', 'me@example.com:example', 'x-bitbucket-api-token-auth:example'],
  ]) {
    t.is(loginFor({ origin }, token).join(':'), expected);
  }
});

test('a URL without .git works with a token, on a server that redirects it as GitLab does', async (t) => {
  const gitea = await sharedGitea();
  const { repo, url, token } = await privateRepo(t, gitea);
  const proxy = await startProxy(t, gitea.url);
  const redirect = proxy.add(
    ({ path }) => !path.includes('.git/'),
    ({ request, response }) =>
      response.writeHead(301, { location: `${request.path.replace('/info/', '.git/info/')}?${request.query}` }).end(),
  );
  const clone = cloneOf(t, url.replace(gitea.url, proxy.url).replace(/\.git$/, ''), { token: () => token });
  await clone.fetch();
  t.is(await repo.commit({ a: '2' }), (await clone.fetch()).commit.sha);
  t.is(redirect.hits, 1);
});

test('a server that is down, failing or silent ends in an error, and the clone is kept', async (t) => {
  const gitea = await sharedGitea();
  const { url, token } = await privateRepo(t, gitea);
  t.regex(await failure(t, cloneOf(t, `${await deadAddress()}/a/b`)), /unable to access.*Check the URL/);

  const proxy = await startProxy(t, gitea.url);
  const proxied = url.replace(gitea.url, proxy.url);
  const clone = cloneOf(t, proxied, { token: () => token });
  const before = await clone.fetch();
  proxy.answer(ANY, 502, 'Bad Gateway', 1);
  t.regex(await failure(t, clone), /502/);

  const held = proxy.hold(ANY);
  const [stop, asked] = [new AbortController(), proxy.count()];
  const aborted = clone.fetch(stop.signal);
  await eventually(() => proxy.count() > asked);
  stop.abort(new Error('stopped'));
  await t.throwsAsync(aborted, { message: 'stopped' });
  t.regex(await failure(t, cloneOf(t, proxied, { timeout: 200 })), /did not finish within 200ms/);
  held.lift();
  t.is(await clone.fetch(), before);
});

test('a token is not sent on to where a redirect points', async (t) => {
  const gitea = await sharedGitea();
  const { remote, url, token } = await privateRepo(t, gitea);
  await remote.api('PATCH', '', { name: `${remote.fullName.split('/')[1]}-moved` });
  t.regex(await failure(t, cloneOf(t, url, { token: () => token })), /Use the URL that it redirects to/);
});

test('over SSH, both the key and the host key must be right', async (t) => {
  const { dir, gitea, host, key, stranger, deployKey, urlOf, knowing } = await giteaWithSsh(t);
  const { remote } = await privateRepo(t, gitea);
  await remote.api('POST', '/keys', deployKey);
  const url = urlOf(remote);
  setEnv(t, { GIT_SSH_COMMAND: PLAIN_SSH });

  t.is(await text(await cloneOf(t, url, { sshKeyFile: key, knownHostsFile: knowing(host) }).fetch(), 'a'), '1');
  const inner = await hosted(t, { 'x.conf': 'large' }, { gitea, lfs: '*.conf' });
  const outer = await hosted(t, {}, { gitea });
  await recordSubmodule(outer.repo, 'sub', inner.relative, await inner.repo.head());
  await outer.repo.commit();
  for (const each of [inner, outer]) await each.remote.api('POST', '/keys', deployKey);
  const withSubmodule = urlOf(outer.remote);
  const snapshot = await cloneOf(t, withSubmodule, { sshKeyFile: key, knownHostsFile: knowing(host) }).fetch();
  t.is(await text(snapshot, 'sub/x.conf'), 'large', 'the key serves submodules and LFS too');

  for (const knownHostsFile of [knowing(stranger), '/dev/null']) {
    t.regex(
      await failure(t, cloneOf(t, url, { sshKeyFile: key, knownHostsFile })),
      /Host key verification failed.*known hosts/,
    );
  }
  t.regex(
    await failure(t, cloneOf(t, url, { sshKeyFile: stranger, knownHostsFile: knowing(host) })),
    /Permission denied.*SSH key/,
  );
  await t.throwsAsync(cloneOf(t, url, { sshKeyFile: join(dir, 'none') }).fetch(), {
    message: /SSH key file .* cannot be read/,
  });

  writeFileSync(join(dir, 'own'), readFileSync(key), { mode: 0o600 });
  process.env.GIT_SSH_COMMAND = `${PLAIN_SSH} -i ${dir}/own -o 'UserKnownHostsFile="${knowing(host)}"'`;
  t.is(await text(await cloneOf(t, url).fetch(), 'a'), '1');
});
