import test from 'ava';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { asAuthor } from '../environments/support.ts';
import { batch, createWorld, good, idle, type Result, startOperator } from '../support/index.ts';
import { entry, metadata, pack, variables } from './packs.ts';
import { slowTest } from '../support/quick.ts';

const PARSE = /\/v1\/jobs\/parse/;
const HEAD = 'name = "shop"\nprune = true\n';
/** The builder would escape the quotes of an action. */
const template = (suffix = '') =>
  idle(`NAME${suffix}`, { version: 'TAG' })
    .replace('NAME', '[[ template "name" . ]]')
    .replace('TAG', '[[ var "tag" . ]]');
const SHOP = pack('packs/shop', {
  'variables.hcl': variables({
    name: 'type = string; default = ""',
    tag: 'type = string; default = "one"',
    worker: 'type = bool; default = true',
    preview: 'default = ""',
  }),
  'templates/_helpers.tpl':
    '[[ define "name" ]][[ coalesce (var "name" .) (meta "pack.name" .) ]][[ var "preview" . ]][[ end ]]',
  'templates/web.nomad.tpl': template(),
  'templates/worker.nomad.tpl': `[[ if var "worker" . ]]\n${template('-worker')}[[ end ]]\n`,
});
const outcomes = ({ json }: Result) => Object.fromEntries(json.jobs.map(({ id, outcome }) => [id, outcome]));
const tagOf = (job) => job.TaskGroups[0].Tasks[0].Env.VERSION;

