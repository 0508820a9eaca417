// What each kind's files mean, and which are refused.
import test from 'ava';
import { describeError } from '../../src/model/errors.ts';
import { comparable, fromWire, toWire } from '../../src/model/fields.ts';
import { shapeOf } from '../../src/model/shapes.ts';
import { declare } from '../../src/render/resources/declare.ts';

const read = (kind, file: string, text: string) => declare(file, text, { kind, folder: 'secrets' } as never);

const CSI = `type = "csi"
id = "db"
plugin_id = "ebs"
capacity_min = "10GiB"
capability {
  access_mode = "single-node-writer", attachment_mode = "file-system"
}
topology_request {
  required {
    topology { segments { "topology.ebs/zone" = "a" } }
  }
}`;

const MEANINGS: [string, string, string, object][] = [
  [
    'namespace',
    'a.hcl',
    'name = "shop"\nmeta = { "a.b" = "${x}", c.d = "$${y}\\n", n = 7 }',
    { name: 'shop', fields: { meta: { 'a.b': '${x}', 'c.d': '$${y}\n', n: '7' } } },
  ],
  [
    'namespace',
    'a.json',
    '{"Name": "shop", "Capabilities": {"EnabledTaskDrivers": ["exec"]}, "Hash": "x", "Meta": null}',
    { fields: { capabilities: { enabled_task_drivers: ['exec'] } } },
  ],
  [
    'node-pool',
    'pool.nomad.hcl',
    'node_pool "edge" {\n node_identity_ttl = "1h"\n}',
    { name: 'edge', fields: { node_identity_ttl: 3600e9 } },
  ],
  ['acl-policy', 'new.hcl', 'namespace "a" { capabilities = ["read-job", "read-jwks", "undo-job"] }', { name: 'new' }],
  ['acl-policy', 'acl/ops-policy.hcl', 'namespace { policy = "read" }', { name: 'ops' }],
  [
    'acl-policy',
    'acl/ops.policy.json',
    '{"namespace": {"a": {"variables": {"path": {"b": {"capabilities": ["read"]}}}}}}',
    { name: 'ops' },
  ],
  [
    'acl-policy',
    'x.json',
    '{"Name": "ops", "Rules": "node { policy = \\"read\\" }"}',
    { name: 'ops', fields: { rules: 'node { policy = "read" }' } },
  ],
  ['volume', 'v.hcl', CSI, { name: 'db', fields: { capacity_min: 10 * 2 ** 30 } }],
  ['volume', 'v.hcl', 'type = "host"\nname = "data"\nnode_id = "0123456789"', { name: 'data@01234567' }],
  [
    'variable',
    'secrets/nomad/jobs/web.prod.yml',
    'a: no\n0644: 0644\nb: |\n  x\n',
    { name: 'nomad/jobs/web', fields: { a: 'no', '0644': '0644', b: 'x\n' } },
  ],
  [
    'variable',
    'secrets/a.hcl',
    'items {\n k = <<EOT\n$${a} ${b}\nEOT\n}',
    { name: 'a', fields: { k: '$${a} ${b}\n' } },
  ],
];
for (const [index, [kind, file, text, meaning]] of MEANINGS.entries()) {
  test(`the meaning of ${kind} ${file} (${index})`, async (t) => t.like(await read(kind, file, text), meaning));
}

