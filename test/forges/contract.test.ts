// One contract for every forge: real Gitea, and strict stand-ins for the rest.
import { randomUUID } from 'node:crypto';
import test, { type ExecutionContext } from 'ava';
import { describeError } from '../../src/model/errors.ts';
import { ForgeError } from '../../src/report/forges/forge.ts';
import { colourOf } from '../../src/report/statuses/differences.ts';
import { startBitbucket, startGitHub, startGitLab, type StandIn } from '../support/forges/index.ts';
import { deadAddress, sharedGitea } from '../support/index.ts';
import { A, B, forgeOf, status, times } from './helpers.ts';
import { variants } from '../support/quick.ts';

const [MARKER, OTHER_MARKER] = ['default', 'staging'].map((name) => `[//]: # (drover plan ${name})`);

function standIn(server: StandIn, env = server.env) {
  server.commits = new Set([A]);
  return {
    env,
    sha: A,
    statuses: async () => server.statuses(A),
    openPullRequest: async () => 5,
    comments: async () => server.comments(5).map(({ id, body }) => ({ id, body })),
    strangerSays: async (body: string) => void server.addComment(5, body),
    moved: async () => server.redirect(),
  };
}

async function gitea(scopes: string[]) {
  const server = await sharedGitea();
  const repo = await server.createRepo({ private: true });
  const file = await repo.api('POST', '/contents/a.txt', { content: btoa('a') });
  const username = `bot-${randomUUID().slice(0, 8)}`;
  const password = randomUUID();
  await server.api('POST', '/admin/users', {
    username,
    password,
    email: `${username}@example.com`,
    must_change_password: false,
  });
  await repo.api('PUT', `/collaborators/${username}`, { permission: 'write' });
  const response = await fetch(`${server.url}/api/v1/users/${username}/tokens`, {
    method: 'POST',
    headers: { authorization: `Basic ${btoa(`${username}:${password}`)}`, 'content-type': 'application/json' },
    body: JSON.stringify({ name: 'drover', scopes }),
  });
  return {
    env: { ...repo.env, DROVER_FORGE_TOKEN: ((await response.json()) as { sha1: string }).sha1 },
    sha: file.commit.sha as string,
    statuses: () => repo.statuses(file.commit.sha),
    async openPullRequest(): Promise<number> {
      await repo.api('POST', '/contents/b.txt', { content: btoa('b'), new_branch: 'change' });
      return (await repo.api('POST', '/pulls', { title: 'Change', head: 'change', base: 'main' })).number;
    },
    comments: async (): Promise<{ id: number; body: string }[]> =>
      (await repo.api('GET', '/issues/1/comments')).map(({ id, body }: { id: number; body: string }) => ({ id, body })),
    strangerSays: async (body: string) => void (await repo.api('POST', '/issues/1/comments', { body })),
    moved: async () => void (await repo.api('PATCH', '', { name: `moved-${username}` })),
  };
}

const LIKE_GITHUB = ['pending', 'success', 'failure', 'error', 'error'];
const LIKE_BITBUCKET = ['INPROGRESS', 'SUCCESSFUL', 'FAILED', 'FAILED', 'STOPPED'];

const FORGES = {
  Gitea: { states: LIKE_GITHUB, start: () => gitea(['write:repository', 'write:issue', 'read:user']) },
  GitHub: { states: LIKE_GITHUB, start: async (t: ExecutionContext) => standIn(await startGitHub(t)) },
  GitLab: {
    states: ['pending', 'success', 'failed', 'failed', 'canceled'],
    start: async (t: ExecutionContext) => standIn(await startGitLab(t)),
  },
  Bitbucket: { states: LIKE_BITBUCKET, start: async (t: ExecutionContext) => standIn(await startBitbucket(t)) },
};

/** Other kinds of credential, which differ in how a token learns whose it is. */
const CREDENTIALS = {
  'Gitea without read:user': { start: () => gitea(['write:repository', 'write:issue']) },
  'a GitHub App': {
    async start(t: ExecutionContext) {
      const github = await startGitHub(t);
      return standIn(github, await github.installApp());
    },
  },
  'Bitbucket with an API token': {
    async start(t: ExecutionContext) {
      const bitbucket = await startBitbucket(t);
      return standIn(bitbucket, { ...bitbucket.env, DROVER_FORGE_TOKEN: `${bitbucket.email}:${bitbucket.token}` });
    },
  },
};

