// What `drover retry` leaves for `wait`, `status` and Nomad.
import test from 'ava';
import { createWorld, eventually, good, idle, type World } from '../support/index.ts';
import { variants } from '../support/quick.ts';
import {
  count,
  ERRORS,
  hasSucceeded,
  liveVersion,
  plainWeb as web,
  scale,
  settings,
  verifiedWorld,
  web as measured,
} from './support.ts';

async function killTask(w: World): Promise<void> {
  const [alloc] = await w.eu.running('web');
  await w.eu.crash(alloc);
  await eventually(async () => (await w.eu.running('web')).length === 0);
}

test('neither wait nor status has the old success of a job that is retried', async (t) => {
  const w = await createWorld(t);
  await w.deploy(web(1));
  await w.eu.stop('web');
  await w.drover('retry web');
  t.is((await w.drover('status --json')).job('web').outcome, 'waiting');
  t.regex((await w.drover('wait --timeout 1s')).output, /no verdict/);
  const waiting = w.drover('wait');
  await w.sync();
  t.is((await waiting).code, 0);
});

test('a restart keeps a count that was set while the job was being stopped', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...web(1), 'drover.toml': '[defaults]\nkeep_count = ["app"]' });
  await killTask(w);
  await w.drover('retry --restart web');
  t.like((await w.drover('plan --json')).job('web').effect, { restart: 1, inPlace: 0 });
  const stop = (await w.proxy()).hold(({ method }) => method === 'DELETE');
  const sync = w.sync();
  await eventually(() => stop.hits > 0);
  await scale(w, 2);
  stop.lift();
  t.is((await sync).job('web').outcome, 'deployed');
  t.is(await count(w), 2);
});

test('a recheck of aborted canaries is refused', async (t) => {
  const w = await createWorld(t);
  const update = { canary: 1 };
  await w.deploy(web(1, { update }));
  await hasSucceeded(w, 0);
  await w.commit(web(2, { update }));
  await w.sync();
  await w.drover('abort web');
  t.is((await w.sync()).job('web').outcome, 'failed');
  t.regex((await w.drover('retry web --recheck')).stderr, /there is nothing to judge/);
});

test('a spec that has failed is not tried again while a group that it failed with is scaled to 0', async (t) => {
  const w = await createWorld(t);
  const files = (bad: boolean) => ({
    'web.nomad.hcl': good('web', {
      groups: [
        { bad, update: { auto_revert: true } },
        { name: 'spare', count: 0 },
      ],
    }),
    'api.nomad.hcl': idle('api', { version: Number(bad) }),
  });
  const toml = '[defaults]\nkeep_count = ["app", "spare"]\n[[jobs]]\npath = "web.nomad.hcl"\n';
  await w.deploy({ ...files(false), 'drover.toml': `${toml}[[jobs]]\npath = "api.nomad.hcl"\ndepends_on = ["web"]` });
  await hasSucceeded(w, 0);
  await w.commit(files(true));
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
  await scale(w, 0);
  t.is((await w.sync('--force')).job('web').outcome, 'waiting');
  t.regex((await w.drover('retry web')).stdout, /not submitted yet: group "app" is scaled to 0/);
  t.regex((await w.drover('status --json')).job('web').summary, /scale it up first/);
  t.is((await w.sync()).job('web').outcome, 'waiting');
  t.is((await w.eu.job('api')).Version, 0);
  await scale(w, 1);
  t.like((await w.sync()).job('web'), { outcome: 'rolled-back', version: 5 });
});

for (const first of ['retry', 'revert']) {
  test(`of a retry and a revert, the later one wins when the ${first} comes first`, async (t) => {
    const w = await createWorld(t);
    await w.deploy(web(1));
    await w.deploy(web(2));
    await killTask(w);
    const steps = [
      () => w.drover('retry --restart web'),
      () => w.eu.post('/v1/job/web/revert', { JobID: 'web', JobVersion: 0 }),
    ];
    for (const step of first === 'retry' ? steps : steps.reverse()) await step();
    t.is((await w.sync()).job('web').outcome, first === 'retry' ? 'rolled-back' : 'deployed');
    t.is(await liveVersion(w), first === 'retry' ? 1 : 2);
  });
}

test('a restart of canaries that await their checks is refused', async (t) => {
  const update = { canary: 1 };
  const w = await verifiedWorld(t, settings(undefined, 'timeout = "2s"'), { update });
  await hasSucceeded(w, 0);
  await w.commit(web(2, { update }));
  t.is((await w.sync()).job('web').outcome, 'timed-out');
  t.regex((await w.drover('retry web --restart')).stderr, /in place of every allocation/);
});

