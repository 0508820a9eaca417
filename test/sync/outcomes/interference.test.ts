import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import test, { type ExecutionContext } from 'ava';
import {
  createWorld,
  EVENT_STREAM,
  gated,
  good,
  idle,
  type JobOptions,
  type NomadApi,
  REGISTER,
} from '../../support/index.ts';
import { defaults, deploymentIs, expectOutcome, untilDeployment } from '../expect.ts';
import { variants } from '../../support/quick.ts';

/** A world with a committed job whose rollout lasts until `open()`. */
async function slowRollout(t: ExecutionContext, options: JobOptions = {}) {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  await w.commit({ 'web.nomad.hcl': good('web', { ...gated(gate), ...options }) });
  const start = async () => {
    const sync = w.spawn('sync --json');
    await sync.until(() => deploymentIs(w.eu, 'web', 0, 'running'));
    return sync;
  };
  return { w, start, open: () => writeFileSync(gate, '') };
}

const meddling: Record<string, (api: NomadApi) => Promise<unknown>> = {
  'registers another version of': (api) => api.run(good('web', { version: 'by hand' })),
  stops: (api) => api.stop('web'),
  purges: (api) => api.purge('web'),
};
for (const [does, meddle] of Object.entries(meddling)) {
  test(`a rollout is superseded when someone ${does} the job`, async (t) => {
    const { w, start } = await slowRollout(t);
    const proxy = await w.proxy();
    const sync = await start();
    await meddle(w.eu);
    expectOutcome(t, await sync.done, 'web', 'superseded');
    t.is(proxy.count(REGISTER), 1);
  });
}

test('a rollout that does not end is timed-out, and corrected once it does', async (t) => {
  const { w, open } = await slowRollout(t);
  const remote = await w.publish();
  const sha = await w.commit(defaults('timeout = "2s"'));
  expectOutcome(t, await w.sync(), 'web', 'timed-out');
  t.is((await remote.status(sha))?.state, 'failure');

  open();
  await untilDeployment(w.eu, 'web', 0, 'successful');
  t.like(expectOutcome(t, await w.sync(), 'web', 'deployed', 'unchanged'), { version: 0 });
  t.is((await remote.status(sha))?.state, 'success');
});

for (const [outcome, status] of variants([
  ['deployed', 'successful'],
  ['failed', 'failed'],
] as const)) {
  test(`a rollout that ends ${outcome} while Nomad is cut off for 3 s gets that outcome`, async (t) => {
    const { w, start, open } = await slowRollout(t, { bad: outcome === 'failed' });
    const proxy = await w.proxy();
    const sync = await start();
    const outage = proxy.outage();
    open();
    await Promise.all([sleep(3000), untilDeployment(w.eu, 'web', 0, status)]);
    outage.lift();
    expectOutcome(t, await sync.done, 'web', outcome);
    t.is((await w.eu.job('web')).Version, 0);
  });

  test(`a second sync that starts mid-rollout also reports ${outcome}`, async (t) => {
    const { w, start, open } = await slowRollout(t, { bad: outcome === 'failed' });
    const first = await start();
    const proxy = await w.proxy();
    const second = w.spawn('sync --json');
    await second.until(() => proxy.count(/deployment/));
    open();
    expectOutcome(t, await first.done, 'web', outcome);
    expectOutcome(t, await second.done, 'web', outcome);
    t.is(proxy.count(REGISTER), 0);
  });
}

test('a register whose reply is lost makes one version and gets the true outcome', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad.hcl': good('web') });
  await w.commit({ 'web.nomad.hcl': good('web', { version: 2 }) });
  const lost = (await w.proxy()).loseReply(REGISTER, 1);
  t.like(expectOutcome(t, await w.sync(), 'web', 'deployed'), { version: 1 });
  t.is(lost.hits, 1);
  t.like(await w.eu.deployment('web'), { JobVersion: 1, Status: 'successful' });
});

test('a forbidden register is unknown, not retried and not held', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': good('web') } });
  (await w.proxy()).answer(REGISTER, 403, 'Permission denied', 1);
  t.like(expectOutcome(t, await w.sync(), 'web', 'unknown'), { held: false });
  t.is(await w.eu.job('web'), undefined);
  expectOutcome(t, await w.sync(), 'web', 'deployed');
});

for (const stream of ['refused', 'silent']) {
  test(`a rollout is followed by polling when the event stream is ${stream}`, async (t) => {
    const { w, start, open } = await slowRollout(t);
    const proxy = await w.proxy();
    const fault =
      stream === 'refused'
        ? proxy.answer(EVENT_STREAM, 403, 'Permission denied')
        : proxy.add(EVENT_STREAM, ({ response }) => response.flushHeaders());
    const sync = await start();
    await sync.until(() => fault.hits);
    open();
    expectOutcome(t, await sync.done, 'web', 'deployed');
  });
}

/** A deployment that succeeds changes the same mark, and can do so just after the next register. */
async function undoRegister(api: NomadApi): Promise<void> {
  const { Stable } = (await api.get('/v1/job/web/versions')).Versions.at(-1);
  await api.post('/v1/job/web/stable', { JobID: 'web', JobVersion: 0, Stable: !Stable });
}
const liveRevision = async (api: NomadApi) => (await api.job('web')).TaskGroups[0].Tasks[0].Env.VERSION;

test('a register that Nomad undoes at once is made again, and the old version does not pass for it', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad.hcl': idle('web', { version: 'old' }) });
  await w.commit({ 'web.nomad.hcl': idle('web', { version: 'new' }) });
  const reply = (await w.proxy()).holdReply(REGISTER, 1);
  const sync = w.spawn('sync --json');
  await sync.until(async () => (await liveRevision(w.eu)) === 'new');
  await undoRegister(w.eu);
  t.is(await liveRevision(w.eu), 'old');
  reply.lift();
  expectOutcome(t, await sync.done, 'web', 'deployed');
  t.is(await liveRevision(w.eu), 'new');
});

for (const next of ['nothing follows', 'another version takes its number']) {
  test(`a version that Nomad undoes during its rollout is superseded, if ${next}`, async (t) => {
    const w = await createWorld(t);
    await w.deploy({ 'web.nomad.hcl': good('web') });
    await w.commit({ 'web.nomad.hcl': good('web', gated(join(w.tmp, 'never'))) });
    const sync = w.spawn('sync --json');
    await sync.waitFor(/healthy/);
    sync.child.kill('SIGSTOP');
    await undoRegister(w.eu);
    if (next !== 'nothing follows') await w.eu.run(good('web', { version: 'by hand' }));
    t.is((await w.eu.job('web')).Version, next === 'nothing follows' ? 0 : 1);
    sync.child.kill('SIGCONT');
    expectOutcome(t, await sync.done, 'web', 'superseded');
  });
}
