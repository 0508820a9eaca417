// A verification whose job the newest commit no longer gives.
import test from 'ava';
import { eventually, filePrometheus, idle, startOperator } from '../support/index.ts';
import { slowTest } from '../support/quick.ts';
import { ERRORS, liveVersion, settings, verifiedWorld, web } from './support.ts';

const BROKEN = { 'web.nomad.hcl': 'job "web" {\noops {\n' };

/** Version 2 is being verified, and has no reading yet that counts. */
async function beingVerified(t, start, toml = settings()) {
  const w = await verifiedWorld(t, toml);
  const sha = await w.commit({ ...(await web(2, 'NaN')), 'other.nomad.hcl': idle('other') });
  const process = await start(w);
  await eventually(async () => /is being verified/.test((await w.drover('status')).stdout));
  const read = async (ratio: number) => (await filePrometheus()).override((await w.eu.running('web'))[0], ratio);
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
  t.is(code, 1);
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
