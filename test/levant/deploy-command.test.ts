import test from 'ava';
import { WRITE, bad, batch, createWorld, deadAddress, good, idle, periodic, sharedConsul } from '../support/index.ts';
import { fixture } from './support.ts';

/** Writes the template, and runs a Levant command on it. */
function levant(w, args, template?) {
  if (template) w.repo.write({ 'job.nomad': template });
  return w.drover(`levant ${args}`);
}

async function expectExit(t, code, running) {
  const result = await running;
  t.is(result.code, code, result.output);
  return result;
}

test('a job whose every value comes from Consul deploys, and its canary is promoted', async (t) => {
  const [w, consul] = [await createWorld(t), await sharedConsul()];
  Object.assign(w.env, consul.env);
  const values = { count: '2', canary: '1', auto_revert: 'true', min_healthy_time: '200ms' };
  for (const [key, value] of Object.entries(values)) await consul.put(`${w.namespace}/${key}`, value);
  const deploy = `deploy -canary-auto-promote=2 -var prefix=${w.namespace}`;
  await expectExit(t, 0, levant(w, deploy, fixture('from-consul.nomad')));
  const before = await w.eu.running('web');

  await consul.put(`${w.namespace}/version`, '2');
  await expectExit(t, 0, levant(w, deploy));

  const [group] = (await w.eu.job('web')).TaskGroups;
  t.like(group, { Count: 2, Update: { Canary: 1, AutoRevert: true, MinHealthyTime: 200e6 } });
  t.is(group.Tasks[0].Env.VERSION, '2');
  const deployment = await w.eu.deployment('web');
  t.like(deployment, {
    JobVersion: 1,
    Status: 'successful',
    TaskGroups: { app: { Promoted: true, HealthyAllocs: 2 } },
  });
  t.is((await w.eu.running('web')).filter((id) => !before.includes(id)).length, 2);
  t.deepEqual(await w.eu.variables(), []);
});

test('without -canary-auto-promote, a deploy waits for a person', async (t) => {
  const w = await createWorld(t);
  const template = good('web', { version: '[[ .v ]]', update: { canary: 1 } });
  await expectExit(t, 0, levant(w, 'deploy -var v=1', template));
  const running = w.spawn('levant deploy -var v=2');
  await running.waitFor(/awaiting promotion/);
  await w.eu.promote('web');
  await expectExit(t, 0, running.done);
});

test('a deploy that is rolled back exits 1 and says why', async (t) => {
  const w = await createWorld(t);
  await expectExit(t, 0, levant(w, 'deploy', good('web', { update: { auto_revert: true } })));
  const result = await expectExit(
    t,
    1,
    levant(w, 'deploy -log-format=json', bad('web', { update: { auto_revert: true } })),
  );
  const lines = result.stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  t.like(lines.at(-1), { level: 'error', job_id: 'web', outcome: 'rolled-back' });
  t.regex(lines.at(-1).message, /failed but rolled back to v0/);
  t.is((await w.eu.job('web')).Version, 2);
});

test('with no changes, deploy and plan exit 1 unless told otherwise, and write nothing', async (t) => {
  const w = await createWorld(t);
  await expectExit(t, 0, levant(w, 'plan', idle('report')));
  t.deepEqual(await w.eu.jobs(), []);
  await expectExit(t, 0, levant(w, 'deploy'));
  const proxy = await w.proxy();
  t.regex((await expectExit(t, 1, levant(w, 'deploy'))).stderr, /no changes.*-ignore-no-changes/);
  await expectExit(t, 1, levant(w, 'plan'));
  await expectExit(t, 0, levant(w, 'deploy -ignore-no-changes'));
  await expectExit(t, 0, levant(w, 'plan -ignore-no-changes -allow-stale'));
  t.is(proxy.count(WRITE), 0);
  await expectExit(t, 0, levant(w, 'deploy -force'));
  t.is(proxy.count(WRITE), 1);
});

test('-ignore-no-changes does not turn a failed version into a success', async (t) => {
  const w = await createWorld(t);
  await expectExit(t, 1, levant(w, 'deploy', bad('web')));
  t.regex((await expectExit(t, 1, levant(w, 'deploy -ignore-no-changes'))).stderr, /v0 failed/);
});

test('live counts are kept, unless -force-count is given', async (t) => {
  const w = await createWorld(t);
  const count = async () => (await w.eu.job('web')).TaskGroups[0].Count;
  await expectExit(t, 0, levant(w, 'deploy', good('web', { count: 2 })));
  const result = await expectExit(t, 0, levant(w, 'deploy', good('web', { count: 1, inJob: 'priority = 60' })));
  t.regex(result.stderr, /keeps its count of 2.*-force-count/);
  t.is(await count(), 2);
  await expectExit(t, 0, levant(w, 'deploy -force-count'));
  t.is(await count(), 1);
});

test('plan shows the changed fields, and masks values from outside the files', async (t) => {
  const w = await createWorld(t);
  await w.eu.run(idle('report'));
  const template = idle('report', { memory: 32, version: '[[ .v ]]' });
  const result = await expectExit(t, 0, levant(w, 'plan -var v=top-secret', template));
  t.regex(result.output, /memory: 16 → 32/);
  t.notRegex(result.output, /top-secret/);
  t.regex((await levant(w, 'plan -var v=top-secret -show-secrets')).output, /top-secret/);
});

test('what cannot be deployed as asked registers nothing', async (t) => {
  const w = await createWorld(t);
  const refusals = [
    ['deploy -exit-on-failure', good('web', { memory: 9_000_000 }), /memory/],
    ['deploy -canary-auto-promote=2', good('web'), /has no canaries/],
    ['deploy -force-batch', good('web'), /is not periodic/],
    ['deploy', `[[/*\n\n*/ -]]\n${good('web', { inJob: 'colour = 1' })}`, /job\.nomad:6:3: .*colour/],
    ['deploy', good('web', { region: 'mars' }), /mars/],
  ];
  for (const [args, template, message] of refusals)
    t.regex((await expectExit(t, 1, levant(w, args, template))).stderr, message);
  t.deepEqual(await w.eu.jobs(), []);
});

test("a job's own region beats NOMAD_REGION, and -address beats NOMAD_ADDR", async (t) => {
  const w = await createWorld(t);
  Object.assign(w.env, { NOMAD_REGION: 'eu', NOMAD_ADDR: await deadAddress() });
  await expectExit(t, 0, levant(w, `deploy -address=${w.nomad.address}`, idle('report', { region: 'us' })));
  t.is((await w.us.job('report')).Region, 'us');
  t.deepEqual(await w.eu.jobs(), []);
});

test('a batch job is followed to its end', async (t) => {
  const w = await createWorld(t);
  await expectExit(t, 0, levant(w, 'deploy', batch('ok')));
  await expectExit(t, 1, levant(w, 'deploy', batch('late', 'sleep 1; exit 3')));
});

test('-force-batch runs a periodic job now, and gives the result of that run', async (t) => {
  const w = await createWorld(t);
  await expectExit(t, 0, levant(w, 'deploy -force-batch', periodic('fine')));
  await expectExit(t, 1, levant(w, 'deploy -force-batch', periodic('broken', { script: 'exit 3' })));
  const parents = (await w.eu.jobs()).map((job) => job.ParentID).filter(Boolean);
  t.deepEqual(parents.sort(), ['broken', 'fine']);
});

test('touching a job that sync manages brings a warning', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'job.nomad': idle('report') });
  const result = await expectExit(t, 0, levant(w, 'deploy', idle('report', { version: 2 })));
  t.regex(result.stderr, /WARN .*managed by Drover/);
});
