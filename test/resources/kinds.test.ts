// What every kind has: takeover, drift, healing, ownership and prune on proof. ACLs are off here.
import test from 'ava';
import { createWorld, idle, nomadVersion, startNomad, type World } from '../support/index.ts';
import { entry, WRITES } from './support.ts';

const OWNED = 'name = "platform"\nprune = true\n';
const namespace = (name: string, description = 'ours') => `name = "${name}"\ndescription = "${description}"\n`;

/** The namespace `name` is the test's own, and is declared by ns/team.hcl. */
async function withNamespace(t, more = ''): Promise<{ w: World; name: string }> {
  const w = await createWorld(t);
  const name = `${w.namespace}-team`;
  const files = { 'ns/team.hcl': namespace(name), 'ns/other.hcl': `name = "${name}2"`, 'a.nomad.hcl': idle('a') };
  await w.commit({ 'drover.toml': OWNED + entry('namespace', 'ns', more), ...files });
  return { w, name };
}

test('what already matches is taken over with no write, and what differs only with --adopt', async (t) => {
  const { w, name } = await withNamespace(t);
  await w.eu.post(`/v1/namespace/${name}`, { Name: name, Description: 'ours' });
  await w.eu.post(`/v1/namespace/${name}2`, { Name: `${name}2`, Meta: { token: 'Zq81kTmw' } });
  const proxy = await w.proxy();
  const plan = await w.drover('plan');
  t.regex(plan.stdout, /unmanaged, and differs/);
  t.notRegex(plan.stdout, /Zq81kTmw|token/);
  const result = await w.sync();
  t.deepEqual(
    [name, `${name}2`].map((one) => result.resource(`namespace/${one}`).outcome),
    ['unchanged', 'conflict'],
  );
  t.is(proxy.count(/^PUT \/v1\/namespace/), 0);
  t.is((await w.sync('--adopt')).code, 0);
  t.is((await w.eu.get(`/v1/namespace/${name}2`)).Meta, null);
});

test('a change by hand is drift with a field diff, and is healed or only reported', async (t) => {
  const { w, name } = await withNamespace(t);
  await w.deploy({});
  await w.eu.post(`/v1/namespace/${name}`, { Name: name, Description: 'ours' });
  t.is((await w.drover('drift')).code, 0, 'writing the same again is no drift');
  await w.eu.post(`/v1/namespace/${name}`, { Name: name, Description: 'typed by hand' });
  const drift = await w.drover('drift --json');
  t.is(drift.code, 2);
  const changes = [{ path: 'description', kind: 'edited', old: '(masked)', new: 'ours' }];
  t.like(drift.resource(`namespace/${name}`), { drift: 'modified', moved: 'live', changes });
  t.like((await w.sync()).resource(`namespace/${name}`), { outcome: 'deployed', summary: 'put back as Git has it' });

  await w.commit({ 'ns/team.hcl': namespace(name, 'theirs') });
  t.like((await w.drover('plan --json')).resource(`namespace/${name}`), {
    action: 'update',
    changes: [{ old: 'ours', new: 'theirs' }],
  });
  await w.deploy({ 'drover.toml': OWNED + entry('namespace', 'ns', 'on_drift = "report"') });
  await w.eu.delete(`/v1/namespace/${name}`);
  t.is((await w.sync()).resource(`namespace/${name}`).outcome, 'drifted');
  t.is((await w.drover('status --json')).resource(`namespace/${name}`).outcome, 'drifted');
  t.is(await w.eu.get(`/v1/namespace/${name}`), undefined);
});

test('without ACLs each region has its own, and a job waits only for what it uses', async (t) => {
  const { w, name } = await withNamespace(t, 'regions = ["eu", "us"]');
  t.teardown(() => w.eu.with({ namespace: name }).purgeAll());
  await w.commit({ 'b.nomad.hcl': idle('b', { namespace: name }) });
  await w.drover(['suspend', `namespace/eu/${name}`]);
  const held = await w.sync();
  t.deepEqual(
    [held.job('a').outcome, held.resource(`namespace/${name}`, 'us').outcome],
    ['deployed', 'deployed'],
    held.output,
  );
  t.like(held.job('b'), { outcome: 'waiting', blockedBy: 'prerequisite' });
  await w.drover(['resume', `namespace/eu/${name}`]);
  t.is((await w.sync()).job('b').outcome, 'deployed');
});

test('another source may not write it, until it is released', async (t) => {
  const { w, name } = await withNamespace(t);
  await w.deploy({});
  const other = await createWorld(t, {
    files: { 'drover.toml': `name = "other"\n${entry('namespace', 'x.hcl')}`, 'x.hcl': namespace(name, 'mine') },
  });
  other.env.DROVER_LEDGER_NAMESPACE = w.namespace;
  t.regex((await other.sync('--adopt')).resource(`namespace/${name}`).summary, /managed by "platform"/);
  t.is((await w.drover(['release', `namespace/${name}`])).code, 0);
  t.is((await other.sync('--adopt')).code, 0);
  t.is((await w.eu.get(`/v1/namespace/${name}`)).Description, 'mine');
});