test('a change of a kept count is no way to try a failed spec at a count of 0', async (t) => {
  const w = await createWorld(t);
  await w.commit({ ...web(1, { bad: true }), 'drover.toml': '[defaults]\nkeep_count = ["app"]' });
  t.is((await w.sync()).job('web').outcome, 'failed');
  await scale(w, 0);
  await w.commit(web(1, { bad: true, count: 2 }));
  t.like((await w.sync()).job('web'), { outcome: 'waiting', needsPerson: true });
});

test('a retry is refused while a rollback is due, and gives way to a revert once that was given up', async (t) => {
  const w = await verifiedWorld(t, settings(undefined, 'timeout = "1m"'));
  await w.commit(await measured(2, 'NaN'));
  const sync = w.spawn('sync');
  await sync.until(async () => (await liveVersion(w)) === 2);
  await w.drover('suspend web');
  await sync.kill('SIGKILL');
  t.regex((await w.drover('plan')).output, /is verified for 1s, and can fail/);
  await w.commit(settings(ERRORS.replace(/query = .*/, 'query = "vector(1)"')));
  t.regex((await w.sync()).job('web').summary, /not rolled back while it is suspended/);
  for (const command of ['retry web --restart', 'abort web'])
    t.regex((await w.drover(command)).stderr, /is to be rolled back[^]*drover rollback/);

  await w.eu.run(web(3)['web.nomad.hcl']);
  await w.drover('resume web');
  t.regex((await w.sync()).job('web').summary, /someone else changed the job first/);
  t.is((await w.drover('retry web --restart')).code, 0);
  await w.eu.post('/v1/job/web/revert', { JobID: 'web', JobVersion: 0 });
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
  t.is(await liveVersion(w), 1);
});

test('a rollback that joins one under way cancels a retry', async (t) => {
  const w = await createWorld(t);
  const update = { canary: 1 };
  await w.deploy(web(1, { update }));
  await hasSucceeded(w, 0);
  await w.deploy({ ...web(2, { update }), 'drover.toml': '[defaults]\npromote_after = "1s"' });
  await w.commit({ 'drover.toml': '' });
  await w.eu.post('/v1/job/web/revert', { JobID: 'web', JobVersion: 0 });
  t.regex((await w.sync()).job('web').summary, /awaits "drover promote"/);
  t.is((await w.drover('retry web')).code, 0);
  await w.drover('rollback web');
  await w.drover('promote web');
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
  t.is(await liveVersion(w), 1);
});

test('a rollback of a job that is rolled back already cancels its retry', async (t) => {
  const w = await createWorld(t);
  await w.deploy(web(1));
  await w.deploy(web(2));
  await w.drover('rollback web');
  for (const flags of ['', ' --to v0']) {
    await w.drover('retry web --restart');
    t.regex((await w.drover(`rollback web${flags}`)).stderr, /its retry is now cancelled/);
  }
  t.like((await w.sync()).job('web'), { outcome: 'rolled-back', held: true });
  t.is(await liveVersion(w), 1);
});

test('wait follows the checks that begin when a job is scaled up from 0', async (t) => {
  const w = await verifiedWorld(t, settings(undefined, 'timeout = "2s"\nkeep_count = ["app"]'));
  await scale(w, 0);
  await w.deploy(web(2));
  t.is((await w.drover('wait')).code, 0);
  await scale(w, 1);
  t.is((await w.sync()).job('web').outcome, 'timed-out');
  t.is((await w.drover('wait --json')).job('web').outcome, 'timed-out');
});

for (const before of variants(['rolled-back', 'deployed'])) {
  test(`a rollback restores a ${before} job whose restart was killed after the stop`, async (t) => {
    const w = await createWorld(t);
    await w.deploy(web(1));
    await w.deploy(web(2));
    if (before === 'deployed') await killTask(w);
    else await w.drover('rollback web');
    t.is((await w.drover('retry --restart web')).code, 0);
    // What the killed pass leaves behind.
    await w.eu.stop('web');
    t.like((await w.drover('rollback web --json')).job('web'), { outcome: 'rolled-back', rolledBackTo: 0 });
    t.like((await w.sync()).job('web'), { outcome: 'rolled-back', held: true });
    t.is(await liveVersion(w), 1);
    t.is((await w.eu.running('web')).length, 1);
  });
}
