import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { bad, createWorld, gated, good, idle, startOperator } from '../support/index.ts';
import { addWebhook, config, startInbox, statusIs, WEBHOOK } from './helpers.ts';
import { slowTest } from '../support/quick.ts';

test('a push fires its webhook and turns the commit green, and one that is rolled back turns red', async (t) => {
  const w = await createWorld(t, { files: { 'rpc.nomad.hcl': idle('rpc') } });
  const remote = await w.publish();
  const operator = await (await startOperator(w, ['--repo', remote.cloneUrl], { env: WEBHOOK })).ready();
  await addWebhook(remote, operator);

  const first = await w.commit({ 'web.nomad.hcl': good('web') });
  await statusIs(operator, remote, first, 'success');
  t.is((await w.eu.job('web')).Version, 0);

  const second = await w.commit({ 'web.nomad.hcl': bad('web', { update: { auto_revert: true } }) });
  await operator.until(async () => /rolled back to v0/.test((await remote.status(second))!.description));
  t.is((await remote.status(second))?.state, 'failure');
  t.is((await remote.status(first))?.state, 'success');
  await operator.job('web', { outcome: 'rolled-back', held: true, drift: 'git-ahead', commit: second });
  t.is(await operator.metric('drover_rollouts_total', { outcome: 'rolled-back' }), 1);
  t.is((await w.eu.job('web')).Version, 2);
  t.false(operator.process.stderr.includes(remote.gitea.token));
});

test('a fix takes over from a rollout that would never end, and supersedes its commit', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const stuck = await w.commit({ 'web.nomad.hcl': good('web', gated(join(w.tmp, 'never'))) });
  const operator = await startOperator(w, ['--repo', remote.cloneUrl, '--interval', '500ms']);
  await statusIs(operator, remote, stuck, 'pending');
  await operator.until(() => w.eu.deployment('web'));

  const fix = await w.commit({ 'web.nomad.hcl': good('web') });
  await statusIs(operator, remote, fix, 'success');
  t.regex((await statusIs(operator, remote, stuck, 'error')).description, /superseded/);
  t.is((await w.eu.job('web')).Version, 1);
});

test('commits turn green whose rollout ends well after newer ones have come, unless one replaced what they waited for', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const [first, second] = [join(w.tmp, 'first'), join(w.tmp, 'second')];
  const own = await w.commit({ 'web.nomad.hcl': good('web', gated(first)) });
  const operator = await startOperator(w, ['--repo', remote.cloneUrl, '--interval', '500ms']);
  const pending = async (files) => {
    const sha = await w.commit(files);
    await statusIs(operator, remote, sha, 'pending');
    return sha;
  };
  await statusIs(operator, remote, own, 'pending');
  const behind = await pending({ 'README.md': 'It waits for web.' });
  const replaced = await pending({ 'db.nomad.hcl': good('db', gated(second)) });
  const behindReplaced = await pending({ 'README.md': 'It waits for both.' });
  const newest = await pending({ 'db.nomad.hcl': good('db') });
  for (const sha of [own, behind]) await statusIs(operator, remote, sha, 'error');

  writeFileSync(first, '');
  for (const sha of [own, behind, newest]) await statusIs(operator, remote, sha, 'success');
  await statusIs(operator, remote, own, 'success', `drover/default/eu/${w.namespace}/web`);
  await operator.passes(2);
  for (const sha of [replaced, behindReplaced]) t.regex((await remote.status(sha))!.description, /superseded/);
});

test('a superseded commit fails if one of its services dies before its other rollouts are over', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const [crash, gate] = [join(w.tmp, 'crash'), join(w.tmp, 'gate')];
  const db = good('db', { script: `until [ -e ${crash} ]; do sleep 0.2; done; exit 1` });
  const sha = await w.commit({ 'db.nomad.hcl': db, 'slow.nomad.hcl': good('slow', gated(gate)) });
  const operator = await startOperator(w, ['--repo', remote.cloneUrl, '--interval', '500ms']);
  await operator.job('db', { outcome: 'deployed' });
  await w.commit({ 'README.md': 'A newer commit.' });
  await statusIs(operator, remote, sha, 'error');
  writeFileSync(crash, '');
  await statusIs(operator, remote, sha, 'failure');
  writeFileSync(gate, '');
  const waited = await w.drover(`wait --json --commit ${sha}`);
  t.like(waited.job('db'), { outcome: 'failed' });
  t.like(waited.job('slow'), { outcome: 'deployed' });
  await operator.passes(2);
  t.is((await remote.status(sha))?.state, 'failure');
});

