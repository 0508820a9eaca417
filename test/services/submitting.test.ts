// What goes to Nomad beside the job. test/sync/outcomes/submitter-tokens.test.ts has a Nomad that demands it.
import { join } from 'node:path';
import test from 'ava';
import { createWorld, type FaultProxy, idle, type Match, REGISTER, writeFiles } from '../support/index.ts';

const PLAN = /^POST \/v1\/job\/[^/]+\/plan/;
const TOKENS = { VAULT_TOKEN: 'vault-secret', CONSUL_HTTP_TOKEN: 'consul-secret' };

function sent(proxy: FaultProxy, match: Match) {
  const { Job, PolicyOverride } = JSON.parse(proxy.seen(match).at(-1)!.body);
  return [Job.VaultToken || null, Job.ConsulToken || null, PolicyOverride];
}

test('tokens and the policy override are sent only when a flag asks', async (t) => {
  const w = await createWorld(t);
  const proxy = await w.proxy();
  Object.assign(w.env, TOKENS);
  await w.deploy({ 'web.nomad.hcl': idle('web') });
  t.deepEqual(sent(proxy, REGISTER), [null, null, false]);

  const flags = ['--send-vault-token', '--send-consul-token', '--policy-override'];
  const { output } = await w.deploy({ 'web.nomad.hcl': idle('web', { version: 2 }) }, ...flags);
  t.deepEqual(sent(proxy, PLAN), [null, null, true]);
  t.deepEqual(sent(proxy, REGISTER), ['vault-secret', 'consul-secret', true]);
  const ledgerWrites = proxy.seen(/^PUT \/v1\/var/).map(({ body }) => body);
  t.notRegex(output + ledgerWrites.join(), /vault-secret|consul-secret/);
});

test('the plan of a job that uses Vault carries the token, also under levant', async (t) => {
  const files = { 'web.nomad': idle('web', { inTask: 'vault {\n policies = ["web"]\n}' }) };
  const w = await createWorld(t, { files });
  const proxy = await w.proxy();
  for (const command of ['plan --send-vault-token', 'levant deploy -vault']) {
    proxy.reset();
    await w.drover(command, { env: TOKENS });
    t.deepEqual(sent(proxy, PLAN), ['vault-secret', null, false], command);
    t.regex((await w.drover(command)).stderr, /VAULT_TOKEN is not set/);
  }
});

test("a region with a Consul of its own gets that Consul's token", async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': idle('web', { region: 'us' }) } });
  const proxy = await w.proxy();
  writeFiles(w.tmp, { 'settings.toml': 'send_consul_token = true\n[regions.us]\nconsul_token_env = "US_TOKEN"\n' });
  Object.assign(w.env, TOKENS, { US_TOKEN: 'us-secret' });
  const result = await w.sync('--config', join(w.tmp, 'settings.toml'));
  t.is(result.code, 0, result.output);
  t.deepEqual(sent(proxy, REGISTER), [null, 'us-secret', false]);
});
