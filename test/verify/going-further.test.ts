// Going back from a job that has already been rolled back, held or pruned.
import test from 'ava';
import { startGitHub } from '../support/forges/index.ts';
import { createWorld, filePrometheus, idle, type World } from '../support/index.ts';
import { hasSucceeded, liveVersion, plainWeb, settings, web } from './support.ts';
import { slowTest, variants } from '../support/quick.ts';

const revert = (w: World, JobVersion: number) => w.eu.post('/v1/job/web/revert', { JobID: 'web', JobVersion });

/** Versions 1 and 2 have run under no checks, and the second serves `errors`. */
async function twoVersions(t, errors: number) {
  const [w, github] = [await createWorld(t), await startGitHub(t)];
  Object.assign(w.env, github.env, { DROVER_PROMETHEUS_URL: (await filePrometheus()).address });
  await w.deploy(await web(1, 0));
  const second = await w.commit(await web(2, errors));
  await w.sync();
  return { w, stateOfSecond: () => github.status(second)?.state };
}

const NEXT_STEPS = {
  'a sync and a commit': async (w: World) => {
    await w.sync();
    await w.commit(await web(4, 1));
  },
  'a commit': async (w: World) => w.commit(await web(4, 1)),
  'a retry': (w: World) => w.drover('retry web'),
};

for (const [what, step] of variants(Object.entries(NEXT_STEPS))) {
  test(`a revert past the version that a rollback restored counts, with ${what} after it`, async (t) => {
    const { w, stateOfSecond } = await twoVersions(t, 0);
    await w.commit({ ...settings(), ...(await web(3, 1)) });
    t.is((await w.sync()).job('web').rolledBackTo, 1);
    await revert(w, 0);
    await hasSucceeded(w, 4);
    await step(w);
    t.is((await w.sync()).job('web').outcome, 'rolled-back');
    t.deepEqual([await liveVersion(w), stateOfSecond()], [1, 'failure']);
  });
}

test('going back past a version that a later check failed turns its commit red', async (t) => {
  const { w, stateOfSecond } = await twoVersions(t, 1);
  for (const files of [settings(), await web(3, 1)]) {
    await w.commit(files);
    t.is((await w.sync()).job('web').outcome, 'failed');
  }
  t.is(stateOfSecond(), 'success');
  t.is((await w.drover('rollback web')).code, 0);
  t.deepEqual([await liveVersion(w), stateOfSecond()], [1, 'failure']);
});

test('a revert to a version from before a prune is not healed', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...plainWeb(1), 'other.nomad.hcl': idle('other'), 'drover.toml': 'name = "shop"\nprune = true' });
  await w.deploy({ 'web.nomad.hcl': null });
  await w.deploy(plainWeb(2));
  await revert(w, 0);
  t.regex((await w.sync()).job('web').summary, /^reverted to v0, which is no good version/);
  t.is(await liveVersion(w), 1);
});

for (const between of [[], [5]]) {
  slowTest(
    `a second rollback to the same spec is not taken for a revert, with ${between.length} versions between`,
    async (t) => {
      const [w, github] = [await createWorld(t), await startGitHub(t)];
      Object.assign(w.env, github.env, { DROVER_PROMETHEUS_URL: (await filePrometheus()).address });
      const push = async (version: number, errors: number) => {
        const sha = await w.commit({
          ...settings(),
          ...(await web(version, errors, { update: { auto_revert: true } })),
        });
        await w.sync();
        return sha;
      };
      await push(1, 0);
      await push(2, 1);
      const green: string[] = [];
      for (const version of [...between, 1]) green.push(await push(version, 0));
      const last = await push(3, 1);
      t.regex((await w.sync()).job('web').summary, /^failed but rolled back to v\d: check "errors"/);
      t.regex(github.status(last)!.description, /check "errors"/);
      for (const sha of green) t.is(github.status(sha)?.state, 'success');
    },
  );
}
