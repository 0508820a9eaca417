// Nothing here makes a request: finding a forge is a pure function, and opening one only builds an adapter.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { describeError, DroverError } from '../../src/model/errors.ts';
import { detectCi, openForge, type ForgeSettings } from '../../src/report/forges/detect.ts';
import { findTarget, type TargetHints } from '../../src/report/forges/target.ts';
import { tempDir } from '../support/index.ts';
import { A, B } from './helpers.ts';

const NOTHING = { kind: null, url: null, repo: null, env: {}, remoteUrl: null };
const ACTIONS = { GITHUB_ACTIONS: 'true', GITHUB_SERVER_URL: 'https://git.example', GITHUB_REPOSITORY: 'acme/jobs' };
const GITEA = { ...ACTIONS, GITEA_ACTIONS: 'true' };
const GITLAB = { GITLAB_CI: 'true', CI_SERVER_URL: 'https://git.example', CI_PROJECT_PATH: 'acme/ops/jobs' };
const GITHUB_COM = 'github https://api.github.com acme/jobs';

const TARGETS: [Partial<TargetHints>, string | RegExp | null][] = [
  [{}, null],
  [{ remoteUrl: 'git@github.com:acme/jobs.git' }, GITHUB_COM],
  [{ remoteUrl: 'https://user:secret@GitHub.com/acme/jobs/' }, GITHUB_COM],
  [{ remoteUrl: 'ssh://git@ssh.github.com:443/acme/jobs.git' }, GITHUB_COM],
  [{ remoteUrl: 'git@gitlab.com:acme/ops/jobs.git' }, 'gitlab https://gitlab.com/api/v4 acme/ops/jobs'],
  [{ remoteUrl: 'https://bitbucket.org/acme/jobs' }, 'bitbucket https://api.bitbucket.org/2.0 acme/jobs'],
  [{ remoteUrl: 'https://codeberg.org/acme/jobs' }, 'gitea https://codeberg.org/api/v1 acme/jobs'],
  [{ remoteUrl: 'https://github.com.example/acme/jobs' }, null],
  [{ remoteUrl: 'https://github.com@git.example/acme/jobs' }, null],
  [{ remoteUrl: 'git@gitlab.example:acme/jobs.git' }, null],
  [{ remoteUrl: '/srv/github.com/acme/jobs' }, null],
  [{ kind: 'github', repo: 'acme/jobs' }, GITHUB_COM],
  [{ url: 'https://api.github.com/', repo: 'acme/jobs.git' }, GITHUB_COM],
  [{ kind: 'github', url: 'https://acme.ghe.com', repo: 'a/b' }, 'github https://api.acme.ghe.com a/b'],
  [{ kind: 'github', url: 'https://git.example/api/v3/', repo: 'a/b' }, 'github https://git.example/api/v3 a/b'],
  [
    { kind: 'gitea', url: 'https://x.example/git/', remoteUrl: 'https://x.example/git/a/b' },
    'gitea https://x.example/git/api/v1 a/b',
  ],
  [
    { kind: 'gitlab', url: 'https://x.example/git', remoteUrl: 'https://x.example/git/a/b/c' },
    'gitlab https://x.example/git/api/v4 a/b/c',
  ],
  [{ env: ACTIONS }, 'github https://git.example/api/v3 acme/jobs'],
  [{ env: GITEA, remoteUrl: 'http://gitea:3000/acme/jobs' }, 'gitea https://git.example/api/v1 acme/jobs'],
  [{ env: GITLAB }, 'gitlab https://git.example/api/v4 acme/ops/jobs'],
  [{ env: ACTIONS, remoteUrl: 'git@git.example:acme/other' }, 'github https://git.example/api/v3 acme/other'],
  [{ env: ACTIONS, remoteUrl: 'git@github.com:acme/jobs' }, GITHUB_COM],
  [{ env: ACTIONS, remoteUrl: 'git@elsewhere.example:a/b' }, null],
  [{ kind: 'github', remoteUrl: 'git@git.example:acme/jobs' }, /--forge-url/],
  [{ kind: 'github', repo: 'acme/jobs', remoteUrl: 'git@git.example:acme/jobs' }, /--forge-url/],
  [{ kind: 'gitlab', remoteUrl: 'git@github.com:acme/jobs' }, /--forge-url/],
  [{ kind: 'gitea', repo: 'acme/jobs' }, /--forge-url/],
  [{ repo: 'acme/jobs' }, /--forge and --forge-url/],
  [{ url: 'https://git.example', repo: 'a/b' }, /Set --forge github/],
  [{ kind: 'gitea', url: 'https://git.example' }, /--forge-repo/],
  [{ kind: 'gitea', url: 'git.example', repo: 'a/b' }, /not a plain http/],
  [{ kind: 'gitea', url: 'https://me:secret@git.example', repo: 'a/b' }, /not a plain http/],
  [{ kind: 'github', repo: 'jobs' }, /OWNER\/NAME/],
  [{ kind: 'github', repo: '../user' }, /OWNER\/NAME/],
  [{ kind: 'github', repo: 'https://me:secret@github.com/a/b' }, /OWNER\/NAME/],
];