test("Nomad Pack's job is taken over as it runs, and then follows Git", async (t) => {
  const w = await createWorld(t, { files: SHOP });
  t.regex((await w.drover('plan')).stderr, /packs\/shop is a pack that no entry names.* pack = "packs\/shop"/);

  const stamps = {
    ...{ 'pack.name': 'shop', 'pack.path': '/home/me/packs/shop', 'pack.registry': '<<local folder>>' },
    ...{ 'pack.version': '<<none>>', 'pack.deployment_name': 'shop', 'pack.job': 'shop' },
  };
  await w.eu.run(idle('shop', { version: 'one', inJob: `meta = ${JSON.stringify(stamps)}` }));
  await w.commit({
    'drover.toml': HEAD + entry('packs/shop', 'var_files = ["shop.hcl"]'),
    'shop.hcl': '"tag" = "one", worker = false\n',
  });
  t.like((await w.drover('plan --json')).job('shop'), {
    changes: { length: 0 },
    file: 'packs/shop/templates/web.nomad.tpl',
  });
  t.is((await w.sync()).code, 0);
  t.like(await w.eu.job('shop'), { Version: 0, Meta: stamps });
  const proxy = await w.proxy();
  t.is((await w.drover('drift --json')).job('shop').drift, 'in-sync');
  t.deepEqual([outcomes(await w.sync()), proxy.count(PARSE)], [{ shop: 'unchanged' }, 0]);

  const set = await w.drover('set tag=two --commit');
  t.is(readFileSync(join(w.dir, 'shop.hcl'), 'utf8'), '"tag" = "two", worker = false\n', set.output);
  const { changes } = (await w.drover('plan --json')).job('shop');
  t.deepEqual(
    changes.map((change) => [change.old, change.new]),
    [['one', 'two']],
  );
  t.deepEqual(outcomes(await w.sync()), { shop: 'deployed' });
  const live = await w.eu.job('shop');
  t.deepEqual([live.Version, tagOf(live), live.Meta], [1, 'two', stamps]);

  // No version came from this commit, so it has to be rendered.
  const older = await w.commit({ 'shop.hcl': 'tag = "three"\nworker = false\n' });
  await w.deploy({ 'shop.hcl': 'tag = "four"\nworker = false\n' });
  const back = await w.drover(`rollback shop --to ${older}`);
  const restored = await w.eu.job('shop');
  t.deepEqual([back.code, tagOf(restored), restored.Meta], [0, 'three', stamps], back.output);

  const preview = await w.sync('--preview', 'pr1');
  t.deepEqual(outcomes(preview), { shoppr1: 'deployed' }, preview.output);
  t.is((await w.eu.job('shoppr1')).Meta, null);
  const rendered = await w.drover('render packs/shop/templates/web.nomad.tpl');
  t.regex(rendered.stdout, /^job "shop" \{[^]*VERSION = "four"/, rendered.output);
});

slowTest('a job that leaves a pack is pruned, but only on proof', async (t) => {
  const named = (name: string, ...vars: string[]) =>
    entry('packs/shop', `vars = { ${[`name = "${name}"`, ...vars].join(', ')} }`);
  const old = pack('packs/old', {
    'templates/old.nomad.tpl': idle('[[ .nomad_pack.pack.name ]]'),
    'templates/extra.nomad.tpl': idle('[[ .nomad_pack.pack.name ]]-extra'),
  });
  const toml = (...entries: string[]) => ({ 'drover.toml': HEAD + entry('packs/old') + entries.join('') });
  const w = await createWorld(t);
  const all = ['a', 'a-worker', 'b', 'b-worker', 'old', 'old-extra'];
  const stopped = async () => (await w.eu.get('/v1/jobs')).flatMap(({ ID, Stop }) => (Stop ? ID : [])).sort();
  const deployed = await w.deploy({ ...SHOP, ...old, ...toml(named('a'), named('b')) });
  t.deepEqual(Object.keys(outcomes(deployed)).sort(), all);
  t.is(deployed.job('b').file, 'packs/shop/templates/web.nomad.tpl#2');

  const flagged = await w.sync('--var', 'worker=false');
  t.regex(flagged.job('a-worker').summary, /not pruned: .*"worker" from outside Git/, flagged.output);

  await w.commit({ 'packs/shop/metadata.hcl': null, ...toml(named('b')) });
  const broken = await w.sync();
  t.like(outcomes(broken), { a: 'invalid', 'a-worker': 'invalid', b: 'waiting', old: 'unchanged' }, broken.output);

  await w.commit({ ...SHOP, ...toml(named('a'), named('b')) });
  await w.repo.git('mv', 'packs/old/templates/extra.nomad.tpl', 'packs/old/templates/extra.tpl');
  await w.commit();
  t.regex((await w.sync()).job('old-extra').summary, /may only have moved to packs\/old\/templates\/extra\.tpl/);
  t.deepEqual(await stopped(), []);

  // A template is deleted, and the first of two entries is removed.
  await w.deploy({ 'packs/old/templates/extra.tpl': null, ...toml(named('a'), named('b')) });
  const shifted = await w.deploy(toml(named('b')));
  t.like(outcomes(shifted), { b: 'unchanged', 'b-worker': 'unchanged' });
  t.deepEqual(await stopped(), ['a', 'a-worker', 'old-extra'], shifted.output);

  // A condition is turned off, and an excluded template is let go of.
  const last = await w.deploy({
    'drover.toml': `exclude = ["packs/old"]\n${toml(named('b', 'worker = false'))['drover.toml']}`,
  });
  t.deepEqual(await stopped(), ['a', 'a-worker', 'b-worker', 'old-extra'], last.output);
  t.notRegex((await w.drover('status --json')).stdout, /"id": ?"old"/);
});

test('a move hides no later slip, and holds back no later removal', async (t) => {
  const toml = (folder: string) => ({ 'drover.toml': `${HEAD}[[jobs]]\npath = "jobs"\n${entry(folder)}` });
  // Its own lines keep it from looking like one of the pack's templates.
  const lines = Array.from({ length: 40 }, (_, n) => ` n${n} = 1\n`).join('');
  const loose = `locals {\n${lines} id = "loose"\n}\n${idle('ID', { inJob: 'id = local.id' })}`;
  const w = await createWorld(t);
  const move = async (...pairs: [string, string][]) => {
    for (const pair of pairs) await w.repo.git('mv', ...pair);
    await w.commit();
  };
  const at = (name: string) => `packs/site/templates/${name}`;
  const files = { ...SHOP, 'packs/shop/variables.hcl': SHOP['packs/shop/variables.hcl'].replace('true', 'false') };
  await w.commit({ ...files, ...toml('packs/shop'), 'jobs/a.nomad': loose, 'jobs/stays.nomad': idle('stays') });
  const flag = ['--var', 'worker=true'];
  await w.sync(...flag);
  w.repo.write(toml('packs/site'));
  await move(['packs/shop', 'packs/site'], ['jobs/a.nomad', 'jobs/b.nomad']);
  t.like(outcomes(await w.sync(...flag)), { 'shop-worker': 'unchanged', loose: 'unchanged' });

  await move([at('worker.nomad.tpl'), at('_wk.nomad.tpl')], ['jobs/b.nomad', 'z.md']);
  const slipped = await w.sync(...flag);
  t.regex(slipped.job('shop-worker').summary, /may only have moved to .*_wk\.nomad\.tpl/, slipped.output);
  t.regex(slipped.job('loose').summary, /may only have moved to z\.md/);

  await move([at('_wk.nomad.tpl'), at('wk.nomad.tpl')], ['z.md', 'jobs/b.nomad']);
  t.regex((await w.sync()).job('shop-worker').summary, /may only have moved to .*\/wk\.nomad\.tpl/);
  t.like(outcomes(await w.sync(...flag)), { 'shop-worker': 'unchanged', loose: 'unchanged' });
  const removed = await w.deploy({ [at('wk.nomad.tpl')]: null, 'jobs/b.nomad': null });
  t.like(outcomes(removed), { 'shop-worker': 'pruned', loose: 'pruned' }, removed.output);
});

test('a variable that is no longer declared neither stops nor changes a job', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...SHOP, 'drover.toml': HEAD + entry('packs/shop') });
  const renamed = SHOP['packs/shop/variables.hcl'].replace('"worker"', '"background"').replace('"tag"', '"release"');
  await w.commit({ 'packs/shop/variables.hcl': renamed });
  const result = await w.sync();
  t.regex(result.job('shop').summary, /now reads "tag", which the pack does not declare/, result.output);
  t.regex(result.job('shop-worker').summary, /not pruned: .* reads "worker", which the pack does not declare/);
  t.deepEqual(outcomes(await w.sync('--reset-vars')), { shop: 'deployed', 'shop-worker': 'waiting' });
});

