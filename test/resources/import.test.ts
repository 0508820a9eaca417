// From a cluster that was made by hand to a repository, and from there to an empty cluster.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { AGE_KEY, AGE_RECIPIENT, createWorld, eventually, idle, privateNomad, withSops } from '../support/index.ts';
import type { NomadApi, World } from '../support/index.ts';
import { WRITES } from './support.ts';

const SECRET = 'Zq81kTmw';
const VARIABLES = {
  'nomad/jobs/web': { password: SECRET, pin_unencrypted: `${SECRET}1`, '1.10': '0644', empty: '', pem: ' a\n"b"\\n\n' },
  'app/db': { sops: `${SECRET}\n=2`, other_unencrypted: SECRET },
  'App/db': { '<<': SECRET, 'on\nlines': '2024-01-01' },
};
const SSO = {
  Name: 'sso',
  Type: 'JWT',
  TokenLocality: 'global',
  MaxTokenTTL: '1h',
  Config: { JWKSURL: 'http://127.0.0.1:1/keys' },
};

async function populate(api: NomadApi): Promise<void> {
  const Rules = '# Nodes\nnode {\n  policy = "read"\n}';
  await api.post('/v1/namespace/Shop', { Name: 'Shop', Description: 'The "${x}" team', Meta: { 'a b': '${"\\' } });
  await api.post('/v1/node/pools', { Name: 'edge', Meta: { zone: '1.10' }, NodeIdentityTTL: '2h' });
  await api.post('/v1/acl/policy/plain', { Name: 'plain', Rules });
  const JobACL = { Namespace: 'Shop', JobID: 'web', Group: 'app' };
  await api.post('/v1/acl/policy/web-policy', { Name: 'web-policy', Description: 'For web', Rules, JobACL });
  await api.post('/v1/acl/role', { Name: 'ops', Description: 'On call', Policies: [{ Name: 'plain' }] });
  await api.post('/v1/acl/auth-method', SSO);
  for (const Selector of ['a in list.groups', 'b in list.groups', 'b in list.groups'])
    await api.post('/v1/acl/binding-rule', { AuthMethod: 'sso', Selector, BindType: 'role', BindName: 'ops' });
  const shop = api.with({ namespace: 'Shop' });
  const Constraints = [{ LTarget: '${attr.kernel.name}', Operand: '!=', RTarget: 'plan9' }];
  const Volume = { Name: 'data', PluginID: 'mkdir', RequestedCapacityMaxBytes: 2 ** 20, Constraints };
  await shop.put('/v1/volume/host/create', { Volume });
  const unfit = { 'app/odd': { sops: `"${SECRET}"` }, 'drover-undo/x/0': { a: 'b' } };
  for (const [path, Items] of Object.entries({ ...VARIABLES, ...unfit })) await shop.put(`/v1/var/${path}`, { Items });
  await eventually(async () => (await shop.get('/v1/volumes?type=host'))[0].State === 'ready');
}

function textsIn(dir: string): string {
  const paths = readdirSync(dir, { recursive: true }).map((name) => join(dir, String(name)));
  return paths.map((path) => (statSync(path).isFile() ? `${path}\n${readFileSync(path, 'utf8')}` : '')).join('\n');
}

const names = (entries) => entries.map(({ kind, name }) => `${kind}/${name}`).filter((name) => !name.includes('/t-'));
const outcomes = ({ json }) => [...new Set([...json.jobs, ...json.resources].map(({ outcome }) => outcome))];

async function world(t): Promise<World> {
  const w = await createWorld(t, { nomad: await privateNomad(t, { acl: true }) });
  await withSops(w);
  w.env.DROVER_LEDGER_NAMESPACE = undefined;
  return w;
}

test('what is imported is taken over with no write, and builds an empty cluster', async (t) => {
  const [w, empty] = await Promise.all([world(t), world(t)]);
  await populate(w.eu);
  await w.eu.with({ namespace: 'Shop' }).run(idle('web'));
  const proxy = await w.proxy();
  const flags = ['--resources', '--json', '--age-recipient', AGE_RECIPIENT];
  const imported = await w.drover(['import', 'cluster', ...flags], { env: { SOPS_AGE_KEY: undefined } });
  t.is(imported.code, 0, imported.output);
  t.deepEqual(names(imported.json.resources), [
    ...['acl-binding-rule/sso-ops', 'acl-binding-rule/sso-ops-2', 'acl-policy/plain', 'acl-policy/web-policy'],
    ...['acl-role/ops', 'namespace/Shop', 'node-pool/edge'],
    ...['variable/App/db', 'variable/app/db', 'variable/nomad/jobs/web', 'volume/data'],
  ]);
  t.like(imported.json.leftOut, [{ summary: 'another rule says the same' }, { name: 'app/odd' }, undefined]);
  t.is(new Set(imported.json.resources.map(({ file }) => file.toLowerCase().replace(/\.sops.*/, ''))).size, 12);
  const texts = textsIn(join(w.dir, 'cluster'));
  t.false((imported.output + texts).includes(SECRET));
  t.regex(texts, /plan9/);

  await w.commit({});
  const taken = await w.sync('cluster', '--allow-acl');
  t.deepEqual(outcomes(taken), ['unchanged'], taken.output);
  t.is(proxy.count(WRITES), proxy.count(/^(PUT|DELETE) \/v1\/var\/drover\//));

  await empty.eu.post('/v1/acl/auth-method', SSO);
  const rebuilt = await empty.sync(join(w.dir, 'cluster'), '--allow-acl');
  t.is(rebuilt.code, 0, rebuilt.output);
  for (const path of ['acl/policy/web-policy', 'namespace/Shop', 'node/pool/edge']) {
    const [{ CreateIndex: _c, ModifyIndex: _m, Hash: _h, RulesJSON: _r, Rules, ...before }, after] = await Promise.all(
      [w, empty].map(({ eu }) => eu.get(`/v1/${path}`)),
    );
    t.like(after, before);
    t.is(after.Rules?.trim(), Rules);
  }
  for (const [path, items] of Object.entries(VARIABLES))
    t.deepEqual((await empty.eu.get(`/v1/var/${path}?namespace=Shop`)).Items, items);

  // This token sees no job, and may list one Variable that it may not read.
  const NOMAD_TOKEN = await w.nomad.token(
    'namespace "Shop" {\n capabilities = ["host-volume-read"]\n variables {\n path "app/db" { capabilities = ["list"] }\n }\n}',
  );
  const weak = await w.drover(['import', 'weak', ...flags], { env: { NOMAD_TOKEN } });
  t.true(names(weak.json.resources).includes('volume/data'), weak.output);
  t.is(weak.json.leftOut.filter(({ name }) => name === null).length, 7);
  t.regex(weak.stderr, /app\/db is left out: the token may not read it/);

  const keyless = await w.drover('import keyless --resources');
  t.regex(keyless.stderr, /nomad\/jobs\/web is left out: .*--age-recipient/);
  const mistaken = await w.drover(['import', 'no', '--resources', '--age-recipient', AGE_KEY]);
  t.is(mistaken.code, 1);
  t.false(mistaken.output.includes(AGE_KEY));
});

test('without ACLs, each region keeps its own', async (t) => {
  const w = await createWorld(t);
  await w.us.post(`/v1/namespace/${w.namespace}`, { Name: w.namespace, Description: 'Only here' });
  const imported = await w.drover(['import', '.', '--resources', '--only', `namespace/${w.namespace}`]);
  t.regex(imported.stdout, /Wrote 0 jobs, 2 resources/, imported.output);
  await w.commit({});
  t.deepEqual(outcomes(await w.sync()), ['unchanged']);
});