for (const [hints, expected] of TARGETS) {
  test(`${JSON.stringify(hints)} gives ${expected}`, (t) => {
    const find = () => findTarget({ ...NOTHING, ...hints });
    if (expected instanceof RegExp) {
      const message = describeError(t.throws(find, { instanceOf: DroverError }));
      t.regex(message, expected);
      t.notRegex(message, /secret/);
    } else {
      const target = find();
      t.is(target && `${target.kind} ${target.api} ${target.repo}`, expected);
    }
  });
}

test('a forge is detected only with a token, and one that is named needs a token', async (t) => {
  const warnings: string[] = [];
  const open = (settings: Partial<ForgeSettings>) =>
    openForge({ ...NOTHING, token: () => undefined, gitDir: null, warn: (text) => warnings.push(text), ...settings });
  t.is(await open({ env: ACTIONS }), null);
  t.is((await open({ env: ACTIONS, token: () => 'token' }))?.label, 'GitHub (acme/jobs)');
  t.deepEqual(warnings, []);
  t.is(await open({ remoteUrl: 'git@git.example:a/b', token: () => 'token' }), null);
  t.regex(warnings[0], /--forge-url/);
  t.regex(describeError(await t.throwsAsync(open({ kind: 'gitea', env: GITEA }))), /DROVER_FORGE_TOKEN/);
  await t.throwsAsync(open({ kind: 'notes' }), { message: /needs a Git repository/ });
});

test('GitHub Actions gives the head of a pull request, not the merge commit', (t) => {
  const file = join(tempDir(t), 'event.json');
  writeFileSync(file, JSON.stringify({ pull_request: { number: 12, head: { sha: A } } }));
  const env = {
    ...ACTIONS,
    GITHUB_SHA: B,
    GITHUB_REF: 'refs/pull/12/merge',
    GITHUB_HEAD_REF: 'fix/it',
    GITHUB_RUN_ID: '99',
  };
  t.deepEqual(detectCi({ ...env, GITHUB_EVENT_PATH: file, GITHUB_STEP_SUMMARY: 'summary.md' }), {
    pullRequest: 12,
    isMergeQueue: false,
    headSha: A,
    branch: 'fix/it',
    runUrl: 'https://git.example/acme/jobs/actions/runs/99',
    stepSummaryFile: 'summary.md',
  });
  t.like(detectCi({ ...env, GITHUB_EVENT_PATH: `${file}.gone` }), { pullRequest: 12, headSha: null });
});

test('pushes, GitLab CI and no CI at all are told apart', (t) => {
  t.like(
    detectCi({
      ...GITEA,
      GITHUB_REF: 'refs/heads/main',
      GITHUB_HEAD_REF: '',
      GITHUB_RUN_ID: '99',
      GITHUB_RUN_NUMBER: '4',
    }),
    {
      pullRequest: null,
      branch: 'main',
      runUrl: 'https://git.example/acme/jobs/actions/runs/4',
    },
  );
  t.is(detectCi({ ...ACTIONS, GITHUB_REF: 'refs/tags/v1' }).branch, null);
  const request = {
    ...GITLAB,
    CI_MERGE_REQUEST_IID: '3',
    CI_COMMIT_SHA: B,
    CI_MERGE_REQUEST_SOURCE_BRANCH_NAME: 'fix',
  };
  t.like(detectCi({ ...request, CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: A }), {
    pullRequest: 3,
    headSha: B,
    branch: 'fix',
  });
  t.true(Object.values(detectCi({ GITHUB_REF: 'refs/pull/1/merge' })).every((value) => !value));
});

test('in Bitbucket Pipelines the token is all that is needed', (t) => {
  const env = { BITBUCKET_BUILD_NUMBER: '17', BITBUCKET_REPO_FULL_NAME: 'acme/jobs', BITBUCKET_COMMIT: A };
  t.deepEqual(findTarget({ ...NOTHING, env, remoteUrl: 'http://bitbucket.org/acme/jobs' }), {
    kind: 'bitbucket',
    api: 'https://api.bitbucket.org/2.0',
    repo: 'acme/jobs',
  });
  t.like(detectCi({ ...env, BITBUCKET_BRANCH: 'main' }), {
    pullRequest: null,
    headSha: null,
    branch: 'main',
    runUrl: 'https://bitbucket.org/acme/jobs/pipelines/results/17',
  });
});
