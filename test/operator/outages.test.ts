import { join } from 'node:path';
import test from 'ava';
import { ANY, createWorld, EVENT_STREAM, idle, Repo, startOperator, startProxy } from '../support/index.ts';
import { config, startInbox } from './helpers.ts';

const PRUNING = { 'drover.toml': 'name = "prod"\nprune = true\n[defaults]\nheal_after = "0s"' };
const stateOf = async (operator) => await (await operator.fetch('/api/v1/sources')).json();

test('a prune is logged and notified, and one that fails is tried again', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...PRUNING, 'a.nomad.hcl': idle('a'), 'b.nomad.hcl': idle('b') });
  await w.commit({ 'b.nomad.hcl': null });
  const nomad = await w.proxy();
  const refusal = nomad.answer(/^DELETE \/v1\/job\/b/, 403, 'Permission denied');
  nomad.answer(EVENT_STREAM, 403, 'Permission denied');
  const inbox = await startInbox(t);
  const settings = config(w, '[[notifications]]\nkind = "webhook"\nurl_env = "HOOK"\nevents = ["deploy", "prune"]');
  const operator = await startOperator(w, [...settings, '--repo', w.dir, '--interval', '2s'], {
    env: { HOOK: inbox.url },
  });
  t.like(await operator.logged(/^not pruned/), { level: 'warn', outcome: 'unknown' });
  await operator.until(() => refusal.hits > 1);
  refusal.lift();
  t.like(await operator.logged(/^removed from Git, and stopped/), { job: `eu/${w.namespace}/b`, outcome: 'pruned' });
  t.true((await w.eu.job('b')).Stop);
  t.like(await operator.logged(/^the event stream is refused/), { level: 'warn' });

  const sha = await w.commit({ 'a.nomad.hcl': idle('a', { version: 2 }) });
  await operator.until(() => inbox.messages.length === 2);
  t.like(inbox.messages, [
    { event: 'prune', jobs: [{ id: 'b' }] },
    { event: 'deploy', commit: sha, jobs: [{ id: 'a' }] },
  ]);
});

for (const [fault, says] of [
  ['drop', /^the fetch failed, staying at/],
  ['hold', /^the fetch has had no answer/],
] as const) {
  test(`after a restart with a Git server that would ${fault} every request, jobs are shown and healed from the clone`, async (t) => {
    const w = await createWorld(t, { files: { ...PRUNING, 'a.nomad.hcl': idle('a') } });
    const remote = await w.publish();
    const git = await startProxy(t, remote.gitea.url);
    const args = ['--repo', remote.cloneUrl.replace(remote.gitea.url, git.url)];
    const before = await startOperator(w, args);
    await before.job('a', { outcome: 'deployed' });
    await before.stop();

    git[fault](ANY);
    await w.eu.stop('a');
    const operator = await startOperator(w, args);
    await operator.logged(says);
    await operator.job('a', { outcome: 'deployed', drift: 'in-sync', version: 2 });
    t.like((await stateOf(operator)).sources[0], { fetchedAt: null, appliedCommit: await w.repo.head() });
  });
}

test('an operator that starts on a folder with a broken drover.toml shows the ledger, and is not ready', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...PRUNING, 'a.nomad.hcl': idle('a') });
  w.repo.write({ 'drover.toml': 'name = "prod"\nprune = maybe' });
  const operator = await startOperator(w);
  await operator.job('a', { outcome: 'deployed', drift: 'unknown' });
  t.is((await operator.fetch('/readyz')).status, 503);
  t.regex((await stateOf(operator)).operator.notReady, /drover\.toml/);
  w.repo.write(PRUNING);
  await operator.ready();
});

test("one source's bad forge settings leave the others at work", async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad.hcl': idle('a') } });
  const other = await Repo.init(join(w.tmp, 'other'));
  await other.commit({ 'b.nomad.hcl': idle('b') });
  const sources = `[[sources]]\nname = "good"\nrepo = "${w.dir}"\n[[sources]]\nname = "bad"\nrepo = "${other.dir}"\nforge = "github"`;
  const operator = await startOperator(w, config(w, sources));
  t.like(await operator.logged(/^its forge settings cannot work/), { source: 'bad', level: 'error' });
  await operator.job('a', { outcome: 'deployed' });
  await operator.ready();
  t.falsy(await w.eu.job('b'));
  const alone = await startOperator(w, ['--repo', other.dir, '--forge', 'github']);
  t.is((await alone.process.done).code, 1);
});

test('a lone operator that has lost Nomad does not call itself a standby', async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad.hcl': idle('a') } });
  const nomad = await w.proxy();
  const operator = await startOperator(w, ['--lease-time', '2s']);
  await operator.job('a', { outcome: 'deployed' });
  t.is((await stateOf(operator)).operator.role, 'leader');
  nomad.outage();
  await operator.logged(/^lost the lease/);
  t.is((await stateOf(operator)).operator.role, 'no leader');
  t.regex(await (await operator.fetch('/')).text(), /class="badge warn">no leader/);
});
