import test from 'ava';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createWorld, idle, type Result } from '../support/index.ts';
import { entry, pack, variables } from './packs.ts';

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

test('a job that leaves a pack is pruned, but only on proof', async (t) => {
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
