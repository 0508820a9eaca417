import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { batch, createWorld, idle, Repo, startOperator, writeFiles } from '../support/index.ts';
import { expectOutcome } from './expect.ts';
import { variants } from '../support/quick.ts';

test("a file that moves out of its namespace's folder starts no second copy", async (t) => {
  const w = await createWorld(t);
  const shop = await w.addNamespace();
  const settings = `[[jobs]]\npath = "shop"\nnamespace = "${shop}"\n[[jobs]]\npath = "misc"`;
  await w.deploy({
    'drover.toml': settings,
    'shop/m.nomad.hcl': batch('m'),
    'shop/a.nomad.hcl': idle('a'),
    'misc/b.nomad.hcl': idle('b'),
  });
  await w.commit({ 'shop/m.nomad.hcl': null, 'misc/m.nomad.hcl': batch('m') });
  const result = await w.sync();
  expectOutcome(t, result, 'm', 'waiting');
  t.regex(result.job('m').summary, /its file has moved from shop\/m.nomad.hcl/);
  t.falsy(await w.eu.job('m'));
  expectOutcome(t, await w.sync('--reset-vars'), 'm', 'completed');
});

test('a file that moves away from what its fileset found does not lose that', async (t) => {
  const w = await createWorld(t);
  const inTask =
    'dynamic "template" {\nfor_each = fileset(".", "conf/*.conf")\ncontent {\ndata = file(template.value)\ndestination = "local/${template.value}"\n}\n}';
  const job = idle('a', { inTask });
  await w.deploy({ 'old/a.nomad.hcl': job, 'old/conf/a.conf': 'port = 1' });
  await w.commit({ 'old/a.nomad.hcl': null, 'new/a.nomad.hcl': job });
  t.like((await w.sync()).job('a'), { outcome: 'waiting', needsPerson: true });
  await w.commit({ 'old/conf/a.conf': null, 'new/conf/a.conf': 'port = 1' });
  expectOutcome(t, await w.sync(), 'a', 'unchanged');
  t.is((await w.eu.job('a')).Version, 0);
});

test('a commit from before drover.toml had a name is older all the same', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'a.nomad.hcl': idle('a'), 'b.nomad.hcl': idle('b'), 'c.nomad.hcl': idle('c') });
  const old = await w.repo.clone(join(w.tmp, 'old'));
  const named = await w.deploy({ 'drover.toml': 'name = "prod"\nprune = true', 'c.nomad.hcl': null });
  t.regex(named.stderr, /only what was deployed under a name is pruned.*\/c;/);
  await w.deploy({ 'b.nomad.hcl': null, 'd.nomad.hcl': idle('d') });
  await w.eu.purge('b');
  await w.deploy({});
  const result = await w.drover('sync --json', { cwd: old.dir });
  for (const id of ['a', 'b']) expectOutcome(t, result, id, 'superseded');
  t.falsy(await w.eu.job('b'));

  const renamed = await w.deploy({ 'drover.toml': 'name = "live"\nprune = true', 'd.nomad.hcl': null }, '--adopt');
  t.regex(renamed.stderr, /does not have eu\/\S+\/d, so it stays with "prod"/);
});

test('an operator does not take a commit that was synced before its push for a force-push back', async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad.hcl': idle('a') } });
  const remote = await w.publish();
  const pushed = await w.repo.head();
  const operator = await startOperator(w, ['--repo', remote.cloneUrl, '--interval', '1s']);
  await operator.until(async () => (await remote.status(pushed))?.state === 'success');
  w.repo.write({ 'a.nomad.hcl': idle('a', { version: 2 }) });
  await w.repo.git('commit', '-qam', 'Not pushed yet');
  expectOutcome(t, await w.sync(), 'a', 'deployed');
  await operator.until(async () => /until it is pushed/.test(await (await operator.fetch('/')).text()));
  await operator.job('a', { outcome: 'deployed', version: 1 });
  await operator.passes(3);
  t.is((await remote.status(pushed))?.state, 'success');
  await w.repo.push();
  await operator.job('a', { outcome: 'deployed', version: 1, drift: 'in-sync' });
  t.is((await w.eu.job('a')).Version, 1);
});

