import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { bad, createWorld, gated, good, idle, startOperator, startProxy } from '../support/index.ts';
import { deploymentIs, expectOutcome } from './expect.ts';
import { slowTest, variants } from '../support/quick.ts';

const rpc = (version = 1) => ({ 'rpc.nomad.hcl': idle('rpc', { version }) });

test('a commit is pending during its rollout, then gets the verdict, and nothing is posted twice', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const gate = join(w.tmp, 'gate');
  const sha = await w.commit({ 'web.nomad.hcl': good('web', gated(gate)), 'drover.toml': 'name = "prod"\n' });
  const contexts = ['drover/prod', `drover/prod/eu/${w.namespace}/web`];

  const sync = w.spawn('sync --json');
  for (const context of contexts) t.is((await sync.until(() => remote.status(sha, context))).state, 'pending');
  writeFileSync(gate, '');
  expectOutcome(t, await sync.done, 'web', 'deployed');
  for (const context of contexts) t.is((await remote.status(sha, context))?.state, 'success');

  const posted = await remote.statuses(sha);
  t.is(new Set(posted.map((status) => JSON.stringify(status))).size, posted.length);
  expectOutcome(t, await w.sync(), 'web', 'unchanged');
  t.deepEqual(await remote.statuses(sha), posted);
});

test('only the jobs that a commit changed get a status of their own', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  await w.deploy({ ...rpc(), 'other.nomad.hcl': idle('other') });
  const { commit } = (await w.deploy(rpc(2))).json;
  const contexts = new Set((await remote.statuses(commit)).map(({ context }) => context));
  t.deepEqual([...contexts].sort(), ['drover/default', `drover/default/eu/${w.namespace}/rpc`]);
});

test('a forge that is down delays statuses and nothing else', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const forge = await startProxy(t, remote.gitea.url);
  w.env.DROVER_FORGE_URL = forge.url;
  const outage = forge.outage();
  const first = await w.commit(rpc());
  expectOutcome(t, await w.sync(), 'rpc', 'deployed');
  t.deepEqual(await remote.statuses(first), []);

  outage.lift();
  const second = await w.commit(rpc(2));
  expectOutcome(t, await w.sync(), 'rpc', 'deployed');
  t.is((await remote.status(first))?.state, 'success');
  t.is((await remote.status(second))?.state, 'success');
});

test('a newer commit closes the pending statuses of an older one', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const older = await w.commit({ 'web.nomad.hcl': good('web', gated(join(w.tmp, 'never'))) });
  const sync = w.spawn('sync');
  await sync.until(async () => (await remote.status(older)) && deploymentIs(w.eu, 'web', 0, 'running'));
  await sync.kill('SIGKILL');

  await w.deploy({ 'web.nomad.hcl': good('web') });
  for (const { context } of await remote.statuses(older)) t.is((await remote.status(older, context))?.state, 'error');
});

test('a file that does not parse turns its commit red', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const sha = await w.commit({ ...rpc(), 'broken.nomad.hcl': 'job "broken" {' });
  t.is((await w.sync()).code, 1);
  t.is((await remote.status(sha))?.state, 'failure');
});

test('uncommitted changes get no status, and sync says so', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const sha = await w.commit(rpc());
  w.repo.write(rpc(2));
  const result = await w.sync();
  expectOutcome(t, result, 'rpc', 'deployed');
  t.regex(result.stderr, /uncommitted/i);
  t.deepEqual(await remote.statuses(sha), []);
});

test('what was deployed from uncommitted files belongs to the commit that then has it', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const files = (version: number) => ({ 'web.nomad.hcl': idle('web', { version }) });
  await w.deploy(files(1));
  w.repo.write(files(2));
  await w.sync();
  const sha = (await w.deploy({})).json.commit;
  t.is((await w.drover('wait --json')).job('web').outcome, 'deployed');
  await w.deploy({ 'notes.txt': '' });
  t.regex((await w.drover('wait')).stdout, /changes no job/);
  t.is((await w.drover('status --json')).job('web').commit, sha);
  await w.drover('rollback web');
  t.is((await remote.status(sha))?.state, 'failure');
});

