import test from 'ava';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorld, idle, runDrover } from '../support/index.ts';

test('an incident command that is told a source never acts on the other sources', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad': idle('web') });
  const config = join(w.tmp, 'operator.toml');
  writeFileSync(config, '[[sources]]\nname = "staging"\ndir = "staging"\n');
  const env = { DROVER_CONFIG: config, DROVER_SOURCE: 'staging' };
  const isSuspended = async () => (await w.drover('status --json')).job('web').suspended;

  const typed = await w.drover(['suspend', '--config', config, '--source', 'staging']);
  t.is(typed.code, 1);
  t.regex(typed.stderr, /suspend does not take --source\nName a JOB/);
  const inherited = await w.drover('suspend', { env });
  t.is(inherited.code, 1);
  t.regex(inherited.stderr, /DROVER_SOURCE is set/);
  t.falsy(await isSuspended());

  t.is((await w.drover('suspend --all', { env })).code, 0);
  t.is((await w.drover('resume', { env })).code, 1);
  t.truthy(await isSuspended());
});

test('a flag that would have no effect is refused', async (t) => {
  const cases = {
    'abort web --repo https://example.com/jobs.git': 'abort does not take --repo',
    'history web --only api': 'history does not take --only',
    'import out --namespace shop': "To choose jobs, use --only, such as --only 'REGION/NAMESPACE/*'",
    'status --region us': 'status does not take --region',
    'drift --forge gitea': 'set DROVER_FORGE,',
    'plan --forge gitea': '--forge has no effect on plan without --comment',
    'sync . --ssh-key key': '--ssh-key has no effect on sync without --repo',
    'status --all --repo https://example.com/jobs.git': '--repo has no effect on status with --all',
    'suspend --all --region eu': '--all has no effect on suspend with --region',
    'suspend --region eu --region us': '--region is given twice',
    'run --timezone Europe/Berlin': '--timezone has no effect on run without a schedule',
  };
  for (const [line, says] of Object.entries(cases)) {
    const { code, stderr } = await runDrover(t, line);
    t.is(code, 1, line);
    t.true(stderr.includes(says), `${line}: ${stderr}`);
  }
});

test('the variables of a pipeline do not disturb the commands that have no use for them', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad': idle('web') });
  const env = { DROVER_FORGE: 'notes', DROVER_CONCURRENCY: '2', DROVER_CACHE_DIR: w.tmp, DROVER_ONLY: 'web' };
  for (const line of ['plan', 'history web', 'suspend web']) t.is((await w.drover(line, { env })).code, 0, line);
});

test("a job's name is not taken for a folder that makes the flags of --repo useless", async (t) => {
  const w = await createWorld(t);
  for (const version of [1, 2]) await w.deploy({ 'web.nomad': idle('web', { version }) });
  const result = await w.drover(['rollback', 'web', '--repo', `file://${w.dir}`, '--cache-dir', join(w.tmp, 'cache')]);
  t.is(result.code, 0, result.output);
});
