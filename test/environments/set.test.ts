// `set`, `wait` and `advance` on one cluster.
import { readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, eventually, gated, good, idle, startOperator, type World } from '../support/index.ts';
import { asAuthor, rpc, web } from './support.ts';
import { slowTest } from '../support/quick.ts';

const toml = (name: string, more = '') =>
  `name = "${name}"\n[defaults]\nvar_files = ["../common.yaml", "vars.yaml"]\n${more}`;
const read = (w: World, file: string) => readFileSync(join(w.dir, file), 'utf8');

test('set changes the strongest value, and refuses what would reach further or not render', async (t) => {
  const w = await createWorld(t);
  asAuthor(w);
  const own = '[[jobs]]\npath = "db.nomad.hcl"\nvars = { tag = "14" } # pinned\n';
  w.repo.write({ 'staging/vars.yaml': 'tag: "1.2"\nnote: a\n' });
  await w.commit({
    'common.yaml': 'tag: "0"\ndomain: example.com\n',
    'staging/drover.toml': toml('staging', own),
    ...Object.fromEntries(['web', 'api', 'db'].map((id) => [`staging/${id}.nomad.hcl`, rpc(id, 'tag')])),
    'staging/dns.nomad.hcl': rpc('dns', 'domain'),
    'staging/n.nomad.hcl': rpc('n', 'note').replace(
      'type = string',
      'validation {\ncondition = var.note != "no"\nerror_message = "Not that."\n}',
    ),
    'prod/drover.toml': toml('prod'),
    'prod/vars.yaml': '',
    'prod/dns.nomad.hcl': rpc('dns2', 'domain'),
  });
  for (const [args, why] of [
    ['tga=1', /Did you mean "tag"/],
    ['tag=', /is empty/],
    ['tag=1.3', /"tag" is .* for .*, and .* for [^]*--only/],
    ['tag=1.3 --only web', /also gives "tag" to eu\/[\w-]+\/api/],
    ['domain=x', /common.yaml also gives "domain" to prod/],
    ['note=no', /would not render/],
    ['note=b --push', /no origin/],
  ] as const) {
    const result = await w.drover(`set staging ${args}`);
    t.is(result.code, 1, args);
    t.regex(result.stderr, why);
  }
  t.regex((await w.drover('set staging note=b --wait', { env: { DROVER_PUSH: 'false' } })).stderr, /no origin/);
  t.is(await w.repo.git('status', '--porcelain'), '');

  w.repo.write({ 'notes.txt': 'mine' });
  await w.repo.git('add', 'notes.txt');
  const result = await w.drover('set staging tag=15 --only db --commit');
  t.is(result.code, 0, result.output);
  t.is(read(w, 'staging/drover.toml'), toml('staging', own.replace('14', '15')));
  t.is(await w.repo.git('show', '--format=%s', '--name-only'), 'Set tag=15 in staging\n\nstaging/drover.toml');

  await w.commit({ 'prod/x.nomad.hcl': idle('x', { inJob: 'meta {\nv = file("../staging/vars.yaml")\n}' }) });
  t.regex((await w.drover('set staging note=b')).stderr, /also gives "note" to prod/);
  const computed = idle('x', { inJob: 'meta {\nv = file("../${var.from}/${lower("VARS")}.yaml")\n}' });
  await w.commit({ 'prod/x.nomad.hcl': `variable "from" { default = "staging" }\n${computed}` });
  t.regex((await w.drover('set staging note=b')).stderr, /also gives "note" to prod/);
  await w.commit({ 'prod/x.nomad.hcl': `variable "from" { default = "prod" }\n${computed}` });
  t.is((await w.drover('set staging note=c --commit')).code, 0);
  await w.commit({ 'prod/x.nomad.hcl': `# [[ fileContents "../staging/vars.yaml" | len ]]\n${idle('x')}` });
  t.regex((await w.drover('set staging note=b')).stderr, /also gives "note" to prod/);
  await w.commit({ 'prod/x.nomad.hcl': null, 'prod/vars.yaml': null });
  symlinkSync('../staging/vars.yaml', join(w.dir, 'prod/vars.yaml'));
  t.regex((await w.drover('set staging note=b')).stderr, /also gives "note" to prod/);
});

