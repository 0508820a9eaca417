import test from 'ava';
import { fieldOf, project } from '../order/support.ts';
import { createWorld, idle, type World } from '../support/index.ts';
import { expectRefusal } from '../sync/expect.ts';
import { overwrite } from './support.ts';

const jobs = (version: number, ...ids: string[]) =>
  Object.fromEntries(ids.map((id) => [`${id}.nomad`, idle(id, { version })]));
const versions = async (w: World, ...ids: string[]) =>
  (await Promise.all(ids.map((id) => w.eu.job(id)))).map((job) => job.Version);
const newer = (items) => ({ ...items, format: '2' });

test('a damaged record stops only its own job, until release discards it', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...jobs(1, 'cut', 'odd', 'gone', 'fine'), ...project('name = "prod"\nprune = true') });
  const untouched = [
    await overwrite(w.eu, 'drover/jobs/cut', (items) => ({ ...items, json: items.json.slice(0, 99) })),
    await overwrite(w.eu, 'drover/jobs/odd', (items) => ({ ...items, json: '{"rollout":"s3cret"}' })),
    await overwrite(w.eu, 'drover/jobs/gone', () => ({ something: 'else' })),
  ];
  await w.commit({ ...jobs(2, 'cut', 'fine'), 'gone.nomad': null });

  const result = await w.sync('--force', '--adopt');
  t.is(result.code, 1);
  t.deepEqual(fieldOf(result), { 'eu/cut': 'unknown', 'eu/odd': 'unknown', 'eu/fine': 'deployed' });
  t.regex(result.job('cut').summary, /drover\/jobs\/cut~\w+ is damaged.*drover release/);
  t.regex(result.stderr, /drover\/jobs\/gone~\w+ is damaged/);
  t.notRegex(result.output, /s3cret/);
  expectRefusal(t, await w.drover('status'), /region eu: .*cut~\w+ is damaged/, /fine +deployed/);
  t.deepEqual(await versions(w, 'cut', 'odd', 'gone'), [0, 0, 0]);
  for (const check of untouched) t.true(await check());

  for (const id of ['cut', 'odd', 'gone']) t.is((await w.drover(['release', id])).code, 0);
  t.like(fieldOf(await w.sync('--adopt')), { 'eu/cut': 'deployed', 'eu/odd': 'unchanged' });
  t.deepEqual(await versions(w, 'cut', 'odd', 'gone'), [1, 0, 0]);
});

test('a record of a newer format is refused and left untouched', async (t) => {
  const w = await createWorld(t);
  await w.deploy(jobs(1, 'web', 'api'));
  const untouched = await overwrite(w.eu, 'drover/jobs/web', newer);
  await w.commit(jobs(2, 'web', 'api'));
  t.deepEqual(fieldOf(await w.sync('--force', '--adopt')), { 'eu/web': 'unknown', 'eu/api': 'deployed' });
  for (const command of ['release web', 'retry web', 'history web']) {
    expectRefusal(t, await w.drover(command), /has format 2.*Upgrade Drover/);
  }
  t.is((await w.drover('suspend web')).code, 0);
  t.true(await untouched());
  t.deepEqual(await versions(w, 'web'), [0]);
});

test('a head of a newer format stops the pass and is left untouched; a damaged one is replaced', async (t) => {
  const w = await createWorld(t);
  await w.deploy(jobs(1, 'web'));
  const untouched = await overwrite(w.eu, 'drover/heads/', newer);
  await w.commit(jobs(2, 'web'));
  for (const command of ['sync --force', 'status']) expectRefusal(t, await w.drover(command), /head record.*format 2/);
  t.true(await untouched());
  t.deepEqual(await versions(w, 'web'), [0]);

  await overwrite(w.eu, 'drover/heads/', () => ({ format: '1', json: '[' }));
  t.deepEqual(fieldOf(await w.sync()), { 'eu/web': 'deployed' });
  t.is((await w.drover('status')).code, 0);
});

test('a list of suspensions that cannot be read suspends its region, and only a damaged one can be emptied', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...jobs(1, 'web'), ...project('[defaults]\nregions = ["eu", "us"]') });
  await w.commit(jobs(2, 'web'));
  const newerIsUntouched = await overwrite(w.eu, 'drover/control', () => ({ format: '2', json: '{}' }));
  const damagedIsUntouched = await overwrite(w.us, 'drover/control', () => ({ format: '1', json: '{"suspensions":' }));

  const result = await w.sync('--force');
  t.deepEqual(fieldOf(result), { 'eu/web': 'waiting', 'us/web': 'waiting' });
  t.regex(result.job('web', 'eu').summary, /format 2.*Upgrade Drover/);
  t.regex(result.job('web', 'us').summary, /damaged.*drover resume --all/);
  for (const command of ['suspend --all', 'resume', 'status']) {
    expectRefusal(t, await w.drover(command), /region eu: .*format 2/, /region us: .*damaged/);
  }
  t.true(await damagedIsUntouched());

  expectRefusal(t, await w.drover('resume --all'), /format 2/, /resumed region us, and emptied/);
  t.deepEqual(fieldOf(await w.sync()), { 'eu/web': 'waiting', 'us/web': 'deployed' });
  t.true(await newerIsUntouched());
});