test('set waits for a job that it turns on, and advance asks only the jobs that read the value', async (t) => {
  const spares = Object.fromEntries(Array.from({ length: 400 }, (_, n) => [`a_spare_variable_${n}`, 'default = 1']));
  const named = (job: string) => job.replace('ENV', '[[ var "env" . ]]').replace('TAG', '[[ var "image" . ]]');
  const toml = (env: string, image: string) =>
    `name = "${env}"\n${entry('../app', `vars = { env = "${env}", image = "${image}", migrate = false }`)}`;
  const w = await createWorld(t);
  asAuthor(w);
  const remote = await w.publish();
  await w.commit({
    ...pack('app', {
      'metadata.hcl': metadata('app', 'dependency "db" {}'),
      'variables.hcl': variables({ env: '', image: '', migrate: 'type = bool', ...spares }),
      'templates/run.nomad.tpl': named(batch('run-ENV', 'true', { version: 'TAG' })),
      'templates/migrate.nomad.tpl': `[[ if var "migrate" . ]]${batch('migrate', 'exit 1')}[[ end ]]`,
    }),
    ...pack('app/deps/db', { 'templates/db.nomad.tpl': good('db', { count: 0 }) }),
    'stg/drover.toml': toml('stg', 'two'),
    'prd/drover.toml': toml('prd', 'one'),
  });
  const operator = await startOperator(w, ['--repo', remote.cloneUrl, '--path', 'stg', '--interval', '1s']);
  await operator.job('run-stg', { outcome: 'completed' });
  for (const only of ['', ' --only run-*']) {
    w.repo.write({ 'prd/drover.toml': toml('prd', 'one') });
    const advanced = await w.drover(`advance stg prd image${only}`);
    t.is(readFileSync(join(w.dir, 'prd/drover.toml'), 'utf8'), toml('prd', 'two'), advanced.output);
  }
  await w.repo.git('remote', 'set-url', 'origin', remote.pushUrl);
  const set = await w.drover('set stg migrate=true --wait --json');
  t.deepEqual([set.code, outcomes(set)], [3, { migrate: 'failed' }], set.output);
});
