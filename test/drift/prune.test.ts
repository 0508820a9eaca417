import test from 'ava';
import { bad, createWorld, good, idle, periodic, secureNomad, WRITE, type World } from '../support/index.ts';
import { byId, idleFiles, PRUNING, standing, without } from './scenes.ts';
import { variants } from '../support/quick.ts';

const ABC = ['a', 'b', 'c'];

async function pruningWorld(t, ids = ABC, settings = ''): Promise<World> {
  const w = await createWorld(t);
  await w.deploy({ 'drover.toml': PRUNING + settings, ...idleFiles(ids) });
  return w;
}

test('a job removed from Git is planned as a prune, stopped and never purged, in whichever region it is', async (t) => {
  const w = await pruningWorld(t);
  await w.deploy({ 'far.nomad.hcl': idle('far', { region: 'us' }) });
  await w.eu.run(idle('stray'));
  await w.commit(without('a', 'far'));
  t.like(byId(await w.drover('plan --json'), 'action'), { a: 'prune', far: 'prune', b: 'none' });
  const sync = await w.sync();
  t.is(sync.code, 0, sync.output);
  t.like(byId(sync, 'outcome'), { a: 'pruned', far: 'pruned' });
  t.true((await w.eu.job('a')).Stop && (await w.us.job('far')).Stop);
  t.deepEqual(await standing(w.eu), ['b', 'c', 'stray']);
  t.is((await w.drover('drift')).code, 0);

  t.is((await w.deploy(idleFiles(['a']))).job('a').outcome, 'deployed');
});

test('without prune = true a removed job keeps running, and is drift', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'drover.toml': 'name = "prod"\n', ...idleFiles(ABC) });
  await w.deploy(without('a'));
  t.deepEqual(await standing(w.eu), ABC);
  t.is((await w.drover('drift --json')).job('a').drift, 'orphaned');
  t.regex((await w.drover('status')).stderr, /eu\/[^/]+\/a is orphaned: Git no longer has it/);
  await w.deploy(idleFiles(ABC));
  t.is((await w.drover('status')).stderr, '');
});

/** Each removes `a` from Git in a way that must not stop it, and gives the flags for the sync. */
const GUARDS: Record<string, (w: World) => Promise<string[] | unknown>> = {
  'another file has a syntax error': (w) => w.commit({ ...without('a'), 'b.nomad.hcl': 'job "b" {' }),
  'the parse call fails': async (w) => {
    await w.commit({ ...without('a'), 'b.nomad.hcl': idle('b', { version: 2 }) });
    (await w.proxy()).answer(/\/jobs\/parse/, 403, 'Permission denied');
  },
  'the removal is not committed': async (w) => w.repo.write(without('a')),
  'the pass is partial': (w) => w.commit(without('a')).then(() => ['--only', '*']),
  'the live job was made anew by someone else': async (w) => {
    await w.eu.purge('a');
    await w.eu.run(idle('a'));
    await w.commit(without('a'));
  },
  'it was protected, though the setting went with the file': async (w) => {
    await w.deploy({ 'drover.toml': `${PRUNING}[[jobs]]\npath = "a.nomad.hcl"\nprotect = true\n` });
    await w.commit({ 'drover.toml': PRUNING, ...without('a') });
  },
};

for (const [when, arrange] of variants(Object.entries(GUARDS))) {
  test(`a prune waits when ${when}`, async (t) => {
    const w = await pruningWorld(t);
    const flags = await arrange(w);
    const sync = await w.sync(...(Array.isArray(flags) ? flags : []));
    t.is(sync.job('a').outcome, 'waiting', sync.output);
    t.not(sync.code, 0);
    t.deepEqual(await standing(w.eu), ABC);
  });
}

test("a job's own file, broken or emptied, is invalid and not removed", async (t) => {
  const w = await pruningWorld(t);
  await w.deploy({ 'plain.hcl': idle('plain') });
  await w.commit({ 'a.nomad.hcl': 'job "a" {', 'plain.hcl': '' });
  const sync = await w.sync();
  t.is(sync.code, 1, sync.output);
  t.is(sync.json.jobs.filter(({ outcome }) => outcome === 'invalid').length, 2);
  t.deepEqual(await standing(w.eu), [...ABC, 'plain']);
});