const HOUSEKEEPING: Record<string, [(name: string) => Record<string, string | null>, string | undefined]> = {
  'a deleted file is pruned': [() => ({ 'ns/team.hcl': null }), 'pruned'],
  'a file that moved out of its entry waits': [
    (name) => ({ 'ns/team.hcl': null, 'nss/team.hcl': namespace(name) }),
    'waiting',
  ],
  'a file whose entry no longer names it waits': [
    () => ({ 'drover.toml': OWNED + entry('namespace', 'ns/other.hcl') }),
    'waiting',
  ],
  'a file with a slip in it is invalid': [(name) => ({ 'ns/team.hcl': `nmae = "${name}"` }), 'invalid'],
  'a renamed file is unchanged': [(name) => ({ 'ns/team.hcl': null, 'ns/crew.hcl': namespace(name) }), 'unchanged'],
  'an excluded file is released': [
    () => ({ 'drover.toml': `${OWNED}exclude = ["ns/team.hcl"]\n${entry('namespace', 'ns')}` }),
    undefined,
  ],
};
for (const [title, [change, outcome]] of Object.entries(HOUSEKEEPING)) {
  test(title, async (t) => {
    const { w, name } = await withNamespace(t);
    await w.deploy({});
    await w.commit(change(name));
    const result = await w.sync();
    t.is(result.json.resources.find((one) => one.name === name)?.outcome, outcome, result.output);
    t.is((await w.eu.get(`/v1/namespace/${name}`)) === undefined, outcome === 'pruned');
  });
}

test('a prune whose process is killed just after the delete is still reported as one', async (t) => {
  const { w, name } = await withNamespace(t);
  t.is((await w.sync()).code, 0);
  await w.commit({ 'ns/team.hcl': null });
  (await w.proxy()).holdReply(/^DELETE \/v1\/namespace\//, 1);
  const first = w.spawn('sync --nomad-timeout 3s');
  await first.until(async () => (await w.eu.get(`/v1/namespace/${name}`)) === undefined);
  await first.kill('SIGKILL');
  const second = await w.sync();
  t.deepEqual([second.code, second.resource(`namespace/${name}`).outcome], [0, 'pruned'], second.output);
});

test('a volume is not made twice or moved, and a namespace is not deleted from under one', async (t) => {
  const { w, name } = await withNamespace(t);
  const volume = (more = '') => `type = "host"\nname = "data"\nnamespace = "${name}"\nplugin_id = "mkdir"\n${more}`;
  await w.commit({
    'drover.toml': OWNED + entry('namespace', 'ns') + entry('volume', 'data.hcl'),
    'data.hcl': volume(),
  });
  for (const result of await Promise.all([w.sync(), w.sync()])) t.is(result.code, 0, result.output);
  const volumes = () => w.eu.with({ namespace: name }).get('/v1/volumes?type=host');
  const [made] = await volumes();
  t.like(await volumes(), [{ State: 'ready' }, undefined]);

  await w.deploy(
    { 'data.hcl': volume(`node_id = "${made.NodeID}"\ncapacity_min = "1MiB"\ncapacity_max = "2 GB"`) },
    '--adopt',
  );
  t.like(await w.eu.with({ namespace: name }).get(`/v1/volume/host/${made.ID}`), { RequestedCapacityMaxBytes: 2e9 });
  await w.commit({ 'data.hcl': volume(`node_id = "${made.NodeID}"\nparameters { mode = "0777" }`) });
  t.regex((await w.sync()).stdout, /cannot change the parameters/);

  await w.drover(['release', `volume/data@${made.NodeID.slice(0, 8)}`]);
  await w.commit({ 'drover.toml': OWNED + entry('namespace', 'ns'), 'data.hcl': null, 'ns/team.hcl': null });
  t.regex((await w.sync()).resource(`namespace/${name}`).summary, /still has the host volume "data"/);
  t.is((await volumes()).length, 1);
});

test('a Nomad that is too old for a kind or a field says so, and so does one with ACLs off', async (t) => {
  const wanted = nomadVersion();
  process.env.DROVER_TEST_NOMAD_VERSION = '1.6.3';
  const nomad = await startNomad({ client: false }).finally(() => (process.env.DROVER_TEST_NOMAD_VERSION = wanted));
  t.teardown(() => nomad.stop());
  const files = {
    'drover.toml': entry('volume', 'v.hcl') + entry('namespace', 'n.hcl') + entry('acl-policy', 'p.hcl'),
    'v.hcl': 'type = "host"\nname = "data"\nplugin_id = "mkdir"',
    'n.hcl': 'name = "shop"\ncapabilities {\n disabled_network_modes = ["host"]\n}',
    'p.hcl': 'node { policy = "read" }',
  };
  const w = await createWorld(t, { nomad, files });
  const result = await w.sync('--allow-acl');
  t.regex(result.resource('volume/data').summary, /need Nomad 1.10 or later/);
  t.regex(result.resource('acl-policy/p').summary, /ACLs are off/);
  t.like(result.resource('namespace/shop'), { outcome: 'failed' });
  t.regex(result.resource('namespace/shop').summary, /did not keep capabilities/);
  const doctor = await w.drover('doctor --allow-acl');
  t.regex(doctor.stdout, /ACLs are off[^]*too old for host volumes/);
  const proxy = await w.proxy();
  await w.sync('--allow-acl');
  t.is(proxy.count(WRITES), 0);
});

test('a file that "nomad node pool init" writes is no broken job', async (t) => {
  const w = await createWorld(t, {
    files: { 'pool.nomad.hcl': '# A pool\nnode_pool "edge" {\n}\n', 'a.nomad.hcl': idle('a') },
  });
  const plan = await w.drover('plan --json');
  t.is(plan.code, 0, plan.output);
  t.deepEqual(plan.json.passedOver, ['pool.nomad.hcl']);
});
