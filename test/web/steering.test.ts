import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { bad, createWorld, eventually, good, idle, startOperator, type World } from '../support/index.ts';
import { config, startInbox } from '../operator/helpers.ts';
import { ask, BEARER, buttonsOf, slowToStart, WITH_TOKEN } from './support.ts';

const canary = (version: number) => good('api', { version, update: { canary: 1, auto_revert: true } });
const STEER = /^(POST|PUT) \/v1\/deployment\//;

async function act(operator, w: World, path: string, body = {}) {
  const reply = await ask(`${operator.url}/api/v1/jobs/eu/${w.namespace}/${path}`, BEARER, body);
  return { status: reply.status, ...JSON.parse(reply.body) };
}

test('during a rollback, leader and standby say so, blame nobody, and will not abort it', async (t) => {
  const w = await createWorld(t);
  const [inbox, gate] = [await startInbox(t), slowToStart(w)];
  await w.deploy({ 'web.nomad.hcl': good('web', gate.options) });
  gate.close();
  const settings = config(w, '[[notifications]]\nkind = "webhook"\nurl_env = "HOOK"');
  const start = () => startOperator(w, settings, { env: { ...WITH_TOKEN.env, HOOK: inbox.url } });
  const leader = await (await start()).ready();
  const standby = await (await start()).ready();
  await w.commit({ 'web.nomad.hcl': bad('web', { update: { auto_revert: true } }) });

  for (const operator of [leader, standby]) {
    const job = await operator.job('web', { summary: 'rolling back', driftSummary: 'Nomad is rolling v1 back' });
    t.like(job, { version: 1, liveVersion: 2, drift: 'git-ahead' });
    t.is(await buttonsOf(operator, w, 'web'), 'sync suspend');
  }
  t.like((await w.drover('drift --json')).job('web'), { drift: 'git-ahead', moved: 'git' });
  for (const body of [{}, { version: 1 }, { version: 2 }]) {
    t.regex((await act(standby, w, 'web/abort', body)).error, /Nomad is rolling it back/);
  }
  t.regex((await w.drover('abort web')).stderr, /Nomad is rolling it back/);
  t.is((await w.eu.deployment('web')).Status, 'running');

  gate.open();
  const over = { outcome: 'rolled-back', held: true, version: 1, liveVersion: 2 };
  const settled = { ...over, health: 'healthy', drift: 'git-ahead', driftSummary: /rolled back/, progress: null };
  t.deepEqual(await standby.job('web', settled), await leader.job('web', settled));
  await leader.until(() => inbox.messages.length > 0);
  t.deepEqual(inbox.events(), ['failure']);
});

test('a promotion of the version that was seen never reaches one that was registered since', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'api.nomad.hcl': canary(1), 'drover.toml': '[defaults]\non_drift = "report"' });
  await w.commit({ 'api.nomad.hcl': canary(2) });
  const nomad = await w.proxy();
  const operator = await startOperator(w, [], WITH_TOKEN);
  await operator.job('api', { outcome: 'awaiting-promotion', version: 1 });
  // The operator's own looks hang, so it goes on showing v1.
  nomad.hold(/^GET \/v1\/(jobs\?|job\/api\/versions)/);
  await w.eu.run(canary(3));
  await eventually(
    async () =>
      (await w.eu.deployment('api')).TaskGroups.app.HealthyAllocs === 1 &&
      (await w.eu.deployment('api')).JobVersion === 2,
  );
  for (const seen of [{ version: 1 }, { version: 2, commit: 'f'.repeat(40) }]) {
    t.like(await act(operator, w, 'api/promote', seen), { status: 409 });
  }
  t.regex(
    (await w.drover('promote api --job-version 1', { env: { NOMAD_ADDR: w.nomad.address } })).stderr,
    /no longer at v1/,
  );
  t.is(nomad.count(STEER), 0);
  t.false((await w.eu.deployment('api')).TaskGroups.app.Promoted);
});