test('renaming the folder stops nothing', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'jobs/drover.toml': PRUNING, ...idleFiles(ABC, 'jobs/') }, 'jobs');
  await w.repo.git('mv', 'jobs', 'moved');
  await w.commit({ 'moved/a.nomad.hcl': null });
  t.is((await w.sync('jobs')).code, 1);
  t.is((await w.sync('moved')).job('b').outcome, 'conflict');
  await w.commit({ 'jobs/drover.toml': PRUNING });
  t.not((await w.sync('jobs')).code, 0);
  t.deepEqual(await standing(w.eu), ABC);
});

test('a token that sees only some namespaces stops nothing and forgets nothing', async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad() });
  const hidden = await w.addNamespace();
  const far = { 'far.nomad.hcl': idle('far', { namespace: hidden }) };
  await w.deploy({ 'drover.toml': PRUNING, ...idleFiles(ABC), ...far });
  await w.commit(without('a'));
  const ledger = 'variables {\n path "drover/*" { capabilities = ["list", "read", "write", "destroy"] }\n}';
  const NOMAD_TOKEN = await w.nomad.token(`namespace "${w.namespace}" {\n policy = "write"\n${ledger}\n}`);
  const sync = await w.drover('sync --json', { env: { NOMAD_TOKEN } });
  t.like(byId(sync, 'outcome'), { far: 'unknown', a: 'waiting' }, sync.output);
  t.is((await w.drover('drift --json', { env: { NOMAD_TOKEN } })).job('far').drift, 'unknown');

  await w.commit({ ...idleFiles(['a']), ...without('far') });
  await w.drover('sync', { env: { NOMAD_TOKEN } });
  t.deepEqual([await standing(w.eu), await standing(w.eu.with({ namespace: hidden }))], [ABC, ['far']]);
  t.is((await w.sync()).job('far').outcome, 'pruned');
});

test('children of periodic and parameterized jobs are never drift, and never pruned', async (t) => {
  const w = await pruningWorld(t);
  const script = 'exec sleep 600';
  await w.deploy({ 'cron.nomad.hcl': periodic('cron', { script }), 'work.nomad.hcl': idle('work', { script }) });
  await w.eu.post('/v1/job/cron/periodic/force');
  await w.eu.post('/v1/job/work/dispatch', { JobID: 'work' });
  const children = (await standing(w.eu)).filter((id) => id.includes('/'));
  t.is(children.length, 2);
  const drift = await w.drover('drift --json');
  t.is(drift.code, 0, drift.output);
  t.false(children.some((id) => drift.stdout.includes(id)));

  await w.deploy(without('cron', 'work'));
  t.deepEqual(await standing(w.eu), [...ABC, ...children]);
});

test("two owners leave each other's jobs alone, and cannot both have one", async (t) => {
  const w = await createWorld(t);
  const owner = (name: string, ids: string[]) => ({
    [`${name}/drover.toml`]: `name = "${name}"\nprune = true\n`,
    ...idleFiles(ids, `${name}/`),
  });
  await w.deploy({ ...owner('red', ['a', 'b']), ...owner('blue', ['c', 'd']) }, 'red');
  for (const folder of ['blue', 'red']) t.is((await w.sync(folder)).code, 0);

  await w.commit({ 'blue/a.nomad.hcl': idle('a', { version: 2 }) });
  for (const flags of [[], ['--adopt']]) {
    const sync = await w.sync('blue', ...flags);
    t.like(sync.job('a'), { outcome: 'conflict' });
    t.regex(sync.job('a').summary, /red/);
  }
  await w.deploy({ 'blue/a.nomad.hcl': null }, 'blue');
  t.deepEqual(await standing(w.eu), [...ABC, 'd']);
  t.is((await w.eu.job('a')).Version, 0);
});

test('a renamed job keeps running until the one that replaces it works', async (t) => {
  const w = await pruningWorld(t);
  await w.deploy({ 'web.nomad.hcl': good('old') });
  const allocations = await w.eu.running('old');
  await w.commit({ 'web.nomad.hcl': bad('new') });
  for (let pass = 0; pass < 2; pass++) {
    const sync = await w.sync();
    t.like(byId(sync, 'outcome'), { new: 'failed', old: 'waiting' }, sync.output);
    t.deepEqual(await w.eu.running('old'), allocations);
  }
  t.is((await w.deploy({ 'web.nomad.hcl': good('new') })).job('old').outcome, 'pruned');
});

