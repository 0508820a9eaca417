import test from 'ava';
import { execFileSync, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorld, idle, sharedConsul, startOperator, type World } from '../support/index.ts';
import { defaults, expectOutcome } from './expect.ts';

const tagged = (more = '') => `variable "tag" {}\n${idle('web', { inJob: `meta {\n tag = var.tag\n${more}\n}` })}`;

/** The operator deploys "1". Then `change` is made, and a sync deploys "2". */
async function changeBesideOperator(w: World, flags: string[], change: () => unknown) {
  const operator = await startOperator(w, flags);
  await operator.job('web', { outcome: 'deployed' });
  await change();
  const sync = await w.sync(...flags);
  // It hears of the new version long before its next pass.
  await operator.until(async () => {
    const [{ outcome }] = await operator.jobs();
    return (
      outcome === 'unknown' || (await w.eu.job('web')).Version > 1 || (await operator.metric('drover_passes_total')) > 1
    );
  });
  const passes = await operator.metric('drover_passes_total');
  await operator.fetch('/api/v1/sync', { method: 'POST' });
  await operator.until(async () => (await operator.metric('drover_passes_total')) > passes);
  await operator.job('web', { outcome: /^(deployed|unchanged)$/ });
  const { Version, Meta } = await w.eu.job('web');
  return { code: sync.code, Version, tag: Meta.tag };
}

const KEPT = { code: 0, Version: 1, tag: '2' };

test('the operator does not undo a changed --var-file', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad': tagged() } });
  const file = join(w.tmp, 'vars.hcl');
  const set = (tag: string) => writeFileSync(file, `tag = "${tag}"\n`);
  set('1');
  t.deepEqual(await changeBesideOperator(w, ['--var-file', file], () => set('2')), KEPT);
});

test("the operator does not undo a change to a source's vars", async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad': tagged() } });
  const file = join(w.tmp, 'operator.toml');
  const set = (tag: string) => writeFileSync(file, `[[sources]]\nname = "a"\ndir = "${w.dir}"\nvars.tag = "${tag}"\n`);
  set('1');
  t.deepEqual(await changeBesideOperator(w, ['--config', file, '--source', 'a'], () => set('2')), KEPT);
});

test('the operator does not undo a changed Consul key', async (t) => {
  const [w, consul] = await Promise.all([createWorld(t), sharedConsul()]);
  const key = `${w.namespace}/tag`;
  Object.assign(w.env, consul.env);
  await w.commit({ 'web.nomad': idle('web', { inJob: `meta {\n tag = "[[ consulKey "${key}" ]]"\n}` }) });
  await consul.put(key, '1');
  t.deepEqual(await changeBesideOperator(w, ['--allow-consul', w.namespace], () => consul.put(key, '2')), KEPT);
});

test('a --var-file that is a pipe is read once', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad': tagged() } });
  const pipe = join(w.tmp, 'pipe');
  execFileSync('mkfifo', [pipe]);
  const writer = spawn('sh', ['-c', `echo 'tag = "1"' > "$0"`, pipe]);
  t.teardown(() => writer.kill());
  expectOutcome(t, await w.sync('--var-file', pipe), 'web', 'deployed');
});

test('a job with a random value is deployed again only when a variable of its own changes', async (t) => {
  const w = await createWorld(t);
  const vars = (tag: number, other: number) => ({
    ...defaults('var_files = ["vars.yaml"]', `vars = { a = ${other} }`, `region.eu.vars = { b = ${other} }`),
    'vars.yaml': `tag: ${tag}\nc: ${other}\n`,
  });
  const template = idle('api', { inJob: 'meta {\n tag = "[[ .tag ]] [[ uuidv4 ]]"\n}' });
  const versions = () => Promise.all(['web', 'api'].map(async (id) => (await w.eu.job(id)).Version));
  await w.deploy({ ...vars(1, 1), 'web.nomad': tagged('run = uuidv4()'), 'api.nomad': template });
  await w.deploy(vars(1, 2));
  await w.deploy(vars(1, 3), '--force');
  t.deepEqual(await versions(), [0, 0]);
  await w.deploy(vars(2, 3));
  t.deepEqual(await versions(), [1, 1]);
});

test("a Levant template's ${…} for another program is deployed as written", async (t) => {
  const text = "${1} ${SITE:''} [[ .tag ]]";
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad': idle('web', { inJob: `meta {\n text = "${text}"\n}` }), 'levant.yaml': 'tag: x' });
  t.is((await w.eu.job('web')).Meta.text, "${1} ${SITE:''} x");
});
