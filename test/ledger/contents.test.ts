import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { project } from '../order/support.ts';
import { createWorld, idle } from '../support/index.ts';
import { dump } from './support.ts';

test('any id that Nomad takes gets a record of its own, and can be named', async (t) => {
  const long = 'x'.repeat(127);
  const ids = ['a.b', 'a-b', 'a/b', 'team/a/b', 'café', '日本語', '50%?#', `${long}1`, `${long}2`];
  const w = await createWorld(t);
  await w.deploy(Object.fromEntries(ids.map((id, index) => [`${index}.nomad`, idle(id)])));
  for (const [command, outcome] of [
    ['sync', 'unchanged'],
    ['status', 'deployed'],
  ]) {
    const { jobs } = (await w.drover([command, '--json'])).json;
    t.deepEqual(jobs.map((job) => [job.id, job.outcome]).sort(), ids.map((id) => [id, outcome]).sort());
  }
  for (const [name, id] of [
    ['team/a/b', 'team/a/b'],
    [`${w.namespace}/日本語`, '日本語'],
    [`eu/${w.namespace}/a/b`, 'a/b'],
  ]) {
    t.is((await w.drover(['history', name, '--json'])).json.jobs[0].id, id);
  }
});

test('an id with a space, which Nomad refuses, is invalid and leaves no record', async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad': idle('two words') } });
  const job = (await w.sync()).job('two words');
  t.is(job.outcome, 'invalid');
  t.regex(job.summary, /contains a space/);
  t.false(Object.keys(await dump(w.eu)).some((path) => path.startsWith('drover/jobs/')));
});

test("the ledger has variables' names, and neither their values nor anything of the job's text", async (t) => {
  const w = await createWorld(t);
  const names = ['toml', 'flag', 'file', 'env'];
  const meta = `meta {\n${names.map((name) => `${name} = var.${name}\n`).join('')}}`;
  const job = idle('web', { script: 'echo private-script', inJob: meta });
  writeFileSync(join(w.tmp, 'vars.hcl'), 'file = "private-file"\n');
  w.env.NOMAD_VAR_env = 'private-env';
  await w.deploy(
    {
      'web.nomad': names.map((name) => `variable "${name}" {}\n`).join('') + job,
      ...project('', { web: 'vars = { toml = "private-toml" }' }),
    },
    ...['--var', 'flag=private-flag', '--var-file', join(w.tmp, 'vars.hcl')],
  );
  t.deepEqual((await w.eu.job('web')).Meta, Object.fromEntries(names.map((name) => [name, `private-${name}`])));
  const ledger = await dump(w.eu);
  t.notRegex(JSON.stringify(ledger), /private-|raw_exec/);
  const [, record] = Object.entries(ledger).find(([path]) => path.startsWith('drover/jobs/'))!;
  t.deepEqual(JSON.parse(record.json).inputs.outside, ['env', 'file', 'flag']);
});
