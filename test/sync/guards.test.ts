import { join } from 'node:path';
import test from 'ava';
import { createWorld, idle, type NomadApi, REGISTER, WRITE } from '../support/index.ts';
import { expectOutcome, explanation } from './expect.ts';

const rpc = (version: string) => ({ 'rpc.nomad.hcl': idle('rpc', { version }) });
const liveVersion = async (api: NomadApi) => (await api.job('rpc')).TaskGroups[0].Tasks[0].Env.VERSION;

test('after commits A, B, A, a late pipeline for B is superseded and writes nothing', async (t) => {
  const w = await createWorld(t);
  await w.deploy(rpc('A'));
  const b = await w.commit(rpc('B'));
  await w.deploy(rpc('A'));
  const late = await w.repo.clone(join(w.tmp, 'late'));
  await late.git('checkout', '-q', b);
  const proxy = await w.proxy();

  expectOutcome(t, await w.drover('sync --json', { cwd: late.dir }), 'rpc', 'superseded');
  t.is(proxy.count(WRITE), 0);
  t.is(await liveVersion(w.eu), 'A');

  expectOutcome(t, await w.drover('sync --json --force', { cwd: late.dir }), 'rpc', 'deployed');
  t.is(await liveVersion(w.eu), 'B');
});

test('a job does not wait for a value that Git has stopped using', async (t) => {
  const w = await createWorld(t);
  const declaring = (version: string) => ({ 'rpc.nomad.hcl': `variable "tag" {}\n${idle('rpc', { version })}` });
  w.env.NOMAD_VAR_tag = 'one';
  await w.commit({ 'rpc.nomad.hcl': declaring('TAG')['rpc.nomad.hcl'].replace('"TAG"', 'var.tag') });
  expectOutcome(t, await w.sync(), 'rpc', 'deployed');
  await w.commit(declaring('two'));
  expectOutcome(t, await w.sync(), 'rpc', 'deployed');
});

test('a value from --var is not undone by a pass without it, until --reset-vars', async (t) => {
  const job = `variable "image" { default = "old" }\n${idle('rpc', { version: 'IMAGE' }).replace('"IMAGE"', 'var.image')}`;
  const w = await createWorld(t);
  await w.deploy({ 'rpc.nomad.hcl': job }, '--var', 'image=new');

  t.regex(explanation(expectOutcome(t, await w.sync(), 'rpc', 'waiting')), /image.*--reset-vars/s);
  t.is(await liveVersion(w.eu), 'new');
  expectOutcome(t, await w.sync('--var', 'image=new'), 'rpc', 'unchanged');
  expectOutcome(t, await w.sync('--reset-vars'), 'rpc', 'deployed');
  t.is(await liveVersion(w.eu), 'old');
});

for (const [call, file, value] of [
  ['uuidv4', 'rpc.nomad.hcl', 'uuidv4()'],
  ['timeNow', 'rpc.nomad', '"[[ timeNow ]]"'],
]) {
  test(`a job that calls ${call} is deployed once, and plan warns of the call`, async (t) => {
    const w = await createWorld(t);
    await w.commit({ [file]: idle('rpc', { version: 'VALUE' }).replace('"VALUE"', value) });
    t.regex((await w.drover('plan --json')).job('rpc').warnings.join('\n'), new RegExp(call));
    expectOutcome(t, await w.sync(), 'rpc', 'deployed');

    const proxy = await w.proxy();
    expectOutcome(t, await w.sync(), 'rpc', 'unchanged');
    await w.commit({ 'README.md': 'Our jobs.' });
    expectOutcome(t, await w.sync(), 'rpc', 'unchanged');
    t.is(proxy.count(REGISTER), 0);
  });
}

test('a live job that nobody manages and that differs from Git is a conflict, until --adopt', async (t) => {
  const w = await createWorld(t, { files: rpc('git') });
  await w.eu.run(idle('rpc', { version: 'by hand' }));
  t.regex(explanation(expectOutcome(t, await w.sync(), 'rpc', 'conflict')), /--adopt/);
  t.is(await liveVersion(w.eu), 'by hand');
  expectOutcome(t, await w.sync('--adopt'), 'rpc', 'deployed');
  t.is(await liveVersion(w.eu), 'git');
});

test('--only leaves the other jobs alone, and warns of a glob that matches none', async (t) => {
  const w = await createWorld(t, { files: { ...rpc('A'), 'other.nomad.hcl': idle('other') } });
  const result = await w.sync('--only', 'rpc', '--only', 'ohter');
  expectOutcome(t, result, 'rpc', 'deployed');
  t.deepEqual(result.stderr.match(/--only \w+ matches no job/g), ['--only ohter matches no job']);
  t.deepEqual(
    (await w.eu.jobs()).map((job) => job.ID),
    ['rpc'],
  );
});
