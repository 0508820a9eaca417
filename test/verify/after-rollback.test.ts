// What comes after a failed check: the fix of the check, the revert in Git, and trouble with the restored version.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { startGitHub } from '../support/forges/index.ts';
import { bad, createWorld, eventually, filePrometheus, gated, good, startOperator } from '../support/index.ts';
import { count, ERRORS, hasSucceeded, liveVersion, plainWeb, settings, verifiedWorld, web } from './support.ts';
import { slowTest, variants } from '../support/quick.ts';

const ALWAYS_BAD = ERRORS.replace(/query = .*/, 'query = "vector(1)"');

/** Has version 2 promoted by hand, with its checks still open. */
async function leaveUnverified(w, update) {
  await w.commit(plainWeb(2, { update }));
  const sync = w.spawn('sync');
  await eventually(() => w.drover('promote web').then(({ code }) => code === 0));
  await hasSucceeded(w, 1);
  sync.kill('SIGKILL');
}

test('a Git revert to the restored version is not verified again, so it cannot go back further', async (t) => {
  const options = { update: { auto_revert: true } };
  const w = await verifiedWorld(t, settings(), options);
  const second = await web(2, 0, options);
  await w.deploy(second);
  await w.commit(await web(3, 1, options));
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
  await w.commit(second);
  t.notRegex((await w.drover('plan')).stdout, /verified/);
  t.is((await w.sync()).code, 0);
  t.is(await liveVersion(w), 2);
  t.true((await w.eu.job('web')).TaskGroups[0].Update.AutoRevert);
});

const INTERRUPTED = {
  'it is rolled back': { update: { auto_revert: true, min_healthy_time: '2s' }, at: 3 },
  'its canaries are verified': { update: { canary: 1 }, at: 2 },
};

const REVERTS = {
  'is not verified again': { checks: ERRORS, outcome: 'deployed', summary: /not verified again/ },
  'must pass checks that it changes': { checks: ALWAYS_BAD, outcome: 'failed', summary: /check "errors": it read 1/ },
};

for (const [when, { update, at }] of variants(Object.entries(INTERRUPTED))) {
  for (const [what, { checks, outcome, summary }] of Object.entries(REVERTS)) {
    test(`a Git revert of a version while ${when} ${what}, and goes no further back`, async (t) => {
      const w = await verifiedWorld(t, settings(), { update });
      const second = await web(2, 0, { update });
      await w.deploy(second);
      await w.commit(await web(3, 1, { update }));
      const sync = w.spawn('sync');
      await eventually(async () => (await w.eu.job('web')).Version >= at);
      sync.kill('SIGKILL');
      await w.commit({ ...second, ...settings(checks) });
      const result = (await w.sync()).job('web');
      t.is(result.outcome, outcome);
      t.regex(result.summary, summary);
      t.is(await liveVersion(w), 2);
    });
  }
}

test('Git going back to a version from before there were checks has it verified, and promoted if it passes', async (t) => {
  const update = { canary: 1 };
  const w = await verifiedWorld(t, settings(ERRORS, 'timeout = "30s"'), { update });
  await leaveUnverified(w, update);
  t.regex((await w.deploy(await web(1, 0, { update }))).job('web').summary, /, and verified/);
});

slowTest(
  'Git going back to the last good version has its canaries promoted, and a later return is verified',
  async (t) => {
    const update = { canary: 1 };
    const w = await verifiedWorld(t, settings(ERRORS, 'timeout = "30s"'), { update });
    await w.sync();
    await leaveUnverified(w, update);
    const first = await web(1, 0, { update });
    await w.deploy(first);
    t.regex((await w.drover('history web')).stdout, /canaries promoted, as this version was good before/);
    await w.deploy(await web(3, 0, { update }));
    await w.commit(first);
    t.regex((await w.sync()).job('web').summary, /and verified/);
  },
);

test('a count is all there is to undo, though a rollback has turned auto_revert off', async (t) => {
  const update = { auto_revert: true };
  const w = await verifiedWorld(t, settings(ALWAYS_BAD), { update });
  for (const change of [await web(2, 0, { update }), await web(1, 0, { update, count: 2 })]) {
    await w.commit(change);
    t.is((await w.sync()).job('web').outcome, 'rolled-back');
  }
  t.is(await count(w), 1);
});

