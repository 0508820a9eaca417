// Everyday slips must be refused, and leave Nomad as it was.
import test from 'ava';
import { batch, createWorld, eventually, idle, type World } from '../support/index.ts';
import { defaults, expectOutcome, expectRefusal } from './expect.ts';

const OWNED = 'name = "prod"\nprune = true\n';
const withVariable = (id: string) => `variable "v" { default = "6" }\n${idle(id, { inJob: 'meta {\n v = var.v\n}' })}`;
const ids = async (w: World) => (await w.eu.get('/v1/jobs')).filter(({ Stop }) => !Stop).map(({ ID }) => ID);

test('a job that names another namespace than drover.toml gives it is invalid', async (t) => {
  const w = await createWorld(t);
  await w.commit({
    'prod/web.nomad': idle('web', { namespace: w.namespace }),
    'staging/drover.toml': `${OWNED}[[jobs]]\npath = "../prod"\nnamespace = "${await w.addNamespace()}"\n`,
  });
  const result = await w.sync('staging');
  t.is(result.job('web').outcome, 'invalid');
  t.regex(result.job('web').summary, /own namespace .* which drover.toml gives it/);
  t.deepEqual(await ids(w), []);
});

test('a typo in a path stops nothing, and removing the files with their entry prunes them', async (t) => {
  const w = await createWorld(t);
  const toml = (path: string) => ({ 'env/drover.toml': `${OWNED}[[jobs]]\npath = "../apps/${path}"\n` });
  await w.deploy({ ...toml('infra'), 'apps/infra/db.nomad': idle('db'), 'env/web.nomad': idle('web') }, 'env');
  await w.commit(toml('infr'));
  expectRefusal(t, await w.sync('env'), /drover.toml:4: path "..\/apps\/infr" matches no file/);
  t.deepEqual(await ids(w), ['db', 'web']);

  await w.commit({ 'env/drover.toml': OWNED, 'apps/infra/db.nomad': null });
  expectOutcome(t, await w.sync('env'), 'db', 'pruned');
});

test('a renamed file does not lose its variables', async (t) => {
  const w = await createWorld(t);
  const toml = (path: string) => ({ 'drover.toml': `[[jobs]]\npath = "${path}"\nvars = { v = "7" }\n` });
  await w.deploy({ ...toml('a-*'), 'a-web.nomad': withVariable('web'), 'a-api.nomad': withVariable('api') });
  await w.commit({ 'a-web.nomad': null, 'web.nomad': withVariable('web') });
  t.regex((await w.sync()).job('web').summary, /moved from a-web.nomad, and has lost "v"/);
  await w.commit({ 'a-api.nomad': null, 'api.nomad': withVariable('api') });
  expectRefusal(t, await w.sync(), /path "a-\*" matches no file/);
  await w.deploy(toml('*.nomad'));
  for (const id of ['web', 'api']) t.like(await w.eu.job(id), { Version: 0, Meta: { v: '7' } });
});

test('a new file with a typo in its first line is invalid', async (t) => {
  const w = await createWorld(t, {
    files: {
      'ok.hcl': idle('ok'),
      'quote.hcl': idle('web').replace('"web"', 'web"'),
      'word.hcl': idle('api').replace('job', 'jbo'),
    },
  });
  const { code, json } = await w.sync();
  t.is(code, 1);
  const invalid = json.jobs.filter(({ outcome }) => outcome === 'invalid');
  t.deepEqual(invalid.map(({ summary }) => /^[^:]+:1:/.exec(summary)?.[0]).sort(), ['quote.hcl:1:', 'word.hcl:1:']);
});

test('a mistyped variable is invalid, and any other unused one shows in the plan of an unchanged job', async (t) => {
  const w = await createWorld(t);
  await w.deploy({
    ...defaults('var_files = ["vars.hcl"]'),
    'vars.hcl': 'v = "7"\nleftover = 1\n',
    'web.nomad': withVariable('web'),
  });
  const plan = await w.drover('plan --json');
  t.deepEqual(
    [plan.job('web').action, plan.json.warnings],
    ['none', ['vars.hcl: no job uses the variable "leftover"']],
  );

  await w.commit({ 'vars.hcl': 'vv = "8"\n' });
  const result = await w.sync();
  t.is(result.job('web').outcome, 'invalid');
  t.regex(result.job('web').summary, /vars.hcl:1:1: no job uses the variable "vv".* Did you mean "v"/);
  t.like(await w.eu.job('web'), { Version: 0, Meta: { v: '7' } });
});

test('a sync in the wrong folder starts no copies, and one file can still be rendered', async (t) => {
  const w = await createWorld(t, {
    files: { 'prod/drover.toml': OWNED, 'prod/web/web.nomad': idle('web'), 'shared/api.nomad': idle('api') },
  });
  expectRefusal(t, await w.sync(), /has no drover.toml, but folders below it do: prod\/drover.toml/);
  expectRefusal(t, await w.sync('prod/web'), /prod\/drover.toml above it/);
  t.deepEqual(await ids(w), []);
  t.is((await w.drover('render shared/api.nomad')).code, 0);
});

