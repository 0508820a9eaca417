// Nothing here is polled for: the operator's interval is an hour.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import {
  batch,
  createWorld,
  EVENT_STREAM,
  gated,
  good,
  idle,
  REGISTER,
  service,
  startOperator,
  WRITE,
} from '../support/index.ts';
import { checkTarget } from '../sync/checks.ts';
import { defaults } from '../sync/expect.ts';
import { config, startInbox, statusIs } from './helpers.ts';

const rpc = (version = 1) => ({ 'rpc.nomad.hcl': idle('rpc', { version }) });

test('canaries give up their slot while they wait, and the commit turns green once they are promoted', async (t) => {
  const web = (version: number) => ({ 'app.nomad.hcl': good('app', { version, update: { canary: 1 } }) });
  const w = await createWorld(t, { files: { ...web(1), 'drover.toml': 'concurrency = 1\n' } });
  const remote = await w.publish();
  const operator = await startOperator(w);
  await operator.job('app', { outcome: 'deployed' });

  const sha = await w.commit({ ...web(2), ...rpc() });
  await operator.job('app', { outcome: 'awaiting-promotion' });
  await operator.job('rpc', { outcome: 'deployed' });
  await statusIs(operator, remote, sha, 'pending');
  t.is((await w.drover('promote app')).code, 0);
  await statusIs(operator, remote, sha, 'success');
  await operator.job('app', { outcome: 'deployed', version: 1, health: 'healthy' });
});

test('a rollout that timed out is corrected when it ends after all', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const gate = join(w.tmp, 'gate');
  const sha = await w.commit({ 'web.nomad.hcl': good('web', gated(gate)), ...defaults('timeout = "1s"') });
  const operator = await startOperator(w);
  await operator.job('web', { outcome: 'timed-out' });
  await statusIs(operator, remote, sha, 'failure');
  writeFileSync(gate, '');
  await statusIs(operator, remote, sha, 'success');
  t.is((await w.eu.job('web')).Version, 0);
});

test('a change by hand is healed, until it turns into a fight, which retry ends', async (t) => {
  const w = await createWorld(t, { files: { ...rpc(), ...defaults('heal_after = "100ms"') } });
  const operator = await startOperator(w);
  for (const version of [0, 2, 4, 6]) {
    await operator.job('rpc', { outcome: 'deployed', drift: 'in-sync', version });
    await w.eu.run(idle('rpc', { version: 'by hand' }));
  }
  const job = await operator.job('rpc', { outcome: 'waiting', summary: /something else keeps changing it/ });
  t.like(job, { drift: 'modified', moved: 'live' });
  t.is((await w.eu.job('rpc')).Version, 7);

  t.is((await w.drover('retry rpc')).code, 0);
  await operator.job('rpc', { outcome: 'deployed', drift: 'in-sync', version: 8 });
});

test('drift stands until heal_after, and is found by polling where events are refused', async (t) => {
  const w = await createWorld(t, { files: { ...rpc(), ...defaults('heal_after = "1h"') } });
  (await w.proxy()).answer(EVENT_STREAM, 403, 'Permission denied');
  const operator = await startOperator(w);
  await operator.job('rpc', { outcome: 'deployed' });
  await w.eu.stop('rpc');
  await operator.job('rpc', { drift: 'stopped', outcome: 'waiting', summary: /heals at/ });
  t.true((await w.eu.job('rpc')).Stop);
  t.is(await operator.metric('drover_jobs_drift', { drift: 'stopped' }), 1);
  t.is(await operator.metric('drover_event_stream_up'), 0);
});

test('suspend holds a commit back, and resume lets it go', async (t) => {
  const w = await createWorld(t, { files: rpc() });
  const operator = await startOperator(w);
  await operator.job('rpc', { outcome: 'deployed' });
  await w.drover('suspend rpc --reason debugging');
  await operator.job('rpc', { suspended: /debugging/ });

  await w.commit(rpc(2));
  await operator.job('rpc', { outcome: 'waiting', drift: 'git-ahead' });
  await operator.until(async () => (await w.drover('status --json')).job('rpc').outcome === 'waiting');
  t.is((await w.eu.job('rpc')).Version, 0);
  await w.drover('resume rpc');
  await operator.job('rpc', { outcome: 'deployed', version: 1, suspended: null });
});

