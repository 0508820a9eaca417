import test from 'ava';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DroverError, UnavailableError } from '../../src/model/errors.ts';
import { openFolder } from '../../src/source/folder.ts';
import { exec, Repo, tempDir, writeFiles } from '../support/index.ts';
import { cloneOf, repoWith, text } from './support.ts';
import { variants } from '../support/quick.ts';

const packs = (gitDir) => readdirSync(join(gitDir, 'objects/pack')).filter((name) => name.endsWith('.pack'));

test('a clone gives what a checkout gives, and the same snapshot until the branch moves', async (t) => {
  const repo = await repoWith(t, { 'jobs/é a': '1', 'jobs.b': '1', 'jobs-c': '1' });
  const clone = cloneOf(t, repo.dir, { path: './jobs/' });
  const [first, again] = await Promise.all([clone.fetch(), clone.fetch()]);
  const { files, commit, branch, source } = await openFolder(join(repo.dir, 'jobs'));
  t.like(first, { files, commit, branch, isTip: true, source: { root: source.root, path: 'jobs' } });
  t.is(again, first);

  await repo.commit({ 'jobs/é a': '2', 'jobs-c': null });
  const second = await clone.fetch();
  t.deepEqual(second.files, ['jobs.b', 'jobs/é a']);
  t.deepEqual([await text(first, 'jobs/é a'), await text(second, 'jobs/é a')], ['1', '2']);
  t.not(second.stamp('jobs/é a'), first.stamp('jobs/é a'));
  t.is(second.stamp('jobs.b'), await repo.git('rev-parse', 'HEAD:jobs.b'));
});

test('a clone that lists only what has changed agrees with a new one', async (t) => {
  const repo = await repoWith(t, { a: '1', 'dir/b': '1', 'dir/c': '1' });
  const clone = cloneOf(t, repo.dir);
  const seen = ({ files, stamp, missingSubmodules }) => [files.map((file) => [file, stamp(file)]), missingSubmodules];
  const add = (mode: string, id: string, path: string) =>
    repo.git('update-index', '--add', '--cacheinfo', `${mode},${id},${path}`);
  const blob = await repo.git('rev-parse', 'HEAD:a');
  const steps = [
    () => repo.git('mv', 'dir/b', '1'),
    () => repo.git('rm', '-q', 'a').then(() => add('100755', blob, 'a/inner')),
    () => Promise.resolve(),
    () => add('120000', blob, 'link'),
    () => repo.git('rm', '-q', '--cached', 'link'),
    async () => add('160000', await repo.head(), 'module'),
    () => repo.git('rm', '-q', '--cached', 'module'),
    () => repo.git('reset', '-q', 'HEAD~7'),
  ];
  await clone.fetch();
  for (const step of steps) {
    await step();
    await repo.git('commit', '-q', '--allow-empty', '-m', 'Next');
    t.deepEqual(seen(await clone.fetch()), seen(await cloneOf(t, repo.dir).fetch()), String(step));
  }
});

test("with no ref it follows the remote's default branch, also when that changes", async (t) => {
  const repo = await Repo.init(tempDir(t));
  const clone = cloneOf(t, repo.dir, { ref: null });
  await t.throwsAsync(clone.fetch(), { instanceOf: UnavailableError, message: /no default branch/ });
  await repo.commit({ a: '1' });
  const first = await clone.fetch();
  t.is(first.branch, 'main');
  t.is(await clone.fetch(), first);
  await repo.git('checkout', '-qb', 'release/2');
  const sha = await repo.commit({ a: '2' });
  t.like(await clone.fetch(), { branch: 'release/2', commit: { sha } });
});

