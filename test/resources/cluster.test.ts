// A whole cluster from one repository, with ACLs and two regions.
import test from 'ava';
import {
  createWorld,
  encrypt,
  eventually,
  idle,
  once,
  sops,
  startNomad,
  withSops,
  type World,
} from '../support/index.ts';
import { entry, otherVariables, reader, WRITES } from './support.ts';

const federated = once(() => startNomad({ regions: ['eu', 'us'], acl: true }));
test.after.always(async () => (await federated()).stop());

const SECRET = 'good-Zq81kTmw';
const ACL = '--allow-acl';
const READ_ONLY =
  'namespace "*" {\n policy = "read"\n capabilities = ["parse-job", "plan-job"]\n variables {\n path "drover/*" { capabilities = ["list", "read"] }\n }\n}';
const DEPLOYER =
  'namespace "*" {\n policy = "write"\n capabilities = ["host-volume-delete"]\n variables {\n path "*" { capabilities = ["list", "read", "write", "destroy"] }\n }\n}\nnode_pool "*" { policy = "write" }\nnode { policy = "read" }\nhost_volume "*" { policy = "write" }';

const SETTINGS = [
  'name = "platform"\nprune = true\n[defaults]\nregions = ["eu", "us"]\n',
  entry('namespace', 'teams/*/namespace.hcl'),
  entry('node-pool', 'teams/*/pool.nomad.hcl'),
  entry('acl-policy', 'teams/*/*-policy.hcl'),
  entry('acl-role', 'teams/*/role.json'),
  entry('volume', 'teams/*/*.volume.hcl', 'regions = ["eu"]'),
].join('\n');

async function team(name: string): Promise<Record<string, string>> {
  const volume = 'volume "data" {\n type = "host"\n source = "data"\n}';
  return {
    [`teams/${name}/namespace.hcl`]: `name = "${name}"\ndescription = "The ${name} team"\nmeta {\n owner = "${name}"\n}\n`,
    [`teams/${name}/pool.nomad.hcl`]: `node_pool "${name}" {\n description = "Their nodes"\n}\n`,
    [`teams/${name}/${name}-policy.hcl`]: `namespace "${name}" {\n policy = "write"\n}\n`,
    [`teams/${name}/role.json`]: JSON.stringify({ Name: name, Policies: [{ Name: name }] }),
    [`teams/${name}/data.volume.hcl`]: `type = "host"\nname = "data"\nnamespace = "${name}"\nplugin_id = "mkdir"\n`,
    [`teams/${name}/web.nomad.hcl`]: reader('web', { namespace: name }),
    [`teams/${name}/edge.nomad.hcl`]: idle('edge', { namespace: name, inJob: `node_pool = "${name}"` }),
    [`teams/${name}/db.nomad.hcl`]: reader('db', { namespace: name, inTask: '', inGroup: volume }),
    [`secrets/${name}/nomad/jobs/web.sops.yaml`]: await encrypt(`user: web\npassword: ${SECRET}\n`),
  };
}

function settings(...teams: string[]): string {
  const own = teams.map((name) => entry('variable', `secrets/${name}`, `namespace = "${name}"`));
  return [SETTINGS, ...own, '[[jobs]]\npath = "teams/*/db.nomad.hcl"\nregions = ["eu"]\n'].join('\n');
}

async function world(t, files): Promise<World> {
  const w = await createWorld(t, { nomad: await federated(), files });
  await withSops(w);
  // The ordinary token may not write namespaces or ACLs.
  Object.assign(w.env, { DROVER_ADMIN_TOKEN: w.env.NOMAD_TOKEN, NOMAD_TOKEN: await w.nomad.token(DEPLOYER) });
  return w;
}

