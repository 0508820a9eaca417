import test from 'ava';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { watchFolder } from '../../src/source/watch.ts';
import { eventually, Repo, tempDir, writeFiles } from '../support/index.ts';
import { repoWith } from './support.ts';

/** Longer than the quiet that ends a burst. A slow machine can only make the wait prove less, never fail. */
const SETTLED = 400;

async function watching(t, dir) {
  const seen = { calls: 0, stop: await watchFolder(dir, () => seen.calls++) };
  t.teardown(seen.stop);
  return seen;
}

const CHANGES = {
  'an edit': (repo) => repo.write({ 'jobs/a': '2' }),
  'a file in a new folder': (repo) => repo.write({ 'jobs/new/b': '' }),
  'a deletion': (repo) => repo.write({ 'jobs/a': null }),
  'an edit outside the folder': (repo) => repo.write({ 'shared/vars': '2' }),
  'a commit that changes no file': (repo) => repo.git('commit', '--allow-empty', '-m', 'Empty'),
  'a switch of branch': (repo) => repo.git('symbolic-ref', 'HEAD', 'refs/heads/other'),
};

for (const [name, change] of Object.entries(CHANGES)) {
  test(`${name} is noticed`, async (t) => {
    const repo = await repoWith(t, { 'jobs/a': '1', 'shared/vars': '1' });
    const seen = await watching(t, join(repo.dir, 'jobs'));
    await change(repo);
    t.truthy(await eventually(() => seen.calls));
  });
}

test('a commit in a linked worktree is noticed, on a branch or detached', async (t) => {
  const repo = await repoWith(t, { a: '1' });
  for (const how of ['-bside', '--detach']) {
    const worktree = new Repo(join(tempDir(t), 'w'));
    await repo.git('worktree', 'add', how, worktree.dir);
    const seen = await watching(t, worktree.dir);
    await worktree.git('commit', '--allow-empty', '-m', 'Empty');
    t.truthy(await eventually(() => seen.calls));
  }
});

test("Git's own work, notes and ignored folders are not changes", async (t) => {
  const repo = await repoWith(t, { a: '1', '.gitignore': 'cache/', 'cache/x': '1' });
  const seen = await watching(t, repo.dir);
  await repo.git('status');
  await repo.git('notes', '--ref=drover', 'add', '-m', 'deployed');
  await repo.git('repack', '-q');
  repo.write({ 'cache/x': '2' });
  await sleep(SETTLED);
  t.is(seen.calls, 0);
});

test('outside Git a burst is gathered up, and nothing comes after stopping', async (t) => {
  const dir = tempDir(t);
  const seen = await watching(t, dir);
  writeFiles(dir, Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`job-${n}`, ''])));
  await eventually(() => seen.calls);
  await sleep(SETTLED);
  await seen.stop();
  const { calls } = seen;
  t.true(calls < 10);
  writeFiles(dir, { late: '' });
  await sleep(SETTLED);
  t.is(seen.calls, calls);
});
