import test from 'ava';
import { bad, createWorld, good, idle, runDrover, WRITE } from '../support/index.ts';
import { expectOutcome, expectRefusal } from './expect.ts';

const rpc = (version = 1) => ({ 'rpc.nomad.hcl': idle('rpc', { version }) });

test('sync --json prints one document with the public fields', async (t) => {
  const w = await createWorld(t);
  const commit = await w.commit({ 'jobs/rpc.nomad.hcl': idle('rpc') });
  const { json } = await w.sync();
  t.like(json, { schema: 1, commit });
  t.is(json.jobs.length, 1);
  const { summary, reasons, ...job } = json.jobs[0];
  t.like(job, { region: 'eu', namespace: w.namespace, id: 'rpc', file: 'jobs/rpc.nomad.hcl' });
  t.like(job, { outcome: 'deployed', held: false, version: 0, rolledBackTo: null });
  t.regex(summary, /\w/);
  t.deepEqual(reasons, []);
});

test('the job is registered as written, and the ledger holds none of its contents', async (t) => {
  const w = await createWorld(t);
  const text = idle('rpc', { version: 'a-value-in-the-job' });
  await w.deploy({ 'rpc.nomad.hcl': text });
  const plan = await w.eu.post('/v1/job/rpc/plan', { Job: await w.eu.parse(text), Diff: true });
  t.is(plan.Diff.Type, 'None');

  const records = await w.eu.variables();
  t.not(records.length, 0);
  for (const { Path } of records) {
    t.regex(Path, /^drover\//);
    t.notRegex(JSON.stringify(await w.eu.get(`/v1/var/${Path}`)), /a-value-in-the-job/);
  }
});

test("off a terminal, sync prints plain lines, a closing table and, if asked, the failed task's stderr", async (t) => {
  const script = 'printf "no %s\\n" database >&2; sleep 1; exit 1';
  const w = await createWorld(t, { files: { ...rpc(), 'web.nomad.hcl': bad('web', { script }) } });
  const result = await w.drover('sync --show-output');
  t.is(result.code, 3, result.output);
  t.regex(result.stdout, /rpc.*deployed|deployed.*rpc/);
  t.regex(result.stdout, /web.*failed|failed.*web/);
  t.regex(result.output, /no database/);
  t.false(result.output.includes('\u001b'));
});

test('plan shows what sync would do, and writes nothing', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...rpc(), 'web.nomad.hcl': good('web') });
  t.is((await w.drover('plan --exit-code')).code, 0);
  await w.commit({ 'web.nomad.hcl': good('web', { memory: 32 }), 'new.nomad.hcl': idle('new') });
  const proxy = await w.proxy();

  const result = await w.drover('plan --json');
  t.is(result.code, 0, result.output);
  t.deepEqual(
    ['new', 'rpc', 'web'].map((id) => result.job(id).action),
    ['create', 'none', 'update'],
  );
  t.like(result.job('web').changes, [{ old: '16', new: '32' }]);
  t.is((await w.drover('plan --exit-code')).code, 2);
  t.is(proxy.count(WRITE), 0);
});

test('status and history read the outcomes back from the ledger', async (t) => {
  const w = await createWorld(t);
  const first = (await w.deploy({ 'web.nomad.hcl': good('web') })).json.commit;
  const second = await w.commit({ 'web.nomad.hcl': bad('web', { update: { auto_revert: true } }) });
  expectOutcome(t, await w.sync(), 'web', 'rolled-back');
  const proxy = await w.proxy();

  const status = await w.drover('status --json');
  t.like(status.job('web'), { outcome: 'rolled-back', held: true, version: 1, rolledBackTo: 0 });
  t.regex((await w.drover('status')).stdout, /failed but rolled back to v0/);

  for (const name of ['web', `${w.namespace}/web`, `eu/${w.namespace}/web`]) {
    const { code, stdout, output } = await w.drover(['history', name]);
    t.is(code, 0, output);
    t.regex(stdout.split('\n').find((line) => line.includes(first.slice(0, 7))) ?? stdout, /deployed/);
    t.regex(stdout.split('\n').find((line) => line.includes(second.slice(0, 7))) ?? stdout, /rolled.back/);
  }
  expectRefusal(t, await w.drover('history nothing-of-the-kind'), /nothing-of-the-kind/);
  t.is(proxy.count(WRITE), 0);
});

test('--repo deploys the tip of a branch from a clone of its own, and shares the ledger with a checkout', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish({ private: true });
  await w.commit({ 'README.md': 'Our jobs.', 'staging/other.nomad.hcl': idle('other') });
  await w.repo.git('checkout', '-q', '-b', 'release');
  const args = ['sync', '--json', '--repo', remote.cloneUrl, '--ref', 'release', '--path', 'prod'];
  const sync = () => w.drover(args, { cwd: w.tmp, env: { DROVER_GIT_TOKEN: remote.gitea.token } });

  for (const version of [0, 1]) {
    const commit = await w.commit({ 'prod/rpc.nomad.hcl': idle('rpc', { version }) });
    const result = await sync();
    t.like(expectOutcome(t, result, 'rpc', 'deployed'), { version });
    t.is(result.json.commit, commit);
    t.is((await remote.status(commit))?.state, 'success');
  }
  t.is(await w.eu.job('other'), undefined);
  expectOutcome(t, await w.sync('prod'), 'rpc', 'unchanged');
});

for (const command of ['sync', 'plan', 'status', 'history']) {
  test(`${command} --help has an example`, async (t) => {
    const result = await runDrover(t, [command, '--help']);
    t.is(result.code, 0);
    t.regex(result.stdout, new RegExp(`Examples?:.*drover ${command}`, 's'));
  });
}
