import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { bad, batch, createWorld, eventually, good, idle, periodic, privateNomad, WRITE } from '../../support/index.ts';
import { expectOutcome, explanation } from '../expect.ts';
import { variants } from '../../support/quick.ts';

for (const type of variants(['batch', 'sysbatch'] as const)) {
  test(`a ${type} job that ends in milliseconds is completed`, async (t) => {
    const w = await createWorld(t, { files: { 'once.nomad.hcl': batch('once', 'true', { type }) } });
    expectOutcome(t, await w.sync(), 'once', 'completed');
    expectOutcome(t, await w.sync(), 'once', 'unchanged');
  });

  test(`a ${type} job that runs for a while and exits 1 is failed`, async (t) => {
    const w = await createWorld(t, { files: { 'once.nomad.hcl': batch('once', 'sleep 3; exit 1', { type }) } });
    t.regex(explanation(expectOutcome(t, await w.sync(), 'once', 'failed')), /exit.*\b1\b/i);
    t.like(expectOutcome(t, await w.sync(), 'once', 'failed'), { held: true });
  });
}

test('a batch job that succeeds on its reschedule is completed', async (t) => {
  const w = await createWorld(t);
  const tried = join(w.tmp, 'tried');
  const reschedule = { attempts: 1, interval: '1h', delay: '5s', delay_function: 'constant' };
  await w.commit({ 'once.nomad.hcl': batch('once', `[ -e ${tried} ] || { touch ${tried}; exit 1; }`, { reschedule }) });
  expectOutcome(t, await w.sync(), 'once', 'completed');
  t.deepEqual((await w.eu.allocations('once')).map((alloc) => alloc.ClientStatus).sort(), ['complete', 'failed']);
});

test('a finished batch job does not run again after Nomad collects it', async (t) => {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  const runs = join(w.tmp, 'runs');
  await w.deploy({ 'migrate.nomad.hcl': batch('migrate', `echo ran >> ${runs}`) });
  await eventually(async () => {
    await w.eu.put('/v1/system/gc');
    return !(await w.eu.job('migrate'));
  });

  expectOutcome(t, await w.sync(), 'migrate', 'unchanged');
  await w.commit({ 'migrate.nomad.hcl': `# A comment.\n${batch('migrate', `echo ran >> ${runs}`)}` });
  expectOutcome(t, await w.sync(), 'migrate', 'unchanged');
  t.is(await w.eu.job('migrate'), undefined);
  t.is(readFileSync(runs, 'utf8'), 'ran\n');
});

for (const auto_revert of [false, true]) {
  test(`a system job that fails and is then fixed ends deployed (auto_revert = ${auto_revert})`, async (t) => {
    const w = await createWorld(t);
    const options = { type: 'system', update: { auto_revert } } as const;
    await w.deploy({ 'agent.nomad.hcl': good('agent', options) });
    await w.commit({ 'agent.nomad.hcl': bad('agent', options) });
    expectOutcome(t, await w.sync(), 'agent', 'failed', 'rolled-back');

    await w.commit({ 'agent.nomad.hcl': good('agent', { ...options, version: 2 }) });
    expectOutcome(t, await w.sync(), 'agent', 'deployed');
    t.is((await w.eu.running('agent')).length, 1);
  });
}

test('jobs that run nothing yet are deployed once accepted, then unchanged with no write', async (t) => {
  const files = { 'off.nomad': good('off', { count: 0 }), 'cron.nomad': periodic('cron'), 'rpc.nomad': idle('rpc') };
  const w = await createWorld(t, { files });
  const first = await w.sync();
  const proxy = await w.proxy();
  const second = await w.sync();
  for (const id of ['off', 'cron', 'rpc']) {
    expectOutcome(t, first, id, 'deployed');
    expectOutcome(t, second, id, 'unchanged');
  }
  t.deepEqual(
    proxy.seen(WRITE).map(({ path }) => path),
    [],
  );
});

test('scaling a running service to zero in Git is deployed', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad.hcl': good('web') });
  await w.commit({ 'web.nomad.hcl': good('web', { count: 0 }) });
  t.like(expectOutcome(t, await w.sync(), 'web', 'deployed'), { version: 1 });
  t.deepEqual(await w.eu.running('web'), []);
});
