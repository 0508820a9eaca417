import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { project, STAGES } from '../../order/support.ts';
import {
  ANY_CONSUL,
  createWorld,
  good,
  type JobOptions,
  once,
  service,
  startConsul,
  startNomad,
  startProxy,
  taskService,
} from '../../support/index.ts';
import { checkTarget, untilSoaking, UNWATCHED } from '../checks.ts';
import { expectOutcome, explanation } from '../expect.ts';
import { slowTest } from '../../support/quick.ts';

const TOKEN = '5d1c0c7e-7d0a-4b0e-9a55-0c6a1f2b3c4d';
const ACL = `acl { enabled = true, default_policy = "deny", tokens { master = "${TOKEN}", agent = "${TOKEN}" } }`;

/** Two regions, each with a Consul of its own. That of eu has ACLs. */
const servers = once(async () => {
  const [consul, us] = await Promise.all([startConsul(ACL), startConsul()]);
  const agents = { eu: { address: consul.address, token: TOKEN }, us: { address: us.address } };
  const nomad = await startNomad({ regions: ['eu', 'us'], consul: agents });
  return { consul, us, nomad };
});

async function consulWorld(t: ExecutionContext) {
  const { consul, us, nomad } = await servers();
  const w = await createWorld(t, { nomad });
  Object.assign(w.env, consul.env, { CONSUL_HTTP_TOKEN: TOKEN });
  return { w, consul, us };
}

const checked = (id: string, url: string, options: JobOptions = {}, check = {}) =>
  good(id, { inGroup: `${ANY_CONSUL}\n${service(id, 'consul', url, check)}`, update: UNWATCHED, ...options });

test('a Consul check that turns critical during a soak fails the stage', async (t) => {
  const { w } = await consulWorld(t);
  const target = await checkTarget(t);
  await w.commit({
    'web.nomad': checked('web', target.url, { update: { health_check: 'checks' } }),
    ...project('', { web: `${STAGES}\nsoak = "30s"` }),
  });
  const sync = w.spawn('sync --json');
  await untilSoaking(w);
  target.status = 500;
  const result = await sync.done;
  t.regex(result.job('web', 'eu').summary, /during its soak: group "app", check "alive": HTTP 500$/);
  t.is(result.job('web', 'us').outcome, 'skipped');
});

test('a soak does not pass while Consul is down, and goes on when it is back', async (t) => {
  const { w, consul, us } = await consulWorld(t);
  const { url } = await checkTarget(t);
  await w.commit({
    'api.nomad': checked('api', url, { update: { health_check: 'checks' } }),
    ...project('', { api: `${STAGES}\nsoak = "1s"` }),
  });
  const proxy = await startProxy(t, consul.address);
  w.env.CONSUL_HTTP_ADDR = proxy.url;
  const outage = proxy.outage();
  const result = await w.sync();
  t.like(result.job('api', 'eu'), { outcome: 'unknown', held: false }, result.output);
  t.regex(result.job('api', 'eu').summary, /Cannot read checks from Consul.*CONSUL_HTTP_ADDR/);
  t.is(await w.us.job('api'), undefined);
  outage.lift();
  writeFileSync(join(w.tmp, 'settings.toml'), `[regions.us]\nconsul_address = "${us.address}"`);
  const after = await w.sync('--config', join(w.tmp, 'settings.toml'));
  t.like(after.job('api', 'us'), { outcome: 'deployed' }, after.output);
});

test("a task's Consul checks count as its on_update says", async (t) => {
  const { w } = await consulWorld(t);
  // Consul takes a 429 for a warning.
  const job = async (id: string, on_update: string, update = {}) =>
    good(id, {
      type: 'system',
      ...taskService(id, 'consul', (await checkTarget(t, 429)).url, { on_update, name: 'on ${node.datacenter}' }),
      update: { ...UNWATCHED, ...update },
    });
  await w.commit({
    'strict.nomad': await job('strict', 'require_healthy', { healthy_deadline: '5s' }),
    'lenient.nomad': await job('lenient', 'ignore_warnings'),
  });
  const result = await w.sync();
  t.regex(expectOutcome(t, result, 'strict', 'failed').summary, /check "on dc1"/);
  t.is(result.job('lenient').outcome, 'deployed', result.output);
});

slowTest('without a Consul that shows the checks, sync and doctor say what to set', async (t) => {
  const { w, consul } = await consulWorld(t);
  await w.commit({ 'db.nomad': checked('db', (await checkTarget(t)).url) });
  const config = join(w.tmp, 'settings.toml');
  const expectUnread = async (pattern: RegExp) => {
    t.regex(explanation(expectOutcome(t, await w.sync(), 'db', 'unknown')), pattern);
    const { checks } = (await w.drover('doctor --json')).json;
    const { status, detail } = checks.find(({ name }) => name === 'Consul in eu');
    t.is(status, 'failed');
    t.regex(detail, pattern);
  };

  w.env.CONSUL_HTTP_TOKEN = undefined;
  await expectUnread(/Set CONSUL_HTTP_TOKEN to a token with service:read and node:read/);
  w.env.CONSUL_HTTP_TOKEN = await consul.token(TOKEN, 'node_prefix "" { policy = "read" }');
  await expectUnread(/check "alive": Consul does not show it/);
  Object.assign(w.env, { CONSUL_HTTP_ADDR: '', CONSUL_HTTP_TOKEN: TOKEN, DROVER_CONFIG: config });
  writeFileSync(config, '');
  await expectUnread(/Set CONSUL_HTTP_ADDR, or consul_address in \[regions.eu\]/);

  // The usual token was given for another address.
  const own = `[regions.eu]\nconsul_address = "${consul.address}"\n`;
  writeFileSync(config, own);
  await expectUnread(/a token with service:read/);
  w.env.EU_TOKEN = await consul.token(TOKEN, 'node_prefix "" { policy = "read" }\nservice "db" { policy = "read" }');
  writeFileSync(config, `${own}consul_token_env = "EU_TOKEN"\nconsul_datacenter = "dc9"\n`);
  await expectUnread(/No path to datacenter/);

  writeFileSync(config, `${own}consul_token_env = "EU_TOKEN"\nconsul_datacenter = "dc1"\n`);
  t.like(expectOutcome(t, await w.sync(), 'db', 'deployed'), { version: 0 });
  t.regex((await w.drover('doctor')).stdout, /Consul in eu +ok +the checks of 1 running job can be read/);

  // A good verdict does not stand in for checks that can no longer be read.
  writeFileSync(config, '');
  t.regex(explanation(expectOutcome(t, await w.sync(), 'db', 'unknown')), /Set CONSUL_HTTP_ADDR/);
});