slowTest('status shows a change and a prune that are only queued, as the operator does', async (t) => {
  const toml = 'name = "shop"\nprune = true\nconcurrency = 1\n';
  const w = await createWorld(t);
  await w.deploy({ 'drover.toml': toml, 'a.nomad.hcl': good('a'), 'b.nomad.hcl': idle('b'), 'c.nomad.hcl': idle('c') });
  const operator = await startOperator(w, '--interval 1s');
  await w.commit({
    'a.nomad.hcl': good('a', gated(join(w.tmp, 'never'))),
    'b.nomad.hcl': idle('b', { version: 2 }),
    'c.nomad.hcl': null,
  });
  const rows = async (flags = '') =>
    (await w.drover(`status --json ${flags}`.trim())).json.jobs
      .map(({ id, outcome, commit, updatedAt }) => ({ id, outcome, commit, updatedAt }))
      .sort((a, b) => a.id.localeCompare(b.id));
  await operator.until(async () => (await rows()).every(({ outcome }) => outcome === 'waiting'));
  t.deepEqual(await rows(), await rows(`--operator ${operator.url}`));
  t.not((await w.drover('status --exit-code --only c')).code, 0);
});

slowTest('wait does not report a suspension that was lifted before the next pass', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'rpc.nomad.hcl': idle('rpc') });
  await w.drover('suspend rpc');
  await w.commit({ 'rpc.nomad.hcl': idle('rpc', { version: 2 }) });
  await w.sync();
  t.is((await w.drover('wait --json')).job('rpc').outcome, 'waiting');
  await w.drover('resume rpc');
  const wait = w.spawn('wait --json');
  await wait.until(() => /rpc: rolling out/.test(wait.stderr));
  await startOperator(w);
  t.is((await wait.done).job('rpc').outcome, 'deployed');
});

test('a rollout that fails after a newer commit has come is blamed on its own, and notified', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const inbox = await startInbox(t);
  const settings = config(w, '[[notifications]]\nkind = "webhook"\nurl_env = "HOOK"');
  const guilty = await w.commit({ 'web.nomad.hcl': good('web', gated(join(w.tmp, 'never'))) });
  const operator = await startOperator(w, [...settings, '--repo', remote.cloneUrl, '--interval', '500ms'], {
    env: { HOOK: inbox.url },
  });
  await statusIs(operator, remote, guilty, 'pending');
  const { ID } = await operator.until(() => w.eu.deployment('web'));
  await w.drover('suspend web');
  await w.commit({ 'web.nomad.hcl': good('web') });
  await statusIs(operator, remote, guilty, 'error');

  await w.eu.post(`/v1/deployment/fail/${ID}`);
  t.regex((await statusIs(operator, remote, guilty, 'failure')).description, /web.*failed/);
  await operator.until(() => inbox.messages.length > 0);
  t.like(inbox.messages, [{ event: 'failure', commit: guilty, jobs: [{ id: 'web', outcome: 'failed' }] }]);
});

test('no status is posted twice, over idle passes and a restart, and an idle pass is cheap', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const nomad = await w.proxy();
  const ids = Array.from({ length: 25 }, (_, index) => `rpc${index}`);
  const sha = await w.commit(Object.fromEntries(ids.map((id) => [`${id}.nomad.hcl`, idle(id)])));
  const args = ['--repo', remote.cloneUrl, '--interval', '100ms'];
  const first = await startOperator(w, args);
  await statusIs(first, remote, sha, 'success');
  await first.until(async () => (await first.metric('drover_undelivered_statuses')) === 0);
  const posted = await remote.statuses(sha);
  t.is(new Set(posted.map((status) => JSON.stringify(status))).size, posted.length, JSON.stringify(posted));
  await first.passes(25);
  t.is((await first.stop()).code, 0);

  const second = await (await startOperator(w, args)).ready();
  nomad.reset();
  await w.eu.run(idle('unmanaged'));
  await second.passes(25);
  t.deepEqual(await remote.statuses(sha), posted);
  const calls = nomad.seen(({ path, query }) => !/leases|event\/stream/.test(path) && !query.has('wait'));
  const passes = calls.filter(({ path }) => path === '/v1/regions').length;
  t.true(calls.length <= (passes + 1) * 7, `${calls.length} calls to two regions in ${passes} passes`);
  t.true(calls.every(({ method }) => method === 'GET'));
});

