// A new value of a Variable may be what brings a failing reader back.
import test, { type ExecutionContext } from 'ava';
import { createWorld, eventually, idle, startOperator } from '../support/index.ts';
import { entry, reader } from './support.ts';

const PATH = 'nomad/jobs/web';
const NAME = `variable/${PATH}`;
const value = (password: string) => ({ [`secrets/${PATH}.yaml`]: `password: ${password}\n` });
/** In its crash loop it is running most of the time, as a service is that fails at its first connection. */
const RESTARTS = reader('web', {
  script: 'case "$PASSWORD" in bad*) sleep 1; exit 3;; esac; exec sleep 600',
  update: { min_healthy_time: '3s' },
}).replace(/restart \{[^}]*\}/, 'restart {\nattempts = 999\ndelay = "100ms"\n}');
const RESCHEDULES = reader('web', { reschedule: { unlimited: true, delay: '8s', delay_function: 'constant' } });

/** A deployed `web` that crashes on a value which was set by hand. */
async function failing(t: ExecutionContext, job: string, { files = {}, settings = '' } = {}) {
  const w = await createWorld(t);
  const toml = entry('variable', 'secrets', settings);
  await w.deploy({ 'drover.toml': toml, 'web.nomad.hcl': job, ...value('good-1'), ...files });
  await w.eu.put(`/v1/var/${PATH}`, { Items: { password: 'bad-1' } });
  await eventually(async () => JSON.stringify(await w.eu.allocations('web')).includes('Exit Code: 3'));
  return w;
}

test('the sync that delivers a cure ends green, with no red status on the way, and starts what depends on the reader', async (t) => {
  const w = await failing(t, RESCHEDULES);
  const remote = await w.publish();
  const sha = await w.commit({
    ...value('good-2'),
    'drover.toml': `[[jobs]]\npath = "app.nomad.hcl"\ndepends_on = ["web"]\n${entry('variable', 'secrets')}`,
    'app.nomad.hcl': idle('app'),
  });
  const result = await w.sync();
  t.is(result.code, 0, result.output);
  t.regex(result.resource(NAME).summary, /web has come up/);
  t.is(result.job('app').outcome, 'deployed');
  t.is((await w.eu.job('web')).Version, 0);
  t.is((await remote.status(sha)).state, 'success');
  t.notRegex(JSON.stringify(await remote.statuses(sha)), /"failure"|"error"/);
});

test('the operator follows a cure beside a reader that was well, and the commit is never red', async (t) => {
  const files = { 'calm.nomad.hcl': reader('web', { script: 'exec sleep 600' }).replace('job "web"', 'job "calm"') };
  const w = await failing(t, RESTARTS, { files });
  const remote = await w.publish();
  const sha = await w.commit(value('good-2'));
  const operator = await startOperator(w, '--interval 5s');
  await operator.until(async () => (await remote.status(sha))?.state === 'success');
  t.notRegex(JSON.stringify(await remote.statuses(sha)), /"failure"|"error"/);
  t.is((await w.eu.running('web')).length, 1);
});

test('a value that does not cure its reader stays red, and a repair of the job does not wait for it', async (t) => {
  const w = await failing(t, RESTARTS, { settings: 'timeout = "4s"' });
  const remote = await w.publish();
  const sha = await w.commit(value('bad-2'));
  const result = await w.sync();
  t.is(result.job('web').outcome, 'failed', result.output);
  t.regex(result.resource(NAME).summary, /while web was not up/);
  t.is((await remote.status(sha)).state, 'failure');
  t.deepEqual(
    (await remote.statuses(sha, 'drover/default')).filter(({ state }) => state === 'success'),
    [],
  );

  const repaired = await w.deploy({
    ...value('bad-3'),
    'drover.toml': entry('variable', 'secrets'),
    'web.nomad.hcl': reader('web', { script: 'exec sleep 600' }),
  });
  t.is(repaired.job('web').outcome, 'deployed');
});