test('a service that dies, or fails its check, while a suspension holds its change back is news', async (t) => {
  const w = await createWorld(t);
  const target = await checkTarget(t);
  const inGroup = service('api', 'nomad', target.url);
  const files = (version: number) => ({
    'web.nomad': good('web', { version }),
    'api.nomad': good('api', { version, inGroup, update: { health_check: 'checks' } }),
  });
  await w.deploy({ ...files(1), 'drover.toml': '[[jobs]]\npath = "web.nomad"\ndepends_on = ["api"]\n' });
  await w.drover('suspend api');
  await w.commit(files(2));
  const inbox = await startInbox(t);
  const flags = config(w, '[[notifications]]\nkind = "webhook"\nurl_env = "CHAT_URL"\n');
  const operator = await startOperator(w, [...flags, '--interval', '1s'], { env: { CHAT_URL: inbox.url } });
  for (const id of ['web', 'api']) await operator.job(id, { outcome: 'waiting', health: 'healthy' });
  await w.eu.crash((await w.eu.running('web'))[0]);
  target.status = 500;
  for (const id of ['web', 'api'])
    await operator.job(id, { health: 'down', summary: /^it is down, and its change waits/ });
  await operator.until(() => new Set(inbox.messages.flatMap(({ jobs }) => jobs.map(({ id }) => id))).size === 2);
  t.regex(JSON.stringify(inbox.messages), /it is down, and its change waits: suspended/);
});

test('a failed job is held until retry', async (t) => {
  const w = await createWorld(t);
  const mended = join(w.tmp, 'mended');
  await w.commit({ 'migrate.nomad.hcl': batch('migrate', `test -e '${mended}'`) });
  const operator = await startOperator(w);
  await operator.job('migrate', { outcome: 'failed', held: true });
  writeFileSync(mended, '');
  t.is((await w.drover('retry migrate --restart')).code, 0);
  await operator.job('migrate', { outcome: 'completed', held: false });
});

test('leader and standby hear of a job in a namespace that was made after they started', async (t) => {
  const w = await createWorld(t, { files: { ...rpc(), ...defaults('heal_after = "1h"') } });
  const replicas = [await startOperator(w), await startOperator(w)];
  const isFollowing = async (operator) => (await operator.metric('drover_event_stream_up')) > 0;
  for (const operator of replicas) await operator.until(() => isFollowing(operator));

  const namespace = await w.addNamespace();
  await w.commit({ 'late.nomad.hcl': idle('late', { namespace }) });
  for (const operator of replicas) {
    await operator.job('late', { outcome: 'deployed', drift: 'in-sync' });
    await operator.until(() => isFollowing(operator));
  }
  await w.eu.with({ namespace }).stop('late');
  for (const operator of replicas) t.like(await operator.job('late', { drift: 'stopped' }), { namespace });
});

test('a namespace that was gone when the stream came back is followed once it is made again', async (t) => {
  const w = await createWorld(t);
  const [nomad, namespace] = [await w.proxy(), await w.addNamespace()];
  const api = w.eu.with({ namespace });
  await w.commit({ 'late.nomad.hcl': idle('late', { namespace }), ...defaults('heal_after = "1h"') });
  const operator = await startOperator(w);
  const following = (is: number) =>
    operator.until(async () => (await operator.metric('drover_event_stream_up', { region: 'eu' })) === is);
  await operator.job('late', { outcome: 'deployed' });
  await following(1);

  const outage = nomad.outage();
  await following(0);
  await api.purge('late');
  await api.delete(`/v1/namespace/${namespace}`);
  outage.lift();
  await following(1);
  await api.post(`/v1/namespace/${namespace}`, { Name: namespace });
  await w.commit({ 'late.nomad.hcl': idle('late', { namespace, version: 2 }) });
  await operator.until(async () => (await api.job('late'))?.Version === 0);
  await operator.job('late', { outcome: 'deployed', drift: 'in-sync' });
  await operator.until(() => nomad.seen(EVENT_STREAM).at(-1)!.at > nomad.seen(REGISTER).at(-1)!.at);
  await api.stop('late');
  t.like(await operator.job('late', { drift: 'stopped' }), { namespace });
});

test('a dry run shows drift and writes nothing', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...rpc(), ...defaults('heal_after = "0"') });
  const remote = await w.publish();
  const sha = await w.commit({ 'new.nomad.hcl': idle('new') });
  const nomad = await w.proxy();
  const operator = await startOperator(w, '--dry-run');
  await operator.job('new', { drift: 'missing', summary: /dry run/ });
  await w.eu.stop('rpc');
  await operator.job('rpc', { drift: 'stopped' });
  t.is((await operator.stop()).code, 0);
  t.deepEqual(nomad.seen(WRITE), []);
  t.deepEqual(await remote.statuses(sha), []);
});

test('Nomad is waited for at the start, and what changed during an outage is found afterwards', async (t) => {
  const w = await createWorld(t, { files: { ...rpc(), ...defaults('heal_after = "0"') } });
  const nomad = await w.proxy();
  const atStart = nomad.outage();
  const operator = await startOperator(w);
  await operator.logged(/^waiting for Nomad/);
  t.deepEqual([(await operator.fetch('/healthz')).status, (await operator.fetch('/readyz')).status], [200, 503]);
  atStart.lift();
  await operator.job('rpc', { outcome: 'deployed' });

  const later = nomad.outage();
  await w.eu.stop('rpc');
  later.lift();
  await operator.job('rpc', { outcome: 'deployed', version: 2 });
});
