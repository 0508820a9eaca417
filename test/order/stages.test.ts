import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { createWorld, eventually, good, type World } from '../support/index.ts';
import { fieldOf, fragile, project, STAGES } from './support.ts';

const soaking = (soak: string) => project('', { web: `${STAGES}\nsoak = "${soak}"` });

/** When the soak in eu began, once the ledger has that. */
function soakStart(w: World): Promise<number> {
  return eventually(async () => {
    const { Path } = (await w.eu.variables()).find((one) => one.Path.startsWith('drover/jobs/'));
    return JSON.parse((await w.eu.get(`/v1/var/${Path}`)).Items.json).rollout.clock.healthyAt;
  });
}

test('a later stage starts only once the earlier one is promoted and has soaked', async (t) => {
  const w = await createWorld(t);
  const web = (version: number) => ({
    'web.nomad': good('web', { version, update: { canary: 1, auto_promote: true } }),
  });
  await w.deploy({ ...web(1), ...soaking('0') });
  await w.commit({ ...web(2), ...soaking('2s') });
  t.regex((await w.drover('plan --json')).job('web', 'us').summary, /after eu\/[^/]+\/web and its soak/);
  const result = await w.sync();
  t.deepEqual(fieldOf(result), { 'eu/web': 'deployed', 'us/web': 'deployed' }, result.output);
  const canary = (await w.eu.allocations('web')).find((one) => one.JobVersion === 1);
  t.true((await w.us.job('web')).SubmitTime / 1e6 >= Date.parse(canary.DeploymentStatus.Timestamp) + 2000);
});

test('a job that crashes during its soak fails its stage, and the later ones stay skipped', async (t) => {
  const w = await createWorld(t);
  const crash = join(w.tmp, 'crash');
  await w.commit({ 'web.nomad': fragile('web', crash), ...soaking('1h') });
  const sync = w.spawn('sync --json');
  await soakStart(w);
  writeFileSync(crash, '');
  const result = await sync.done;
  const failed = { 'eu/web': 'failed', 'us/web': 'skipped' };
  t.is(result.code, 3, result.output);
  t.deepEqual(fieldOf(result), failed);
  t.regex(result.job('web', 'eu').summary, /unhealthy during its soak.*exit code 7/);

  await w.commit({ 'README.md': 'A later commit, and a shorter soak.', ...soaking('1s') });
  for (const command of ['sync', 'plan', 'status']) {
    t.deepEqual(fieldOf(await w.drover([command, '--json'])), failed, command);
  }
  t.is(await w.us.job('web'), undefined);

  await w.commit({ 'web.nomad': good('web') });
  t.deepEqual(fieldOf(await w.sync()), { 'eu/web': 'deployed', 'us/web': 'deployed' });
});

test('after kill -9 the next sync goes on with the same soak', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad': good('web'), ...soaking('1h') } });
  const first = w.spawn('sync');
  const began = await soakStart(w);
  await first.kill('SIGKILL');
  t.regex((await w.drover('status --json')).job('web', 'eu').summary, /v0 has been soaking since/);
  t.regex((await w.drover('abort web')).stderr, /It is soaking/);

  const second = w.spawn('sync');
  await second.waitFor(/soaking/);
  await second.kill('SIGKILL');
  t.is(await w.us.job('web'), undefined);

  const result = await w.deploy(soaking('1s'));
  t.deepEqual(fieldOf(result), { 'eu/web': 'deployed', 'us/web': 'deployed' });
  t.deepEqual([await soakStart(w), (await w.eu.job('web')).Version], [began, 0]);
});

test('a crash while nobody watches fails the soak, though a replacement is running by then', async (t) => {
  const w = await createWorld(t);
  const crash = join(w.tmp, 'crash');
  const script = `until [ -e '${crash}' ]; do sleep 0.2; done; rm '${crash}'; exit 7`;
  const web = good('web', { script }).replace(/restart \{[^}]*\}/, 'restart {\nattempts = 2\ndelay = "1s"\n}');
  await w.commit({ 'web.nomad': web, ...soaking('1h') });
  const first = w.spawn('sync');
  await soakStart(w);
  await first.kill('SIGKILL');
  writeFileSync(crash, '');
  await eventually(async () => {
    const { Restarts, State } = (await w.eu.allocations('web'))[0].TaskStates.main;
    return Restarts === 1 && State === 'running';
  });

  await w.commit(soaking('1s'));
  t.deepEqual(fieldOf(await w.sync()), { 'eu/web': 'failed', 'us/web': 'skipped' });
  t.is(await w.us.job('web'), undefined);
});

test('a check that starts failing during the soak fails the stage, though no task restarts', async (t) => {
  const w = await createWorld(t);
  const flag = join(w.tmp, 'sick');
  const server = join(w.tmp, 'server.cjs');
  const answer = `(_, reply) => reply.writeHead(require('fs').existsSync(${JSON.stringify(flag)}) ? 503 : 200).end('out of sorts')`;
  writeFileSync(
    server,
    `require('http').createServer(${answer}).listen(process.env.NOMAD_PORT_http, process.env.NOMAD_IP_http); setTimeout(process.exit, 600000);`,
  );
  const check = 'check {\nname = "alive"\ntype = "http"\npath = "/"\ninterval = "1s"\ntimeout = "1m"\n}';
  const inGroup = `network {\nport "http" {}\n}\nservice {\nprovider = "nomad"\nport = "http"\n${check}\n}`;
  const script = `exec '${process.execPath}' '${server}'`;
  await w.commit({
    'web.nomad': good('web', { script, inGroup, memory: 128, update: { health_check: 'checks' } }),
    ...soaking('10m'),
  });
  const sync = w.spawn('sync --json');
  await soakStart(w);
  writeFileSync(flag, '');
  const result = await sync.done;
  t.regex(result.job('web', 'eu').summary, /turned unhealthy during its soak: group "app", check "alive": HTTP 503/);
  t.is(result.job('web', 'us').outcome, 'skipped');
});
