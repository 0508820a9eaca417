import test from 'ava';
import { execSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sameSource } from '../../src/model/identity.ts';
import { openFolder } from '../../src/source/folder.ts';
import { Repo, tempDir, writeFiles } from '../support/index.ts';
import { repoWith, setEnv, text } from './support.ts';

test('a folder outside Git is its own repository', async (t) => {
  const dir = tempDir(t);
  writeFiles(dir, { 'b.nomad': 'b', 'a/é b.nomad': 'a' });
  const snapshot = await openFolder(dir);
  t.like(snapshot, { source: { root: null, origin: null, path: '' }, commit: null, gitDir: null });
  t.deepEqual(snapshot.files, ['a/é b.nomad', 'b.nomad']);
  t.is(await text(snapshot, 'a/é b.nomad'), 'a');
});

test('a folder in a checkout sees the whole repository, its commit and its origin', async (t) => {
  const repo = await repoWith(t, { 'jobs/é "a".nomad': 'a', 'vars.yaml': 'v', '.gitignore': '*.log', 'x.log': '' });
  const root = await repo.head();
  const sha = await repo.commit({}, 'Second é\n\nBody');
  await repo.git('remote', 'add', 'origin', 'https://me:hunter22@Example.test/Team/Jobs.git');
  const snapshot = await openFolder(join(repo.dir, 'jobs'));
  t.like(snapshot, {
    source: { root, origin: 'example.test/team/jobs', path: 'jobs' },
    commit: {
      sha,
      subject: 'Second é',
      author: 'Test',
      time: 1000 * Number(await repo.git('log', '-1', '--format=%ct')),
    },
    branch: 'main',
    remoteUrl: 'https://example.test/Team/Jobs.git',
    isTip: false,
  });
  t.deepEqual(snapshot.files, ['.gitignore', 'jobs/é "a".nomad', 'vars.yaml']);
  t.is(snapshot.uncommitted.size, 0);
});

test('edited, staged, renamed, deleted and untracked files are uncommitted, under every name', async (t) => {
  const files = { 'd/edited a': '1', deleted: '2', old: '3', same: '4' };
  const repo = await repoWith(t, files, { link: 'd/edited a', folder: 'd', other: 'same' });
  await repo.git('mv', 'old', 'new');
  repo.write({ 'd/edited a': 'now', deleted: null, 'u/untracked': '' });
  const snapshot = await openFolder(repo.dir);
  t.deepEqual([...snapshot.uncommitted].sort(), [
    'd/edited a',
    'deleted',
    'folder/edited a',
    'link',
    'new',
    'old',
    'u/untracked',
  ]);
  t.deepEqual(snapshot.files, ['d/edited a', 'folder', 'link', 'new', 'other', 'same', 'u/untracked']);
  t.is(await text(snapshot, 'link'), 'now');
});

test('a file edited after the snapshot was taken is not passed off as committed', async (t) => {
  const repo = await repoWith(t, { a: 'committed', b: 'committed' });
  const snapshot = await openFolder(repo.dir);
  repo.write({ a: 'edited' });
  t.deepEqual([await text(snapshot, 'a'), await text(snapshot, 'b')], ['edited', 'committed']);
  t.deepEqual([...snapshot.uncommitted], ['a']);
});

test('a stamp changes with the content, and only then', async (t) => {
  const repo = await repoWith(t, { a: '1', b: '1' }, { link: 'a' });
  const stamps = async () => ['a', 'link', 'b'].map((await openFolder(repo.dir)).stamp);
  const before = await stamps();
  repo.write({ a: '2' });
  t.deepEqual(
    (await stamps()).map((stamp, index) => stamp === before[index]),
    [false, false, true],
  );
});

test('line endings that Git converted are no change', async (t) => {
  const repo = await repoWith(t, { a: 'one\ntwo\n' });
  const snapshot = await openFolder((await repo.clone(tempDir(t), '-c', 'core.autocrlf=true')).dir);
  t.is(await text(snapshot, 'a'), 'one\r\ntwo\r\n');
  t.is(snapshot.uncommitted.size, 0);
});

test('before the first commit, everything is uncommitted', async (t) => {
  const repo = await Repo.init(tempDir(t));
  repo.write({ a: '' });
  const snapshot = await openFolder(repo.dir);
  t.like(snapshot, { commit: null, branch: 'main', gitDir: repo.dir, files: ['a'] });
  t.deepEqual([...snapshot.uncommitted], ['a']);
});

