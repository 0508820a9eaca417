import { rmSync } from 'node:fs';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { GitHistory } from '../../src/source/ancestry.ts';
import { Origin } from '../../src/source/origin.ts';
import { tempDir } from '../support/index.ts';
import { repoWith } from './support.ts';

function historyOf(t: ExecutionContext, cwd: string, sha: string): GitHistory {
  const origin = new Origin({ local: { cwd }, url: null, cacheDir: tempDir(t) });
  t.teardown(() => origin.close());
  return new GitHistory(origin, sha, { branch: null, followed: null });
}

test('commits are compared by ancestry, also from a detached worktree', async (t) => {
  const repo = await repoWith(t, { a: '1' });
  const [first, second, third] = [await repo.head(), await repo.commit({ a: '2' }), await repo.commit({ a: '3' })];
  await repo.git('checkout', '-qb', 'side', first);
  const side = await repo.commit({ a: 'side' });
  const worktree = join(tempDir(t), 'w');
  await repo.git('worktree', 'add', '--detach', worktree, second);
  const history = historyOf(t, worktree, second);
  const others = [first, second, third, side, 'f'.repeat(40), '--all'];
  t.deepEqual(await Promise.all(others.map((sha) => history.compareWith(sha))), [
    'newer',
    'same',
    'older',
    'diverged',
    'absent',
    'absent',
  ]);
});

test('a shallow clone asks its origin, stays shallow, and does not guess when the origin is gone', async (t) => {
  const repo = await repoWith(t, { a: '1' });
  const [first, , third] = [await repo.head(), await repo.commit({ a: '2' }), await repo.commit({ a: null, b: '' })];
  const shallow = await repo.clone(tempDir(t), '--depth=1');
  const history = historyOf(t, shallow.dir, third);
  t.is(await history.compareWith(first), 'newer');
  t.deepEqual([...(await history.changesSince(first))], ['a', 'b']);
  t.is(String(await history.fileAt(first, 'a')), '1');
  t.is(await shallow.git('rev-list', '--count', '--all'), '1');

  rmSync(repo.dir, { recursive: true });
  t.is(await historyOf(t, shallow.dir, third).compareWith(first), 'unknown');
});
