import { join } from 'node:path';
import test from 'ava';
import { createWorld, idle, startProxy, type World } from '../support/index.ts';
import { startOperator } from '../support/operator.ts';
import { hosted, pointerTo, recordSubmodule, trackInLfs } from './hosting.ts';

const withTemplate = (id: string, data: string) =>
  idle(id, { inTask: `template {\n destination = "local/x"\n data = ${data}\n}` });

async function template(w: World, id: string): Promise<string> {
  return (await w.eu.job(id)).TaskGroups[0].Tasks[0].Templates[0].EmbeddedTmpl;
}

test('--repo deploys nested submodules at their recorded commits, and LFS content', async (t) => {
  const w = await createWorld(t);
  const inner = await hosted(t, { 'b.conf': 'from LFS in a nested submodule' }, { lfs: '*.conf' });
  const shared = await hosted(t, { 'a.conf': 'recorded' });
  await recordSubmodule(shared.repo, 'inner', inner.relative, await inner.repo.head());
  const recorded = await shared.repo.commit();
  await shared.repo.commit({ 'a.conf': 'later' });
  const team = await hosted(t, { 'team.nomad.hcl': idle('team') });
  const files = {
    'jobs/set.nomad.hcl': withTemplate('set', 'join(",", fileset("../common", "**/*.conf"))'),
    'jobs/read.nomad.hcl': withTemplate('read', '"${file("../common/a.conf")}, ${file("../common/inner/b.conf")}"'),
    'jobs/exists.nomad.hcl': withTemplate(
      'exists',
      '"${fileexists("../common/a.conf")} ${fileexists("../common/no")}"',
    ),
    'jobs/large.nomad.hcl': idle('large'),
  };
  const { repo, remote } = await hosted(t, files, { lfs: 'large.nomad.hcl' });
  await recordSubmodule(repo, 'common', shared.relative, recorded);
  await recordSubmodule(repo, 'jobs/team', team.remote.cloneUrl, await team.repo.head());
  await recordSubmodule(repo, 'unrelated', '../gone.git', recorded);
  await repo.commit();

  w.env.DROVER_GIT_TOKEN = remote.gitea.token;
  const result = await w.sync('--repo', remote.cloneUrl, '--path', 'jobs');
  t.is(result.code, 0, result.output);
  t.deepEqual((await w.eu.jobs()).map(({ ID }) => ID).sort(), ['exists', 'large', 'read', 'set', 'team']);
  t.is(await template(w, 'set'), 'a.conf,inner/b.conf');
  t.is(await template(w, 'read'), 'recorded, from LFS in a nested submodule');
  t.is(await template(w, 'exists'), 'true false');

  const inside = await w.drover(['plan', '--json', '--repo', remote.cloneUrl, '--path', 'jobs/team']);
  t.truthy(inside.job('team'));
});

test('a job whose LFS content or submodule cannot be had is invalid, with --repo and in a checkout', async (t) => {
  const w = await createWorld(t);
  const { repo, remote } = await hosted(t, {
    'jobs/lfs.nomad.hcl': withTemplate('lfs', 'file("../x.conf")'),
    'jobs/pointer.nomad.hcl': pointerTo(idle('pointer')),
    'jobs/exists.nomad.hcl': withTemplate('exists', '"${fileexists("../gone/a")}"'),
    'jobs/fine.nomad.hcl': idle('fine'),
    'jobs/disk.raw': pointerTo('a disk', 2e9),
    'x.conf': pointerTo('never pushed'),
  });
  await recordSubmodule(repo, 'gone', '../gone.git', await repo.head());
  await repo.commit();
  w.env.DROVER_GIT_TOKEN = remote.gitea.token;

  for (const [source, lfs, submodule] of [
    [['--repo', remote.cloneUrl, '--path', 'jobs'], /answered 404.*git lfs push/, /submodule gone is missing.*Check/],
    [[join(repo.dir, 'jobs')], /LFS pointer.*git lfs pull/, /git submodule update/],
  ] as const) {
    const result = await w.sync(...source);
    t.is(result.code, 1, result.output);
    const entry = (name: string) => result.json.jobs.find(({ file }) => file === `jobs/${name}.nomad.hcl`);
    for (const [name, advice] of Object.entries({ lfs, pointer: lfs, exists: submodule })) {
      t.is(entry(name).outcome, 'invalid', result.output);
      t.regex(entry(name).summary, advice);
    }
    t.is(result.json.jobs.length, 4);
    t.deepEqual(
      (await w.eu.jobs()).map(({ ID }) => ID),
      ['fine'],
    );
  }
});