test('an abort whose reply is lost is reported as done, and a retry under a suspension as waiting', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'api.nomad.hcl': canary(1) });
  await w.commit({ 'api.nomad.hcl': canary(2) });
  (await w.proxy()).loseReply(STEER, 1);
  const operator = await startOperator(w, [], WITH_TOKEN);
  await operator.job('api', { outcome: 'awaiting-promotion' });
  t.like(await act(operator, w, 'api/abort', { version: 1, by: 'Ana' }), {
    status: 200,
    summary: 'aborted the rollout of v1',
  });
  await operator.job('api', { outcome: 'rolled-back' });
  t.regex((await w.drover('history api')).stdout, /abort.*Ana/);

  await w.drover('suspend api');
  t.regex((await act(operator, w, 'api/retry')).summary, /not submitted yet: suspended by/);
});

test('Resume is offered where it would do something, and Prune where a prune waits', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'drover.toml': 'name = "prod"\nprune = true', 'a.nomad.hcl': idle('a'), 'b.nomad.hcl': idle('b') });
  await w.drover(`suspend eu/${w.namespace}/new`);
  await w.commit({ 'new.nomad.hcl': idle('new'), 'b.nomad.hcl': null });
  const inbox = await startInbox(t);
  const settings = config(w, '[[notifications]]\nkind = "webhook"\nurl_env = "HOOK"\nevents = ["prune"]');
  const operator = await startOperator(w, settings, { env: { ...WITH_TOKEN.env, HOOK: inbox.url } });
  await operator.job('new', { blockedBy: 'suspension', suspendedScope: 'job' });
  t.is(await buttonsOf(operator, w, 'new'), 'sync resume');

  await operator.until(async () => (await buttonsOf(operator, w, 'b')) === 'sync suspend prune');
  t.like(await act(operator, w, 'b/prune'), { status: 200 });
  t.true((await w.eu.job('b')).Stop);
  await operator.job('b', { outcome: 'pruned' });
  await operator.until(() => inbox.events().includes('prune'));
  await w.eu.run(idle('b'));

  await w.drover('suspend --region eu');
  await operator.job('a', { suspendedScope: 'region' });
  t.is(await buttonsOf(operator, w, 'a'), 'sync');
  await operator.job('b', { outcome: 'pruned', drift: 'orphaned' });
});

test('a service that crashes or is purged after its deploy says so, and can be restarted', async (t) => {
  const w = await createWorld(t);
  const flag = join(w.tmp, 'crash');
  const script = `until [ -e ${flag} ]; do sleep 0.2; done; exit 7`;
  await w.deploy({ 'web.nomad.hcl': good('web', { script }), 'drover.toml': '[defaults]\non_drift = "report"' });
  const operator = await (await startOperator(w)).ready();
  writeFileSync(flag, '');
  await operator.job('web', { health: 'down', summary: /is down: .*task "main": exit code 7/ });
  for (const path of ['/', `/jobs/eu/${w.namespace}/web`])
    t.regex(await (await operator.fetch(path)).text(), /exit code 7/);
  rmSync(flag);
  t.regex((await w.drover('retry web')).stderr, /retry --restart/);
  t.is((await w.drover('retry web --restart')).code, 0);
  await operator.job('web', { outcome: 'deployed', health: 'healthy' });
  await w.eu.purge('web');
  await operator.job('web', { drift: 'missing', health: 'down' });
});

test('a canary can be aborted while a newer commit waits, and one that has died is no longer called healthy', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const flag = join(w.tmp, 'crash');
  await w.deploy({ 'api.nomad.hcl': canary(1) });
  const mortal = good('api', { script: `until [ -e ${flag} ]; do sleep 0.2; done; exit 7`, update: { canary: 1 } });
  const sha = await w.commit({ 'api.nomad.hcl': mortal });
  const operator = await startOperator(w, ['--repo', remote.cloneUrl, '--interval', '1s'], WITH_TOKEN);
  const says = (words: RegExp) => operator.until(async () => words.test((await remote.status(sha))?.description ?? ''));
  await says(/healthy canaries/);
  writeFileSync(flag, '');
  await says(/^Deploying/);
  t.like((await operator.job('api', { rolling: true })).progress, { healthy: 0, desired: 1 });

  await w.drover('suspend api');
  await w.commit({ 'api.nomad.hcl': canary(3) });
  t.like((await operator.job('api', { blockedBy: 'suspension' })).progress, { version: 1 });
  t.is(await buttonsOf(operator, w, 'api'), 'sync abort rollback resume');
});