test('a fetch that expects news still follows the default branch when that has changed', async (t) => {
  const repo = await repoWith(t, { a: '1' });
  const clone = cloneOf(t, repo.dir, { ref: null });
  await clone.fetch();
  t.is(await repo.commit({ a: '2' }), (await clone.fetch(undefined, 'news')).commit.sha);
  await repo.commit({ a: 'on the old default' });
  await repo.git('checkout', '-qb', 'next');
  const sha = await repo.commit({ a: '3' });
  t.like(await clone.fetch(undefined, 'news'), { branch: 'next', commit: { sha } });
  await repo.git('branch', '-m', 'renamed');
  t.like(await clone.fetch(undefined, 'news'), { branch: 'renamed', commit: { sha } });
});

test("a clone reads an earlier commit's file, and takes no harm from one that is not there", async (t) => {
  const repo = await repoWith(t, { 'dir/é a': 'old' });
  const first = await repo.head();
  await repo.commit({ 'dir/é a': 'new', 'x blob 3': 'later' });
  const clone = cloneOf(t, repo.dir);
  const tip = await clone.fetch();
  const asked = [
    [first, 'x blob 3'],
    ['0'.repeat(40), 'dir/é a'],
    [first, 'a\nb'],
    [first, '../a'],
    [first, 'dir/é a'],
  ];
  const answers = await Promise.all(asked.map(([sha, file]) => tip.readAt(sha, file)));
  t.deepEqual(
    answers.map((bytes) => Buffer.from(bytes).toString()),
    ['', '', '', '', 'old'],
  );
  t.is(await clone.fetch(), tip);
});

test('a tag is followed only by its full name, so it cannot pose as the branch', async (t) => {
  const repo = await repoWith(t, { a: 'tagged' });
  const tagged = await repo.head();
  await repo.git('tag', '-am', 'Tag', 'main');
  await repo.commit({ a: 'branch' });
  t.is(await text(await cloneOf(t, repo.dir).fetch(), 'a'), 'branch');
  t.like(await cloneOf(t, repo.dir, { ref: 'refs/tags/main' }).fetch(), { branch: null, commit: { sha: tagged } });
});

test('force-pushes are followed, packs do not pile up, and old snapshots stay readable', async (t) => {
  const repo = await repoWith(t, { a: 'first' });
  await repo.commit({ a: 'pushed away' });
  const clone = cloneOf(t, repo.dir);
  const old = await clone.fetch();
  await repo.git('reset', '-q', '--hard', 'HEAD~');
  t.is(await text(await clone.fetch(), 'a'), 'first');
  for (let n = 0; n < 22; n++) t.is(await repo.commit({ a: `${n}` }), (await clone.fetch()).commit.sha);
  t.true(packs(old.gitDir).length < 10);
  await new Repo(old.gitDir).git('prune', '--expire=now');
  t.is(await text(old, 'a'), 'pushed away');
});

test('a deleted branch is an error until it is back, and the last snapshot stays readable', async (t) => {
  const repo = await repoWith(t, { a: '1' });
  const clone = cloneOf(t, repo.dir);
  const last = await clone.fetch();
  await repo.git('branch', '-m', 'other');
  await t.throwsAsync(clone.fetch(), {
    instanceOf: UnavailableError,
    message: /couldn't find remote ref refs\/heads\/main/,
  });
  t.is(await text(last, 'a'), '1');
  await repo.git('branch', '-m', 'main');
  t.is(await clone.fetch(), last);
});

const DAMAGE = {
  'stale locks': (dir) => writeFiles(dir, { 'refs/drover/tip.lock': '', 'packed-refs.lock': '', 'config.lock': '' }),
  'a garbled HEAD': (dir) => writeFiles(dir, { HEAD: 'garbage' }),
  'a garbled config': (dir) => writeFiles(dir, { config: '[[[' }),
  'a garbled ref': (dir) => writeFiles(dir, { 'refs/drover/tip': 'garbage' }),
  'lost objects': (dir) => writeFiles(dir, { 'objects/pack': null }),
  'a truncated pack': (dir) => {
    const pack = join(dir, 'objects/pack', packs(dir)[0]);
    rmSync(pack);
    writeFileSync(pack, 'PACK');
  },
  'an emptied cache': (dir) => rmSync(join(dir, '../../..'), { recursive: true }),
};

