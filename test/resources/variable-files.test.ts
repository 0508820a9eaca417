// The files of Variables, plain and encrypted, and what is refused.
import test from 'ava';
import { createWorld, encrypt, OTHER_AGE_KEY, startProxy, withSops, type World } from '../support/index.ts';
import { entry, otherVariables } from './support.ts';

const VALUE = 'Zq81 kT#mw=é';
const SETTINGS = { 'drover.toml': `name = "secrets"\nprune = true\n${entry('variable', 'secrets')}` };
const items = async (w: World, path: string) => (await w.eu.get(`/v1/var/${path}`))?.Items;
const windows = (text: string) => `\ufeff${text.replaceAll('\n', '\r\n')}`;

async function world(t, files): Promise<World> {
  const w = await createWorld(t, { files: { ...SETTINGS, ...files } });
  await withSops(w);
  return w;
}

test('every format gives the same items, however it was saved', async (t) => {
  const plain = {
    yaml: `a: "${VALUE}"\nb: "1.10"\n`,
    json: JSON.stringify({ a: VALUE, b: '1.10' }),
    env: `# Note\nexport a="${VALUE}"\nb=1.10\n`,
  };
  const files = {
    'secrets/p1.yaml': `a: "${VALUE}"\nb: 1.10\n`,
    'secrets/p2.JSON': plain.json,
    'secrets/p3.env': windows(plain.env),
    'secrets/x.nv.hcl': `path = "p4"\nitems {\n  a = "${VALUE}"\n  "b" = "1.10"\n}\n`,
    'secrets/y.json': JSON.stringify({ Path: 'p5', Items: { a: VALUE, b: '1.10' }, ModifyIndex: 7 }),
    'secrets/p6.sops.yaml': windows(await encrypt(plain.yaml)),
    'secrets/p7.sops.json': await encrypt(plain.json, 'json'),
    'secrets/p8.sops.env': await encrypt(plain.env, 'dotenv'),
    'secrets/.sops.yaml': 'creation_rules: [',
    'secrets/README.md': 'Secrets',
  };
  const w = await world(t, files);
  const result = await w.sync();
  t.is(result.code, 0, result.output);
  for (let n = 1; n <= 8; n++) t.deepEqual(await items(w, `p${n}`), { a: VALUE, b: '1.10' }, `p${n}`);
  t.false(
    (result.output + (await otherVariables(w.eu, ...result.json.resources.map(({ name }) => name)))).includes('Zq81'),
  );
});

test('a tampered file, a wrong key, no key and no sops change nothing, and each says what to do', async (t) => {
  const w = await world(t, { 'secrets/db.sops.yaml': await encrypt('a: one\n') });
  await w.deploy({});
  const next = await encrypt(`a: "${VALUE}"\nb: two\n`);
  const cases: [string, Record<string, string | undefined>, RegExp][] = [
    [next.replace(/^b: .*\n/m, ''), {}, /changed after it was encrypted/],
    [`c: added\n${next}`, {}, /damaged or not encrypted/],
    [next.replace(/^sops:[^]*/m, ''), {}, /no SOPS metadata/],
    ['a: plain\n', {}, /says that it is encrypted, and it is not/],
    [await encrypt('a: 0644\n'), {}, /"a" was not text/],
    [next, { SOPS_AGE_KEY: OTHER_AGE_KEY }, /none of the given keys opens it/],
    [next, { SOPS_AGE_KEY: undefined }, /no key. Set SOPS_AGE_KEY/],
    [next, { PATH: '/usr/bin:/bin' }, /"sops" is not on PATH/],
  ];
  for (const [text, env, summary] of cases) {
    await w.commit({ 'secrets/db.sops.yaml': text });
    const result = await w.drover('sync --json', { env });
    t.like(result.resource('variable/db'), { outcome: 'invalid' }, result.output);
    t.regex(result.resource('variable/db').summary, summary);
    t.notRegex(result.output, /Zq81|[\dA-F]{128}/);
  }
  t.deepEqual(await items(w, 'db'), { a: 'one' });
});

test('a file that names another key service is refused before sops can call it', async (t) => {
  const vault = await startProxy(t, 'http://127.0.0.1:1');
  const key = {
    vault_address: vault.url,
    engine_path: 'sops',
    key_name: 'k',
    created_at: '2026-01-01T00:00:00Z',
    enc: 'x',
  };
  const json = JSON.parse(await encrypt('{"a": "one"}', 'json'));
  const naming = (sops: object) => JSON.stringify({ ...json, sops: { ...json.sops, ...sops } });
  const w = await world(t, {
    'secrets/a.json': naming({ hc_vault: [key] }),
    'secrets/b.json': naming({ key_groups: [{ hc_vault: [key] }] }),
    'secrets/c.json': naming({ HC_VAULT: [key] }),
  });
  const result = await w.drover('sync --json', { env: { VAULT_TOKEN: 'ambient', SOPS_AGE_KEY: OTHER_AGE_KEY } });
  for (const name of 'abc') t.regex(result.resource(`variable/${name}`).summary, /names the key service "hc_vault"/i);
  t.is(vault.count(), 0);
  await w.commit({ 'secrets/b.json': null, 'secrets/c.json': null });
  t.is((await w.sync('--allow-sops', 'hc_vault')).code, 0);
});

test('a Variable is healed, and is deleted only by a person', async (t) => {
  const w = await world(t, { 'secrets/db.yaml': 'a: one\n', 'secrets/other.yaml': 'b: two\n' });
  await w.deploy({});
  await w.eu.put('/v1/var/db', { Items: { a: VALUE, byHand: 'x' } });
  const drift = await w.drover('drift --json --show-secrets');
  t.is(drift.resource('variable/db').drift, 'modified');
  t.notRegex(drift.output, /Zq81/);
  await w.deploy({});
  t.deepEqual(await items(w, 'db'), { a: 'one' });

  await w.commit({ 'secrets/db.yaml': null });
  t.regex((await w.sync('--allow-mass-prune')).resource('variable/db').summary, /holds data.*drover prune variable\//);
  await w.deploy({ 'secrets/db.yaml': 'a: one\n' });
  t.regex((await w.drover('prune variable/db')).stderr, /no prune of/);
  await w.commit({ 'secrets/db.yaml': null });
  await w.sync();
  t.is((await w.drover('prune variable/db')).code, 0);
  t.is(await items(w, 'db'), undefined);
  t.is((await w.drover('status --json')).resource('variable/db').outcome, 'pruned');
  t.is((await w.sync()).code, 0);
});

test('a Variable for a namespace that does not exist is refused, though Nomad would store it', async (t) => {
  const w = await world(t, {
    'drover.toml': entry('variable', 'secrets', 'namespace = "shpo"'),
    'secrets/db.yaml': 'a: b',
  });
  t.regex((await w.sync()).resource('variable/db').summary, /no namespace "shpo"/);
});
