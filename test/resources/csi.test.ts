// CSI volumes on a real Nomad, with csi-plugin.js in place of a provider.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { createWorld, eventually, good, privateNomad } from '../support/index.ts';
import { entry, otherVariables, WRITES } from './support.ts';

const volume = (id: string, more: string, mode = 'single-node-writer') =>
  `type = "csi"\nid = "${id}"\nplugin_id = "disks"\ncapability {\n access_mode = "${mode}"\n attachment_mode = "file-system"\n}\n${more}\n`;

const made = ({ size = '1GiB', secret = 'first-Zq81kTmw' } = {}) =>
  volume(
    'made',
    `capacity_min = "${size}"\ncapacity_max = "9GiB"\nsecrets {\n key = "${secret}"\n}\nparameters {\n tier = "fast"\n}\n` +
      'mount_options {\n fs_type = "ext4"\n mount_flags = ["password=Zq81kTmw"]\n}\n' +
      'topology_request {\n required {\n topology {\n segments { zone = "a" }\n }\n }\n}',
  );
const known = (mode?: string) => volume('known', 'external_id = "disk-7"\ncontext {\n share = "/x"\n}', mode);

test('a CSI volume is created or registered, follows its file, and is deregistered only by a person', async (t) => {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  const log = join(w.tmp, 'calls');
  const script = `exec '${process.execPath}' '${join(import.meta.dirname, 'csi-plugin.js')}' '${log}'`;
  const inTask = 'csi_plugin {\n id = "disks"\n type = "monolith"\n}';
  await w.eu.run(good('plugin', { script, inTask, memory: 128 }));
  await eventually(async () => {
    const plugin = await w.eu.get('/v1/plugin/csi/disks');
    return plugin.ControllersHealthy === 1 && plugin.NodesHealthy === 1;
  });
  const calls = () => readFileSync(log, 'utf8');
  const live = (id: string) => w.eu.get(`/v1/volume/csi/${id}`);
  const proxy = await w.proxy();
  let shown = '';
  const run = async (args: string, files?: Record<string, string | null>) => {
    if (files) await w.commit(files);
    const result = await w.drover(args);
    shown += result.output;
    return result;
  };
  const sync = async (files?: Record<string, string | null>) => {
    const { json } = await run('sync --json', files);
    return Object.fromEntries(json.resources.map(({ name, outcome }) => [name, outcome]));
  };

  const settings = `name = "disks"\nprune = true\n${entry('volume', 'volumes')}`;
  const first = await sync({ 'drover.toml': settings, 'volumes/made.hcl': made(), 'volumes/known.hcl': known() });
  t.deepEqual(first, { known: 'deployed', made: 'deployed' });
  t.like(await live('made'), { ExternalID: 'disk-made', Capacity: 2 ** 30, MountOptions: { FSType: 'ext4' } });
  t.like(await live('known'), { ExternalID: 'disk-7', Context: { share: '/x' } });
  const writes = proxy.count(WRITES);
  t.deepEqual(await sync(), { known: 'unchanged', made: 'unchanged' });
  t.is(proxy.count(WRITES), writes);

  const grown = { 'volumes/made.hcl': made({ size: '2GiB' }), 'volumes/known.hcl': known('multi-node-reader-only') };
  t.deepEqual(await sync(grown), { known: 'deployed', made: 'deployed' });
  t.like(await live('made'), { ExternalID: 'disk-made', Capacity: 2 ** 31, Context: { made: 'here' } });

  const secret = 'second-Zq81kTmw';
  const plan = await run('plan --json', { 'volumes/made.hcl': made({ size: '2GiB', secret }) });
  t.is(plan.resource('volume/made').action, 'update');
  t.deepEqual(await sync(), { known: 'unchanged', made: 'deployed' });
  t.true(calls().includes(secret));
  const refused = {
    'volumes/made.hcl': made({ size: '2GiB', secret: 'bad-Zq81kTmw' }),
    'volumes/new.hcl': volume('new', 'context {\n share = "/z"\n}'),
  };
  const { output } = await run('sync', refused);
  t.regex(output, /its plugin gave an error/);
  t.false(output.includes('Zq81kTmw'));
  t.regex(output, /context is only for/);
  await w.repo.revert();

  await w.eu.put('/v1/volume/csi/known', { Volumes: [{ ...(await live('known')), Context: { share: '/y' } }] });
  const drift = await run('drift --json');
  t.like(drift.resource('volume/known'), { drift: 'modified', changes: [{ path: 'context > share' }] });
  t.like(await sync(), { known: 'deployed' });
  t.deepEqual((await live('known')).Context, { share: '/x' });

  const imported = await run(`import ${join(w.tmp, 'copy')} --resources --only volume/*`);
  t.regex(imported.stderr, /made\.hcl has no secrets/);
  const copy = await w.drover(['sync', '--json', join(w.tmp, 'copy'), '--ledger-namespace', 'default']);
  t.is(copy.resource('volume/made').outcome, 'unchanged', copy.output);

  t.like(await sync({ 'volumes/made.hcl': null }), { made: 'waiting' });
  t.is((await run('prune volume/made')).code, 0);
  t.is(await live('made'), undefined);
  t.deepEqual(calls().match(/^(Create|Delete)Volume made/gm), ['CreateVolume made']);
  t.false((shown + (await otherVariables(w.eu))).includes('Zq81kTmw'));
});