test('too many jobs at once, or all of them, go only with --allow-mass-prune', async (t) => {
  const ids = [...ABC, 'd', 'e', 'f'];
  const w = await pruningWorld(t, ids);
  for (const [removed, left] of [
    [ids.slice(0, 4), ids],
    [ids.slice(4), ids.slice(4)],
  ]) {
    await w.commit(without(...removed));
    const sync = await w.sync();
    t.not(sync.code, 0);
    t.regex(sync.output, /--allow-mass-prune/);
    t.deepEqual(await standing(w.eu), left);
    const allowed = await w.sync('--allow-mass-prune');
    t.is(allowed.code, 0, allowed.output);
  }
  t.deepEqual(await standing(w.eu), []);
});

test('confirming some of too many jobs or resources leaves the rest waiting, at later commits too', async (t) => {
  const w = await createWorld(t);
  const ids = [...ABC, 'd'];
  const spaces = ids.map((id) => `${w.namespace}-${id}`);
  const resources = '[[resources]]\nkind = "namespace"\npath = "spaces"\n';
  const files = (text: (name: string) => string | null, names = spaces) =>
    Object.fromEntries(names.map((name) => [`spaces/${name}.hcl`, text(name)]));
  const declared = files((name) => `name = "${name}"`, [...spaces, `${w.namespace}-kept`]);
  await w.deploy({ 'drover.toml': PRUNING + resources, ...idleFiles([...ids, 'kept']), ...declared });
  await w.commit({ ...without(...ids), ...files(() => null) });
  await w.sync();
  for (const name of ['a', `namespace/${spaces[0]}`]) t.is((await w.drover(['prune', name])).code, 0);

  await w.commit({ 'README.md': 'Later' });
  const sync = await w.sync();
  t.regex(sync.job('b').summary, /many jobs were removed with it/, sync.output);
  t.regex(sync.resource(`namespace/${spaces[1]}`).summary, /many jobs and resources were removed with it/);
  t.deepEqual(await standing(w.eu), ['b', 'c', 'd', 'kept']);
  t.is((await w.sync('--allow-mass-prune')).code, 0);
});

test('a job that exclude drops is released, not pruned', async (t) => {
  const w = await pruningWorld(t);
  await w.deploy({ 'drover.toml': `${PRUNING}exclude = ["a.nomad.hcl"]\n` });
  await w.deploy({ 'drover.toml': PRUNING, ...without('a') });
  t.deepEqual(await standing(w.eu), ABC);
});

test('a job that was deployed without a name, and removed, is not pruned once there is one', async (t) => {
  const w = await createWorld(t);
  await w.deploy(idleFiles(ABC));
  await w.deploy({ 'drover.toml': PRUNING, ...without('a') });
  await w.deploy(without('b'));
  t.deepEqual(await standing(w.eu), ['a', 'c']);
});

test('release lets go of a job and leaves it as it is', async (t) => {
  const w = await pruningWorld(t);
  await w.commit(without('a'));
  const proxy = await w.proxy();
  const release = await w.drover('release a');
  t.is(release.code, 0, release.output);
  t.true(proxy.seen(WRITE).every(({ path }) => path.startsWith('/v1/var/')));
  t.deepEqual(byId(await w.sync(), 'outcome'), { b: 'unchanged', c: 'unchanged' });
  t.deepEqual(await standing(w.eu), ABC);
  t.true((await w.drover('drift --json')).json.unmanaged.some((job) => job.namespace === w.namespace));
});

test('a pass with another default region does not prune the jobs that it leaves behind', async (t) => {
  const w = await pruningWorld(t);
  const sync = await w.sync('--region', 'us');
  const left = sync.json.jobs.filter((job) => job.region === 'eu');
  t.deepEqual(
    left.map((job) => job.outcome),
    ['waiting', 'waiting', 'waiting'],
  );
  t.regex(left[0].summary, /check --region and --namespace/);
  t.deepEqual(await standing(w.eu), ABC);
});
