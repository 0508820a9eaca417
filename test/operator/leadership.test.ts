import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import {
  ANY,
  bad,
  createWorld,
  gated,
  good,
  idle,
  privateNomad,
  startOperator,
  startProxy,
  WRITE,
} from '../support/index.ts';
import { addWebhook, statusIs, WEBHOOK } from './helpers.ts';

const rpc = (version = 1) => ({ 'rpc.nomad.hcl': idle('rpc', { version }) });

test('a leader that is killed mid-rollout is finished by its standby, with one version', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const gate = join(w.tmp, 'gate');
  const sha = await w.commit({ 'web.nomad.hcl': good('web', gated(gate)) });
  const args = ['--repo', remote.cloneUrl, '--lease-time', '4s'];
  const leader = await startOperator(w, args);
  await leader.until(() => w.eu.deployment('web'));
  await statusIs(leader, remote, sha, 'pending');
  const standby = await startOperator(w, args);
  await standby.logged(/^standing by/);
  await standby.job('web', { outcome: 'waiting', rolling: true });

  await leader.stop('SIGKILL');
  writeFileSync(gate, '');
  await statusIs(standby, remote, sha, 'success');
  await standby.job('web', { outcome: 'deployed', version: 0 });
  t.is((await w.eu.job('web')).Version, 0);
  t.is((await w.eu.allocations('web')).length, 1);
});

test('a standby writes nothing but a prompt for each push, and takes over at once on SIGTERM', async (t) => {
  const w = await createWorld(t, { files: rpc() });
  const remote = await w.publish();
  // No test lasts as long as this lease, so only a handover can move it.
  const args = ['--repo', remote.cloneUrl, '--lease-time', '1h'];
  const leader = await startOperator(w, args);
  await leader.job('rpc', { outcome: 'deployed' });
  const nomad = await w.proxy();
  const standby = await (await startOperator(w, args, { env: WEBHOOK })).ready();
  await standby.job('rpc', { outcome: 'deployed', drift: 'in-sync' });
  t.is(await standby.metric('drover_leader'), 0);
  t.is(nomad.count(WRITE), 0);

  await addWebhook(remote, standby);
  const pushed = await w.commit(rpc(2));
  await statusIs(leader, remote, pushed, 'success');
  await standby.job('rpc', { outcome: 'deployed', version: 1, drift: 'in-sync' });
  await statusIs(leader, remote, await w.commit({ 'second.nomad.hcl': idle('second') }), 'success');
  t.true(nomad.seen(WRITE).every(({ path }) => path.startsWith('/v1/var/drover/control/fetch/')));

  t.is((await leader.stop()).code, 0);
  await standby.logged(/^leading/);
  await statusIs(standby, remote, await w.commit(rpc(3)), 'success');
  t.is((await w.eu.job('rpc')).Version, 2);
});

test('a leader and its standby show the same version and health while a rollout lingers', async (t) => {
  const w = await createWorld(t);
  const web = (version: number) => ({ 'web.nomad.hcl': good('web', { version, update: { canary: 1 } }) });
  await w.deploy(web(1));
  const leader = await startOperator(w);
  await leader.job('web', { outcome: 'deployed' });
  const standby = await startOperator(w);
  await standby.logged(/^standing by/);
  await w.commit(web(2));
  const shown = { outcome: 'awaiting-promotion', version: 1, liveVersion: 1, drift: 'in-sync' };
  const [first, second] = await Promise.all([leader, standby].map((one) => one.job('web', shown)));
  t.is(first.health, second.health);
});

test("a standby whose Git server hangs shows the verdict on its leader's commit", async (t) => {
  const w = await createWorld(t, { files: rpc() });
  const remote = await w.publish();
  const git = await startProxy(t, remote.gitea.url);
  const leader = await startOperator(w, ['--repo', remote.cloneUrl, '--interval', '1s']);
  await leader.job('rpc', { outcome: 'deployed' });
  const standby = await startOperator(w, ['--repo', remote.cloneUrl.replace(remote.gitea.url, git.url)]);
  await standby.job('rpc', { outcome: 'deployed' });
  git.hold(ANY);
  await w.commit({ ...rpc(2), 'web.nomad.hcl': bad('web') });
  await standby.job('rpc', { outcome: 'deployed', version: 1 });
  t.like(await standby.job('web', { outcome: 'failed' }), { version: 0 });
});

test('a standby learns of a commit that cannot be deployed at all, and of its fix', async (t) => {
  const w = await createWorld(t, { files: rpc() });
  const remote = await w.publish();
  const args = ['--repo', remote.cloneUrl, '--lease-time', '3s'];
  const leader = await startOperator(w, args, { env: WEBHOOK });
  await leader.job('rpc', { outcome: 'deployed' });
  const standby = await startOperator(w, args);
  await standby.job('rpc', { outcome: 'deployed' });
  await addWebhook(remote, leader);

  for (const [toml, failing] of [
    ['prnue = true\n', 1],
    ['prune = false\n', 0],
  ] as const) {
    const sha = await w.commit({ 'drover.toml': toml });
    await standby.logged(new RegExp(`^at commit ${sha.slice(0, 7)}`));
    t.true(await standby.until(async () => (await standby.metric('drover_source_failing')) === failing));
  }
});

test('a leader that cannot renew its lease stops acting, and goes on once it can', async (t) => {
  const w = await createWorld(t, { files: rpc() });
  const nomad = await w.proxy();
  const operator = await startOperator(w, '--lease-time 3s');
  await operator.job('rpc', { outcome: 'deployed' });

  const fault = nomad.answer(/\/drover\/leases\//, 403, 'Permission denied');
  await operator.logged(/the lease cannot be reached/);
  await operator.until(async () => (await operator.metric('drover_leader')) === 0);
  t.is((await operator.fetch('/readyz')).status, 503);
  await w.commit(rpc(2));
  await operator.job('rpc', { drift: 'git-ahead' });
  t.is((await w.eu.job('rpc')).Version, 0);

  fault.lift();
  await operator.job('rpc', { outcome: 'deployed', version: 1 });
});

test('operators of different sources do not wait for each other', async (t) => {
  const files = { 'a/a.nomad.hcl': idle('a'), 'b/b.nomad.hcl': idle('b') };
  const w = await createWorld(t, { files });
  const [a, b] = await Promise.all(['a', 'b'].map((dir) => startOperator(w, [dir, '--lease-time', '1h'])));
  await Promise.all([a.job('a', { outcome: 'deployed' }), b.job('b', { outcome: 'deployed' })]);
  t.deepEqual([await a.metric('drover_leader'), await b.metric('drover_leader')], [1, 1]);
});

test('with the first region down, a standby still takes over and deploys to the other', async (t) => {
  const nomad = await privateNomad(t, { regions: ['us', 'eu'], client: false });
  const w = await createWorld(t, { nomad, files: rpc() });
  const args = '--lease-time 3s --nomad-timeout 3s --region us';
  const leader = await startOperator(w, args);
  await leader.job('rpc', { outcome: 'deployed' });
  const standby = await startOperator(w, args);
  await standby.logged(/^standing by/);

  await nomad.agent('eu').kill();
  await leader.stop('SIGKILL');
  await w.commit(rpc(2));
  await standby.job('rpc', { outcome: 'deployed', version: 1 });
  t.is((await w.us.job('rpc')).Version, 1);
});
