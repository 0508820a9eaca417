// A verification whose job the newest commit no longer gives.
import test from 'ava';
import { eventually, filePrometheus, idle, startOperator } from '../support/index.ts';
import { slowTest } from '../support/quick.ts';
import { ERRORS, liveVersion, settings, verifiedWorld, web } from './support.ts';
import { runningAt } from './unwatched.ts';

const BROKEN = { 'web.nomad.hcl': 'job "web" {\noops {\n' };

/** Version 2 is being verified, and has no reading yet that counts. */
async function beingVerified(t, start, toml = settings(), options = {}) {
  const w = await verifiedWorld(t, toml, options);
  const sha = await w.commit({ ...(await web(2, 'NaN', options)), 'other.nomad.hcl': idle('other') });
  const process = await start(w);
  await eventually(async () => /is being verified/.test((await w.drover('status')).stdout));
  const read = async (ratio: number) => (await filePrometheus()).override(await runningAt(w, 1), ratio);
  return { w, sha, process, read };
}

async function killed(t, toml?) {
  const found = await beingVerified(t, (w) => w.spawn('sync'), toml);
  await found.process.kill('SIGKILL');
  return found;
}

test('sync rolls back a bad version whose file has been broken since its verification was cut short', async (t) => {
  const { w, read } = await killed(t);
  await w.commit(BROKEN);
  await read(0.5);
  const { code, output } = await w.drover('sync');
  t.regex(output, /web: rolled-back: .*it read 0.5/);
  t.is(code, 3);
  t.is(await liveVersion(w), 1);
});

slowTest('so does an operator, for a job whose file is gone and whose prune waits', async (t) => {
  const { 'drover.toml': toml } = settings(ERRORS, 'protect = true');
  const { w, read } = await killed(t, { 'drover.toml': `name = "shop"\nprune = true\n${toml}` });
  await w.commit({ 'web.nomad.hcl': null, 'drover.toml': 'name = "shop"\nprune = true\n' });
  const operator = await startOperator(w);
  await read(0.5);
  await operator.until(async () => (await liveVersion(w)) === 1);
  await operator.process.waitFor(/"outcome":"rolled-back"/);
  t.false((await w.eu.job('web')).Stop);
});

slowTest(
  'a good version passes though its file is broken, and is not verified again once that is mended',
  async (t) => {
    const { w, read } = await killed(t);
    await w.commit(BROKEN);
    await read(0);
    await w.sync();
    t.regex((await w.drover('history web')).stdout, /deployed v1, and verified/);
    t.is((await w.deploy(await web(2, 'NaN'))).job('web').outcome, 'unchanged');
  },
);

slowTest('an operator logs the rollback of a version whose file broke while it watched', async (t) => {
  const { w, sha, process: operator, read } = await beingVerified(t, startOperator);
  await w.commit(BROKEN);
  await operator.process.waitFor(/"outcome":"invalid"/);
  await read(0.5);
  await operator.process.waitFor(new RegExp(`"action":"deploy".*"commit":"${sha}".*"result":"rolled-back"`));
  t.is(await liveVersion(w), 1);
});

const malformed = settings(ERRORS.replace('error_ratio{', 'max(error_ratio{'));
const FREEZE = '[[windows]]\nname = "always"\nkind = "freeze"\ncron = "0 0 * * *"\nduration = "48h"\n';
const NEXT: Record<string, (w) => Promise<unknown>> = {
  'a version with a malformed query': async (w) => w.commit({ ...(await web(3, 0)), ...malformed }),
  'only a malformed query': (w) => w.commit(malformed),
  'a version that a freeze keeps back': async (w) =>
    w.commit({ ...(await web(3, 0)), 'drover.toml': settings()['drover.toml'] + FREEZE }),
  'no file for it': (w) => w.commit({ 'web.nomad.hcl': null, 'drover.toml': '' }),
};

for (const [name, push] of Object.entries(NEXT)) {
  slowTest(`sync rolls back a bad version, and says so, when the next commit has ${name}`, async (t) => {
    const { w, read } = await killed(t);
    await push(w);
    const sync = w.spawn('sync');
    await sync.waitFor(/an earlier commit's rollout is not over: verifying; check "errors"/);
    await read(0.5);
    const { code, stdout } = await sync.done;
    t.regex(stdout, /web .*rolled-back/);
    t.deepEqual([code, await liveVersion(w)], [3, 1]);
  });
}

for (const [name, push] of Object.entries(NEXT).slice(0, 2)) {
  slowTest(`an operator goes on verifying when the next commit has ${name}`, async (t) => {
    const { w, process: operator, read } = await beingVerified(t, startOperator);
    await push(w);
    await operator.process.waitFor(/"outcome":"invalid"/);
    await read(0.5);
    await operator.process.waitFor(/"outcome":"rolled-back"/);
    t.is(await liveVersion(w), 1);
  });
}

for (const restarts of [false, true]) {
  slowTest(
    `a ${restarts ? 'new' : 'running'} operator keeps to a version's own checks behind a change that has none`,
    async (t) => {
      const { w, process, read } = await (restarts ? killed(t) : beingVerified(t, startOperator));
      await w.commit({ ...(await web(3, 0)), 'drover.toml': FREEZE });
      const operator = restarts ? await startOperator(w) : process;
      await operator.process.waitFor(/"outcome":"waiting"/);
      await read(0.5);
      await operator.process.waitFor(/"outcome":"rolled-back"/);
      t.is(await liveVersion(w), 1);
    },
  );
}

slowTest('canaries that pass are not promoted while the commit that reverts them is kept back', async (t) => {
  const canary = { update: { canary: 1 } };
  const { w, process, read } = await beingVerified(t, (one) => one.spawn('sync'), settings(), canary);
  await process.kill('SIGKILL');
  const old = await runningAt(w, 0);
  await w.commit({ ...(await web(1, 0, canary)), 'drover.toml': settings()['drover.toml'] + FREEZE });
  await read(0);
  t.regex((await w.sync()).job('web').summary, /has passed its checks, and is not promoted since Git has gone back/);
  t.true((await w.eu.running('web')).includes(old));
  t.regex((await w.drover('status')).stderr, /web: an earlier commit's rollout is not over: v1 has passed/);
});

slowTest("a shallow clone gets a version's checks from its origin", async (t) => {
  const { w, process, read } = await beingVerified(t, async (one) => {
    await one.repo.git('remote', 'add', 'origin', `file://${one.dir}`);
    return one.spawn('sync');
  });
  await process.kill('SIGKILL');
  await w.commit(BROKEN);
  await read(0.5);
  const clone = await w.repo.clone(`${w.tmp}/shallow`, '--depth=1');
  t.is((await clone.git('rev-list', '--count', 'HEAD')).trim(), '1');
  t.regex((await w.drover('sync', { cwd: clone.dir })).output, /web: rolled-back/);
  t.is(await liveVersion(w), 1);
});
