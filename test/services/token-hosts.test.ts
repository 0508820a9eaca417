// A token goes only to the host that it was given for. Each loopback port counts as a host.
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { startGitHub } from '../support/forges/index.ts';
import { ANY, createWorld, type FaultProxy, idle, sharedGitea, startProxy, writeFiles } from '../support/index.ts';

const logins = (host: FaultProxy) => new Set(host.seen().flatMap(({ headers }) => headers.authorization ?? []));

/** One public repository, as two hosts serve it. `sync` runs the source `b` under more settings. */
async function twoHosts(t: ExecutionContext) {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': idle('web') } });
  const gitea = await sharedGitea();
  const remote = await gitea.createRepo();
  await w.repo.setOrigin(remote.cloneUrl, remote.pushUrl);
  const [a, b] = [await startProxy(t, gitea.url), await startProxy(t, gitea.url)];
  const repoOn = (host: FaultProxy) => `repo = "${remote.cloneUrl.replace(gitea.url, host.url)}"`;
  const forgeOn = (host: FaultProxy) => `forge = "gitea"\nforge_url = "${host.url}"`;
  const sync = (
    settings: { top?: string; a: string; b: string },
    env: Record<string, string>,
    flags: string[] = [],
  ) => {
    const sources = (['a', 'b'] as const).map((name) => `[[sources]]\nname = "${name}"\n${settings[name]}`);
    writeFiles(w.tmp, { 'settings.toml': [settings.top ?? '', ...sources].join('\n') });
    b.reset();
    return w.drover(['sync', '--config', join(w.tmp, 'settings.toml'), '--source', 'b', ...flags], { env });
  };
  return { w, a, b, repoOn, forgeOn, sync, token: gitea.token };
}

test("the top level's Git token reaches only the host that it is for", async (t) => {
  const { a, b, repoOn, sync, token } = await twoHosts(t);
  const env = { DROVER_GIT_TOKEN: token };
  const unclear = await sync({ a: repoOn(a), b: repoOn(b) }, env);
  t.regex(unclear.stderr, /Git token would go to several hosts[^]*git_token_env/);
  t.is(b.count(), 0);

  const claim = '\ngit_token_env = "DROVER_GIT_TOKEN"';
  const cases: [Parameters<typeof sync>[0], flags: string[], sent: number][] = [
    [{ top: repoOn(a), a: repoOn(a), b: repoOn(b) }, [], 0],
    [{ a: repoOn(a) + claim, b: repoOn(b) }, [], 0],
    [{ a: repoOn(a), b: repoOn(a) + claim }, ['--repo', repoOn(b).slice(8, -1)], 0],
    [{ a: repoOn(b), b: repoOn(b) }, [], 1],
  ];
  for (const [settings, flags, sent] of cases) {
    const result = await sync(settings, env, flags);
    t.is(result.code, 0, result.output);
    t.is(logins(b).size, sent, JSON.stringify(settings));
  }
});

test("the top level's forge token, and the GitHub App, reach only the host that they are for", async (t) => {
  const { w, a, b, forgeOn, sync, token } = await twoHosts(t);
  const [dir, env] = [`dir = "${w.dir}"\n`, { DROVER_FORGE_TOKEN: token }];
  t.regex((await sync({ a: dir + forgeOn(a), b: dir + forgeOn(b) }, env)).stderr, /forge token would go to several/);
  const elsewhere = await sync({ top: forgeOn(a), a: dir, b: dir + forgeOn(b) }, env);
  t.regex(elsewhere.stderr, /does not send the top level's forge token[^]*forge_token_env/);
  t.is(b.count(), 0);

  const { DROVER_GITHUB_APP_ID, DROVER_GITHUB_APP_KEY } = await (await startGitHub(t)).installApp();
  const app = { DROVER_GITHUB_APP_ID, DROVER_GITHUB_APP_KEY, OWN: 'own-token' };
  const github = { top: forgeOn(a).replace('gitea', 'github'), a: dir, b: `${dir}forge_url = "${b.url}"\n` };
  t.regex((await sync(github, app)).stderr, /does not send the GitHub App/);
  t.is(b.count(), 0);
  await sync({ ...github, b: `${github.b}forge_token_env = "OWN"` }, app);
  t.deepEqual([...logins(b)], ['Bearer own-token']);

  t.is((await sync({ top: forgeOn(b), a: dir + forgeOn(a), b: dir }, env)).code, 0);
  t.deepEqual([...logins(b)], [`token ${token}`]);
});

test('a GitHub App fetches with a token that can only read, and does without if it may not', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': idle('web') } });
  const [gitea, github] = [await sharedGitea(), await startGitHub(t)];
  const remote = await gitea.createRepo();
  await w.repo.setOrigin(remote.cloneUrl, remote.pushUrl);
  github.fullName = remote.fullName;
  // One host, with the stand-in for its API and real Git for the rest.
  const host = await startProxy(t, gitea.url);
  const presented = new Set<string>();
  host.add(ANY, async ({ request: { method, path, headers, body }, response, pass }) => {
    if (path.startsWith('/api/')) {
      const sent = { authorization: headers.authorization!, 'content-type': 'application/json' };
      const reply = await fetch(github.url + path, { method, headers: sent, body: body || undefined });
      return response.writeHead(reply.status).end(await reply.text());
    }
    if (headers.authorization) presented.add(atob(headers.authorization.slice('Basic '.length)));
    delete headers.authorization;
    return pass();
  });
  const env = { ...(await github.installApp()), DROVER_FORGE_URL: host.url };
  const render = (repo = remote.cloneUrl.replace(gitea.url, host.url)) => w.drover(`render --repo ${repo}`, { env });

  t.is((await render()).code, 0);
  t.deepEqual(
    [...presented],
    [...github.installationTokens].map((token) => `x-access-token:${token}`),
  );
  t.deepEqual(github.calls.at(-1)!.body.permissions, { contents: 'read' });

  github.calls.length = 0;
  t.is((await render(remote.cloneUrl)).code, 0);
  t.is(github.calls.length, 0, 'a repository on another host gets no token');

  presented.clear();
  github.appPermissions = ['statuses'];
  t.is((await render()).code, 0);
  t.is(presented.size, 0);
});
