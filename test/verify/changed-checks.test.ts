// A later commit changes the checks of a version that is still being verified.
import test from 'ava';
import { startGitHub } from '../support/forges/index.ts';
import { eventually, startOperator } from '../support/index.ts';
import { ERRORS, liveVersion, settings, verifiedWorld, web } from './support.ts';
import { slowTest, variants } from '../support/quick.ts';

const MISSPELT = settings(ERRORS.replace('error_ratio', 'misspelt'), 'timeout = "4s"');
const NEW_CHECKS = { mends: settings(ERRORS.replace('0.1', '5')), removes: { 'drover.toml': '' } };

for (const [what, toml] of variants(Object.entries(NEW_CHECKS))) {
  test(`a commit that ${what} a check has the verdict, and the one that timed out stays red`, async (t) => {
    const w = await verifiedWorld(t, MISSPELT);
    const github = await startGitHub(t);
    Object.assign(w.env, github.env);
    const sha = await w.commit(await web(2, 1));
    await eventually(async () => (await w.sync()).job('web').summary.includes('not verified'));
    const fix = await w.commit(toml);
    t.is((await w.sync()).job('web').outcome, 'deployed');
    await w.sync();
    t.deepEqual(
      [...new Set(github.statuses(fix).map(({ state }) => state))].filter((one) => one !== 'pending'),
      ['success'],
    );
    t.false(github.statuses(sha).some(({ state }) => state === 'success'));
    t.like(await w.drover(`wait --json --commit ${sha}`), { code: 3, json: { jobs: [{ outcome: 'timed-out' }] } });
  });
}

for (const isSameSpec of variants([true, false])) {
  test(`an operator does not pass a commit by the checks of a later one with ${isSameSpec ? 'the same' : 'another'} spec`, async (t) => {
    const w = await verifiedWorld(t, settings(ERRORS.replace('error_ratio', 'misspelt')));
    const remote = await w.publish();
    const sha = await w.commit(await web(2, 1));
    const operator = await startOperator(w, `--interval 1s --repo ${remote.cloneUrl}`);
    await eventually(async () => /is being verified/.test((await w.drover('status')).stdout));
    if (!isSameSpec) await w.drover('suspend web');
    const later = await w.commit({ 'drover.toml': '', ...(!isSameSpec && (await web(3, 0))) });
    if (isSameSpec) await operator.until(async () => (await remote.status(later))?.state === 'success');
    else {
      await eventually(async () => /rollout is not over/.test((await w.drover('status')).stderr));
      await w.drover('resume web');
      await operator.until(async () => (await remote.status(later))?.state === 'success');
    }
    t.like(await w.drover(`wait --json --commit ${sha}`), { code: 3, json: { jobs: [{ outcome: 'superseded' }] } });
    t.not((await remote.status(sha))?.state, 'success');
  });
}

const asking = (query: string, length: string) => ({
  'drover.toml': settings(ERRORS.replace(/query = .*/, `query = "${query}"`), 'timeout = "5m"')['drover.toml'].replace(
    'verify_for = "1s"',
    `verify_for = "${length}"`,
  ),
});

const isVerified = async (w) => /is being verified/.test((await w.drover('status')).stdout);

for (const [what, update] of variants(Object.entries({ canaries: { canary: 1 }, 'no canaries': {} }))) {
  test(`a sync gives way to the checks of a newer commit, with ${what}`, async (t) => {
    const w = await verifiedWorld(t, asking('vector(0)', '10m'), { update });
    await w.commit(await web(2, 0, { update }));
    const older = w.spawn('sync --json');
    await eventually(() => isVerified(w));
    await w.commit(asking('vector(1)', '1s'));
    t.is((await w.sync()).job('web').outcome, 'rolled-back');
    t.is((await older.done).job('web').outcome, 'superseded');
    t.is(await liveVersion(w), 1);
  });
}

const ENDLESS = asking('vector(0)', '10m');
const NEWER = {
  'passes other checks': [asking('vector(0.05)', '1s')],
  'fails other checks': [asking('vector(1)', '1s')],
  'has no checks': [{ 'drover.toml': '' }],
  'has no checks, and is reverted': [{ 'drover.toml': '' }, ENDLESS],
};

for (const [what, commits] of variants(Object.entries(NEWER))) {
  test(`a sync that was frozen takes no verdict from a newer commit that ${what}`, async (t) => {
    const w = await verifiedWorld(t, ENDLESS);
    const github = await startGitHub(t);
    Object.assign(w.env, github.env);
    const sha = await w.commit(await web(2, 0));
    const older = w.spawn('sync --json');
    await eventually(() => isVerified(w));
    older.kill('SIGSTOP');
    for (const files of commits) {
      await w.commit(files);
      const newer = w.spawn('sync');
      await (files === ENDLESS ? newer.until(() => isVerified(w)).then(() => newer.kill('SIGKILL')) : newer.done);
    }
    older.kill('SIGCONT');
    t.is((await older.done).job('web').outcome, 'superseded');
    t.false(github.statuses(sha).some(({ state }) => state === 'success' || state === 'failure'));
  });
}

slowTest('a commit whose canaries had passed is not blamed for the check of a later one', async (t) => {
  const update = { canary: 1 };
  const w = await verifiedWorld(t, asking('vector(0)', '10s'), { update });
  const sha = await w.commit(await web(2, 0, { update }));
  const operator = await startOperator(w, '--interval 1s');
  await eventually(async () => (await liveVersion(w)) === 2);
  await w.drover('suspend web');
  await operator.job('web', { outcome: 'awaiting-promotion' });
  await eventually(async () => /awaiting-promotion/.test((await w.drover('wait')).stdout));
  await w.commit(asking('vector(1)', '1s'));
  await eventually(async () => /going back/.test((await w.drover('history web')).stdout));
  await w.drover('resume web');
  await operator.job('web', { outcome: 'rolled-back' });
  await eventually(
    async () => (await w.drover(`wait --json --commit ${sha}`)).job('web').outcome !== 'awaiting-promotion',
  );
  t.is((await w.drover(`wait --json --commit ${sha}`)).job('web').outcome, 'superseded');
});

test('a spec that fails a new check is no longer one to go back to, however well it once did', async (t) => {
  const w = await verifiedWorld(t, asking('vector(1)', '1s'));
  for (const [version, outcome] of [
    [2, 'rolled-back'],
    [1, 'failed'],
  ] as const) {
    await w.commit(await web(version, 0));
    t.is((await w.sync()).job('web').outcome, outcome);
  }
  await w.deploy({ ...settings(), ...(await web(3, 0)) });
  t.is((await w.drover('rollback web')).code, 1);
  t.is(await liveVersion(w), 3);
});