test('a shallow clone is the same source by its origin', async (t) => {
  const repo = await repoWith(t, { a: '1' });
  await repo.git('branch', 'old');
  await repo.commit({ a: '2' });
  await repo.commit({ a: '3' });
  const shallow = await openFolder((await repo.clone(tempDir(t), '--depth=1', '--no-single-branch')).dir);
  t.is(shallow.source.root, null);
  t.true(sameSource(shallow.source, (await openFolder((await repo.clone(tempDir(t))).dir)).source));
});

test("a submodule's files are listed, and one that is missing is never taken for empty", async (t) => {
  const inner = await repoWith(t, { 'x.nomad': 'x', 'y.nomad': 'y' });
  const repo = await repoWith(t, { a: '' });
  await repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', inner.dir, 'sub');
  await repo.commit();
  repo.write({ 'sub/x.nomad': 'edited' });
  const snapshot = await openFolder(repo.dir);
  t.deepEqual(snapshot.files, ['.gitmodules', 'a', 'sub/x.nomad', 'sub/y.nomad']);
  t.deepEqual([...snapshot.uncommitted], ['sub/x.nomad']);

  await new Repo(join(repo.dir, 'sub')).commit();
  t.true((await openFolder(repo.dir)).uncommitted.has('sub/y.nomad'));

  const without = await openFolder((await repo.clone(tempDir(t))).dir);
  t.deepEqual(without.missingSubmodules, ['sub']);
  await t.throwsAsync(without.read('sub/x.nomad'), { message: /not checked out/ });
});

test('a file outside a sparse checkout is never taken for deleted', async (t) => {
  const repo = await repoWith(t, { 'in/a': '', 'out/b': '' });
  await repo.git('sparse-checkout', 'set', 'in');
  const snapshot = await openFolder(repo.dir);
  t.deepEqual(snapshot.files, ['in/a', 'out/b']);
  t.truthy(snapshot.stamp('out/b'));
  await t.throwsAsync(snapshot.read('out/b'), { message: /^out\/b: .*not checked out/ });
});

test('a folder that Git ignores is read when it is the one asked for', async (t) => {
  const repo = await repoWith(t, { '.gitignore': 'build/', 'build/jobs/a.nomad': '' });
  const snapshot = await openFolder(join(repo.dir, 'build/jobs'));
  t.deepEqual(snapshot.files, ['.gitignore', 'build/jobs/a.nomad']);
  t.deepEqual([...snapshot.uncommitted], ['build/jobs/a.nomad']);
});

test('a missing folder, a file and a damaged checkout are each named', async (t) => {
  const repo = await repoWith(t, { a: '' });
  await t.throwsAsync(openFolder(join(repo.dir, 'nope')), { message: /nope does not exist/ });
  await t.throwsAsync(openFolder(join(repo.dir, 'a')), { message: /is not a folder/ });
  mkdirSync(join(repo.dir, 'inner/.git'), { recursive: true });
  await t.throwsAsync(openFolder(join(repo.dir, 'inner')), { message: /Git cannot open the checkout at .*inner/ });
  repo.write({ '.git/HEAD': 'garbage' });
  await t.throwsAsync(openFolder(repo.dir), { message: /Git cannot open the checkout/ });
});

test.serial("another user's checkout is an error that says how to trust it", async (t) => {
  const repo = await repoWith(t, { a: '' });
  const git = execSync('command -v git').toString().trim();
  const bin = tempDir(t);
  writeFileSync(join(bin, 'git'), `#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec '${git}' "$@"\n`, { mode: 0o755 });
  setEnv(t, { PATH: `${bin}:${process.env.PATH}` });
  const error = await t.throwsAsync(openFolder(repo.dir), { message: /belongs to another user/ });
  t.like(error, { hint: `If you trust it, run: git config --global --add safe.directory '${repo.dir}'` });

  Object.assign(process.env, { GIT_CONFIG_GLOBAL: join(bin, 'config') });
  writeFiles(bin, { config: `[safe]\ndirectory = ${repo.dir}\n` });
  t.deepEqual((await openFolder(repo.dir)).files, ['a']);
});

test.serial("a hook's GIT_DIR does not redirect it, and a missing Git is named", async (t) => {
  const [repo, other] = [await repoWith(t, { a: '' }), await repoWith(t, { b: '' })];
  setEnv(t, { GIT_DIR: join(other.dir, '.git'), EDITOR: 'vi', PAGER: 'less' });
  t.is((await openFolder(repo.dir)).commit?.sha, await repo.head());
  process.env.PATH = tempDir(t);
  await t.throwsAsync(openFolder(repo.dir), { message: 'The git program was not found' });
});