test('a restored version that goes down is failed, also for wait', async (t) => {
  const w = await createWorld(t);
  const crash = join(w.tmp, 'crash');
  await w.deploy(plainWeb(1, { script: `while [ ! -e ${crash} ]; do sleep 0.2; done; exit 1` }));
  await w.deploy(plainWeb(2));
  t.is((await w.drover('rollback web')).code, 0);
  t.is((await w.sync()).job('web').outcome, 'rolled-back');
  writeFileSync(crash, '');
  await eventually(async () => (await w.sync()).job('web').outcome === 'failed');
  const { code, stdout } = await w.drover('wait');
  t.is(code, 3);
  t.regex(stdout, /failed .*the restored version is down now; before that: rolled back to v0/);
});

for (const update of variants([{}, { auto_revert: true }])) {
  test(`a Git revert after a failed rollback says what starts the job again, with ${JSON.stringify(update)}`, async (t) => {
    const w = await createWorld(t);
    const crash = join(w.tmp, 'crash');
    const first = plainWeb(1, { script: `[ -e ${crash} ] && exit 1; exec sleep 600`, update });
    await w.deploy(first);
    await w.deploy(plainWeb(2, { update }));
    writeFileSync(crash, '');
    t.is((await w.drover('rollback web')).code, 3);
    rmSync(crash);
    await w.commit(first);
    t.regex((await w.sync()).job('web').summary, /drover retry --restart/);
    t.is((await w.drover('retry --restart web')).code, 0);
    t.is((await w.sync()).job('web').outcome, 'deployed');
  });
}

test('the fix of a malformed query is judged by its own query', async (t) => {
  const w = await verifiedWorld(t, settings(ERRORS.replace('error_ratio{', 'max(error_ratio{')));
  const remote = await w.publish();
  await w.commit(await web(2, 0));
  const operator = await startOperator(w, '--interval 1s');
  await operator.job('web', { outcome: 'invalid' });
  const sha = await w.commit(settings());
  const states = new Set<string | undefined>();
  await operator.until(async () => states.add((await remote.status(sha))?.state).has('success'));
  t.false(states.has('failure'));
});

test('canaries that have failed their check are not promoted', async (t) => {
  const options = { update: { canary: 1 } };
  const w = await verifiedWorld(t, settings(), options);
  const ratio = join(w.tmp, 'ratio');
  const script = `while [ ! -e ${ratio} ]; do sleep 0.2; done; ${(await filePrometheus()).publish('error_ratio', 1)}; exec sleep 600`;
  await w.commit(plainWeb(2, { ...options, script }));
  const operator = await startOperator(w, '--interval 1s');
  await eventually(async () => (await liveVersion(w)) === 2);
  await w.drover('suspend web');
  await operator.passes(2);
  writeFileSync(ratio, '');
  await eventually(async () => /going back/.test((await w.drover('history web')).stdout));
  t.like(await w.drover('promote web'), { code: 1 });
  t.false((await w.eu.deployment('web')).TaskGroups.app.Promoted);
});

test('a rollout that Nomad undid while no Drover ran has failed, though the fix comes before any pass', async (t) => {
  const w = await createWorld(t);
  const github = await startGitHub(t);
  Object.assign(w.env, github.env);
  const [update, gate] = [{ auto_revert: true }, `${w.tmp}/gate`];
  await w.deploy({ 'web.nomad.hcl': good('web', { update }) });
  const sha = await w.commit({ 'web.nomad.hcl': bad('web', { version: 2, update, ...gated(gate) }) });
  const sync = w.spawn('sync');
  await eventually(async () => (await w.drover('status --json')).job('web').version === 1);
  await sync.kill('SIGKILL');
  writeFileSync(gate, '');
  await hasSucceeded(w, 2);
  await w.deploy({ 'web.nomad.hcl': good('web', { version: 3 }) });
  t.regex((await w.drover('history web')).stdout, /v1 failed, and Nomad went back/);
  t.is(github.status(sha)?.state, 'failure');
});