test('a broken drover.toml turns its commit red once, while what runs stays and is still healed', async (t) => {
  const settings = 'name = "prod"\nprune = true\n[defaults]\nheal_after = "0"\n';
  const w = await createWorld(t, { files: { 'drover.toml': settings, 'rpc.nomad.hcl': idle('rpc') } });
  const remote = await w.publish();
  const args = ['--repo', remote.cloneUrl, '--interval', '300ms'];
  const first = await startOperator(w, args);
  await first.job('rpc', { outcome: 'deployed' });

  const broken = await w.commit({ 'drover.toml': `${settings}oops = [`, 'rpc.nomad.hcl': idle('rpc', { version: 2 }) });
  t.regex((await statusIs(first, remote, broken, 'failure', 'drover/prod')).description, /drover\.toml/);
  await w.eu.stop('rpc');
  await first.job('rpc', { outcome: 'deployed', version: 2 });
  t.is((await w.eu.job('rpc')).TaskGroups[0].Tasks[0].Env.VERSION, '1');
  await first.stop();

  const second = await startOperator(w, args);
  await second.logged(/cannot be deployed: drover\.toml/);
  await w.eu.stop('rpc');
  await second.job('rpc', { outcome: 'deployed', version: 4 });
  await second.passes(2);
  t.is((await remote.statuses(broken)).length, 1);
  await statusIs(second, remote, await w.commit({ 'drover.toml': settings }), 'success', 'drover/prod');
  t.is((await w.eu.job('rpc')).TaskGroups[0].Tasks[0].Env.VERSION, '2');
});

test('a force-push is followed, and a deleted branch keeps the last good commit', async (t) => {
  const w = await createWorld(t, { files: { 'rpc.nomad.hcl': idle('rpc') } });
  const first = await w.repo.head();
  const second = await w.commit({ 'rpc.nomad.hcl': idle('rpc', { version: 2 }) });
  const operator = await startOperator(w, ['--repo', w.dir, '--ref', 'live', '--interval', '300ms']);
  await operator.logged(/^the fetch failed: /);
  t.is((await operator.fetch('/readyz')).status, 503);
  await w.repo.git('branch', 'live');
  await operator.job('rpc', { outcome: 'deployed', commit: second });

  await w.repo.git('branch', '--force', 'live', first);
  await operator.job('rpc', { outcome: 'deployed', commit: first, version: 1 });

  await w.repo.git('branch', '-D', 'live');
  await operator.logged(new RegExp(`the fetch failed, staying at commit ${first.slice(0, 7)}`));
  await w.eu.stop('rpc');
  await operator.job('rpc', { drift: 'stopped' });
  t.is(await operator.metric('drover_source_failing'), 1);
  t.true((await operator.fetch('/readyz')).ok);

  await w.repo.git('branch', 'live', second);
  await operator.job('rpc', { outcome: 'deployed', commit: second, drift: 'in-sync' });
});

test('a folder is watched: a commit deploys, and a removed job is pruned', async (t) => {
  const files = { 'drover.toml': 'name = "prod"\nprune = true\n', 'a.nomad.hcl': idle('a') };
  const w = await createWorld(t, { files });
  const remote = await w.publish();
  const operator = await startOperator(w);
  await operator.job('a', { outcome: 'deployed' });
  await w.commit({ 'b.nomad.hcl': idle('b') });
  await operator.job('b', { outcome: 'deployed', drift: 'in-sync' });

  const sha = await w.commit({ 'a.nomad.hcl': null });
  await operator.job('a', { outcome: 'pruned', drift: 'in-sync' });
  await statusIs(operator, remote, sha, 'success', 'drover/prod');
  t.true((await w.eu.job('a')).Stop);
});

test("a heal leaves its commit's statuses alone, but a service that dies before its commit is done fails it", async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const healed = await w.commit({ 'rpc.nomad.hcl': idle('rpc'), 'drover.toml': '[defaults]\nheal_after = "0s"' });
  const operator = await startOperator(w, ['--repo', remote.cloneUrl, '--interval', '1s']);
  await statusIs(operator, remote, healed, 'success');
  await operator.until(async () => (await operator.metric('drover_undelivered_statuses')) === 0);
  const posted = await remote.statuses(healed);
  await w.eu.run(idle('rpc', { version: 'by hand' }));
  await operator.job('rpc', { outcome: 'deployed', version: 2 });
  await operator.passes(1);
  t.deepEqual(await remote.statuses(healed), posted);

  const [crash, gate] = [join(w.tmp, 'crash'), join(w.tmp, 'gate')];
  const db = good('db', { script: `until [ -e ${crash} ]; do sleep 0.2; done; exit 1` });
  const sha = await w.commit({ 'db.nomad.hcl': db, 'slow.nomad.hcl': good('slow', gated(gate)) });
  await operator.job('db', { outcome: 'deployed' });
  writeFileSync(crash, '');
  await operator.job('db', { outcome: 'failed' });
  writeFileSync(gate, '');
  await operator.job('slow', { outcome: 'deployed' });
  await operator.passes(2);
  t.is((await remote.status(sha))?.state, 'failure');
});
