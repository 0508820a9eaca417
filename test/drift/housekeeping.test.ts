// Moving, renaming and mistyping are not removing.
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { createWorld, freePort, good, idle, privateNomad, REGISTER, type World } from '../support/index.ts';
import { expectOutcome, expectRefusal } from '../sync/expect.ts';
import { byId, idleFiles, PRUNING, standing, withVariable } from './scenes.ts';
import { variants } from '../support/quick.ts';

const ABC = ['a', 'b', 'c'];
const TOML = `${PRUNING}exclude = ["old"]\n`;

async function pruningWorld(t, toml = TOML): Promise<World> {
  const w = await createWorld(t);
  await w.deploy({ 'jobs/drover.toml': toml, ...idleFiles(ABC, 'jobs/') }, 'jobs');
  return w;
}

const moveA = (w: World, to: string, text = idle('a')) => w.commit({ 'jobs/a.nomad.hcl': null, [to]: text });

const MOVES: Record<string, (w: World) => Promise<unknown>> = {
  'moves out of the folder': (w) => moveA(w, 'other/a.nomad.hcl'),
  'moves out of the folder and is rewritten': (w) => moveA(w, 'other/x.hcl', 'job "a" {\n}\n'),
  'moves and gains a typo in its first line': (w) => moveA(w, 'jobs/sub/a.txt', idle('a').replace('job "a"', 'jb a"')),
  'moves and is saved as UTF-16 without its mark': (w) => moveA(w, 'jobs/y.hcl', [...idle('a')].join('\0')),
  'moves to another ending, and is saved so': (w) => moveA(w, 'jobs/y.txt', [...idle('a')].join('\0')),
  'moves and is left empty': (w) => moveA(w, 'jobs/y.hcl', ''),
  'is copied in one commit and deleted in the next': async (w) => {
    await w.commit({ 'other/a.nomad.hcl': idle('a') });
    await w.commit({ 'jobs/a.nomad.hcl': null });
  },
  'moves behind a link to a folder': async (w) => {
    symlinkSync('../other', join(w.dir, 'jobs/linked'));
    await moveA(w, 'other/a.nomad.hcl');
  },
};

for (const [how, move] of variants(Object.entries(MOVES))) {
  test(`a job whose file ${how} keeps running`, async (t) => {
    const w = await pruningWorld(t);
    await move(w);
    for (const flags of [[], ['--allow-mass-prune']]) {
      const sync = await w.sync('jobs', ...flags);
      t.not(sync.code, 0, sync.output);
      t.regex(sync.job('a').outcome, /waiting|invalid/, sync.output);
    }
    t.deepEqual(await standing(w.eu), ABC);
  });
}

test('a job whose file moves into an excluded folder is released', async (t) => {
  const w = await pruningWorld(t);
  await moveA(w, 'jobs/old/a.nomad.hcl');
  t.regex((await w.drover('plan jobs --json')).job('a').summary, /released/);
  t.is((await w.sync('jobs')).code, 0);
  await w.deploy({ 'jobs/old/a.nomad.hcl': null, 'jobs/old/keep': '' }, 'jobs');
  t.deepEqual(await standing(w.eu), ABC);
});

test("another environment's namesake, and a new job beside it, do not keep a deleted job from being pruned", async (t) => {
  const w = await pruningWorld(t);
  const other = await w.addNamespace();
  await w.deploy(
    { 'staging/drover.toml': 'name = "staging"', 'staging/a.nomad.hcl': idle('a', { namespace: other }) },
    'staging',
  );
  const sync = await w.deploy({ 'jobs/a.nomad.hcl': null, 'staging/z.nomad.hcl': idle('z') }, 'jobs');
  t.is(sync.job('a').outcome, 'pruned');
});

test('taking a path out of drover.toml prunes, and a slip in one does not', async (t) => {
  const w = await createWorld(t);
  const toml = (...paths: string[]) => ({
    'env/drover.toml': PRUNING + paths.map((path) => `[[jobs]]\npath = "../jobs/${path}"\n`).join(''),
  });
  await w.deploy({ ...toml('{a,b}.nomad.hcl', 'c.nomad.hcl'), ...idleFiles(ABC, 'jobs/') }, 'env');
  await w.commit(toml('{a,v}.nomad.hcl', 'c.nomad.hcl'));
  t.not((await w.sync('env')).code, 0);
  t.deepEqual(await standing(w.eu), ABC);
  t.is((await w.deploy(toml('{a,b}.nomad.hcl'), 'env')).job('c').outcome, 'pruned');
});

test('a --var that gives a file another id does not prune the job that it had', async (t) => {
  const w = await pruningWorld(t);
  const job = `variable "id" { default = "one" }\n${idle('x', { inJob: 'id = var.id' })}`;
  await w.deploy({ 'jobs/x.nomad.hcl': job }, 'jobs');
  await w.commit({ 'README.md': 'Jobs.' });
  t.is((await w.sync('jobs', '--var', 'id=two')).job('one').outcome, 'waiting');
  t.true((await standing(w.eu)).includes('one'));
});