for (const [name, { states, start }] of variants(Object.entries(FORGES))) {
  test.serial(`${name}: every state arrives, and awkward text is made to fit`, async (t) => {
    const server = await start(t);
    const forge = await forgeOf(server.env);
    await forge.check();
    t.deepEqual(await server.statuses(), []);

    const targetUrl = 'https://drover.example.com/commits/a';
    for (const state of ['pending', 'success', 'failure', 'error', 'cancelled'] as const) {
      await forge.postStatus(status(server.sha, { state, description: state, targetUrl }));
      const [shown, ...others] = await forge.readStatuses(server.sha);
      t.deepEqual([shown.context, shown.description, others], ['drover/default', state, []]);
      t.is(colourOf(shown.state), colourOf(state));
    }
    const posted = await server.statuses();
    t.deepEqual(
      posted.map(({ state }) => state),
      states,
    );
    t.like(posted[2], { context: 'drover/default', description: 'failure', targetUrl });

    for (const [end, link] of [
      ['1', 'javascript:alert(1)'],
      ['2', 'http://drover/'],
      ['3', `${targetUrl}${'x'.repeat(500)}`],
    ]) {
      const context = `drover/default/${'🐑x'.repeat(300)}${end}`;
      await forge.postStatus(
        status(server.sha, { context, description: `a\nb 🐑 ${'é'.repeat(500)}`, targetUrl: link }),
      );
    }
    const awkward = (await server.statuses()).slice(5);
    t.is(new Set(awkward.map(({ context }) => context)).size, 3);
    t.is(awkward[0].description, `a b  ${'é'.repeat(134)}…`);
  });

  test.serial(`${name}: the latest status of every context is read, over several pages`, async (t) => {
    const server = await start(t);
    const forge = await forgeOf(server.env);
    t.deepEqual(await forge.readStatuses(server.sha), []);
    const contexts = times(name === 'Gitea' ? 55 : 205, (number) => `drover/default/${number}`);
    for (const context of contexts) await forge.postStatus(status(server.sha, { context, description: '' }));
    await forge.postStatus(status(server.sha, { context: contexts[0], state: 'failure', description: 'later' }));

    const shown = await forge.readStatuses(server.sha);
    t.deepEqual(
      shown.sort((a, b) => a.context.localeCompare(b.context)),
      [
        { context: contexts[0], state: 'failure', description: 'later' },
        ...contexts.slice(1).map((context) => ({ context, state: 'success', description: '' })),
      ],
    );
    await t.throwsAsync(forge.readStatuses(B), { instanceOf: ForgeError });
  });

  test.serial(`${name}: a failure says whether trying again can help, and never shows the token`, async (t) => {
    const server = await start(t);
    const kindOf = async (env: object, sha = server.sha) => {
      const forge = await forgeOf({ ...server.env, ...env });
      const error = await t.throwsAsync(forge.postStatus(status(sha)), { instanceOf: ForgeError });
      t.false(describeError(error).includes(server.env.DROVER_FORGE_TOKEN));
      return error.kind;
    };
    t.is(await kindOf({}, B), 'refused');
    t.is(await kindOf({ DROVER_FORGE_TOKEN: 'wrong-token' }), 'access');
    t.is(await kindOf({ DROVER_FORGE_TOKEN: `${server.env.DROVER_FORGE_TOKEN}\nsecond line` }), 'access');
    t.is(await kindOf({ DROVER_FORGE_REPO: 'no/such' }), 'access');
    t.is(await kindOf({ DROVER_FORGE_URL: await deadAddress() }), 'transient');
    t.deepEqual(await server.statuses(), []);
    await server.moved();
    t.is(await kindOf({}), 'access');
  });
}

for (const [name, { start }] of Object.entries({ ...FORGES, ...CREDENTIALS })) {
  test.serial(`${name}: one comment is kept up to date, and copies of its marker are left alone`, async (t) => {
    const server = await start(t);
    const forge = await forgeOf(server.env);
    const pullRequest = await server.openPullRequest();
    const others = [`${MARKER}\nA forged plan`, `> ${MARKER}\nA quoted plan`];
    if (!name.startsWith('Gitea')) others.push(...times(230, (number) => `Remark ${number}`));
    for (const body of others) await server.strangerSays(body);

    await forge.upsertComment(pullRequest, MARKER, `${MARKER}\nFirst`);
    const { id } = (await server.comments()).at(-1)!;
    await forge.upsertComment(pullRequest, MARKER, `${MARKER}\nSecond`);
    t.deepEqual(
      (await server.comments()).map(({ body }) => body),
      [...others, `${MARKER}\nSecond`],
    );

    await forge.upsertComment(pullRequest, MARKER, `${'long '.repeat(forge.commentLimit / 4)}\n${MARKER}`);
    const shortened = (await server.comments()).at(-1)!;
    t.is(shortened.id, id);
    t.true(shortened.body.length <= forge.commentLimit);
    t.regex(shortened.body.slice(-100), /Shortened/);

    await forge.upsertComment(pullRequest, MARKER, `${MARKER}\nThird`);
    await forge.upsertComment(pullRequest, OTHER_MARKER, `${OTHER_MARKER}\nOther`);
    t.like((await server.comments()).slice(others.length), [
      { id, body: `${MARKER}\nThird` },
      { body: `${OTHER_MARKER}\nOther` },
    ]);
  });
}
