import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, eventually, idle, once, REGISTER, startNomad, type World } from '../support/index.ts';
import { expectOutcome } from './expect.ts';
import { variants } from '../support/quick.ts';

const ownNomad = once(() => startNomad());
test.after.always(async () => (await ownNomad()).stop());

const migration = (w: World, version: number) => ({
  'migrate.nomad.hcl': batch('migrate', `printf ${version} >> '${w.tmp}/runs'`),
});
const runs = (w: World) => readFileSync(join(w.tmp, 'runs'), 'utf8');

async function collect(w: World, ran: string): Promise<void> {
  await eventually(() => runs(w) === ran);
  await eventually(() => w.eu.put('/v1/system/gc').then(async () => !(await w.eu.job('migrate'))));
}

for (const ran of variants(['2', '12'])) {
  for (const cut of ['killed', 'left without a reply']) {
    const which = ran === '2' ? 'a first migration' : 'a later migration';
    test.serial(`${which} that is collected after sync was ${cut} does not run again`, async (t) => {
      const w = await createWorld(t, { nomad: await ownNomad() });
      if (ran === '12') await w.deploy(migration(w, 1));
      await w.commit(migration(w, 2));
      const proxy = await w.proxy();
      const gone = collect(w, ran);
      proxy.add(REGISTER, ({ forward, response }) => forward().then(() => gone.then(() => response.destroy())), 1);
      const sync = w.spawn('sync --nomad-timeout 5m');
      if (cut === 'killed') {
        await sync.until(() => runs(w) === ran);
        await sync.kill('SIGKILL');
      }
      await Promise.all([gone, sync.done]);

      expectOutcome(t, await w.sync(), 'migrate', 'unknown');
      t.like(expectOutcome(t, await w.sync(), 'migrate', 'unknown'), { held: true });
      t.is(proxy.count(REGISTER), 1);
    });
  }
}

test.serial('a migration whose register never reached Nomad runs with the next sync', async (t) => {
  const w = await createWorld(t, { nomad: await ownNomad() });
  await w.commit(migration(w, 1));
  const proxy = await w.proxy();
  proxy.hold(REGISTER, 1);
  const sync = w.spawn('sync');
  await sync.until(() => proxy.count(REGISTER));
  await sync.kill('SIGKILL');

  expectOutcome(t, await w.sync(), 'migrate', 'completed');
  t.is(runs(w), '1');
});

test.serial('a job that leaves Git after sync was killed while registering it is pruned', async (t) => {
  const w = await createWorld(t, { nomad: await ownNomad() });
  await w.deploy({ 'drover.toml': 'name = "prod"\nprune = true', 'kept.nomad.hcl': idle('kept') });
  await w.commit({ 'guest.nomad.hcl': idle('guest') });
  (await w.proxy()).holdReply(REGISTER, 1);
  const sync = w.spawn('sync');
  await sync.until(() => w.eu.job('guest'));
  await sync.kill('SIGKILL');

  await w.commit({ 'guest.nomad.hcl': null });
  t.is((await w.sync()).job('guest').outcome, 'pruned');
  t.true((await w.eu.job('guest')).Stop);
});

test.serial("Git's change is not taken for drift when the stopped job that it replaces is collected", async (t) => {
  const w = await createWorld(t, { nomad: await ownNomad() });
  await w.deploy({ 'drover.toml': '[defaults]\non_drift = "report"', 'web.nomad.hcl': idle('web') });
  await w.eu.stop('web');
  await w.commit({ 'web.nomad.hcl': idle('web', { version: 2 }) });
  const proxy = await w.proxy();
  proxy.hold(REGISTER, 1);
  const sync = w.spawn('sync');
  await sync.until(() => proxy.count(REGISTER));
  await sync.kill('SIGKILL');
  await eventually(() => w.eu.put('/v1/system/gc').then(async () => !(await w.eu.job('web'))));

  expectOutcome(t, await w.sync(), 'web', 'deployed');
});
