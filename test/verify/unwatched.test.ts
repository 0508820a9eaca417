// Crashes while Drover is not looking, and what is left of them once Nomad has collected the allocations.
import test from 'ava';
import { eventually, type World } from '../support/index.ts';
import { slowTest } from '../support/quick.ts';
import { hasSucceeded } from './support.ts';
import { CANARY, collect, interrupted, RESCHEDULED, runningAt, SLOW, verifiedFor } from './unwatched.ts';

const LEFT_DOWN = { reschedule: { attempts: 0, unlimited: false } };

const isReplaced = (w: World, id: string) =>
  eventually(async () =>
    (await w.eu.allocations('web')).some(
      (one) => one.ClientStatus === 'running' && JSON.stringify(one.RescheduleTracker ?? '').includes(id),
    ),
  );

slowTest('a collected crash counts by the allocation that replaced it', async (t) => {
  const w = await interrupted(t, RESCHEDULED);
  const id = await runningAt(w, 1);
  await w.eu.crash(id);
  await isReplaced(w, id);
  await collect(w, id);
  // That takes the crash out of Nomad's count of failures too.
  await w.eu.put('/v1/system/reconcile/summaries');
  t.regex((await w.sync()).job('web').summary, /rolled back to v0.*was rescheduled/);
});

for (const then of ['scaled', 'left down']) {
  (then === 'scaled' ? test : slowTest)(
    `a collected crash with no replacement counts, if the job is ${then}`,
    async (t) => {
      const w = await interrupted(t, LEFT_DOWN);
      const id = await runningAt(w, 1);
      await w.eu.crash(id);
      await collect(w, id);
      if (then === 'scaled') await w.eu.scale('web', 'app', 2);
      t.regex((await w.sync()).job('web').summary, /rolled back to v0.*has since collected it/);
    },
  );
}

for (const evidence of ['kept', 'collected']) {
  slowTest(
    `a crash after Nomad's verdict and before Drover's first look counts, with its allocation ${evidence}`,
    async (t) => {
      const options = {
        ...RESCHEDULED,
        update: SLOW,
      };
      const w = await interrupted(t, options, { time: '1s', isEarly: true });
      await hasSucceeded(w, 1);
      const id = await runningAt(w, 1);
      await w.eu.crash(id);
      await isReplaced(w, id);
      if (evidence === 'collected') await collect(w, id);
      // A collection can take the deployment too, and with it the proof that the version had been healthy.
      t.regex((await w.sync()).job('web').outcome, evidence === 'kept' ? /^rolled-back$/ : /^(rolled-back|unknown)$/);
    },
  );
}

slowTest('good canaries are promoted though the old version crashes, and is replaced by the new', async (t) => {
  const w = await interrupted(t, CANARY, { time: '10s' });
  const id = await runningAt(w, 0);
  await w.eu.crash(id);
  await collect(w, id);
  await isReplaced(w, id);
  t.is((await w.sync()).job('web').outcome, 'deployed');
});

slowTest('a collected failure that may have been a canary is unknown, and undoes nothing', async (t) => {
  const w = await interrupted(t, CANARY);
  const [old, canary] = [await runningAt(w, 0), await runningAt(w, 1)];
  await w.eu.crash(old);
  await w.eu.post(`/v1/allocation/${canary}/stop`, {});
  await collect(w, old, canary);
  t.like((await w.sync()).job('web'), { outcome: 'unknown', version: 1 });
  t.is((await w.eu.job('web')).Version, 1);
  await w.commit(verifiedFor('1s'));
  await eventually(async () => (await w.drover('retry --recheck web')).code === 0);
  await eventually(async () => ['deployed', 'awaiting-promotion'].includes((await w.sync()).job('web').outcome));
});

slowTest('verification begins again if its allocation was stopped and collected unseen', async (t) => {
  const w = await interrupted(t, RESCHEDULED);
  const since = async () => {
    const { Path } = (await w.eu.variables()).find((one) => one.Path.startsWith('drover/jobs/'))!;
    return JSON.parse((await w.eu.get(`/v1/var/${Path}`)).Items.json).rollout.verification.window?.since;
  };
  const [id, before] = [await runningAt(w, 1), await since()];
  await w.eu.post(`/v1/allocation/${id}/stop`, {});
  await collect(w, id);
  const sync = w.spawn('sync');
  await sync.until(async () => (await since()) > before);
  t.regex((await w.drover('status')).stdout, /v1 is being verified/);
});

const HIDDEN_BY = {
  'a scale': async (w: World, id: string) => {
    await isReplaced(w, id);
    await w.eu.scale('web', 'app', 3);
    await collect(w, id);
  },
  'a collection': async (w: World, id: string) => {
    await collect(w, id);
    await w.eu.post('/v1/job/web/evaluate', { JobID: 'web' });
  },
};

for (const [what, hide] of Object.entries(HIDDEN_BY)) {
  slowTest(`a crash before Drover's first look is not green after ${what}`, async (t) => {
    const options = { ...(what === 'a scale' ? RESCHEDULED : LEFT_DOWN), update: SLOW };
    const w = await interrupted(t, options, { time: '1s', isEarly: true });
    await hasSucceeded(w, 1);
    const id = await runningAt(w, 1);
    await w.eu.crash(id);
    await hide(w, id);
    const { outcome, summary } = (await w.sync()).job('web');
    t.regex(`${outcome} ${summary}`, /^unknown a task crashed unseen/);
    t.is((await w.sync()).job('web').outcome, 'unknown');
    t.is((await w.drover('rollback web')).code, 0);
  });
}

slowTest("a canary that has failed before Drover's first look is rolled back at once", async (t) => {
  const w = await interrupted(t, { ...LEFT_DOWN, update: { ...SLOW, canary: 1 } }, { isEarly: true });
  await eventually(async () =>
    (await w.eu.allocations('web')).some((one) => one.JobVersion === 1 && one.DeploymentStatus?.Healthy),
  );
  await w.eu.crash(await runningAt(w, 1));
  await eventually(async () => (await w.eu.allocations('web')).some((one) => one.ClientStatus === 'failed'));
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
});

slowTest(
  "a rise in Nomad's count of failures is not blamed on a version whose allocations all still run",
  async (t) => {
    const w = await interrupted(t, RESCHEDULED, { time: '8s' });
    // As when the old version fails while it shuts down, and is collected.
    (await w.proxy()).rewrite(/^GET \/v1\/job\/web\/summary/, (body) => body.replace('"Failed":0', '"Failed":1'));
    t.is((await w.sync()).job('web').outcome, 'deployed');
  },
);

slowTest('a recheck is refused while no canary runs', async (t) => {
  const w = await interrupted(t, { ...LEFT_DOWN, update: { canary: 1 } });
  const id = await runningAt(w, 1);
  // Or Nomad might replace it.
  for (const { ID } of await w.eu.get('/v1/nodes'))
    await w.eu.post(`/v1/node/${ID}/eligibility`, { Eligibility: 'ineligible' });
  await w.eu.crash(id);
  await collect(w, id);
  t.is((await w.sync()).job('web').outcome, 'unknown');
  t.regex((await w.drover('retry --recheck web')).stderr, /no canary of .* runs/);
});

slowTest('a restart that a person asks for is no crash', async (t) => {
  const w = await interrupted(t, RESCHEDULED, { time: '10s' });
  await w.eu.post(`/v1/client/allocation/${await runningAt(w, 1)}/restart`, {});
  t.is((await w.sync()).job('web').outcome, 'deployed');
});
