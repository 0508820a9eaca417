import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, good } from '../support/index.ts';
import { startOperator } from '../support/operator.ts';
import { counter, fragile, project, STAGES } from './support.ts';

test('the operator keeps dependencies and stages in order, across a restart too', async (t) => {
  const w = await createWorld(t);
  const { script, runs } = counter(w);
  const [gate, crash] = [join(w.tmp, 'gate'), join(w.tmp, 'crash')];
  const settings = (soak: string) => project('', { web: `depends_on = ["migrate"]\n${STAGES}\nsoak = "${soak}"` });
  await w.commit({
    'migrate.nomad': batch('migrate', `${script}; until [ -e '${gate}' ]; do sleep 0.2; done`),
    'web.nomad': fragile('web', crash),
    ...settings('1h'),
  });
  const first = await startOperator(w);
  await first.until(runs);
  t.is(await w.eu.job('web'), undefined);
  writeFileSync(gate, '');
  await first.until(async () => (await first.jobs()).some((job) => job.progress?.phase === 'soaking'));
  writeFileSync(crash, '');
  await first.job('web', { region: 'us', outcome: 'skipped' });
  await first.stop();

  const second = await startOperator(w);
  await second.ready();
  await second.job('web', { region: 'us', outcome: 'skipped', summary: /earlier stage eu\/.* ended failed/ });
  t.is(await w.us.job('web'), undefined);

  await w.commit({ 'web.nomad': good('web'), ...settings('1s') });
  await second.job('web', { region: 'us', outcome: 'deployed' });
  const [eu] = (await w.eu.allocations('web')).filter((one) => one.JobVersion === 1);
  const us = await w.us.job('web');
  t.true(us.SubmitTime / 1e6 >= Date.parse(eu.DeploymentStatus.Timestamp) + 1000);
  t.deepEqual([us.Version, runs()], [0, 1]);
});