slowTest('ten pipelines at once all land, and each ends with the verdict on its own change', async (t) => {
  const names = [...'abcdefghij'];
  const w = await createWorld(t);
  asAuthor(w);
  const remote = await w.publish();
  const first = await w.commit({
    'drover.toml': 'name = "staging"\n[defaults]\nvar_files = ["vars.yaml"]\n',
    'vars.yaml': names.map((name) => `${name}: old\n`).join(''),
    ...Object.fromEntries(names.map((name) => [`${name}.nomad.hcl`, rpc(name, name)])),
  });
  const operator = await startOperator(w, ['--repo', remote.cloneUrl, '--interval', '3s']);
  await operator.job('j', { outcome: 'deployed' });
  const results = await Promise.all(
    names.map(async (name) => {
      const clone = await w.repo.clone(join(w.tmp, name), '--depth=1');
      await clone.git('remote', 'set-url', 'origin', remote.pushUrl);
      return w.drover(`set ${name}=new --commit --push --wait --json`, { cwd: clone.dir });
    }),
  );
  for (const [index, result] of results.entries()) {
    t.is(result.code, 0, result.output);
    t.like(result.json.jobs, [{ id: names[index], outcome: 'deployed', version: 1 }]);
  }
  await w.repo.git('pull', '-q', '--ff-only', 'origin', 'main');
  t.is(read(w, 'vars.yaml'), names.map((name) => `${name}: new\n`).join(''));
  t.is(await w.repo.git('rev-list', '--count', `${first}..`), '10');
});

slowTest('wait calls a change that never ran superseded, and says when no operator is at work', async (t) => {
  const w = await createWorld(t);
  const files = {
    'drover.toml': '[defaults]\nvar_files = ["vars.yaml"]\n',
    'a.nomad.hcl': rpc('a', 'a'),
    'b.nomad.hcl': rpc('b', 'b'),
  };
  await w.deploy({ ...files, 'vars.yaml': 'a: 1\nb: 1\n' });
  const undone = await w.commit({ 'vars.yaml': 'a: 2\nb: 1\n' });
  const notes = await w.commit({ 'notes.txt': 'pushed with it' });
  const carried = await w.commit({ 'vars.yaml': 'a: 1\nb: 2\n' });
  await w.deploy({ 'notes.txt': 'later' });
  t.is((await w.drover(`wait --commit ${notes}`)).code, 3);
  t.regex((await w.drover('wait --only typo')).stderr, /matches no job/);
  const [lost, kept] = await Promise.all(
    [undone, carried].map((sha) => w.drover(`wait --json --commit ${sha.slice(0, 8)}`)),
  );
  t.is(lost.code, 3, lost.output);
  t.deepEqual(
    lost.json.jobs.map(({ id, outcome }) => [id, outcome]),
    [['a', 'superseded']],
  );
  t.is(kept.code, 0, kept.output);
  t.deepEqual(
    kept.json.jobs.map(({ id, outcome }) => [id, outcome]),
    [
      ['b', 'deployed'],
      ['a', 'unchanged'],
    ],
  );

  // A variable that cannot be read is not thereby unchanged.
  await w.commit({ 'vars.yaml': 'a: [\n' });
  const unreadable = await w.commit({ 'vars.yaml': 'a: 9\nb: [\n' });
  await w.deploy({ 'vars.yaml': 'a: 1\nb: 2\n' });
  t.is((await w.drover(`wait --commit ${unreadable}`)).code, 3);

  await w.commit({ 'vars.yaml': 'a: 3\nb: 3\n' });
  await w.sync('--only', 'a');
  const alone = await w.drover('wait');
  t.is(alone.code, 1);
  t.regex(alone.stderr, /no operator is at work/);
});

test('wait knows a change to a file of a fileset for its own', async (t) => {
  const value = 'join(",", [for name in fileset(".", "conf/*") : file(name)])';
  const w = await createWorld(t);
  await w.deploy({ 'a.nomad.hcl': idle('a', { version: 'V' }).replace('"V"', value), 'conf/a': '1' });
  const replaced = await w.commit({ 'conf/a': '2' });
  await w.deploy({ 'conf/a': '3' });
  t.is((await w.drover(`wait --json --commit ${replaced}`)).job('a').outcome, 'superseded');
});

