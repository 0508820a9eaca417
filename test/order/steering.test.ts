import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, gated, good, nomadVersion } from '../support/index.ts';
import { expectOutcome, expectRefusal, untilDeployment } from '../sync/expect.ts';
import { counter, historyOf } from './support.ts';

const canary = (version: number) => ({
  'web.nomad': good('web', { version, update: { canary: 1, auto_revert: true } }),
});

test('abort follows the rollback and holds the spec; retry and promote then finish the rollout', async (t) => {
  const w = await createWorld(t);
  await w.deploy(canary(1));
  const running = await w.eu.running('web');
  await w.commit(canary(2));
  expectOutcome(t, await w.sync(), 'web', 'awaiting-promotion');
  expectRefusal(t, await w.drover('retry web --restart'), /nothing to retry.*awaits "drover promote"/);

  const aborted = await w.drover('abort web --json --reason latency --actor oncall');
  t.is(aborted.code, 0, aborted.output);
  t.like(aborted.job('web'), { outcome: 'rolled-back', rolledBackTo: 0, held: true });
  t.deepEqual(await w.eu.running('web'), running);
  t.true(expectOutcome(t, await w.sync(), 'web', 'rolled-back').held);
  t.like((await w.drover('plan --json')).job('web'), { action: 'blocked', outcome: 'rolled-back' });

  await w.drover('retry web --reason unrelated --actor dev');
  t.regex((await w.drover('plan --json')).job('web').summary, /^tries again: starts 1 canary/);
  expectOutcome(t, await w.sync(), 'web', 'awaiting-promotion');
  await w.drover('promote web --reason flat --actor release');
  t.is(expectOutcome(t, await w.sync(), 'web', 'deployed').version, 3);

  const people = (await historyOf(w, 'web')).filter(({ by }) => by !== null);
  t.deepEqual(
    people.map(({ event, version, by, reason }) => [event, version, by, reason]),
    [
      ['abort', 1, 'oncall', 'latency'],
      ['retry', 1, 'dev', 'unrelated'],
      ['promote', 3, 'release', 'flat'],
    ],
  );
});

test('abort ends a sync that is following the rollout, and --force submits the held spec again', async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  await w.deploy({ 'web.nomad': good('web', { update: { auto_revert: true } }) });
  await w.commit({ 'web.nomad': good('web', { update: { auto_revert: true }, ...gated(gate) }) });
  const sync = w.spawn('sync --json');
  await untilDeployment(w.eu, 'web', 1, 'running');
  expectRefusal(t, await w.drover('promote web'), /no canaries/);
  t.regex((await w.drover('abort web')).stdout, /failed but rolled back to v0/);
  expectOutcome(t, await sync.done, 'web', 'rolled-back');

  writeFileSync(gate, '');
  t.is(expectOutcome(t, await w.sync('--force', '--actor', 'dev'), 'web', 'deployed').version, 3);
  const history = await historyOf(w, 'web');
  t.is(history.filter(({ event }) => event === 'rolled-back').length, 1);
  t.like(
    history.find(({ event }) => event === 'force'),
    { by: 'dev' },
  );
});

test('where registering again would do nothing, only retry --restart runs the job again, and once', async (t) => {
  const w = await createWorld(t);
  const { script, runs } = counter(w);
  const broken = join(w.tmp, 'broken');
  writeFileSync(broken, '');
  await w.commit({ 'task.nomad': batch('task', `${script}; test ! -e '${broken}'`) });
  expectOutcome(t, await w.sync(), 'task', 'failed');
  rmSync(broken);
  expectRefusal(t, await w.drover('retry task'), /would do nothing/, /drover retry --restart eu\/[^/]+\/task/);
  t.like((await w.drover('plan --json --force')).job('task'), { action: 'blocked', outcome: 'failed' });
  expectOutcome(t, await w.sync('--force'), 'task', 'failed');
  t.is(runs(), 1);

  await w.drover('retry task --restart');
  const planned = (await w.drover('plan --json')).job('task');
  t.is(planned.action, 'update');
  t.regex(planned.summary, /^stops the job and registers it again/);
  expectOutcome(t, await w.sync(), 'task', 'completed');
  expectOutcome(t, await w.sync(), 'task', 'unchanged');
  t.is(runs(), 2);
});

// Nomad 1.6 gives such an allocation's place to nothing but a changed spec.
(nomadVersion().startsWith('1.6.') ? test.skip : test)(
  'retry --restart replaces an allocation that is out of reschedules',
  async (t) => {
    const w = await createWorld(t);
    const fixed = join(w.tmp, 'fixed');
    const update = { min_healthy_time: '2s', progress_deadline: '0s' };
    await w.commit({ 'web.nomad': good('web', { script: `test -e '${fixed}' && exec sleep 600`, update }) });
    expectOutcome(t, await w.sync(), 'web', 'failed');
    writeFileSync(fixed, '');
    await w.drover('retry web --restart');
    expectOutcome(t, await w.sync(), 'web', 'deployed');
    t.is((await w.eu.running('web')).length, 1);
  },
);
