// A good verdict says that a version came up. It does not say that the service is still up.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { byId } from '../drift/scenes.ts';
import { createWorld, eventually, good, idle, startOperator, type World } from '../support/index.ts';
import { expectOutcome, explanation } from './expect.ts';

/** Exits with 3 while the file `broken` exists. */
const fragileScript = (w: World) =>
  `i=0; while [ ! -e '${w.tmp}/broken' ] && [ $i -lt 3000 ]; do i=$((i+1)); sleep 0.2; done; exit 3`;

async function kill(w: World): Promise<void> {
  writeFileSync(join(w.tmp, 'broken'), '');
  await eventually(async () => (await w.eu.running('db')).length === 0);
}

const DEPENDANT = {
  'drover.toml': '[[jobs]]\npath = "app.nomad.hcl"\ndepends_on = ["db"]\n',
  'app.nomad.hcl': idle('app'),
};

test('a service that has died is failed and keeps its dependants back, until it recovers', async (t) => {
  const w = await createWorld(t);
  const reschedule = { attempts: 1, interval: '24h', delay: '1h', delay_function: 'constant' };
  const deployer = await w.commit({ 'db.nomad.hcl': good('db', { script: fragileScript(w), reschedule }) });
  const remote = await w.publish();
  t.is((await w.sync()).code, 0);
  await kill(w);

  const down = expectOutcome(t, await w.sync(), 'db', 'failed');
  t.false(down.held);
  t.regex(explanation(down), /down.*exit code 3/s);
  t.is((await remote.status(deployer)).state, 'success');
  t.like((await w.drover('drift --json')).job('db'), { drift: 'in-sync', health: 'down' });
  t.is((await w.drover('status --json')).job('db').outcome, 'failed');

  const next = await w.commit(DEPENDANT);
  t.deepEqual(byId(await w.sync(), 'outcome'), { app: 'skipped', db: 'failed' });
  t.is((await remote.status(next)).state, 'failure');

  rmSync(join(w.tmp, 'broken'));
  await w.eu.post('/v1/job/db/evaluate', { JobID: 'db', EvalOptions: { ForceReschedule: true } });
  await eventually(async () => (await w.sync()).code === 0);
  t.truthy(await w.eu.job('app'));
  t.is((await remote.status(next)).state, 'success');
  t.is((await w.eu.job('db')).Version, 0);
});

test('a task in a crash loop is down, also when a sync catches it running', async (t) => {
  const w = await createWorld(t);
  const script = `[ -e '${w.tmp}/broken' ] && { sleep 4; exit 3; }; ${fragileScript(w)}`;
  const job = good('db', { script });
  await w.deploy({ 'db.nomad.hcl': job.replace('attempts = 0', 'attempts = 1000\ndelay = "1s"\ninterval = "24h"') });
  await kill(w);
  const runsAgain = ({ ClientStatus, TaskStates }) => ClientStatus === 'running' && TaskStates.main.Restarts >= 2;
  await eventually(async () => (await w.eu.allocations('db')).some(runsAgain));
  t.regex(explanation(expectOutcome(t, await w.sync(), 'db', 'failed')), /down.*exit code 3/s);
  await w.commit(DEPENDANT);
  await eventually(async () => (await w.eu.allocations('db')).some(runsAgain));
  t.deepEqual(byId(await w.sync(), 'outcome'), { app: 'skipped', db: 'failed' });
});

test('a sync that finds a deployment which succeeded while nobody was looking asks whether it is still up', async (t) => {
  const w = await createWorld(t);
  await w.commit({ 'db.nomad.hcl': good('db', { script: fragileScript(w) }), ...DEPENDANT });
  const proxy = await w.proxy();
  const held = proxy.hold(/\/job\/db\/deployments/);
  const first = w.spawn('sync --nomad-timeout 5m');
  await first.until(async () => (await w.eu.deployment('db'))?.Status === 'successful');
  await first.kill('SIGKILL');
  held.lift();
  await kill(w);
  t.deepEqual(byId(await w.sync(), 'outcome'), { app: 'skipped', db: 'failed' });
});

test('the operator shows a service as failed, with the cause, for as long as it is down', async (t) => {
  const w = await createWorld(t);
  const reschedule = { unlimited: true, delay: '5s', delay_function: 'constant' };
  await w.commit({ 'db.nomad.hcl': good('db', { script: fragileScript(w), reschedule }) });
  const operator = await startOperator(w, '--interval 2s');
  await operator.job('db', { outcome: 'deployed' });
  await kill(w);
  await operator.job('db', { outcome: 'failed', held: false, health: 'down', summary: /exit code 3/ });
  rmSync(join(w.tmp, 'broken'));
  t.like(await operator.job('db', { outcome: 'deployed', health: 'healthy' }), { version: 0 });
});
