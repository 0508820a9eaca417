// Which commit is the newer is decided by ancestry and by the origin's branches. Commit times are made to mislead.
import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { byId, idleFiles, liveVersion, PRUNING, standing, without } from '../drift/scenes.ts';
import { createWorld, type Files, idle, type Repo, type World, WRITE } from '../support/index.ts';
import { expectOutcome } from './expect.ts';

const ABC = ['a', 'b', 'c'];
const versionOfA = (version: string) => ({ 'a.nomad.hcl': idle('a', { version }) });

/** A link to the world's repository, which a test can take away. */
const originOf = (w: World) => join(w.tmp, 'origin');
const cutOff = (w: World) => rmSync(originOf(w));

async function pruningWorld(t): Promise<World> {
  const w = await createWorld(t);
  symlinkSync(w.dir, originOf(w));
  await w.repo.git('remote', 'add', 'origin', `file://${originOf(w)}`);
  w.repo.date = '2026-01-01T00:00:00Z';
  await w.deploy({ 'drover.toml': PRUNING, ...idleFiles(ABC) });
  return w;
}

let clones = 0;

/** What CI checks out for the commit that the world is at. */
async function shallow(w: World): Promise<Repo> {
  const clone = await w.repo.clone(join(w.tmp, `clone-${clones++}`), '--depth=1');
  await clone.git('remote', 'set-url', 'origin', `file://${originOf(w)}`);
  return clone;
}

const syncIn = (w: World, { dir }: Repo, ...flags: string[]) => w.drover(['sync', '--json', ...flags], { cwd: dir });

for (const origin of ['can be asked', 'is out of reach']) {
  test(`a shallow clone of the parent is superseded after its child, where the origin ${origin}`, async (t) => {
    const w = await pruningWorld(t);
    await w.commit(versionOfA('parent'));
    const parent = await shallow(w);
    await w.commit({ ...versionOfA('child'), ...idleFiles(['d']) });
    const child = await shallow(w);
    if (origin === 'is out of reach') cutOff(w);
    t.is((await syncIn(w, child)).code, 0);
    const proxy = await w.proxy();
    expectOutcome(t, await syncIn(w, parent), 'a', 'superseded');
    t.is(proxy.count(WRITE), 0);
  });
}

test('a shallow clone asks its origin how far apart two commits are, and is left as it was', async (t) => {
  const w = await pruningWorld(t);
  await w.commit(versionOfA('old'));
  const old = await shallow(w);
  await w.commit(without('b'));
  w.repo.date = '2020-01-01T00:00:00Z';
  await w.commit();
  await w.commit(versionOfA('new'));
  const latest = await shallow(w);
  t.like(byId(await syncIn(w, latest), 'outcome'), { a: 'deployed', b: 'pruned' });
  expectOutcome(t, await syncIn(w, old), 'a', 'superseded');
  t.is(await latest.git('rev-list', '--count', '--all'), '1');
});

test('a commit whose place cannot be proved deploys, and prunes nothing however often it is synced', async (t) => {
  const w = await pruningWorld(t);
  await w.commit(without('b'));
  await w.commit(versionOfA('new'));
  const clone = await shallow(w);
  cutOff(w);
  t.like(byId(await syncIn(w, clone), 'outcome'), { a: 'deployed', b: 'waiting' });
  t.regex(expectOutcome(t, await syncIn(w, clone, '--allow-mass-prune'), 'b', 'waiting').summary, /history/);
  t.deepEqual(await standing(w.eu), ABC);
  t.is((await w.sync()).job('b').outcome, 'pruned');
});

/** Main adds `d` and changes `a`, and a branch from before that, with a later date, has `files`. */
async function staleBranch(t, files: Files): Promise<World> {
  const w = await pruningWorld(t);
  await w.deploy({ ...idleFiles(['d']), ...versionOfA('main') });
  await w.repo.git('checkout', '-q', '-b', 'stale', 'HEAD~');
  w.repo.date = '2026-06-01T00:00:00Z';
  await w.commit(files);
  return w;
}

