import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, eventually, good, idle, privateNomad, startOperator } from '../support/index.ts';
import { slowTest } from '../support/quick.ts';
import { counter, fieldOf, project } from './support.ts';

test('a job waits for its dependency in its own region, and other jobs do not wait', async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate-');
  await w.commit({
    'migrate.nomad': batch('migrate', `until [ -e "${gate}$NOMAD_REGION" ]; do sleep 0.2; done`),
    'web.nomad': idle('web'),
    'other.nomad': idle('other'),
    ...project('[defaults]\nregions = ["eu", "us"]', { web: 'depends_on = ["migrate"]' }),
  });
  t.regex((await w.drover('plan --json')).job('web', 'us').summary, /; after us\/[^/]+\/migrate$/);

  const sync = w.spawn('sync --json');
  await sync.until(async () => (await w.eu.job('other')) && (await w.us.running('migrate')).length);
  t.is(await w.eu.job('web'), undefined);
  writeFileSync(`${gate}eu`, '');
  await sync.until(() => w.eu.job('web'));
  t.is(await w.us.job('web'), undefined);
  writeFileSync(`${gate}us`, '');

  const result = await sync.done;
  t.is(result.code, 0, result.output);
  t.like(fieldOf(result), { 'us/migrate': 'completed', 'eu/web': 'deployed', 'us/web': 'deployed' });
});

test('a migration runs once for each change, must succeed, and is not run again once collected', async (t) => {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  const { script, runs } = counter(w);
  const collect = () =>
    eventually(async () => {
      await w.eu.put('/v1/system/gc');
      return !(await w.eu.job('migrate'));
    });
  await w.deploy({
    'migrate.nomad': batch('migrate', script),
    'web.nomad': idle('web'),
    ...project('', { web: 'depends_on = ["migrate"]' }),
  });
  await collect();
  const again = await w.deploy({ 'web.nomad': idle('web', { version: 2 }) }, '--force');
  t.deepEqual(fieldOf(again), { 'eu/migrate': 'unchanged', 'eu/web': 'deployed' });
  t.is(runs(), 1);

  const fixed = join(w.tmp, 'fixed');
  await w.commit({
    'migrate.nomad': batch('migrate', `${script}; test -e '${fixed}'`),
    'web.nomad': idle('web', { version: 3 }),
  });
  const failed = await w.sync();
  t.is(failed.code, 3);
  t.deepEqual(fieldOf(failed), { 'eu/migrate': 'failed', 'eu/web': 'skipped' });
  t.regex(failed.job('web').summary, /dependency eu\/[^/]+\/migrate ended failed/);
  await collect();
  t.deepEqual(fieldOf(await w.sync()), fieldOf(failed));
  t.deepEqual([runs(), (await w.eu.job('web')).Version], [2, 1]);

  writeFileSync(fixed, '');
  t.is((await w.drover('retry migrate')).code, 0);
  t.deepEqual(fieldOf(await w.sync()), { 'eu/migrate': 'completed', 'eu/web': 'deployed' });
  t.is(runs(), 3);
});

test('--only does not get a job past a dependency that has not been deployed', async (t) => {
  const w = await createWorld(t, {
    files: { 'db.nomad': idle('db'), 'web.nomad': idle('web'), ...project('', { web: 'depends_on = ["db"]' }) },
  });
  const early = await w.sync('--only', 'web');
  t.is(early.code, 4, early.output);
  t.regex(early.job('web').summary, /waits for dependency eu\/[^/]+\/db/);
  t.deepEqual(await w.eu.jobs(), []);
  await w.sync('--only', 'db');
  t.deepEqual(fieldOf(await w.sync('--only', 'web')), { 'eu/web': 'deployed' });
});

test('a dependency whose file is broken keeps its dependents back, through one that has not changed', async (t) => {
  const w = await createWorld(t);
  await w.deploy({
    ...Object.fromEntries(['a', 'b', 'c'].map((id) => [`${id}.nomad`, idle(id)])),
    ...project('', { b: 'depends_on = ["a"]', c: 'depends_on = ["b"]' }),
  });
  await w.commit({ 'a.nomad': 'job "a" {', 'c.nomad': idle('c', { version: 2 }) });
  const result = await w.sync();
  t.like(fieldOf(result), { 'eu/b': 'unchanged', 'eu/c': 'skipped' }, result.output);
  t.is((await w.eu.job('c')).Version, 0);
});

test('concurrency = 1 with a chain and a manual canary in it does not deadlock', async (t) => {
  const w = await createWorld(t);
  const files = (version: number) => ({
    'z.nomad': idle('z', { version }),
    'api.nomad': good('api', { version, update: { canary: 1 } }),
    'a.nomad': idle('a', { version }),
    'free.nomad': idle('free', { version }),
    ...project('concurrency = 1', { a: 'depends_on = ["api"]', api: 'depends_on = ["z"]' }),
  });
  await w.deploy(files(1));
  await w.commit(files(2));
  const first = await w.sync();
  t.is(first.code, 4, first.output);
  t.deepEqual(fieldOf(first), {
    'eu/z': 'deployed',
    'eu/api': 'awaiting-promotion',
    'eu/a': 'waiting',
    'eu/free': 'deployed',
  });
  t.like(fieldOf(await w.drover('plan --json')), { 'eu/api': 'awaiting-promotion', 'eu/a': 'waiting' });

  // While it waits for a person, the only slot is free for others.
  await w.commit({ 'free.nomad': idle('free', { version: 3 }) });
  const sync = w.spawn('sync --json --wait-for-promotion');
  await sync.until(async () => (await w.eu.job('free')).Version === 2);
  t.is((await w.eu.job('a')).Version, 0);
  const promoted = await w.drover('promote api');
  t.is(promoted.code, 0, promoted.output);
  const second = await sync.done;
  t.like(fieldOf(second), { 'eu/api': 'deployed', 'eu/a': 'deployed' }, second.output);
});

slowTest('an operator shows which job another one waits for', async (t) => {
  const w = await createWorld(t);
  await w.commit({
    'migrate.nomad': batch('migrate', 'sleep 300'),
    'web.nomad': idle('web'),
    ...project('', { web: 'depends_on = ["migrate"]' }),
  });
  const operator = await startOperator(w);
  t.like(await operator.job('web', { summary: /^waits for dependency eu\/.*\/migrate$/ }), { rolling: true });
});