const REFUSALS: [string, string, string, RegExp][] = [
  [
    'namespace',
    'a.hcl',
    'name = "shop"\ndescripton = "x"',
    /^a.hcl:2:1: unknown key "descripton". Did you mean "description"/,
  ],
  ['namespace', 'a.hcl', 'name = "shop"\ncapabilities { enabled_drivers = [] }', /unknown key "enabled_drivers"/],
  ['namespace', 'a.hcl', 'name = "shop"\nmeta { on = true }', /"on" must be text/],
  ['namespace', 'a.hcl', 'name = "a"\nname = "b"', /set twice/],
  ['namespace', 'a.json', '{"Name": "a", "Name": "b"}', /set twice/],
  ['namespace', 'a.hcl', 'name = "my_shop"', /cannot be the name/],
  ['namespace', 'a.hcl', '', /name is missing/],
  ['namespace', 'a.hlc', 'name = "a"', /ends in .hcl or .json/],
  ['namespace', 'a.hcl', 'job "a" {\n group "g" {\n}\n}', /holds a job/],
  ['node-pool', 'a.hcl', 'node_pool "default" {}', /built-in/],
  ['node-pool', 'a.hcl', 'node_pool "a" {}\nnode_pool "b" {}', /one node_pool block/],
  ['acl-policy', 'a.hcl', 'namespace "a" { polcy = "deny" }', /Did you mean "policy"/],
  ['acl-policy', 'a.hcl', 'node { policy = "raed" }', /must be "deny" or "read" or "write"/],
  ['acl-policy', 'a.hcl', 'namespace "a" { capabilities = ["read-jbo"] }', /Did you mean "read-job"/],
  ['acl-policy', 'a.json', '{"host_volume": {"a": {"capabilities": ["Mount_ReadOnly"]}}}', /"mount-readonly"/],
  ['acl-policy', 'a.hcl', 'namespace "a" { variables { path "b" { capabilities = ["destory"] } } }', /"destroy"/],
  ['acl-policy', 'a.hcl', '# nothing', /no rules/],
  ['acl-role', 'a.json', '{"Policys": []}', /Did you mean "Policies"/],
  ['volume', 'a.hcl', 'name = "data"', /type must be/],
  ['volume', 'a.hcl', 'type = "host"\nname = "a"\ncapacity_min = "ten"', /must be a size/],
  ['variable', 'secrets/drover/control.yaml', 'a: b', /Drover's own/],
  ['variable', 'secrets/a.hcl', 'path = "drover-undo/x"\nitems { a = "b" }', /Drover's own/],
  ['variable', 'secrets/nomad/job/web.yaml', 'a: b', /Did you mean nomad\/jobs/],
  ['variable', 'secrets/a b.yaml', 'a: b', /not one that Nomad takes/],
  ['variable', 'secrets/a.yaml', 'a:\n  b: c', /"a" must be text/],
  ['variable', 'secrets/a.yaml', 'a:', /a.yaml:1: an item has no value/],
  ['variable', 'secrets/a.yaml', 'a: b\n? hunter2', /^secrets\/a.yaml:2: an item has no value\. [^2]*$/],
  ['variable', 'secrets/a.yaml', '{password:hunter2}', /^secrets\/a.yaml:1: an item has no value\. [^2]*$/],
  ...['!hunter2', '&hunter2 x', 'x #hunter2'].map(
    (value) => ['variable', 'secrets/a.yaml', `a: ${value}`, /^secrets\/a.yaml:1: YAML would drop [^2]*$/] as const,
  ),
  ['variable', 'secrets/a.yaml', 'a=hunter2: b', /^secrets\/a.yaml:1: an item's name has [^2]*$/],
  ['variable', 'secrets/a.env', 'a="hunter2', /^secrets\/a.env:1: the value opens a quote[^2]*$/],
  ['variable', 'secrets/a.env', 'a=aGVs\nhunter2==', /^secrets\/a.env:2: expected NAME=value\. [^2]*$/],
  ['variable', 'secrets/a.env', 'a=pg://u:\nhunter2@db?ssl=on', /^secrets\/a.env:2: expected NAME=value\. [^2]*$/],
  ['variable', 'secrets/a.yaml', 'a: b\na: c', /set twice/],
  ['variable', 'secrets/a.yaml', '# nothing', /needs an item/],
  ['variable', 'secrets/a.json', '{"a": 1.10}', /"a" must be text/],
  ['variable', 'secrets/a.env', 'a=b\nhunter2', /^secrets\/a.env:2: expected NAME=value\. [^2]*$/],
  ['variable', 'secrets/a.env', 'a=b # why', /^secrets\/a.env:1: the value ends in a space or a comment/],
  ['variable', 'secrets/a.env', `a=${'x'.repeat(66_000)}`, /64 KiB/],
];
for (const [index, [kind, file, text, message]] of REFUSALS.entries()) {
  test(`a refusal of ${kind} ${file} (${index})`, async (t) =>
    t.regex(await read(kind, file, text).then(JSON.stringify, describeError), message));
}

test('fields come back from the form that Nomad takes as they were', async (t) => {
  const { fields } = await read('volume', 'v.hcl', CSI);
  const shape = shapeOf('volume', fields);
  const wire = toWire(fields, shape);
  t.deepEqual(wire.RequestedTopologies, { Required: [{ Segments: { 'topology.ebs/zone': 'a' } }] });
  t.deepEqual(comparable(fromWire(wire, shape), shape), comparable(fields, shape));
});