test('one sync builds a cluster, a pull request adds a team, and taking it out deletes no data unasked', async (t) => {
  const w = await world(t, { 'drover.toml': settings('shop'), ...(await team('shop')) });
  t.teardown(() =>
    w.eu
      .with({ namespace: '*' })
      .purgeAll()
      .then(() => w.us.with({ namespace: '*' }).purgeAll()),
  );
  const proxy = await w.proxy();
  const first = await w.sync(ACL);
  t.is(first.code, 0, first.output);
  t.deepEqual(
    first.json.resources.map(({ kind, region, namespace, name, outcome }) => [kind, region, namespace, name, outcome]),
    [
      ['acl-policy', 'eu', null, 'shop', 'deployed'],
      ['acl-role', 'eu', null, 'shop', 'deployed'],
      ['namespace', 'eu', null, 'shop', 'deployed'],
      ['node-pool', 'eu', null, 'shop', 'deployed'],
      ['variable', 'eu', 'shop', 'nomad/jobs/web', 'deployed'],
      ['variable', 'us', 'shop', 'nomad/jobs/web', 'deployed'],
      ['volume', 'eu', 'shop', 'data', 'deployed'],
    ],
  );
  const [eu, us] = [w.eu.with({ namespace: 'shop' }), w.us.with({ namespace: 'shop' })];
  t.deepEqual(
    [(await eu.running('web')).length, (await us.running('web')).length, (await eu.running('db')).length],
    [1, 1, 1],
  );
  t.deepEqual((await us.get('/v1/var/nomad/jobs/web')).Items, { user: 'web', password: SECRET });
  t.false((first.output + (await otherVariables(w.eu.with({ namespace: '*' }), 'nomad/jobs/web'))).includes(SECRET));

  const writes = proxy.count(WRITES);
  const second = await w.drover(['sync', '--json', ACL], { env: { SOPS_AGE_KEY: undefined, PATH: process.env.PATH } });
  t.deepEqual(
    new Set([...second.json.jobs, ...second.json.resources].map(({ outcome }) => outcome)),
    new Set(['unchanged']),
    second.output,
  );
  t.is(proxy.count(WRITES), writes);
  const drift = await w.drover('drift --json');
  t.is(drift.code, 0, drift.output);
  t.is(drift.json.resources.length, 7);

  // The pull request also changes one item of the first team's secret.
  await sops(['set', `${w.dir}/secrets/shop/nomad/jobs/web.sops.yaml`, '["password"]', '"good-other"']);
  const added = await w.commit({ 'drover.toml': settings('shop', 'blog'), ...(await team('blog')) });
  const weak = { NOMAD_TOKEN: await w.nomad.token(READ_ONLY), DROVER_ADMIN_TOKEN: undefined, SOPS_AGE_KEY: undefined };
  const plan = await w.drover(['plan', '--json', ACL], { env: weak });
  t.is(plan.code, 0, plan.output);
  const planned = (name: string, namespace: string | null) =>
    plan.json.resources.find((one) => `${one.kind}/${one.name}` === name && one.namespace === namespace);
  for (const kind of ['namespace', 'node-pool', 'acl-policy', 'acl-role'])
    t.is(planned(`${kind}/blog`, null).action, 'create');
  t.like(planned('namespace/blog', null), { unknown: null });
  t.regex(planned('acl-policy/blog', null).unknown, /unknown.*Permission denied/);
  t.like(planned('acl-policy/shop', null), { action: 'none', summary: 'Git has not changed it' });
  t.deepEqual(
    planned('variable/nomad/jobs/web', 'blog').changes.map(({ path }) => path),
    ['item "password"', 'item "user"'],
  );
  t.like(planned('variable/nomad/jobs/web', 'shop'), {
    action: 'update',
    readers: ['eu/shop/web'],
    changes: [{ path: 'item "password"', kind: 'edited', old: '(masked)', new: '(masked)' }, undefined],
  });
  t.deepEqual(
    plan.json.jobs.filter((job) => job.namespace === 'blog').map(({ action, unplaceable }) => [action, unplaceable]),
    Array(5).fill(['create', []]),
  );
  t.is(proxy.count(WRITES), writes);

  await w.repo.revert(added);
  const files = Object.keys(await team('shop'));
  const keep = {
    'teams/keep/namespace.hcl': 'name = "keep"',
    'drover.toml': `name = "platform"\nprune = true\n${entry('namespace', 'teams/*/namespace.hcl')}`,
  };
  await w.commit({ ...Object.fromEntries(files.map((file) => [file, null])), ...keep });
  const pruned = await w.sync(ACL, '--allow-mass-prune');
  t.is(pruned.code, 4, pruned.output);
  for (const name of ['acl-role/shop', 'acl-policy/shop']) t.is(pruned.resource(name).outcome, 'pruned', pruned.output);
  t.like(pruned.resource('volume/data'), { outcome: 'waiting', needsPerson: true });
  t.regex(pruned.resource('namespace/shop').summary, /waits until/);
  t.truthy(await us.get('/v1/var/nomad/jobs/web'));

  await eventually(async () => (await eu.allocations('db')).every(({ ClientStatus }) => ClientStatus === 'complete'));
  t.regex((await w.drover('prune variable/nomad/jobs/web')).stderr, /ambiguous/);
  for (const name of ['volume/data', 'variable/eu/shop/nomad/jobs/web', 'variable/us/shop/nomad/jobs/web']) {
    const confirmed = await w.drover(['prune', name]);
    t.is(confirmed.code, 0, confirmed.output);
  }
  const last = await w.sync(ACL, '--allow-mass-prune');
  t.is(last.code, 0, last.output);
  t.is(await w.eu.get('/v1/namespace/shop'), undefined);
  t.is(await w.eu.get('/v1/node/pool/shop'), undefined);
});

