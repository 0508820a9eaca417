import { randomUUID } from 'node:crypto';
import test from 'ava';
import { createWorld, idle, nomadVersion, privateNomad, startConsul } from '../../support/index.ts';
import { expectOutcome } from '../expect.ts';

// Nomad 1.10 stopped asking for the submitter's tokens.
const upTo19 = /^1\.[6-9]\./.test(nomadVersion()) ? test : test.skip;

upTo19("a Nomad that demands the submitter's Consul token gets it, and the job then stays in sync", async (t) => {
  const token = randomUUID();
  const consul = await startConsul(`acl { enabled = true, default_policy = "deny", tokens { master = "${token}" } }`);
  t.teardown(() => consul.stop());
  const nomad = await privateNomad(t, {
    consul: { eu: { address: consul.address, token, demandsToken: true } },
  });
  const files = { 'web.nomad.hcl': idle('web', { inGroup: 'service {\n name = "web"\n}' }) };
  const w = await createWorld(t, { nomad, files });
  w.env.CONSUL_HTTP_TOKEN = token;

  const refused = await w.sync();
  expectOutcome(t, refused, 'web', 'invalid');
  t.regex(refused.job('web').summary, /--send-consul-token/);
  expectOutcome(t, await w.sync('--send-consul-token'), 'web', 'deployed');
  expectOutcome(t, await w.sync('--send-consul-token', '--force'), 'web', 'unchanged');
  t.false(JSON.stringify(await w.eu.job('web')).includes(token));
});
