import test from 'ava';
import { createWorld, eventually, good, service, taskService } from '../../support/index.ts';
import { checkTarget, UNWATCHED } from '../checks.ts';
import { expectOutcome, explanation } from '../expect.ts';

const SOON = { healthy_deadline: '5s' };

test('a group that no deployment watches fails when its check never passes, and its answer is left out', async (t) => {
  const w = await createWorld(t);
  const target = await checkTarget(t, 500);
  target.body = 'cannot log in with hunter2-hunter2';
  const options = { ...taskService('web', 'nomad', target.url), inJob: 'meta {\ndb_password = "hunter2-hunter2"\n}' };
  await w.commit({ 'web.nomad': good('web', { ...options, update: { ...UNWATCHED, ...SOON } }) });
  const result = await w.sync();
  t.regex(expectOutcome(t, result, 'web', 'failed').summary, /healthy_deadline of 5s.*check "alive"/);
  t.regex(explanation(result.job('web')), /check "alive": HTTP 500/);
  t.notRegex(result.output, /hunter2|cannot log in/);
  t.like(expectOutcome(t, await w.sync(), 'web', 'failed'), { held: true });
});

test('a system job is deployed while its check passes, and fails when an update in place breaks the check', async (t) => {
  const w = await createWorld(t);
  const { url } = await checkTarget(t);
  const agent = (path: string, update: object) => ({
    'agent.nomad': good('agent', {
      type: 'system',
      inGroup: service('agent', 'nomad', url + path),
      update: { ...UNWATCHED, ...update },
    }),
  });
  await w.deploy(agent('/200', {}));
  const running = await w.eu.running('agent');
  await w.commit(agent('/500', SOON));
  t.regex(expectOutcome(t, await w.sync(), 'agent', 'failed').summary, /check "alive"/);
  t.deepEqual(await w.eu.running('agent'), running);
});

test('checks that the job leaves out do not count', async (t) => {
  const w = await createWorld(t);
  const { url } = await checkTarget(t, 500);
  const job = (id: string, health_check: string, check = {}) =>
    good(id, { inGroup: service(id, 'nomad', url, check), update: { ...UNWATCHED, health_check } });
  await w.commit({
    'tasks.nomad': job('tasks', 'task_states'),
    'ready.nomad': job('ready', 'checks', { on_update: 'ignore' }),
  });
  const result = await w.sync();
  for (const id of ['tasks', 'ready']) expectOutcome(t, result, id, 'deployed');
});

test('a node that does not give its checks makes the outcome unknown, until it does', async (t) => {
  const w = await createWorld(t);
  const { url } = await checkTarget(t);
  await w.commit({ 'web.nomad': good('web', { inGroup: service('web', 'nomad', url), update: UNWATCHED }) });
  const fault = (await w.proxy()).answer(/\/checks\?/, 500, 'No path to node');
  const unknown = expectOutcome(t, await w.sync(), 'web', 'unknown');
  t.regex(unknown.summary, /did not give its checks.*Check that the node is up/);
  t.false(unknown.held);
  fault.lift();
  t.like(expectOutcome(t, await w.sync(), 'web', 'deployed'), { version: 0 });
});

test('a running version with no deployment left is not green while its check fails', async (t) => {
  const w = await createWorld(t);
  const target = await checkTarget(t);
  const web = good('web', { inGroup: service('web', 'nomad', target.url), update: { health_check: 'checks' } });
  await w.eu.run(web);
  await eventually(async () => (await w.eu.deployment('web')).Status === 'successful');
  target.status = 500;
  await w.commit({ 'web.nomad': web, 'drover.toml': '[defaults]\ntimeout = "2s"\n' });
  const [id] = await w.eu.running('web');
  await eventually(async () =>
    JSON.stringify(await w.eu.get(`/v1/client/allocation/${id}/checks`)).includes('failure'),
  );
  // Nomad keeps a deployment that running allocations belong to for as long as it likes.
  (await w.proxy()).rewrite(/\/deployments\?/, () => '[]');
  t.regex(explanation(expectOutcome(t, await w.sync(), 'web', 'timed-out')), /check "alive"/);
  target.status = 200;
  await eventually(async () => (await w.sync()).code === 0);
});

test('a deployment that a check has failed names the check', async (t) => {
  const w = await createWorld(t);
  const { url } = await checkTarget(t, 500);
  const update = { health_check: 'checks', progress_deadline: '0s', ...SOON };
  await w.commit({ 'web.nomad': good('web', { inGroup: service('web', 'nomad', url), update }) });
  t.regex(expectOutcome(t, await w.sync(), 'web', 'failed').summary, /check "alive"/);
});
