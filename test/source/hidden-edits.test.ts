import { mkdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { openFolder } from '../../src/source/folder.ts';
import { Repo, tempDir, type Owner } from '../support/index.ts';
import { repoWith, text } from './support.ts';

/** What counts as uncommitted once `a` has been read, while Git reports nothing. */
async function overlooked(repo: Repo, file = 'a'): Promise<string[]> {
  const status = await repo.git('status', '--porcelain');
  if (status) throw new Error(`Git sees it: ${status}`);
  const snapshot = await openFolder(repo.dir);
  await snapshot.read(file);
  return [...snapshot.uncommitted].sort();
}

async function withSubmodule(t: Owner): Promise<{ repo: Repo; sub: Repo }> {
  const repo = await repoWith(t, { a: '1' });
  await repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', (await repoWith(t, { x: '1' })).dir, 'sub');
  await repo.commit();
  return { repo, sub: new Repo(join(repo.dir, 'sub')) };
}

for (const flag of ['--assume-unchanged', '--skip-worktree']) {
  test(`${flag} hides no edit and no changed link, and is no edit itself`, async (t) => {
    const repo = await repoWith(t, { a: '1', b: '1', c: '1' }, { link: 'a' });
    await repo.git('update-index', flag, 'a', 'b', 'link');
    t.deepEqual(await overlooked(repo), []);
    repo.write({ b: '2', link: null });
    symlinkSync('c', join(repo.dir, 'link'));
    t.deepEqual(await overlooked(repo), ['b', 'link']);
  });
}

test('assume-unchanged hides no deletion', async (t) => {
  const repo = await repoWith(t, { a: '1', b: '1' });
  await repo.git('update-index', '--assume-unchanged', 'b');
  repo.write({ b: null });
  t.deepEqual(await overlooked(repo), ['b']);
  t.deepEqual((await openFolder(repo.dir)).files, ['a']);
});

test('an edit that a clean filter takes out is uncommitted, in later passes that do not read it too', async (t) => {
  const repo = await repoWith(t, { a: '1\n', '.gitattributes': 'a filter=local' });
  await repo.git('config', 'filter.local.clean', 'tr 2 1');
  repo.write({ a: '2\n' });
  t.deepEqual(await overlooked(repo), ['a']);
  t.true((await openFolder(repo.dir)).uncommitted.has('a'));
  repo.write({ a: '1\n' });
  t.is((await openFolder(repo.dir)).uncommitted.size, 0);
});

test('an edit that keeps the size and the time is uncommitted', async (t) => {
  const repo = await repoWith(t, { a: '1' });
  await repo.git('config', 'core.trustctime', 'false');
  utimesSync(join(repo.dir, 'a'), 1e9, 1e9);
  await repo.git('update-index', '--refresh');
  repo.write({ a: '2' });
  utimesSync(join(repo.dir, 'a'), 1e9, 1e9);
  t.deepEqual(await overlooked(repo), ['a']);
});

test('line endings that Git converts are no edit', async (t) => {
  const repo = await repoWith(t, { a: '1\n' });
  const windows = await repo.clone(tempDir(t), '-c', 'core.autocrlf=true');
  t.is(await text(await openFolder(windows.dir), 'a'), '1\r\n');
  t.deepEqual(await overlooked(windows), []);
});

test('a link that was checked out as a plain file is not read as one', async (t) => {
  const repo = await repoWith(t, { 'dir/a': '1' }, { link: 'dir' });
  const snapshot = await openFolder((await repo.clone(tempDir(t), '-c', 'core.symlinks=false')).dir);
  for (const path of ['link', 'link/a'])
    await t.throwsAsync(snapshot.read(path), { message: /not checked out as a link/ });
});

test('a submodule hides neither an edit nor another commit', async (t) => {
  const { repo, sub } = await withSubmodule(t);
  await sub.git('update-index', '--assume-unchanged', 'x');
  sub.write({ x: '2' });
  t.deepEqual(await overlooked(repo), ['sub/x']);
  await sub.git('update-index', '--no-assume-unchanged', 'x');
  await repo.git('update-index', '--assume-unchanged', 'sub');
  await sub.commit();
  t.deepEqual(await overlooked(repo), ['sub', 'sub/x']);
});

test('a submodule that is damaged or half checked out is missing, and the rest can be read', async (t) => {
  const harms = [
    (dir: string) => writeFileSync(join(dir, 'sub/.git'), 'gitdir: nowhere'),
    (dir: string) => [rmSync(join(dir, 'sub/.git')), mkdirSync(join(dir, 'sub/.git'))],
    (dir: string) => ['sub/x', '.git/modules/sub/index'].map((path) => rmSync(join(dir, path))),
  ];
  for (const harm of harms) {
    const { repo } = await withSubmodule(t);
    harm(repo.dir);
    const snapshot = await openFolder(repo.dir);
    t.deepEqual(snapshot.missingSubmodules, ['sub']);
    t.is(await text(snapshot, 'a'), '1');
    await t.throwsAsync(snapshot.read('sub/x'), { message: /the submodule sub/ });
  }
});
