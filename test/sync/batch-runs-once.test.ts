import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { idleFiles, PRUNING } from '../drift/scenes.ts';
import { batch, createWorld, eventually, idle, once, REGISTER, startNomad, type World } from '../support/index.ts';
import { expectOutcome } from './expect.ts';
import { variants } from '../support/quick.ts';

const ownNomad = once(() => startNomad());
test.after.always(async () => (await ownNomad()).stop());

const FILE = 'jobs/migrate.nomad.hcl';
const migration = (w: World, mark = 'x', rest = 'true', inJob?: string) =>
  batch('migrate', `printf ${mark} >> '${w.tmp}/runs'; ${rest}`, { inJob });
const runs = (w: World) => readFileSync(join(w.tmp, 'runs'), 'utf8');
const collect = (w: World) =>
  eventually(() => w.eu.put('/v1/system/gc').then(async () => !(await w.eu.job('migrate'))));

async function worldThatRan(t): Promise<World> {
  const w = await createWorld(t, { nomad: await ownNomad() });
  await w.deploy({ 'jobs/drover.toml': PRUNING, ...idleFiles(['a', 'b'], 'jobs/'), [FILE]: migration(w) }, 'jobs');
  return w;
}

/** Each leaves Git without the migration, or the ledger without its record. */
const DEPARTURES: Record<string, (w: World) => Promise<unknown>> = {
  'its file moved away after it was collected': async (w) => {
    await collect(w);
    await w.deploy({ [FILE]: null, 'done/migrate.nomad.hcl': migration(w) }, 'jobs');
  },
  'it was pruned': (w) => w.deploy({ [FILE]: null }, 'jobs'),
  'it was pruned and collected': async (w) => {
    await w.deploy({ [FILE]: null }, 'jobs');
    await collect(w);
    await w.deploy({ 'README.md': 'Jobs.' }, 'jobs');
  },
  'it was excluded and collected': async (w) => {
    await w.deploy({ 'jobs/drover.toml': `${PRUNING}exclude = ["migrate*"]\n` }, 'jobs');
    await collect(w);
  },
  'it was collected and released': (w) => collect(w).then(() => w.drover('release migrate')),
};

for (const [when, leave] of variants(Object.entries(DEPARTURES))) {
  test.serial(`a migration that comes back after ${when} does not run again until it changes`, async (t) => {
    const w = await worldThatRan(t);
    await leave(w);
    await w.commit({ 'jobs/drover.toml': PRUNING, [FILE]: migration(w) });
    t.is((await w.drover('plan jobs --json')).job('migrate').action, 'none');
    expectOutcome(t, await w.sync('jobs'), 'migrate', 'unchanged');
    t.is((await w.drover('drift jobs')).code, 0);
    t.is((await w.drover('status --all --json')).job('migrate').outcome, 'completed');
    await w.commit({ [FILE]: migration(w, 'y') });
    t.regex((await w.drover('plan jobs --json')).job('migrate').summary, /runs again/);
    expectOutcome(t, await w.sync('jobs'), 'migrate', 'completed');
    t.is(runs(w), 'xy');
  });
}

test.serial('a released migration is not listed as managed', async (t) => {
  const w = await worldThatRan(t);
  await w.drover('release migrate');
  t.deepEqual(
    (await w.drover('status --all --json')).json.jobs.map((job) => job.id),
    ['a', 'b'],
  );
  t.is((await w.drover('release migrate')).code, 1);
});

test.serial('a migration whose register has left no trace among the events is held, not run again', async (t) => {
  const w = await createWorld(t, { nomad: await ownNomad() });
  await w.commit({ [FILE]: migration(w) });
  const proxy = await w.proxy();
  proxy.holdReply(REGISTER, 1);
  const sync = w.spawn('sync jobs --nomad-timeout 5m');
  await sync.until(() => runs(w) === 'x');
  await sync.kill('SIGKILL');
  await collect(w);
  for (let index = 0; index < 120; index++) await w.eu.run(idle(`other-${index}`));
  expectOutcome(t, await w.sync('jobs'), 'migrate', 'unknown');
  t.like(expectOutcome(t, await w.sync('jobs'), 'migrate', 'unknown'), { held: true });
  t.is(proxy.count(REGISTER), 1);
});

test.serial('a migration that a person stops half-way is not healed, and "retry" runs it', async (t) => {
  const w = await createWorld(t, { nomad: await ownNomad() });
  await w.commit({ [FILE]: migration(w, 'x', `[ -e '${w.tmp}/go' ] || exec sleep 600`) });
  const sync = w.spawn('sync jobs --json');
  await sync.until(() => runs(w) === 'x');
  await w.eu.stop('migrate');
  expectOutcome(t, await sync.done, 'migrate', 'superseded');
  writeFileSync(join(w.tmp, 'go'), '');
  t.like(expectOutcome(t, await w.sync('jobs'), 'migrate', 'superseded'), { held: true });
  await collect(w);
  expectOutcome(t, await w.sync('jobs'), 'migrate', 'superseded');
  t.is(runs(w), 'x');
  await w.drover('retry migrate');
  expectOutcome(t, await w.sync('jobs'), 'migrate', 'completed');
});

test.serial('a stopped batch job that nobody manages is not run again by taking it over', async (t) => {
  const w = await createWorld(t, { nomad: await ownNomad() });
  await w.eu.run(migration(w));
  await eventually(() => runs(w) === 'x');
  await w.eu.stop('migrate');
  await w.commit({ [FILE]: migration(w) });
  t.regex(expectOutcome(t, await w.sync('jobs', '--adopt'), 'migrate', 'unknown').summary, /may have run/);
  t.is(runs(w), 'x');
});

test.serial('a tagged migration does not run again for an edit that changes nothing in Nomad', async (t) => {
  const w = await worldThatRan(t);
  await w.eu.post('/v1/job/migrate/versions/done/tag', { Version: 0 });
  await w.deploy({ [FILE]: migration(w, 'x', 'true', 'priority = 50') }, 'jobs');
  t.deepEqual([(await w.eu.job('migrate')).Version, runs(w)], [0, 'x']);
});
