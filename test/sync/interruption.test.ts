import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { bad, createWorld, gated, good, REGISTER } from '../support/index.ts';
import { deploymentIs, expectOutcome, untilDeployment } from './expect.ts';
import { variants } from '../support/quick.ts';

for (const signal of variants(['SIGINT', 'SIGKILL'] as const)) {
  for (const moment of ['before the register', 'before its reply', 'mid-rollout']) {
    test(`${signal} ${moment} is finished by the next sync, with one version and a verdict`, async (t) => {
      const w = await createWorld(t);
      const remote = await w.publish();
      const gate = join(w.tmp, 'gate');
      const sha = await w.commit({ 'web.nomad.hcl': good('web', gated(gate)) });
      const proxy = await w.proxy();
      const early = moment === 'before the register';
      if (early) proxy.hold(REGISTER, 1);
      if (moment === 'before its reply') proxy.holdReply(REGISTER, 1);

      const sync = w.spawn('sync');
      await sync.until(() => (early ? proxy.count(REGISTER) : deploymentIs(w.eu, 'web', 0, 'running')));
      const cut = await sync.kill(signal);
      t.is(cut.code, signal === 'SIGINT' ? 130 : null, cut.output);
      t.is((await w.eu.jobs()).length, early ? 0 : 1);
      t.false((await remote.statuses(sha)).some(({ state }) => state !== 'pending'));

      writeFileSync(gate, '');
      proxy.reset();
      t.like(expectOutcome(t, await w.sync(), 'web', 'deployed'), { version: 0 });
      t.is(proxy.count(REGISTER), early ? 1 : 0);
      for (const { context } of await remote.statuses(sha)) t.is((await remote.status(sha, context))?.state, 'success');
      t.is((await remote.status(sha))?.state, 'success');
    });
  }
}

test('a rollback that happened while no sync was alive is reported, and not submitted again', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad.hcl': good('web') });
  await w.commit({ 'web.nomad.hcl': bad('web', { update: { auto_revert: true } }) });
  (await w.proxy()).holdReply(REGISTER, 1);
  const sync = w.spawn('sync');
  await sync.until(async () => (await w.eu.job('web')).Version > 0);
  await sync.kill('SIGKILL');
  await untilDeployment(w.eu, 'web', 2, 'successful');

  t.like(expectOutcome(t, await w.sync(), 'web', 'rolled-back'), { version: 1, rolledBackTo: 0 });
  t.is((await w.eu.job('web')).Version, 2);
});
