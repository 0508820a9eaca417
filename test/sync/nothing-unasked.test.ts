import test from 'ava';
import { batch, createWorld, EVENT_STREAM, eventually, good, idle, REGISTER } from '../support/index.ts';
import { expectOutcome, untilDeployment } from './expect.ts';

const PRUNING = { 'drover.toml': 'name = "prod"\nprune = true\n' };

test('a job that renders differently each time is not restarted by an autoscaler, nor by a rename', async (t) => {
  const w = await createWorld(t);
  const inJob = 'meta {\nrun = uuidv4()\na = "1"\nb = "2"\nc = "3"\n}';
  const job = good('web', { count: 1, inGroup: 'scaling {\nmin = 1\nmax = 5\n}', inJob });
  await w.deploy({ 'web.nomad.hcl': job });
  await w.eu.scale('web', 'app', 2);
  await untilDeployment(w.eu, 'web', 1, 'successful');
  t.is((await w.drover('drift --json')).job('web').drift, 'in-sync');
  expectOutcome(t, await w.sync(), 'web', 'unchanged');
  await w.commit({ 'web.nomad.hcl': null, 'apps/web.nomad.hcl': job });
  expectOutcome(t, await w.sync(), 'web', 'unchanged');
  t.is((await w.eu.job('web')).Version, 1);
});

test('a pass that lacks the --var which placed a job neither moves nor prunes it', async (t) => {
  const w = await createWorld(t);
  const web = `variable "where" {\ndefault = "eu"\n}\n${idle('web', { inJob: 'region = var.where' })}`;
  await w.deploy({ ...PRUNING, 'a.nomad.hcl': idle('a'), 'web.nomad.hcl': web }, '--var', 'where=us');
  const { code, json } = await w.sync();
  t.is(code, 4);
  t.deepEqual(
    json.jobs.map((job) => `${job.region}/${job.id} ${job.outcome}`),
    ['eu/a unchanged', 'eu/web waiting', 'us/web waiting'],
  );
  t.false((await w.us.job('web')).Stop);
  t.falsy(await w.eu.job('web'));
});

test('a collected batch job does not run again when its folder moves and gains a name', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'm.nomad.hcl': batch('m') });
  await w.eu.purge('m');
  await w.commit({ 'm.nomad.hcl': null, 'prod/m.nomad.hcl': batch('m'), 'prod/drover.toml': 'name = "prod"\n' });
  expectOutcome(t, await w.sync('prod'), 'm', 'conflict');
  expectOutcome(t, await w.sync('prod', '--adopt'), 'm', 'unchanged');
  t.falsy(await w.eu.job('m'));
  t.is((await w.drover('status prod --json')).job('m').owner, 'prod');
});

test('a collected batch job does not run again after a change that never registered is reverted', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'm.nomad.hcl': batch('m') });
  await w.eu.purge('m');
  await w.commit({ 'm.nomad.hcl': batch('m', 'true', { version: 2 }) });
  const fault = (await w.proxy()).answer(REGISTER, 503);
  expectOutcome(t, await w.sync(), 'm', 'unknown');
  fault.lift();
  await w.repo.revert();
  // On a busy cluster, Nomad's events may no longer show that the change never ran.
  expectOutcome(t, await w.sync(), 'm', 'unchanged', 'unknown');
  t.falsy(await w.eu.job('m'));
});

test('nor does it run again when Nomad cannot show whether that change was registered', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'm.nomad.hcl': batch('m') });
  await w.eu.purge('m');
  await w.commit({ 'm.nomad.hcl': batch('m', 'true', { version: 2 }) });
  const proxy = await w.proxy();
  proxy.answer(EVENT_STREAM, 500);
  const fault = proxy.answer(REGISTER, 503);
  const syncing = w.sync();
  await eventually(() => fault.hits > 0);
  await w.eu.run(idle('other'));
  expectOutcome(t, await syncing, 'm', 'unknown');
  fault.lift();
  await w.repo.revert();
  expectOutcome(t, await w.sync(), 'm', 'unknown');
  t.falsy(await w.eu.job('m'));
  expectOutcome(t, await w.sync('--force'), 'm', 'completed');
});

test('a batch job with count 0 is not registered again after Nomad collects it', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'm.nomad.hcl': batch('m', 'true', { count: 0 }) });
  await w.eu.purge('m');
  expectOutcome(t, await w.sync(), 'm', 'unchanged');
  t.is((await w.drover('drift')).code, 0);
});

test('drift cannot tell while a region that had jobs does not answer', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...PRUNING, 'a.nomad.hcl': idle('a'), 'b.nomad.hcl': idle('b', { region: 'us' }) });
  await w.commit({ 'b.nomad.hcl': null });
  (await w.proxy()).answer(/region=us/, 500, 'No path to region');
  await w.sync();
  const { code, json } = await w.drover('drift --json');
  t.is(code, 1);
  t.like(
    json.jobs.find((job) => job.region === 'us'),
    { drift: 'unknown', id: null },
  );
});

test('a second file does not replace the job of a file that is broken for now', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'a.nomad.hcl': idle('web') });
  await w.commit({ 'a.nomad.hcl': `${idle('web')}}}`, 'b.nomad.hcl': idle('web', { version: 2 }) });
  t.regex((await w.sync()).output, /may also be in a\.nomad\.hcl/);
  t.is((await w.eu.job('web')).Version, 0);
  t.is((await w.deploy({ 'a.nomad.hcl': null })).job('web').outcome, 'deployed');
});