slowTest('advance refuses a build that is still rolling out, or has crashed since', async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  const settings = (name: string, tag: string) => `name = "${name}"\n[defaults]\nvars = { tag = "${tag}" }\n`;
  await w.commit({
    'staging/drover.toml': settings('staging', '1.10'),
    'staging/web.nomad.hcl': web(gated(gate)),
    'prod/drover.toml': settings('prod', '1.9'),
    'prod/web.nomad.hcl': rpc('live', 'tag'),
  });
  const sync = w.spawn('sync staging');
  await sync.until(() => w.eu.deployment('web'));
  t.regex((await w.drover('advance staging prod tag')).stderr, /web is still rolling out/);
  writeFileSync(gate, '');
  await sync.done;
  t.is((await w.drover('advance staging prod tag')).code, 0);
  t.is(read(w, 'prod/drover.toml'), settings('prod', '1.10'));

  await w.repo.git('checkout', '.');
  await w.eu.post(`/v1/client/allocation/${(await w.eu.running('web'))[0]}/signal`, {
    Signal: 'SIGKILL',
    Task: 'main',
  });
  await eventually(async () => (await w.eu.running('web')).length === 0);
  t.regex((await w.drover('advance staging prod tag')).stderr, /web is not well now/);
  await w.drover('sync staging');
  t.is((await w.drover('wait staging')).code, 3);
  t.is(await w.repo.git('status', '--porcelain'), '');
});

test('a value that has just reached the disk by another set is not taken to be in the commit', async (t) => {
  const w = await createWorld(t);
  asAuthor(w);
  await w.commit({
    'drover.toml': '[defaults]\nvar_files = ["vars.yaml"]\n',
    'a.nomad.hcl': rpc('a', 'a'),
    'vars.yaml': 'a: 1\n',
  });
  const origin = join(w.tmp, 'origin.git');
  await w.repo.git('clone', '-q', '--bare', '.', origin);
  await w.repo.git('remote', 'add', 'origin', origin);
  // It runs once the command has taken its snapshot, as it asks the origin for its tip.
  await w.repo.git(
    'config',
    'remote.origin.uploadpack',
    `echo 'a: 2' > '${join(w.dir, 'vars.yaml')}'; git-upload-pack`,
  );
  const result = await w.drover('set a=2 --push');
  t.regex(result.stdout, /a: 1 → 2\nPushed/, result.output);
});

slowTest('after a force-push back to a commit, wait gives the verdict on its second turn', async (t) => {
  const w = await createWorld(t);
  const [origin, flag] = [join(w.tmp, 'origin.git'), join(w.tmp, 'broken')];
  const first = await w.commit({ 'job.nomad': batch('job', `test ! -e '${flag}'`) });
  await w.repo.git('clone', '-q', '--bare', '.', origin);
  await w.repo.git('remote', 'add', 'origin', origin);
  const operator = await startOperator(w, ['--repo', origin, '--interval', '1s']);
  t.is((await w.drover('wait')).code, 0);
  await w.commit({ 'job.nomad': batch('job', 'true') });
  await w.repo.git('push', '-q', 'origin', 'main');
  t.is((await w.drover('wait')).code, 0);

  writeFileSync(flag, '');
  operator.process.child.kill('SIGSTOP');
  await w.repo.git('reset', '-q', '--hard', first);
  await w.repo.git('push', '-qf', 'origin', 'main');
  const waiting = w.spawn('wait --json');
  await waiting.waitFor(/waiting for the operator/).finally(() => operator.process.child.kill('SIGCONT'));
  t.like((await waiting.done).job('job'), { outcome: 'failed', version: 2 });
});

/** One that watched the folder could deploy a file before it is committed, and so as no commit's change. */
const startOnCommits = (w: World) => startOperator(w, ['--repo', `file://${w.dir}`, '--interval', '1s']);