test('"drover prune" stops a job whose prune waits, and no other', async (t) => {
  const w = await pruningWorld(t);
  const remote = await w.publish();
  const sha = await moveA(w, 'other/a.nomad.hcl');
  expectRefusal(t, await w.drover('prune a'), /no prune of .*\/a is waiting/);
  const waiting = expectOutcome(t, await w.sync('jobs'), 'a', 'waiting');
  t.regex(waiting.summary, /moved to other\/a\.nomad\.hcl.*drover prune/);
  expectRefusal(t, await w.drover('prune b'), /no prune of/);
  await w.drover('suspend a');
  expectRefusal(t, await w.drover('prune a'), /suspended/);
  await w.drover('resume a');
  t.deepEqual(await standing(w.eu), ABC);

  const prune = await w.drover(['prune', 'a', '--actor', 'oncall', '--reason', 'it is retired']);
  t.is(prune.code, 0, prune.output);
  t.deepEqual(await standing(w.eu), ['b', 'c']);
  t.like((await w.drover('history a --json')).job('a').history[0], {
    event: 'pruned',
    by: 'oncall',
    reason: 'it is retired',
  });
  t.like(byId(await w.sync('jobs'), 'outcome'), { a: 'pruned' });
  const shown = new Map((await remote.statuses(sha)).map(({ context, state }) => [context, state]));
  t.deepEqual([...shown.values()], ['success', 'success']);
});

test('"drover prune" refuses a protected job, and one that has come back', async (t) => {
  const w = await pruningWorld(t, `${PRUNING}[[jobs]]\npath = "{b,c}.nomad.hcl"\nprotect = true\n`);
  await w.commit({ 'jobs/a.nomad.hcl': null, 'jobs/b.nomad.hcl': null, ...idleFiles(['a', 'b'], 'other/') });
  t.like(byId(await w.sync('jobs'), 'outcome'), { a: 'waiting', b: 'waiting' });
  expectRefusal(t, await w.drover('prune b'), /protected/);
  await w.repo.revert();
  t.is((await w.sync('jobs')).code, 0);
  expectRefusal(t, await w.drover('prune a'), /no prune of/);
  t.deepEqual(await standing(w.eu), ABC);
});

test('a named folder does not take over the jobs of an unnamed one, even with --adopt', async (t) => {
  const w = await createWorld(t);
  await w.deploy(idleFiles(ABC, 'prod/'), 'prod');
  await w.commit({ 'staging/drover.toml': 'name = "staging"\nprune = true\n[[jobs]]\npath = "../prod"\n' });
  for (const flags of [[], ['--adopt']]) {
    const { summary } = expectOutcome(t, await w.sync('staging', ...flags), 'a', 'conflict');
    t.regex(summary, /folder prod.*another namespace or id/);
  }
  t.is((await w.sync('prod')).code, 0);
});

for (const [name, defaults] of [
  ['its default', ''],
  ['the value for all jobs', '[defaults]\nvars = { v = "6" }\n'],
]) {
  test(`a file that moves out of the entry that gives it a variable is not restarted with ${name}`, async (t) => {
    const w = await createWorld(t);
    const toml = `${defaults}[[jobs]]\npath = "web"\nvars = { v = "7" }\n`;
    await w.deploy({
      'drover.toml': toml,
      'web/a.nomad.hcl': withVariable('a', 'v', '6'),
      'web/b.nomad.hcl': withVariable('b', 'v', '6'),
    });
    await w.commit({ 'web/a.nomad.hcl': null, 'a.nomad.hcl': withVariable('a', 'v', '6') });
    const proxy = await w.proxy();
    t.regex(expectOutcome(t, await w.sync(), 'a', 'waiting').summary, /moved from web\/a\.nomad\.hcl/);
    t.is(proxy.count(REGISTER), 0);
    expectOutcome(t, await w.sync('--reset-vars'), 'a', 'deployed');
  });
}

test('a renamed job that needs the static port of its old self waits for "drover prune"', async (t) => {
  const w = await pruningWorld(t);
  const inGroup = `network {\n port "db" { static = ${await freePort()} }\n}`;
  await w.deploy({ 'jobs/db.nomad.hcl': good('postgres', { inGroup }) }, 'jobs');
  await w.commit({ 'jobs/db.nomad.hcl': good('pg-main', { inGroup }) });
  t.like((await w.drover('plan jobs --json')).job('pg-main'), { action: 'blocked', outcome: 'waiting' });
  t.regex(expectOutcome(t, await w.sync('jobs'), 'pg-main', 'waiting').summary, /static port.*drover prune .*postgres/);
  t.is(await w.eu.job('pg-main'), undefined);
  t.is((await w.drover('prune postgres')).code, 0);
  expectOutcome(t, await w.sync('jobs'), 'pg-main', 'deployed');
});

test('a renamed job never writes to a volume beside its old self, and one that only reads need not wait', async (t) => {
  const nomad = await privateNomad(t, { config: 'client {\n host_volume "data" { path = "/tmp" }\n}' });
  const w = await createWorld(t, { nomad });
  const job = (id: string, readOnly = false) =>
    good(id, { inGroup: `volume "data" {\n type = "host"\n source = "data"\n read_only = ${readOnly}\n}` });
  await w.deploy({ 'drover.toml': PRUNING, 'db.nomad.hcl': job('postgres'), ...idleFiles(ABC) });
  await w.commit({ 'db.nomad.hcl': job('pg-main'), 'backup.nomad.hcl': job('backup', true) });
  const sync = await w.sync();
  t.like(byId(sync, 'outcome'), { 'pg-main': 'waiting', postgres: 'waiting', backup: 'deployed' }, sync.output);
  t.regex(sync.job('pg-main').summary, /volume "data"/);
});
