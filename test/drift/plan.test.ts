import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { createWorld, good, idle, ROOT, secureNomad, WRITE } from '../support/index.ts';
import { byId, idleFiles } from './scenes.ts';

const FORMATS = ['terminal', 'json', 'markdown', 'html', 'junit'];

test('plan tells restarts from updates in place, says what will not fit, and writes nothing', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad.hcl': good('web'), 'api.nomad.hcl': good('api'), ...idleFiles(['calm']) });
  t.is((await w.drover('plan --exit-code')).code, 0);
  await w.commit({
    'web.nomad.hcl': good('web', { version: 2 }),
    'api.nomad.hcl': good('api', { update: { max_parallel: 2 } }),
    'big.nomad.hcl': good('big', { memory: 9_000_000 }),
    'notes.hcl': 'colour = "blue"\n',
  });
  const proxy = await w.proxy();
  const plan = await w.drover('plan --json');
  t.is(plan.code, 0, plan.output);
  t.deepEqual(byId(plan, 'action'), { web: 'update', api: 'update', big: 'create', calm: 'none' });
  t.like(byId(plan, 'effect'), { web: { restart: 1, inPlace: 0 }, api: { restart: 0, inPlace: 1 } });
  t.regex(plan.job('big').unplaceable[0], /app.*memory/);
  t.deepEqual(plan.json.passedOver, ['notes.hcl']);
  const shown = await w.drover('plan --exit-code');
  t.is(shown.code, 2);
  t.regex(shown.stdout, /^will not fit .*big[^]*^restarted .*web[^]*^updated in place .*api/m);
  t.is(proxy.count(WRITE), 0);
});

test('plan names a missing namespace, node pool and volume', async (t) => {
  const volume = (type: string, more = '') => `volume "v" {\n type = "${type}"\n source = "no-such-${type}"\n${more}}`;
  const modes = 'access_mode = "single-node-writer"\nattachment_mode = "file-system"\n';
  const files = {
    'namespace.nomad.hcl': good('namespace', { namespace: 'no-such-namespace' }),
    'pool.nomad.hcl': good('pool', { inJob: 'node_pool = "no-such-pool"' }),
    'host.nomad.hcl': good('host', { inGroup: volume('host') }),
    'csi.nomad.hcl': good('csi', { inGroup: volume('csi', modes) }),
  };
  const plan = await (await createWorld(t, { files })).drover('plan --json');
  t.is(plan.code, 1, plan.output);
  for (const id of ['namespace', 'pool', 'host', 'csi']) {
    const { summary, warnings } = plan.job(id);
    t.regex([summary, ...warnings].join('\n'), new RegExp(`no-such-${id}`));
  }
});

test('plan and drift work with the policy in deploy/, and that token can change nothing', async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad() });
  await w.deploy({ 'web.nomad.hcl': good('web'), ...idleFiles(['edited']) });
  await w.eu.run(idle('edited', { memory: 64 }));
  await w.commit({ 'web.nomad.hcl': good('web', { version: 2 }) });
  const policy = readFileSync(join(ROOT, 'deploy/plan.policy.hcl'), 'utf8');
  w.env.NOMAD_TOKEN = await w.nomad.token(policy.replace('"default"', `"${w.namespace}"`));

  const plan = await w.drover('plan --json');
  t.is(plan.code, 0, plan.output);
  t.deepEqual(byId(plan, 'action'), { web: 'update', edited: 'update' });
  const drift = await w.drover('drift --json');
  t.is(drift.code, 2, drift.output);
  t.deepEqual(byId(drift, 'drift'), { web: 'git-ahead', edited: 'modified' });
  t.is(drift.job('web').health, 'healthy');
  t.is((await w.sync()).code, 1);
  t.is((await w.eu.job('web')).Version, 0);
});

test('secrets are masked in every format, unless --show-secrets', async (t) => {
  const job = (origin: string, values: string) => {
    const inTask = `template {\n data = "${origin}-template"\n destination = "local/a"\n}`;
    return idle('j', { version: `${origin}-env`, inTask, inJob: `meta {\n${values}\n}` });
  };
  const meta = 'db_password = "leak-key"\nurl = "db/${var.dsn}"\nderived = upper(var.dsn)\ncolour = "blue"';
  const w = await createWorld(t, { files: { 'j.nomad.hcl': `variable "dsn" {}\n${job('git', meta)}` } });
  w.env.NOMAD_VAR_dsn = 'leak-previous';
  t.is((await w.sync()).code, 0);
  await w.eu.run(job('leak', 'db_password = "leak-live"\nurl = "db/leak-previous"'));
  w.env.NOMAD_VAR_dsn = 'leak-outside';

  for (const command of ['plan', 'drift']) {
    for (const format of FORMATS) {
      const { output } = await w.drover([command, '--format', format]);
      t.notRegex(output, /leak/i, `${command} as ${format}`);
      t.regex(output, /blue[^]*\(masked\)|\(masked\)[^]*blue/, `${command} as ${format}`);
    }
  }
  const { stdout } = await w.drover('drift --show-secrets');
  for (const secret of ['leak-env', 'leak-template', 'leak-key', 'leak-live', 'leak-outside', 'LEAK-OUTSIDE']) {
    t.true(stdout.includes(secret), secret);
  }
});

test('--output writes the report to a file, and keeps the exit code', async (t) => {
  const w = await createWorld(t, { files: idleFiles(['<b>&']) });
  const file = join(w.tmp, 'drift.html');
  const drift = await w.drover(['drift', '--format', 'html', '--output', file]);
  t.is(drift.code, 2, drift.output);
  t.regex(readFileSync(file, 'utf8'), /^<!doctype html>[^]*&lt;b&gt;&amp;/);
  t.notRegex(drift.stdout, /doctype/);
});
