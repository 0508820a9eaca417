import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, idle, privateNomad, startOperator } from '../support/index.ts';

test('operators that see a snapshot restored suspend the region once, and run no batch job again unasked', async (t) => {
  const nomad = await privateNomad(t, { servers: 1 });
  const w = await createWorld(t, { nomad });
  const runs = join(w.tmp, 'runs');
  const files = (version: number) => ({
    'migrate.nomad.hcl': batch('migrate', `echo ${version} >> ${runs}`),
    'rpc.nomad.hcl': idle('rpc', { version }),
  });
  await w.commit(files(1));
  const args = '--interval 1s --lease-time 3s';
  const operators = [await startOperator(w, args), await startOperator(w, args)];
  const allShow = (id: string, fields: Record<string, unknown>) =>
    Promise.all(operators.map((one) => one.job(id, fields)));
  await allShow('migrate', { outcome: 'completed' });
  const url = `${nomad.address}/v1/operator/snapshot`;
  const body = await (await fetch(url, { headers: { 'accept-encoding': 'identity' } })).arrayBuffer();
  await w.commit(files(2));
  await allShow('migrate', { outcome: 'completed', version: 1 });
  await allShow('rpc', { outcome: 'deployed', version: 1 });

  const restored = await fetch(url, { method: 'PUT', body });
  t.true(restored.ok, await restored.text());
  for (const id of ['migrate', 'rpc']) await allShow(id, { outcome: 'waiting', summary: /ledger has gone back/ });
  const notices = () => operators.flatMap(({ logs }) => logs).filter(({ msg }) => /^region eu is suspended/.test(msg));
  await operators[0].until(() => notices().length);
  t.regex((await w.sync()).job('migrate').summary, /suspended by Drover/);
  t.is(readFileSync(runs, 'utf8'), '1\n2\n');

  await w.drover('suspend migrate');
  t.is((await w.drover('resume --region eu')).code, 0);
  await allShow('rpc', { outcome: 'deployed', version: 1 });
  await Promise.all(operators.map((one) => one.passes(2)));
  t.is(notices().length, 1);
  t.is(readFileSync(runs, 'utf8'), '1\n2\n');
});
