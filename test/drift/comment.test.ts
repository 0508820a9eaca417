import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { createWorld, idle, type Files } from '../support/index.ts';
import { idleFiles } from './scenes.ts';

/** A pull request on real Gitea that changes `files`. */
async function pullRequest(t, files: Files) {
  const w = await createWorld(t, { files: { 'drover.toml': 'name = "prod"\n', ...idleFiles(['calm']) } });
  const remote = await w.publish();
  await w.repo.git('switch', '-c', 'change');
  const sha = await w.commit(files);
  const { number } = await remote.api('POST', '/pulls', { head: 'change', base: 'main', title: 'Change' });
  const comments = () => remote.api('GET', `/issues/${number}/comments`);
  return { w, remote, sha, number, comments };
}

test('one comment follows the pull request, and its commit gets a status', async (t) => {
  const { w, remote, sha, number, comments } = await pullRequest(t, { 'web.nomad.hcl': idle('web', { region: 'us' }) });
  const first = await w.drover(`plan --comment ${number}`);
  t.is(first.code, 0, first.output);
  const [comment] = await comments();
  t.regex(comment.body, /Region eu[^]*Created[^]*calm[^]*Region us[^]*Created[^]*web/);
  t.like(await remote.status(sha, 'drover/prod/plan'), { state: 'success', description: 'Plan: 2 created' });
  t.is(await remote.status(sha, 'drover/prod'), undefined);

  const broken = await w.commit({ 'web.nomad.hcl': 'job "web" {' });
  t.is((await w.drover(`plan --comment ${number}`)).code, 1);
  const later = await comments();
  t.deepEqual(
    later.map(({ id }) => id),
    [comment.id],
  );
  t.regex(later[0].body, /Blocked[^]*web\.nomad\.hcl/);
  t.is((await remote.status(broken, 'drover/prod/plan'))?.state, 'failure');
});

test('Gitea renders markup, mentions and references in a comment as text', async (t) => {
  const text = '@drover #1 <img src=x> [a](http://127.0.0.1/) ``` |';
  const files = {
    'odd.nomad.hcl': idle('`@drover`<b>#1'),
    'calm.nomad.hcl': idle('calm', { inJob: `meta {\n note = "${text}\\n\`\`\`\\n# ${text}"\n}` }),
    [`@drover #1 <i>.nomad.hcl`]: 'job "x" {',
  };
  const { w, remote, number, comments } = await pullRequest(t, files);
  await w.eu.run(idle('calm'));
  await w.drover(`plan --adopt --comment ${number}`);
  const [{ body }] = await comments();
  const reply = await fetch(`${remote.gitea.url}/api/v1/markdown`, {
    method: 'POST',
    headers: { authorization: `token ${remote.gitea.token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ Text: body, Mode: 'comment', Context: `/${remote.fullName}` }),
  });
  const page = await reply.text();
  t.regex(page, /&lt;img src=x&gt;/);
  t.regex(page, /`@drover`&lt;b&gt;#1/);
  t.notRegex(page, /<(img|b|i|h1)\b|<a [^>]*href="(?!#)/);
});

test("in CI the pull request is found, the status goes on its head, and the step's summary is written", async (t) => {
  const { w, remote, sha, number, comments } = await pullRequest(t, idleFiles(['web']));
  await w.repo.git('commit', '--allow-empty', '-m', 'The merge that CI checks out');
  const [GITHUB_EVENT_PATH, GITHUB_STEP_SUMMARY] = [join(w.tmp, 'event.json'), join(w.tmp, 'summary.md')];
  writeFileSync(GITHUB_EVENT_PATH, JSON.stringify({ pull_request: { number, head: { sha } } }));
  writeFileSync(GITHUB_STEP_SUMMARY, 'Earlier text\n');
  const env = { GITEA_ACTIONS: 'true', GITHUB_EVENT_PATH, GITHUB_STEP_SUMMARY };
  const plan = await w.drover('plan --comment', { env });
  t.is(plan.code, 0, plan.output);
  t.is((await comments()).length, 1);
  t.is((await remote.status(sha, 'drover/prod/plan'))?.state, 'success');
  t.regex(readFileSync(GITHUB_STEP_SUMMARY, 'utf8'), /^Earlier text\n## Drover plan: prod/);
});

test('a comment that cannot be posted is an error that says why, after the plan is shown', async (t) => {
  const { w } = await pullRequest(t, idleFiles(['web']));
  const cases: [string, object, RegExp][] = [
    ['--comment', {}, /which pull request/],
    ['--comment jobs', {}, /number of a pull request/],
    ['--comment 1', { DROVER_FORGE_TOKEN: undefined }, /DROVER_FORGE_TOKEN/],
    ['--comment 1 --show-secrets', {}, /would publish/],
    ['--comment 99', {}, /would change[^]*Gitea/],
  ];
  for (const [flags, env, expected] of cases) {
    const plan = await w.drover(`plan ${flags}`, { env });
    t.is(plan.code, 1, plan.output);
    t.regex(plan.output, expected);
  }
});

test('when there is no plan at all, the comment and the status say why', async (t) => {
  const { w, remote, sha, number, comments } = await pullRequest(t, { 'drover.toml': 'name = "prod"\nprun = true\n' });
  t.is((await w.drover(`plan --comment ${number}`)).code, 1);
  t.regex((await comments())[0].body, /Blocked[^]*prun/);
  t.is((await remote.status(sha, 'drover/prod/plan'))?.state, 'failure');
});