test('an id that Nomad would take for a route is never registered', async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad': idle('shop/deployment'), 'b.nomad': idle('shop/web') } });
  const result = await w.sync();
  t.is(result.job('shop/deployment').outcome, 'invalid');
  t.regex(result.job('shop/deployment').summary, /for one of its own routes/);
  t.regex((await w.drover('levant deploy a.nomad')).stderr, /for one of its own routes/);
  t.deepEqual(await ids(w), ['shop/web']);
});

test('a variable file that SOPS has encrypted gives no job its ciphertext', async (t) => {
  const secret = 'ENC[AES256_GCM,data:Zg==,iv:aXY=,tag:dGFn,type:str]';
  const w = await createWorld(t, {
    files: {
      ...defaults('var_files = ["secrets.yaml"]'),
      'secrets.yaml': `v: ${secret}\nsops:\n    mac: ${secret}\n    version: 3.9.0\n`,
      'web.nomad': withVariable('web'),
    },
  });
  const result = await w.sync();
  t.is(result.job('web').outcome, 'invalid');
  t.regex(result.job('web').summary, /encrypted with SOPS.*Nomad Variables/);
  await w.commit({ 'drover.toml': '' });
  expectRefusal(t, await w.sync('--var-file', 'secrets.yaml'), /encrypted with SOPS/);
  t.deepEqual(await ids(w), []);
});

test('jobs and filesets in a submodule that is not checked out are never skipped', async (t) => {
  const sites = 'meta {\n sites = join(",", fileset(".", "../conf/**"))\n}';
  const w = await createWorld(t);
  await w.deploy({ 'jobs/web.nomad': idle('web', { inJob: sites }), 'conf/a.conf': '' }, 'jobs');
  await w.repo.git('update-index', '--add', '--cacheinfo', `160000,${await w.repo.head()},conf/shared`);
  await w.repo.git('commit', '-qm', 'Add a submodule');
  await w.repo.git('checkout', '-q', '--', '.');

  expectRefusal(t, await w.sync(), /the submodule conf\/shared could hold jobs, and is missing/, /exclude/);
  const result = await w.sync('jobs');
  t.is(result.job('web').outcome, 'invalid');
  t.regex(result.job('web').summary, /could match files in the submodule conf\/shared/);
});

test('import leaves out a finished batch job unless it is named, and a job that cannot be read', async (t) => {
  const w = await createWorld(t);
  await Promise.all([batch('migrate'), idle('web'), idle('web/plan')].map((job) => w.eu.run(job)));
  await eventually(async () => (await w.eu.job('migrate')).Status === 'dead');
  const run = (dir: string, id: string) => w.drover(['import', dir, '--json', '--only', `${w.namespace}/${id}`]);
  const idsOf = (jobs) => jobs.map(({ id }) => id);

  const all = await run('all', '**');
  t.deepEqual(idsOf(all.json.jobs), ['web']);
  t.deepEqual(idsOf(all.json.leftOut), ['migrate', 'web/plan']);
  t.regex(all.stderr, /migrate is left out: it is a batch job that has finished/);
  t.deepEqual(idsOf((await run('one', 'migrate')).json.jobs), ['migrate']);
});

test('a slip that takes an entry, drover.toml or levant.yaml away from a job starts and stops nothing', async (t) => {
  const [w, other] = [await createWorld(t), await createWorld(t)];
  const toml = (second: string) =>
    `name = "shop"\nprune = true\n[[jobs]]\npath = "web1.nomad"\n[[jobs]]\npath = "${second}"\nnamespace = "${other.namespace}"\n`;
  const template = idle('tpl', { version: 'TAG' }).replace('TAG', '[[ .tag ]]');
  const jobs = { 'web1.nomad': idle('one'), 'web2.nomad': idle('two'), 'tpl.nomad': template };
  await w.deploy({ 'drover.toml': toml('web2.nomad'), ...jobs, 'levant.yaml': 'tag: a\n' });

  await w.commit({ 'drover.toml': toml('web1.nomad') });
  const slipped = await w.sync('--only', 'two');
  t.regex(slipped.output, /two: invalid: .*"web1.nomad" may be a slip for "web2.nomad"/);
  t.like(
    slipped.json.jobs.find(({ namespace }) => namespace === other.namespace),
    { outcome: 'unknown' },
  );
  await w.commit({ 'drover.toml': null, 'drover.tml': toml('web2.nomad') });
  t.regex((await w.drover('sync')).stderr, /has no drover.toml, but it has drover.tml/);
  await w.commit({ 'drover.tml': null });
  t.regex((await w.drover('sync')).stderr, /was deployed as "shop", and has no drover.toml now/);
  await w.commit({ 'drover.toml': toml('web2.nomad'), 'levant.yaml': null, 'levant.yamll': 'tag: a\n' });
  t.like((await w.sync()).job('tpl'), { outcome: 'waiting', needsPerson: true });
  const live = [...(await w.eu.jobs()), ...(await other.eu.jobs())];
  t.deepEqual(
    live.map(({ ID, Stop }) => [ID, Stop]),
    [
      ['one', false],
      ['tpl', false],
      ['two', false],
    ],
  );
  t.is((await w.eu.job('tpl')).Version, 0);
});
