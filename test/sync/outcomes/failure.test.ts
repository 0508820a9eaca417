import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { bad, createWorld, FOREVER, good, REGISTER } from '../../support/index.ts';
import { expectOutcome, explanation, untilDeployment } from '../expect.ts';

const update = { auto_revert: true };

test('a rolled-back commit is red and held, and reverting it turns green without a restart', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  await w.deploy({ 'web.nomad.hcl': good('web', { update }) });
  const broken = await w.commit({ 'web.nomad.hcl': bad('web', { update, script: 'exit 42' }) });

  const job = expectOutcome(t, await w.sync(), 'web', 'rolled-back');
  t.like(job, { version: 1, rolledBackTo: 0 });
  t.regex(job.summary, /failed but rolled back to v0/);
  t.regex(explanation(job), /app.*main.*\b42\b/);
  t.like(await w.eu.deployment('web'), { JobVersion: 2, Status: 'successful' }, 'the rollback was followed to its end');
  const status = await remote.status(broken, `drover/default/eu/${w.namespace}/web`);
  t.is(status?.state, 'failure');
  t.regex(status!.description, /failed but rolled back to v0.*\b42\b/);
  t.is((await remote.status(broken))?.state, 'failure');

  const allocations = await w.eu.running('web');
  const proxy = await w.proxy();
  const later = await w.commit({ 'README.md': 'Unrelated.' });
  t.like(expectOutcome(t, await w.sync(), 'web', 'rolled-back'), { held: true, rolledBackTo: 0 });
  t.is((await remote.status(later))?.state, 'failure');
  t.is(proxy.count(REGISTER), 0);

  const reverted = await w.repo.revert(broken);
  t.like(expectOutcome(t, await w.sync(), 'web', 'unchanged', 'deployed'), { held: false });
  t.is((await remote.status(reverted))?.state, 'success');
  t.is((await w.eu.job('web')).Version, 2);
  t.deepEqual(await w.eu.running('web'), allocations);
});

test('a rollback that fails too is rollback-failed, and the version stays put', async (t) => {
  const w = await createWorld(t);
  const poison = join(w.tmp, 'poison');
  const script = `[ -e ${poison} ] && exit 7; ${FOREVER}`;
  const strict = { ...update, min_healthy_time: '3s', progress_deadline: '0s' };
  await w.deploy({ 'web.nomad.hcl': good('web', { script, update: strict }) });
  writeFileSync(poison, '');
  await w.commit({ 'web.nomad.hcl': bad('web', { update }) });

  expectOutcome(t, await w.sync(), 'web', 'rollback-failed');
  t.like(expectOutcome(t, await w.sync(), 'web', 'rollback-failed'), { held: true });
  t.is((await w.eu.job('web')).Version, 2);
});

test('a failure without auto_revert stays failed though Nomad plans no change, until a fix lands', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad.hcl': good('web') });
  await w.commit({ 'web.nomad.hcl': bad('web') });

  t.like(expectOutcome(t, await w.sync(), 'web', 'failed'), { version: 1, rolledBackTo: null });
  t.like(expectOutcome(t, await w.sync(), 'web', 'failed'), { version: 1, held: true });

  await w.commit({ 'web.nomad.hcl': good('web', { version: 2 }) });
  t.like(expectOutcome(t, await w.sync(), 'web', 'deployed'), { version: 2, held: false });
});

test('a failure with no stable version to go back to is failed, on later passes too', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': bad('web', { update }) } });
  t.like(expectOutcome(t, await w.sync(), 'web', 'failed'), { rolledBackTo: null });
  t.like(expectOutcome(t, await w.sync(), 'web', 'failed'), { held: true });
  t.is((await w.eu.job('web')).Version, 0);
});

test('a crashing group outside the deployment fails the job', async (t) => {
  const crashing = { name: 'worker', bad: true, script: 'sleep 2; exit 1', update: { max_parallel: 0 } };
  const w = await createWorld(t, {
    files: { 'shop.nomad.hcl': good('shop', { groups: [{ name: 'web' }, crashing] }) },
  });
  t.regex(explanation(expectOutcome(t, await w.sync(), 'shop', 'failed')), /worker/);
});

test('a task that cannot be started explains the driver error', async (t) => {
  const files = { 'web.nomad.hcl': bad('web').replace('/bin/sh', '/no/such/program') };
  const w = await createWorld(t, { files });
  t.regex(explanation(expectOutcome(t, await w.sync(), 'web', 'failed')), /\/no\/such\/program/);
});

test('taking over a job whose rollout failed reports that failure', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': bad('web') } });
  await w.eu.run(bad('web'));
  await untilDeployment(w.eu, 'web', 0, 'failed');
  expectOutcome(t, await w.sync(), 'web', 'failed');
  t.is((await w.eu.job('web')).Version, 0);
});