test('the operator deploys what an outage kept from it, without a new commit', async (t) => {
  const w = await createWorld(t);
  const shared = await hosted(t, { 'a.conf': 'shared' });
  const files = {
    'jobs/lfs.nomad.hcl': withTemplate('lfs', 'file("x.conf")'),
    'jobs/sub.nomad.hcl': withTemplate('sub', 'file("../common/a.conf")'),
    'jobs/x.conf': 'large',
  };
  const { repo, remote } = await hosted(t, files, { lfs: '*.conf' });
  await recordSubmodule(repo, 'common', shared.relative, await shared.repo.head());
  const sha = await repo.commit();
  await remote.api('PATCH', '', { private: false });
  const proxy = await startProxy(t, remote.gitea.url);
  const outage = proxy.answer(new RegExp(`/info/lfs/|${shared.remote.fullName}`), 503);
  const url = `${proxy.url}/${remote.fullName}.git`;
  const env = { ...remote.env, DROVER_GIT_TOKEN: remote.gitea.token, DROVER_INTERVAL: '1s' };
  const operator = await startOperator(w, ['--repo', url, '--path', 'jobs'], { env });
  for (const id of ['lfs', 'sub']) await operator.job(id, { outcome: 'invalid' });
  t.deepEqual(await w.eu.jobs(), []);

  outage.lift();
  await operator.until(async () => (await remote.status(sha))?.state === 'success');
  t.deepEqual([await template(w, 'lfs'), await template(w, 'sub')], ['large', 'shared']);
});

test('an operator that falls back to an earlier commit heals from its submodules and LFS content', async (t) => {
  const w = await createWorld(t);
  const team = await hosted(t, { 'web.nomad.hcl': withTemplate('web', 'file("../x.conf")') });
  const { repo, remote } = await hosted(t, { 'x.conf': 'earlier' }, { lfs: '*.conf' });
  await recordSubmodule(repo, 'team', team.relative, await team.repo.head());
  await repo.commit();
  w.env.DROVER_GIT_TOKEN = remote.gitea.token;
  const synced = await w.sync('--repo', remote.cloneUrl, '--cache-dir', join(w.tmp, 'elsewhere'));
  t.is(synced.job('web').outcome, 'deployed');

  await recordSubmodule(repo, 'team', team.relative, await team.repo.commit({ 'web.nomad.hcl': idle('web') }));
  await repo.commit({ 'drover.toml': 'broken = ', 'x.conf': 'later' });
  await w.eu.run(withTemplate('web', '"by hand"'));
  const operator = await startOperator(w, ['--repo', remote.cloneUrl]);
  await operator.until(async () => (await template(w, 'web')) !== 'by hand');
  t.is(await template(w, 'web'), 'earlier');
});

test('an edit that Git was told to overlook gives the commit no status, and LFS content is no edit', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  await trackInLfs(w.repo, '*.conf');
  const sha = await w.commit({ 'web.nomad.hcl': withTemplate('web', 'file("x.conf")'), 'x.conf': 'large' });
  await w.repo.git('update-index', '--assume-unchanged', 'web.nomad.hcl');
  w.repo.write({ 'web.nomad.hcl': idle('web') });
  t.regex((await w.sync()).output, /web\.nomad\.hcl.*gets no status/);
  t.is(await remote.status(sha), undefined);

  w.repo.write({ 'web.nomad.hcl': withTemplate('web', 'file("x.conf")') });
  t.is((await w.sync()).code, 0);
  t.is((await remote.status(sha))?.state, 'success');
});