test('a submodule that a pull has left behind is refused, and not deployed as an edit', async (t) => {
  const w = await createWorld(t);
  const inner = await Repo.init(join(w.tmp, 'inner'));
  const first = await inner.commit({ 'a.nomad.hcl': idle('a') });
  await inner.commit({ 'a.nomad.hcl': idle('a', { version: 2 }) });
  await w.repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', inner.dir, 'sub');
  await w.deploy({ 'b.nomad.hcl': idle('b') });
  await w.repo.git('-C', 'sub', 'checkout', '-q', first);
  t.like(await w.sync(), { code: 1 });
  t.regex((await w.drover('plan')).output, /The submodule sub is behind.*git submodule update/s);
  t.is((await w.eu.job('a')).Version, 0);
  await w.repo.git('add', 'sub');
  expectOutcome(t, await w.sync(), 'a', 'deployed');
});

test('a new job outside a sparse checkout is not passed over, whatever its file is called', async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad.hcl': idle('a'), 'b.txt': idle('b') } });
  await w.repo.git('sparse-checkout', 'set', '--no-cone', '/*', '!/b.txt');
  const { code, json } = await w.sync();
  t.is(code, 1);
  t.like(
    json.jobs.find(({ file }) => file === 'b.txt'),
    { outcome: 'invalid' },
  );
});

for (const settings of variants(['', 'name = "prod"'])) {
  test(`a copy of a folder outside Git cannot change its jobs, with ${settings || 'no name'}`, async (t) => {
    const w = await createWorld(t);
    const [first, copy, link] = ['first', 'copy', 'link'].map((name) => join(w.tmp, name));
    const files = { 'drover.toml': settings, 'a.nomad.hcl': idle('a') };
    writeFiles(first, files);
    expectOutcome(t, await w.sync(first), 'a', 'deployed');
    cpSync(first, copy, { recursive: true });
    expectOutcome(t, await w.sync(copy), 'a', 'conflict');
    await w.commit(files);
    expectOutcome(t, await w.sync(), 'a', 'conflict');
    writeFiles(copy, { 'a.nomad.hcl': idle('a', { version: 2 }) });
    expectOutcome(t, await w.sync(copy), 'a', 'conflict');
    const repo = await Repo.init(copy);
    expectOutcome(t, await w.sync(copy), 'a', 'conflict');
    t.is((await w.drover(['status', copy, '--exit-code'])).code, 1);
    symlinkSync(first, link);
    expectOutcome(t, await w.sync(link), 'a', 'unchanged');
    t.is((await w.eu.job('a')).Version, 0);

    expectOutcome(t, await w.sync(copy, '--adopt'), 'a', 'deployed');
    await repo.commit();
    expectOutcome(t, await w.sync(copy), 'a', 'unchanged');
    expectOutcome(t, await w.sync(await repo.clone(join(w.tmp, 'clone')).then(({ dir }) => dir)), 'a', 'unchanged');
    expectOutcome(t, await w.sync(first), 'a', 'conflict');
  });
}

test('status forgets what a mistyped name came to, once a later commit has put it right', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'drover.toml': 'name = "prod"\n', 'web.nomad.hcl': idle('web') });
  await w.commit({ 'drover.toml': 'name = "prdo"\n', 'new.nomad.hcl': idle('new') });
  t.is((await w.sync()).job('web').outcome, 'conflict');
  const contested = await w.drover('status --exit-code');
  t.is(contested.code, 1);
  t.regex(contested.stdout, /web \(prod\) +deployed.*\n.*web \(prdo\) +conflict/);
  const corrected = await w.deploy({ 'drover.toml': 'name = "prod"\n', 'new.nomad.hcl': null });
  t.regex(corrected.stderr, /does not have eu\/\S+\/new, so it stays with "prdo" and keeps running/);
  const status = await w.drover('status --exit-code');
  t.is(status.code, 0, status.output);
});

test("another branch's jobs are not left behind, though its commits are merged", async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'drover.toml': 'name = "staging"\n', 'trial.nomad.hcl': idle('trial') });
  await w.repo.git('checkout', '-q', '-b', 'prod');
  const result = await w.deploy({
    'drover.toml': 'name = "prod"\n',
    'trial.nomad.hcl': null,
    'web.nomad.hcl': idle('web'),
  });
  t.notRegex(result.stderr, /stays with/);
});