slowTest('a commit has its own verdict while an operator deploys uncommitted edits on top of it', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  await w.deploy({ 'web.nomad.hcl': good('web') });
  const sha = await w.commit({
    'web.nomad.hcl': good('web', { version: 2 }),
    'drover.toml': '[defaults]\nverify_for = "3s"',
  });
  const operator = await startOperator(w, '--interval 1s');
  await operator.until(async () => (await w.eu.job('web')).Version === 1);
  w.repo.write({ 'web.nomad.hcl': `${good('web', { version: 2 })}\n# unfinished` });
  t.is((await w.drover('wait --json')).job('web').outcome, 'deployed');
  await operator.until(async () => (await remote.status(sha))?.state === 'success');

  w.repo.write({ 'web.nomad.hcl': good('web', { version: 3 }) });
  await operator.job('web', { outcome: 'deployed', version: 2 });
  await w.drover('rollback web');
  t.is((await w.drover('wait')).code, 0);
});

slowTest('wait gives up on a commit that was only ever deployed together with uncommitted changes', async (t) => {
  const w = await createWorld(t);
  await w.commit(rpc());
  w.repo.write(rpc(2));
  await w.sync();
  t.regex((await w.drover('wait')).stderr, /together with uncommitted changes/);
});

slowTest('a commit that was undone from under an uncommitted edit is green once it is deployed again', async (t) => {
  const w = await createWorld(t);
  const files = (version: number) => ({ 'web.nomad.hcl': idle('web', { version }) });
  for (const version of [1, 2]) await w.deploy(files(version));
  w.repo.write(files(3));
  await w.sync();
  await w.eu.post('/v1/job/web/revert', { JobID: 'web', JobVersion: 0 });
  await w.sync();
  t.is((await w.drover('wait')).code, 3);
  w.repo.write(files(2));
  await w.sync();
  t.is((await w.drover('wait')).code, 0);
});

test('a pass with --only posts no summary', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const { commit } = (await w.deploy(rpc(), '--only', 'rpc')).json;
  t.is(await remote.status(commit), undefined);
  t.is((await remote.status(commit, `drover/default/eu/${w.namespace}/rpc`))?.state, 'success');
});

test("a note is written though Git's output is read long after it has exited, as on a busy machine", async (t) => {
  const w = await createWorld(t);
  const late = 'case "$*" in *objecttype*) out=$(git "$@"); (sleep 0.3; echo "$out") & ;; *) exec git "$@" ;; esac';
  writeFileSync(join(w.tmp, 'git'), `#!/bin/sh\nPATH='${process.env.PATH}'\n${late}\n`, { mode: 0o755 });
  w.env.PATH = `${w.tmp}:${process.env.PATH}`;
  const { commit } = (await w.deploy(rpc(), '--forge', 'notes')).json;
  t.regex(await w.repo.git('notes', '--ref', 'drover', 'show', commit), /^drover\/default: success/);
});

test('--forge notes writes each outcome as a Git note', async (t) => {
  const w = await createWorld(t);
  const note = (sha: string) => w.repo.git('notes', '--ref', 'drover', 'show', sha);
  const first = (await w.deploy({ 'web.nomad.hcl': good('web') }, '--forge', 'notes')).json.commit;
  const second = await w.commit({ 'web.nomad.hcl': bad('web', { update: { auto_revert: true } }) });
  expectOutcome(t, await w.sync('--forge', 'notes'), 'web', 'rolled-back');

  t.regex(await note(first), /success/);
  t.regex(await note(second), /failed but rolled back to v0/);
  t.notRegex(await note(second), /pending/);
});

for (const forge of variants(['gitea', 'notes'])) {
  test(`a pass that cannot begin turns a new commit red, and leaves an earlier verdict alone (${forge})`, async (t) => {
    const w = await createWorld(t);
    const remote = forge === 'gitea' ? await w.publish() : null;
    w.env.DROVER_FORGE = forge;
    const state = async (sha: string) =>
      remote
        ? (await remote.status(sha, 'drover/default'))?.state
        : /^drover\/default: (\w+)/.exec(await w.repo.git('notes', '--ref', 'drover', 'show', sha))?.[1];
    const first = (await w.deploy(rpc())).json.commit;
    const outage = (await w.proxy()).answer(/./, 403, 'Permission denied');
    t.is((await w.sync()).code, 1);
    t.is(await state(first), 'success');

    const second = await w.commit(rpc(2));
    t.is((await w.sync()).code, 1);
    t.is(await state(second), 'error');
    outage.lift();
    expectOutcome(t, await w.sync(), 'rpc', 'deployed');
    t.is(await state(second), 'success');
  });
}