test('ACLs need --allow-acl, and a policy that lets Drover in is never pruned', async (t) => {
  const files = {
    'drover.toml': `name = "acl"\nprune = true\n${entry('acl-policy', 'acl')}`,
    'acl/robot.policy.hcl': DEPLOYER,
    'acl/spare.hcl': 'node { policy = "read" }',
    'acl/other.hcl': 'agent { policy = "read" }',
  };
  const w = await world(t, files);
  const refused = await w.sync();
  t.like(refused.resource('acl-policy/robot'), { outcome: 'invalid' });
  t.regex(refused.stdout, /--allow-acl/);
  t.regex(
    (await w.drover(['sync', ACL], { env: { DROVER_ADMIN_TOKEN: undefined } })).stdout,
    /unknown.*DROVER_ADMIN_TOKEN/,
  );
  t.is(await w.eu.get('/v1/acl/policy/robot'), undefined);

  t.is((await w.sync(ACL)).code, 0);
  const token = { Type: 'client', Policies: ['robot'], Global: true };
  w.env.NOMAD_TOKEN = (await w.eu.post('/v1/acl/token', token)).SecretID;
  await eventually(() => w.us.with({ token: w.env.NOMAD_TOKEN }).variables());
  await w.commit({ 'acl/robot.policy.hcl': null, 'acl/spare.hcl': null });
  const result = await w.sync(ACL);
  t.is(result.resource('acl-policy/spare').outcome, 'pruned', result.output);
  t.regex(result.resource('acl-policy/robot').summary, /own access/);
  t.regex((await w.drover('prune acl-policy/robot')).stderr, /no prune/);
  t.truthy(await w.eu.get('/v1/acl/policy/robot'));
});

test('a binding rule is made once, follows its file, and keeps its ID; so does a role', async (t) => {
  const rule = (selector: string) =>
    JSON.stringify({ AuthMethod: 'sso', Selector: selector, BindType: 'role', BindName: 'ops' });
  const w = await world(t, {
    'drover.toml': `name = "sso"\nprune = true\n${entry('acl-policy', 'policies')}${entry('acl-role', 'roles')}${entry('acl-binding-rule', 'rules')}`,
    'policies/ops.hcl': 'node { policy = "write" }',
    'roles/ops.json': '{"Policies": [{"Name": "ops"}]}',
    'rules/ops.json': rule('ops in list.groups'),
  });
  const Config = { JWKSURL: 'http://127.0.0.1:1/keys' };
  await w.eu.post('/v1/acl/auth-method', {
    Name: 'sso',
    Type: 'JWT',
    TokenLocality: 'global',
    MaxTokenTTL: '1h',
    Config,
  });
  const ids = async () => [
    (await w.eu.get('/v1/acl/role/name/ops')).ID,
    ...(await w.eu.get('/v1/acl/binding-rules')).map(({ ID }) => ID),
  ];
  // The reply to the create is lost, and two syncs run at once.
  (await w.proxy()).loseReply(/^PUT \/v1\/acl\/binding-rule\?/, 1);
  for (const result of await Promise.all([w.sync(ACL), w.sync(ACL)])) t.is(result.code, 0, result.output);
  const before = await ids();
  t.is(before.length, 2);

  await w.deploy(
    {
      'rules/ops.json': rule('admins in list.groups'),
      'roles/ops.json': '{"Description": "On call", "Policies": [{"Name": "ops"}]}',
    },
    ACL,
  );
  t.is((await w.eu.get(`/v1/acl/binding-rule/${before[1]}`)).Selector, 'admins in list.groups');
  const renamed = await w.deploy({ 'rules/ops.json': null, 'rules/admins.json': rule('admins in list.groups') }, ACL);
  t.is(renamed.resource('acl-binding-rule/admins').outcome, 'unchanged');
  t.deepEqual(await ids(), before);

  await w.commit({ 'policies/ops.hcl': null, 'policies/other.hcl': 'agent { policy = "read" }' });
  t.regex((await w.sync(ACL)).resource('acl-policy/ops').summary, /still used by acl-role\/eu\/ops/);
  t.truthy(await w.eu.get('/v1/acl/policy/ops'));
});

test('a plan is invalid for a role or a rule that names what neither Git nor Nomad has', async (t) => {
  const w = await world(t, {
    'drover.toml': entry('acl-role', 'role.json') + entry('acl-binding-rule', 'rule.json'),
    'role.json': JSON.stringify({ Name: 'typo', Policies: [{ Name: 'opz' }] }),
    'rule.json': JSON.stringify({ AuthMethod: 'nope', BindType: 'role', BindName: 'typo' }),
  });
  const plan = await w.drover(['plan', ACL]);
  t.is(plan.code, 1, plan.output);
  t.regex(plan.stdout, /there is no policy "opz"/);
  t.regex(plan.stdout, /there is no auth method "nope"/);
});
