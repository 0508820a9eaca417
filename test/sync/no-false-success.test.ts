import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { bad, batch, createWorld, eventually, gated, good, privateNomad } from '../support/index.ts';
import { defaults, expectOutcome, explanation, untilDeployment } from './expect.ts';

const scaling = { count: 1, inGroup: 'scaling {\nmin = 0\nmax = 5\n}' };

test('scaling a failed job to nothing does not lift its hold', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': bad('web', scaling) } });
  expectOutcome(t, await w.sync(), 'web', 'failed');
  await w.eu.scale('web', 'app', 0);
  t.true(expectOutcome(t, await w.sync(), 'web', 'failed').held);
});

test('a job that is taken over with every allocation dead is failed, whatever its deployment once said', async (t) => {
  const w = await createWorld(t);
  const flag = join(w.tmp, 'die');
  const job = good('web', { script: `for i in $(seq 1200); do [ -e ${flag} ] && break; sleep 0.5; done; exit 7` });
  await w.eu.run(job);
  await untilDeployment(w.eu, 'web', 0, 'successful');
  writeFileSync(flag, '');
  await eventually(async () => (await w.eu.allocations('web')).every((one) => one.ClientStatus === 'failed'));
  await w.commit({ 'web.nomad.hcl': job });
  t.regex(expectOutcome(t, await w.sync(), 'web', 'failed').summary, /matches Git, but is down.*exit code 7/);
});

test('canaries are not promoted while another group has yet to become healthy', async (t) => {
  const w = await createWorld(t);
  const job = (version, back) =>
    good('web', {
      version,
      groups: [
        { name: 'front', update: { canary: 1 } },
        { name: 'back', ...back },
      ],
    });
  await w.deploy({ 'web.nomad.hcl': job(1, {}) });
  const gate = join(w.tmp, 'gate');
  await w.commit({ ...defaults('promote_after = "100ms"', 'timeout = "1s"'), 'web.nomad.hcl': job(2, gated(gate)) });
  await w.sync();
  await eventually(async () => (await w.eu.deployment('web')).TaskGroups.front.HealthyAllocs === 1);
  expectOutcome(t, await w.sync(), 'web', 'timed-out');
  t.false((await w.eu.deployment('web')).TaskGroups.front.Promoted);

  writeFileSync(gate, '');
  await w.commit(defaults('promote_after = "100ms"'));
  expectOutcome(t, await w.sync(), 'web', 'deployed');
});

test('a promotion that Nomad keeps refusing ends the pass with its error', async (t) => {
  const w = await createWorld(t);
  const job = (version) => good('web', { version, update: { canary: 1 } });
  await w.deploy({ 'web.nomad.hcl': job(1) });
  await w.commit({ ...defaults('promote_after = "100ms"'), 'web.nomad.hcl': job(2) });
  const proxy = await w.proxy();
  proxy.answer(/event\/stream/, 403);
  proxy.answer(/deployment\/promote/, 500, 'not today');
  t.regex(expectOutcome(t, await w.sync(), 'web', 'unknown').summary, /could not promote.*not today/);
});

test("a gateway's 404 is not taken for a purge", async (t) => {
  const w = await createWorld(t);
  const gate = join(w.tmp, 'gate');
  await w.commit({ 'web.nomad.hcl': good('web', gated(gate)) });
  const proxy = await w.proxy();
  const sync = w.spawn('sync --json');
  await sync.waitFor(/rolling out/);
  const fault = proxy.answer(/^GET \/v1\/job\/web\?/, 404, '404 page not found\n', 3);
  await eventually(() => fault.hits === 3);
  writeFileSync(gate, '');
  expectOutcome(t, await sync.done, 'web', 'deployed');
});

test('a sysbatch job that Nomad sees no need to run again is completed', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 's.nomad.hcl': batch('s', 'true', { type: 'sysbatch' }) });
  await w.commit({ 's.nomad.hcl': batch('s', 'true', { type: 'sysbatch', inJob: 'priority = 60' }) });
  t.is(expectOutcome(t, await w.sync(), 's', 'completed').version, 1);
});

test('a half-failed job whose evidence was collected, and a system job with no eligible node, end without waiting', async (t) => {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  await w.deploy({ 'sys.nomad.hcl': good('sys', { type: 'system' }) });
  await w.eu.run(good('web', { count: 2 }));
  await untilDeployment(w.eu, 'web', 0, 'successful');
  await w.eu.run(bad('web', { count: 2 }));
  await untilDeployment(w.eu, 'web', 1, 'failed');
  await eventually(async () => {
    await w.eu.put('/v1/system/gc');
    return (await w.eu.get('/v1/job/web/deployments')).every((one) => one.JobVersion !== 1);
  });
  const [node] = await w.eu.get('/v1/nodes');
  await w.eu.post(`/v1/node/${node.ID}/eligibility`, { NodeID: node.ID, Eligibility: 'ineligible' });
  await w.commit({
    'web.nomad.hcl': bad('web', { count: 2 }),
    'sys.nomad.hcl': good('sys', { type: 'system', version: 2 }),
  });
  const result = await w.sync();
  t.regex(explanation(expectOutcome(t, result, 'sys', 'unplaceable')), /eligible/);
  t.true(['unknown', 'failed', 'unplaceable'].includes(result.job('web').outcome), result.output);
});

test('values under secret-looking names reach neither the output nor the ledger', async (t) => {
  const w = await createWorld(t);
  const proxy = await w.proxy();
  proxy.answer(/app\.tgz/, 404);
  const script = 'echo "using $NOMAD_META_api_token" >&2; echo DB_PASSWORD=FromVault333 >&2; sleep 1; exit 1';
  await w.commit({
    'a.nomad.hcl': batch('a', 'true', {
      inTask: `artifact {\nsource = "${proxy.url}/app.tgz?private_token=InUrl111"\nmode = "file"\n}`,
    }),
    'b.nomad.hcl': batch('b', script, { logs: true, inTask: 'meta {\napi_token = "InMeta222"\n}' }),
  });
  const { output } = await w.drover('sync --show-output');
  t.regex(output, /app\.tgz\?\(masked\)/);
  t.regex(output, /withheld, since a setting of the job looks like a secret: \w+=\(masked\)/);
  const stored = await Promise.all((await w.eu.variables()).map(({ Path }) => w.eu.get(`/v1/var/${Path}`)));
  t.notRegex(output + JSON.stringify(stored), /InUrl111|InMeta222|FromVault333/);
});