slowTest('wait after a promotion gives what came of it, though the operator has yet to see it', async (t) => {
  const w = await createWorld(t);
  const app = (version: number) => ({ 'app.nomad.hcl': good('app', { version, update: { canary: 1 } }) });
  await w.commit(app(1));
  const operator = await startOnCommits(w);
  await operator.job('app', { outcome: 'deployed' });
  await w.commit(app(2));
  t.is((await w.drover('wait')).code, 4);

  operator.process.child.kill('SIGSTOP');
  const waiting = await w.drover('promote app').then(() => w.spawn('wait --json'));
  await waiting.waitFor(/app: rolling out/).finally(() => operator.process.child.kill('SIGCONT'));
  t.like((await waiting.done).job('app'), { outcome: 'deployed', version: 1 });
});

test("wait on a commit that changes no job waits for an earlier commit's rollout, as its status does", async (t) => {
  const w = await createWorld(t);
  await w.commit({ 'app.nomad.hcl': good('app', gated(join(w.tmp, 'gate'))), 'rpc.nomad.hcl': idle('rpc') });
  const operator = await startOnCommits(w);
  await operator.until(() => w.eu.deployment('app'));
  await w.commit({ 'README.md': 'Jobs.' });
  t.is((await w.drover('wait --only rpc')).code, 0);
  const waiting = w.spawn('wait --json');
  await waiting.waitFor(/app: rolling out/);
  await w.eu.post(`/v1/deployment/fail/${(await w.eu.deployment('app')).ID}`);
  t.is((await waiting.done).job('app').outcome, 'failed');
});

slowTest('wait takes no later commit that only waited for a rollout as proof that it went well', async (t) => {
  const w = await createWorld(t);
  const app = (options: object) => ({ 'app.nomad.hcl': good('app', options) });
  await w.deploy(app({}));
  const operator = await startOnCommits(w);
  const seen = async (files: Record<string, string>) => {
    const sha = await w.commit(files);
    await operator.until(async () => (await w.eu.variables()).some(({ Path }) => Path.endsWith(`/${sha}`)));
    return sha;
  };
  const commits = [await seen(app(gated(join(w.tmp, 'gate'))))];
  await operator.until(async () => (await w.eu.job('app')).Version === 1);
  commits.push(await seen({ 'README.md': 'One.' }), await seen({ 'README.md': 'Two.' }));
  await w.commit(app({ version: 3 }));
  t.is((await w.drover('wait')).code, 0);
  for (const sha of commits) t.is((await w.drover(`wait --json --commit ${sha}`)).job('app').outcome, 'superseded');
});

slowTest('wait follows a heal, and is not green after one that failed', async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  writeFileSync(gate, '');
  await w.deploy({ 'drover.toml': '[defaults]\nheal_after = "1s"', 'app.nomad.hcl': good('app', gated(gate)) });
  await w.commit({ 'README.md': 'Jobs.' });
  const operator = await startOnCommits(w);
  t.is((await w.drover('wait')).code, 0);
  rmSync(gate);
  await w.eu.stop('app');
  await operator.until(async () => (await w.eu.deployment('app')).JobVersion === 2);
  const waiting = await eventually(async () => {
    const one = w.spawn('wait --json');
    return one.waitFor(/app: rolling out/).then(
      () => one,
      () => null,
    );
  });
  const overtaken = await w.repo.head();
  const later = await w.commit({ 'README.md': 'More jobs.' });
  await operator.until(async () => (await w.eu.variables()).some(({ Path }) => Path.endsWith(`/${later}`)));
  await w.eu.post(`/v1/deployment/fail/${(await w.eu.deployment('app')).ID}`);
  t.is((await waiting.done).job('app').outcome, 'failed');
  await w.commit({ 'README.md': 'Many jobs.' });
  for (const flags of ['', ` --commit ${overtaken}`]) t.is((await w.drover(`wait${flags}`)).code, 3);
});

test('wait says at once that a commit has a slip in its name', async (t) => {
  const w = await createWorld(t);
  for (const line of ['name = "a b"', 'nmae = "a"', 'x = ']) {
    await w.commit({ 'drover.toml': line, 'app.nomad.hcl': good('app') });
    t.regex((await w.drover('wait')).output, /cannot be deployed: drover\.toml:1/);
  }
});