for (const [name, damage] of variants(Object.entries(DAMAGE))) {
  test(`it recovers from ${name}, and leaves the checkout around the cache alone`, async (t) => {
    const repo = await repoWith(t, { a: '1', b: 'kept' });
    const around = await repoWith(t, { other: '' });
    const clone = cloneOf(t, repo.dir, { cacheDir: join(around.dir, 'cache') });
    damage((await clone.fetch()).gitDir);
    await repo.commit({ a: '2' });
    const snapshot = await clone.fetch();
    t.deepEqual([await text(snapshot, 'a'), await text(snapshot, 'b')], ['2', 'kept']);
    t.is(await around.git('for-each-ref', '--format=%(refname)'), 'refs/heads/main');
  });
}

test('damage that a read finds is an error, never a missing file, and the next fetch mends it', async (t) => {
  const clone = cloneOf(t, (await repoWith(t, { a: '1' })).dir, { ref: null });
  const snapshot = await clone.fetch();
  DAMAGE['lost objects'](snapshot.gitDir);
  await t.throwsAsync(snapshot.read('a'), { instanceOf: UnavailableError });
  t.is(await text(await clone.fetch(), 'a'), '1');
});

test('processes that share a cache never share a clone, and inherit one that was left', async (t) => {
  const [repo, cacheDir] = [await repoWith(t, { a: '1' }), tempDir(t)];
  const mine = cloneOf(t, repo.dir, { cacheDir });
  const snapshot = await mine.fetch();
  const script = `
    import { Clone } from ${JSON.stringify(new URL('../../src/source/clone.ts', import.meta.url))};
    const clone = new Clone(${JSON.stringify({ url: repo.dir, ref: 'main', path: '', cacheDir })});
    process.stdout.write((await clone.fetch()).gitDir);`;
  const { stdout: theirs } = await exec(process.execPath, ['--import=tsx', '--input-type=module', '-e', script]);
  t.not(theirs, snapshot.gitDir);
  t.is(await text(snapshot, 'a'), '1');

  const inherits = async (gitDir) => {
    writeFiles(gitDir, { marker: '' });
    return existsSync(join((await cloneOf(t, repo.dir, { cacheDir }).fetch()).gitDir, 'marker'));
  };
  t.true(await inherits(theirs), 'from a process that has gone');
  t.false(await inherits(snapshot.gitDir), 'from one that is using it');
  await mine.close();
  t.true(await inherits(snapshot.gitDir), 'from one that closed it');
  await t.throwsAsync(mine.fetch(), { message: /is closed/ });
});

test('a submodule is never taken for an empty folder', async (t) => {
  const repo = await repoWith(t, { a: '' });
  await repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', (await repoWith(t, { x: '' })).dir, 'sub');
  await repo.commit();
  const snapshot = await cloneOf(t, repo.dir).fetch();
  t.deepEqual(snapshot.missingSubmodules, ['sub']);
  await t.throwsAsync(snapshot.read('sub/x'), { message: /the submodule sub is missing/ });
});

test('a URL, ref or path that Git could take for something else is refused', (t) => {
  const dir = tempDir(t);
  const bad = [
    { url: '--upload-pack=x' },
    { url: 'ext::true' },
    { ref: '--all' },
    { ref: 'a:b' },
    { ref: '*' },
    { ref: '' },
    { path: 'a/../..' },
  ];
  for (const options of bad)
    t.throws(() => cloneOf(t, dir, options), { instanceOf: DroverError }, JSON.stringify(options));
  writeFiles(dir, { file: '' });
  t.throws(() => cloneOf(t, dir, { cacheDir: join(dir, 'file') }), { message: /Cannot keep a clone in/ });
});
