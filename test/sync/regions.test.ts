import test from 'ava';
import { bad, createWorld, good, idle, privateNomad } from '../support/index.ts';
import { defaults, expectOutcome, explanation } from './expect.ts';

test("a job's own region beats the agent's and NOMAD_REGION, on every call", async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': good('web', { region: 'us' }) } });
  w.env.NOMAD_REGION = 'eu';
  const proxy = await w.proxy();

  t.like((await w.drover('plan --json')).job('web'), { region: 'us', action: 'create' });
  t.like(expectOutcome(t, await w.sync(), 'web', 'deployed'), { region: 'us', namespace: w.namespace });
  t.is((await w.us.deployment('web')).Status, 'successful');
  t.deepEqual(await w.eu.jobs(), []);
  const asked = proxy.seen(/ \/v1\/(job|deployment|evaluation|allocation)\//).map(({ query }) => query.get('region'));
  t.deepEqual([...new Set(asked)], ['us']);
});

test("a job's own namespace beats NOMAD_NAMESPACE", async (t) => {
  const w = await createWorld(t);
  const namespace = await w.addNamespace();
  t.like((await w.deploy({ 'rpc.nomad.hcl': idle('rpc', { namespace }) })).job('rpc'), { namespace });
  t.truthy(await w.eu.with({ namespace }).job('rpc'));
  t.deepEqual(await w.eu.jobs(), []);
});

test('one file goes to two regions, each with its own variables and its own outcome', async (t) => {
  const job = `variable "script" {}\n${bad('web', { script: 'SCRIPT', update: { min_healthy_time: '3s' } })}`;
  const files = {
    'web.nomad.hcl': job.replace('"SCRIPT"', 'var.script'),
    'drover.toml': `[[jobs]]
path = "web.nomad.hcl"
regions = ["eu", "us"]
vars = { script = "exec sleep 600" }
[jobs.region.us]
vars = { script = "exit 1" }
`,
  };
  const result = await (await createWorld(t, { files })).sync();
  t.is(result.job('web', 'eu').outcome, 'deployed');
  t.is(result.job('web', 'us').outcome, 'failed');
  t.is(result.code, 3);
});

test('a job whose own region is outside its regions is invalid', async (t) => {
  const files = { 'rpc.nomad.hcl': idle('rpc', { region: 'us' }), ...defaults('regions = ["eu"]') };
  const w = await createWorld(t, { files });
  const result = await w.sync();
  t.like(result.json.jobs, [{ outcome: 'invalid', file: 'rpc.nomad.hcl' }]);
  t.is(result.code, 1);
  t.deepEqual([await w.eu.jobs(), await w.us.jobs()], [[], []]);
});

test('a region that is down makes its jobs unknown, and the others go on', async (t) => {
  const nomad = await privateNomad(t, { regions: ['eu', 'us'], client: false });
  const w = await createWorld(t, { nomad });
  await w.deploy({ 'rpc.nomad.hcl': idle('rpc'), ...defaults('regions = ["eu", "us"]') });
  await nomad.agent('us').kill();
  await w.commit({ 'rpc.nomad.hcl': idle('rpc', { version: 2 }) });

  const [plan, drift] = await Promise.all([w.drover('plan --json'), w.drover('drift --json')]);
  t.is(plan.job('rpc', 'eu').action, 'update');
  t.is(plan.job('rpc', 'us').action, 'blocked');
  t.is(drift.job('rpc', 'us').drift, 'unknown');
  t.is(drift.code, 1);

  const result = await w.sync();
  t.is(result.job('rpc', 'eu').outcome, 'deployed');
  t.like(result.job('rpc', 'us'), { outcome: 'unknown', held: false });
  t.regex(explanation(result.job('rpc', 'us')), /\bus\b/);
  t.is(result.code, 1);
  t.is((await w.eu.job('rpc')).Version, 1);
});
