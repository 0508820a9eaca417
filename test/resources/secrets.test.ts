// A changed Variable is a rollout.
import { createServer } from 'node:http';
import test from 'ava';
import {
  createWorld,
  encrypt,
  eventually,
  freePort,
  good,
  service,
  startOperator,
  withSops,
  type World,
} from '../support/index.ts';
import { entry, otherVariables, reader, reads } from './support.ts';

const [FILE, PATH] = ['secrets/nomad/jobs/web.sops.yaml', 'nomad/jobs/web'];
const NAME = `variable/${PATH}`;
const [OLD, BAD, NEW] = ['good-J7wq0Lp2', 'bad-Xk39dPq1', 'good-Nn55ceTr'];
const RESCHEDULES = { attempts: 1, interval: '1h', delay: '10m', delay_function: 'constant' };

async function running(t, job = reader('web', { count: 2 }), more = ''): Promise<World> {
  const w = await createWorld(t);
  await withSops(w);
  await w.deploy({ 'drover.toml': entry('variable', 'secrets', more), 'web.nomad.hcl': job, ...(await secret(OLD)) });
  return w;
}

const secret = async (password: string) => ({ [FILE]: await encrypt(`password: ${password}\n`) });
const live = async (w: World) => (await w.eu.get(`/v1/var/${PATH}`)).Items.password;

