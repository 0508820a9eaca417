import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, exec, findProgram, good, REGISTER, WRITE } from '../../support/index.ts';
import { expectOutcome, explanation, untilDeployment } from '../expect.ts';

const scaled = (max: number) => good('web', { count: 1, inGroup: `scaling {\n min = 1\n max = ${max}\n}` });

test("a job-level spread is applied, though Nomad's plan does not show it", async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad.hcl': good('web') });
  await w.commit({ 'web.nomad.hcl': good('web', { inJob: 'spread {\n attribute = "${node.datacenter}"\n}' }) });
  t.is((await w.drover('plan --json')).job('web').action, 'update');
  expectOutcome(t, await w.sync(), 'web', 'deployed');
  t.is((await w.eu.job('web')).Spreads[0].Attribute, '${node.datacenter}');
});

test('a job with a scaling block is in sync once registered, and a new maximum is applied', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad.hcl': scaled(3) });
  const proxy = await w.proxy();
  expectOutcome(t, await w.sync(), 'web', 'unchanged');
  t.is((await w.drover('plan --json')).job('web').action, 'none');
  t.is(proxy.count(WRITE), 0);

  await w.commit({ 'web.nomad.hcl': `# A comment.\n${scaled(3)}` });
  expectOutcome(t, await w.sync(), 'web', 'unchanged');
  t.is(proxy.count(REGISTER), 0);

  await w.commit({ 'web.nomad.hcl': scaled(5) });
  expectOutcome(t, await w.sync(), 'web', 'deployed');
  t.is((await w.eu.job('web')).TaskGroups[0].Scaling.Max, 5);
});

test('a job started with the nomad command is taken over, from any checkout, without a restart', async (t) => {
  const inTask = 'template {\n destination = "local/motd"\n data = <<-EOT\n one\n two\n EOT\n}';
  const w = await createWorld(t, { files: { 'web.nomad.hcl': good('web', { inTask }) } });
  const env = { ...w.env, CHECKPOINT_DISABLE: '1' };
  await exec(await findProgram('nomad'), ['job', 'run', '-detach', 'web.nomad.hcl'], { cwd: w.dir, env });
  await untilDeployment(w.eu, 'web', 0, 'successful');
  const before = await w.eu.running('web');

  expectOutcome(t, await w.sync(), 'web', 'unchanged');
  await w.commit({ 'README.md': 'Our jobs.' });
  expectOutcome(t, await w.sync(), 'web', 'unchanged');
  const windows = await w.repo.clone(join(w.tmp, 'another path'), '--config', 'core.autocrlf=true');
  t.regex(await windows.git('ls-files', '--eol', 'web.nomad.hcl'), /w\/crlf/);
  expectOutcome(t, await w.drover('sync --json', { cwd: windows.dir }), 'web', 'unchanged');

  t.is((await w.eu.job('web')).Version, 0);
  t.deepEqual(await w.eu.running('web'), before);
});

test('a change of job type is announced by plan, invalid in sync, and purges nothing', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad.hcl': good('web') });
  const before = await w.eu.running('web');
  await w.commit({ 'web.nomad.hcl': batch('web') });

  const planned = (await w.drover('plan --json')).job('web');
  t.is(planned.action, 'blocked');
  t.regex(planned.summary, /service.*batch/);
  t.regex(explanation(expectOutcome(t, await w.sync(), 'web', 'invalid')), /service.*batch/);
  t.like(await w.eu.job('web'), { Type: 'service', Version: 0, Stop: false });
  t.deepEqual(await w.eu.running('web'), before);
});
