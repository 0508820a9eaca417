// A job that is purged or collected has lost its versions, and one of them may have been a revert.
import test from 'ava';
import { createWorld, eventually, idle, privateNomad, type World } from '../support/index.ts';
import { slowTest } from '../support/quick.ts';
import { idleWeb, liveVersion, plainWeb as web } from './support.ts';

const collect = (w: World) =>
  eventually(async () => {
    await w.eu.put('/v1/system/gc');
    return !(await w.eu.job('web')) && (await w.eu.get('/v1/job/web/evaluations')).length === 0;
  });

/** Nomad keeps its last 100 events. */
async function crowdOutEvents(w: World) {
  await w.eu.run(idle('other'));
  const Job = await w.eu.job('other');
  for (let round = 0; round < 110; round++)
    await w.eu.post('/v1/jobs', { Job: { ...Job, Meta: { round: `${round}` } } });
}

async function deployedTwice(t, files: typeof idleWeb = idleWeb): Promise<World> {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  for (const version of [1, 2]) await w.deploy(files(version));
  return w;
}

test('a job that is gone without a trace may have been reverted, and is healed only by force', async (t) => {
  const w = await deployedTwice(t);
  await w.eu.post('/v1/job/web/revert', { JobID: 'web', JobVersion: 0 });
  await w.eu.stop('web');
  await collect(w);
  await crowdOutEvents(w);
  const result = await w.sync();
  t.is(result.job('web').outcome, 'unknown', result.output);
  t.regex(result.job('web').summary, /no longer shows whether someone had reverted it; "drover retry"/);
  t.falsy(await w.eu.job('web'));
  t.is((await w.drover('sync --force --json')).job('web').outcome, 'deployed');
});

slowTest('the record remembers that a suspended job was collected as Git has it', async (t) => {
  const w = await deployedTwice(t);
  await w.drover('suspend web');
  await crowdOutEvents(w);
  // A stop can also be a register.
  await w.eu.post('/v1/jobs', { Job: { ...(await w.eu.job('web')), Stop: true } });
  await collect(w);
  t.not((await w.sync()).job('web').outcome, 'unknown');
  await crowdOutEvents(w);
  await w.drover('resume web');
  t.is((await w.sync()).job('web').outcome, 'deployed');
});

slowTest('a purge is healed on a busy cluster, long after the evaluation of the rollout is gone', async (t) => {
  const w = await deployedTwice(t, web);
  const [id] = await w.eu.running('web');
  await w.eu.post(`/v1/allocation/${id}/stop`, {});
  await eventually(async () => (await w.eu.running('web')).some((one) => one !== id));
  await crowdOutEvents(w);
  await w.eu.purge('web');
  (await w.proxy()).answer(/GET \/v1\/job\/web\/evaluations/, 200, '[]', 1);
  t.is((await w.sync()).job('web').outcome, 'deployed');
});

slowTest(
  'a job with no earlier version is healed without a trace, and on_drift = "report" still reports',
  async (t) => {
    const w = await createWorld(t, { nomad: await privateNomad(t) });
    await w.deploy({ 'api.nomad.hcl': idle('api'), ...idleWeb(1) });
    await w.deploy({ ...idleWeb(2), 'drover.toml': '[[jobs]]\npath = "web.nomad.hcl"\non_drift = "report"' });
    for (const id of ['api', 'web']) await w.eu.purge(id);
    await collect(w);
    await crowdOutEvents(w);
    const result = await w.sync();
    t.deepEqual([result.job('api').outcome, result.job('web').outcome], ['deployed', 'drifted']);
  },
);

for (const [by, outcome] of [
  [[1], 'rolled-back'],
  [[1, 9], 'failed'],
  [[9], 'deployed'],
] as const) {
  slowTest(`after a purge, running version ${by.join(' and then ')} by hand ends ${outcome}`, async (t) => {
    const w = await createWorld(t);
    for (const version of [1, 2]) await w.deploy(idleWeb(version));
    await w.eu.purge('web');
    for (const version of by) await w.eu.run(idle('web', { version }));
    t.is((await w.sync()).job('web').outcome, outcome);
    t.is((await w.sync()).job('web').outcome, outcome === 'deployed' ? 'unchanged' : outcome);
    t.is(await liveVersion(w), outcome === 'deployed' ? 2 : by.at(-1));
  });
}

slowTest('a revert is not hidden by a purge and a namesake', async (t) => {
  const w = await createWorld(t);
  for (const version of [1, 2]) await w.deploy(idleWeb(version));
  await w.eu.post('/v1/job/web/revert', { JobID: 'web', JobVersion: 0 });
  await w.eu.purge('web');
  await w.eu.run(idle('web', { version: 9 }));
  t.regex((await w.sync()).job('web').summary, /perhaps by a revert, and then purged/);
  t.is(await liveVersion(w), 9);
});