test('a secret that crashes its service is rolled back and held, and the next one deploys', async (t) => {
  const w = await running(t, reader('web', { count: 2, logs: true }));
  const remote = await w.publish();
  const sha = await w.commit(await secret(BAD));
  t.regex((await w.drover('plan')).stdout, /restarts eu\/[\w-]+\/web/);
  const result = await w.sync();
  t.is(result.code, 3, result.output);
  t.like(result.resource(NAME), { outcome: 'rolled-back' });
  t.regex(result.resource(NAME).summary, /^failed but rolled back: web failed on the new value.*exit code 3/);
  t.is(await live(w), OLD);
  t.is((await w.eu.running('web')).length, 2);
  t.like(await remote.status(sha), { state: 'failure' });
  const said = result.output + JSON.stringify(await remote.statuses(sha)) + (await otherVariables(w.eu, PATH));
  t.false([OLD, BAD].some((value) => said.includes(value)));
  t.deepEqual(
    (await w.eu.variables()).filter(({ Path }) => Path.startsWith('drover-undo')),
    [],
  );

  const logs = await w.drover('logs web --failed');
  t.regex(logs.stderr, /withheld, since the job's tasks are given Nomad Variables/);
  t.false(logs.output.includes(BAD));

  const again = await w.sync();
  t.like(again.resource(NAME), { outcome: 'rolled-back', held: true });
  t.is(again.job('web').outcome, 'unchanged', again.output);
  t.is((await w.drover('drift --json')).resource(NAME).drift, 'git-ahead');

  const fixed = await w.deploy(await secret(NEW));
  t.is(fixed.resource(NAME).summary, 'written; web is healthy on the new value');
  t.true(
    (await w.eu.allocations('web'))
      .filter((one) => one.ClientStatus === 'running')
      .every((one) => one.TaskStates.main.Restarts === 1),
  );
  const history = (await w.drover(['history', NAME, '--json'])).resource(NAME).history;
  t.deepEqual(
    history.map(({ event }) => event),
    ['deployed', 'submit', 'rolled-back', 'submit', 'deployed', 'submit'],
  );
});

for (const [when, call] of [
  ['the new value has landed', new RegExp(`^PUT /v1/var/${PATH}\\?`)],
  ['the service is scaled to nothing', /^POST \/v1\/jobs\?/],
] as const) {
  test(`the rollback is finished by the next sync if Drover is killed once ${when}`, async (t) => {
    const w = await running(t);
    await w.commit(await secret(BAD));
    const proxy = await w.proxy();
    const held = proxy.holdReply(call, 1);
    const first = w.spawn('sync');
    await first.until(() => held.hits > 0);
    await first.kill('SIGKILL');
    t.false((await otherVariables(w.eu, PATH)).includes(OLD));

    const result = await w.drover('sync --json', { env: { SOPS_AGE_KEY: undefined } });
    t.is(result.resource(NAME).outcome, 'rolled-back', result.output);
    t.is(await live(w), OLD);
    t.is((await w.eu.running('web')).length, 2);
    t.regex(result.job('web').outcome, /unchanged|deployed/, result.output);
  });
}

test('the operator rolls a secret back without touching a job that reschedules, and a person retries it', async (t) => {
  const w = await running(t, reader('web', { reschedule: RESCHEDULES }));
  const operator = await startOperator(w, [], { env: { DROVER_API_TOKEN: 'a'.repeat(32) } });
  await operator.ready();
  await w.commit(await secret(BAD));
  const path = `/resources/variable/eu/${w.namespace}/${encodeURIComponent(PATH)}`;
  const shown = async () => ((await (await operator.fetch(`/api/v1${path}`)).json()) as { resource }).resource;
  await operator.until(async () => (await shown()).outcome === 'rolled-back' && (await shown()).held);
  t.like(await shown(), { kind: 'variable', name: PATH, drift: 'git-ahead' });
  t.is((await w.eu.job('web')).Version, 0);
  await operator.job('web', { health: 'healthy' });
  t.is(await operator.metric('drover_resources', { kind: 'variable', outcome: 'rolled-back' }), 1);
  t.deepEqual(
    (await operator.jobs()).map(({ id }) => id),
    ['web'],
  );
  const page = await (await operator.fetch(path)).text();
  t.regex(page, /Failed but rolled back/);
  t.false([OLD, BAD].some((value) => (page + operator.process.stderr).includes(value)));

  t.is((await operator.fetch(`/api/v1${path}/retry`, { method: 'POST' })).status, 200);
  await operator.until(async () => (await live(w)) === BAD);
});

test('a suspended job holds the Variable that it reads, and one that is not restarted is said not to be', async (t) => {
  const w = await running(t, reader('web', { inTask: reads('web', 'change_mode = "noop"') }));
  await w.drover('suspend web');
  await w.commit(await secret(NEW));
  const held = await w.sync();
  t.like(held.resource(NAME), { outcome: 'waiting', blockedBy: 'suspension' });
  t.is(await live(w), OLD);
  await w.drover('resume web');
  t.is((await w.sync()).resource(NAME).summary, 'written; it did not restart web');
});

test('a task that should restart and does not leaves the change unverified, until a person retries', async (t) => {
  const unused = reads('web').replace('PASSWORD={{ .password }}', '{{ if false }}{{ .password }}{{ end }}');
  const w = await running(t, reader('web', { inTask: unused }), 'timeout = "6s"');
  await w.commit(await secret(NEW));
  const result = await w.sync();
  t.is(result.resource(NAME).outcome, 'unknown', result.output);
  t.regex(result.resource(NAME).summary, /not verified on web/);
  t.is((await w.sync()).code, 1);
  t.is((await w.drover(['retry', NAME])).code, 0);
  t.is((await w.sync()).code, 0);
});

test('a value that only a failing job of someone else reads is not green until that job is up or stopped', async (t) => {
  const w = await createWorld(t);
  await w.eu.put(`/v1/var/${PATH}`, { Items: { password: BAD } });
  await w.eu.run(reader('web'));
  await eventually(async () => (await w.eu.allocations('web'))[0]?.ClientStatus === 'failed');
  await w.commit({
    'drover.toml': entry('variable', 'secrets', 'timeout = "1s"'),
    'secrets/nomad/jobs/web.yaml': `password: ${NEW}\n`,
  });
  for (const result of [await w.sync('--adopt'), await w.sync()]) {
    t.like(result.resource(NAME), { outcome: 'unknown', held: false });
    t.regex(result.resource(NAME).summary, /not seen to work: "web" reads it and is not up/);
  }
  t.is(await live(w), NEW);
  await w.eu.stop('web');
  t.is((await w.sync()).code, 0);
});

test('a new value is not green while the job that was waiting for it has only just started', async (t) => {
  const w = await createWorld(t);
  await w.eu.run(good('web', { inTask: reads('web'), script: 'sleep 3; exit 1' }));
  await eventually(async () => /Missing/.test(JSON.stringify(await w.eu.allocations('web'))));
  await w.commit({
    'drover.toml': entry('variable', 'secrets', 'timeout = "6s"'),
    'secrets/nomad/jobs/web.yaml': `password: ${BAD}\n`,
  });
  t.is((await w.sync()).resource(NAME).outcome, 'unknown');
});

test('what a failing task makes of its secret is not printed unasked', async (t) => {
  const w = await createWorld(t);
  await withSops(w);
  await w.commit({
    'drover.toml': entry('variable', 'secrets'),
    'web.nomad.hcl': reader('web', { bad: true }),
    ...(await secret(BAD)),
  });
  const result = await w.drover('sync --show-output');
  t.regex(result.stderr, /withheld.*drover logs \S+\/web --failed/);
  t.notRegex(result.output, /cannot log in/);
  t.regex((await w.drover('logs web --failed --show-secrets')).stdout, /cannot log in with/);
});

test('a secret goes by the stages of its reader, so a bad one never reaches the second region', async (t) => {
  const w = await createWorld(t);
  await withSops(w);
  const stages = '[[jobs]]\npath = "web.nomad.hcl"\nstages = [["eu"], ["us"]]\n';
  const toml = stages + entry('variable', 'secrets', 'regions = ["eu", "us"]');
  await w.deploy({ 'drover.toml': toml, 'web.nomad.hcl': reader('web'), ...(await secret(OLD)) });
  const before = await w.us.get(`/v1/var/${PATH}`);
  await w.commit(await secret(BAD));
  const result = await w.sync();
  t.deepEqual(
    ['eu', 'us'].map((region) => result.resource(NAME, region).outcome),
    ['rolled-back', 'skipped'],
  );
  t.deepEqual(await w.us.get(`/v1/var/${PATH}`), before);
});

test('a reader that is between two runs is followed too, and a deleted value is put back with no restart', async (t) => {
  const job = reader('web').replace(/restart \{[^}]*\}/, 'restart {\nattempts = 9\ndelay = "12s"\n}');
  const w = await running(t, job);
  await w.eu.delete(`/v1/var/${PATH}`);
  const healed = await w.sync();
  t.is(healed.resource(NAME).outcome, 'deployed', healed.output);

  await w.commit(await secret(BAD));
  const task = async () => (await w.eu.allocations('web'))[0].TaskStates.main;
  await eventually(async () => Date.now() - Date.parse((await task()).StartedAt) > 10_500);
  await w.eu.crash((await w.eu.running('web'))[0]);
  await eventually(async () => (await task()).State === 'pending');
  const result = await w.sync();
  t.is(result.resource(NAME).outcome, 'rolled-back', result.output);
  t.is(await live(w), OLD);
});

test('the check of a job that reads a Variable gives its status, and nothing of its answer', async (t) => {
  let answer = { status: 200, body: 'ok' };
  const server = createServer((_, response) => response.writeHead(answer.status).end(answer.body));
  const port = await freePort();
  t.teardown(() => server.close().closeAllConnections());
  server.listen(port, '127.0.0.1');
  const inGroup = service('web', 'nomad', `http://127.0.0.1:${port}/`);
  const inTask = reads('web', 'change_mode = "noop"');
  const w = await running(t, reader('web', { inGroup, inTask, update: { health_check: 'checks' } }));
  answer = { status: 500, body: 'dsn made-of-the-secret' };
  const { output } = await eventually(() => w.sync().then((result) => result.code === 3 && result));
  t.regex(output, /HTTP 500/);
  t.notRegex(output, /made-of/);
});
