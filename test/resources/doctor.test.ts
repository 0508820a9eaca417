import test from 'ava';
import { createWorld, encrypt, idle, OTHER_AGE_KEY, privateNomad, type Result, withSops } from '../support/index.ts';
import { entry } from './support.ts';

const failures = ({ json }: Result): Record<string, string> =>
  Object.fromEntries(json.checks.flatMap(({ name, status, detail }) => (status === 'failed' ? [[name, detail]] : [])));

const CSI =
  'type = "csi"\nid = "disk"\nplugin_id = "none"\ncapability {\n access_mode = "single-node-writer"\n attachment_mode = "file-system"\n}';

test('doctor names all that resources lack, writes nothing, and prints a policy that is enough to sync', async (t) => {
  const w = await createWorld(t, { nomad: await privateNomad(t, { acl: true }) });
  await w.commit({
    'drover.toml': [
      'name = "platform"\nprune = true\n',
      entry('namespace', 'shop.hcl') + entry('node-pool', 'edge.hcl') + entry('acl-policy', 'ops.hcl'),
      entry('volume', 'volumes', 'namespace = "shop"') + entry('variable', 'secrets', 'namespace = "shop"'),
    ].join(''),
    'shop.hcl': 'name = "shop"',
    'edge.hcl': 'node_pool "edge" {}',
    'ops.hcl': 'node { policy = "read" }',
    'volumes/data.hcl': 'type = "host"\nname = "data"\nplugin_id = "mkdir"',
    'volumes/disk.hcl': CSI,
    'secrets/app/db.sops.yaml': await encrypt('password: "Zq81kTmw"\n'),
    'secrets/slip.hcl': 'itmes {}',
    'web.nomad.hcl': idle('web', { namespace: 'shop' }),
  });
  await withSops(w);
  const DROVER_ADMIN_TOKEN = w.env.NOMAD_TOKEN;
  // A stream that is refused can stay silent for long, so this token may follow it.
  w.env.NOMAD_TOKEN = await w.nomad.token(
    'namespace "*" { capabilities = ["read-job"] }\nplugin { policy = "read" }\nnode_pool "*" { policy = "read" }',
  );
  const weak = await w.drover('doctor --json', { env: { SOPS_AGE_KEY: OTHER_AGE_KEY } });
  const found = failures(weak);
  t.regex(found['resource files'], /slip\.hcl.*itmes/);
  t.regex(found.ACLs, /--allow-acl/);
  t.regex(found['admin token'], /DROVER_ADMIN_TOKEN/);
  t.regex(found.sops, /none of the given keys/);
  t.regex(found['job list'], /list-jobs/);
  t.regex(found['jobs in eu/shop'], /list-jobs, parse-job, submit-job/);
  t.regex(found['node-pools in eu'], /write on node_pool "edge", read on node/);
  t.regex(found['variables in eu/shop'], /read\/write\/destroy on "app\/db".*destroy on "drover-undo\/\*"/);
  for (const right of 'host-volume-read host-volume-create host-volume-delete csi-write'.split(' '))
    t.true(found['volumes in eu/shop'].includes(right), right);

  await w.commit({ 'secrets/slip.hcl': null });
  Object.assign(w.env, {
    DROVER_ADMIN_TOKEN,
    DROVER_ALLOW_ACL: 'true',
    NOMAD_TOKEN: await w.nomad.token(weak.json.policy),
  });
  const state = () =>
    Promise.all(
      ['node/pools', 'vars?namespace=*', 'volumes?type=host&namespace=*'].map((path) => w.eu.get(`/v1/${path}`)),
    );
  const doctor = async () => {
    const before = await state();
    const result = await w.drover('doctor --json');
    t.deepEqual(failures(result), {});
    t.deepEqual(await state(), before);
    t.false(result.output.includes('Zq81kTmw'));
    return result;
  };
  t.regex((await doctor()).stdout, /sync will create the namespace/);
  await w.deploy({ 'volumes/disk.hcl': null });
  // Now that they all exist, and with no job.
  await w.commit({ 'web.nomad.hcl': null });
  t.like(
    (await doctor()).json.checks.find(({ name }) => name === 'job files'),
    { status: 'ok' },
  );
});