test('a stale branch does not prune what main has added since, and main deploys again after it', async (t) => {
  const w = await staleBranch(t, versionOfA('stale'));
  t.like(byId(await syncIn(w, await shallow(w)), 'outcome'), { a: 'deployed', d: 'waiting' });
  await w.repo.git('checkout', '-q', 'main');
  t.like(byId(await syncIn(w, await shallow(w)), 'outcome'), { a: 'deployed', d: 'unchanged' });
  t.is(await liveVersion(w.eu, 'a'), 'main');
});

test('a branch that has the removal of a job which main has brought back does not prune it', async (t) => {
  const w = await pruningWorld(t);
  await w.deploy(without('b'));
  await w.deploy(idleFiles(['b']));
  await w.repo.git('checkout', '-q', '-b', 'stale', 'HEAD~');
  await w.commit(versionOfA('stale'));
  t.like(byId(await w.sync(), 'outcome'), { a: 'deployed', b: 'waiting' });
});

test('after a force-push the new tip deploys and prunes, and the commit that it replaced is superseded', async (t) => {
  const w = await pruningWorld(t);
  await w.deploy({ ...versionOfA('first'), ...idleFiles(['d']) });
  const replaced = await shallow(w);
  w.repo.date = '2020-01-01T00:00:00Z';
  w.repo.write(versionOfA('second'));
  await w.repo.git('commit', '-q', '--amend', '-am', 'Again');
  await w.commit(without('d'));
  t.like(byId(await syncIn(w, await shallow(w)), 'outcome'), { a: 'deployed', d: 'pruned' });
  t.regex(expectOutcome(t, await syncIn(w, replaced), 'a', 'superseded').summary, /tip of a branch/);
});

test('--repo follows a branch that is reset, and not one that is merely behind', async (t) => {
  const w = await pruningWorld(t);
  await w.repo.git('branch', 'behind');
  await w.commit(versionOfA('new'));
  const sync = (ref: string) => w.drover(['sync', '--json', '--repo', w.dir, '--ref', ref], { cwd: w.tmp });
  expectOutcome(t, await sync('main'), 'a', 'deployed');
  expectOutcome(t, await sync('behind'), 'a', 'superseded');
  await w.repo.git('reset', '-q', '--hard', 'HEAD~');
  expectOutcome(t, await sync('main'), 'a', 'deployed');
  t.is(await liveVersion(w.eu, 'a'), '1');
});

/** A full clone of the stale branch, whose origin has main as its default. */
async function pullRequest(w: World): Promise<Repo> {
  await w.repo.git('checkout', '-q', 'main');
  return w.repo.clone(join(w.tmp, 'pull-request'), '--branch=stale');
}

test('a pull request that is behind main is planned as its merge', async (t) => {
  const w = await staleBranch(t, { 'b.nomad.hcl': idle('b', { version: 2 }), ...without('c') });
  const [tip, clone, full] = [await w.repo.head(), await shallow(w), await pullRequest(w)];
  for (const { dir } of [full, clone]) {
    const plan = await w.drover('plan --json', { cwd: dir });
    t.deepEqual(byId(plan, 'action'), { a: 'none', b: 'update', c: 'prune', d: 'none' }, plan.output);
    t.is(plan.json.commit, tip);
    t.regex(plan.json.warnings.join(), /merge/);
  }
  t.is(await full.git('status', '--porcelain'), '');
  t.notRegex(await full.git('fsck', '--unreachable'), /commit/);
});

test('a job file that conflicts with main is invalid in that plan', async (t) => {
  const w = await staleBranch(t, versionOfA('stale'));
  const plan = await w.drover('plan --json', { cwd: (await pullRequest(w)).dir });
  t.is(plan.code, 1, plan.output);
  t.regex(plan.job('a').summary, /conflicts with/);
  t.is(plan.job('d').action, 'none');
});

test('main is planned as it is after a branch was deployed by hand', async (t) => {
  const w = await staleBranch(t, idleFiles(['e']));
  await w.sync();
  await w.repo.git('checkout', '-q', 'main');
  t.like(byId(await w.drover('plan --json'), 'action'), { a: 'update', e: 'blocked' });
});
