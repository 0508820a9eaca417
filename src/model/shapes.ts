/** The fields of each kind of resource: their names in a file and in Nomad's API, and how Nomad treats them. */
import { CAPABILITIES } from './capabilities.js';
import type { KindName } from './identity.js';
import type { Value } from './project.js';
import type { Fields } from './resource.js';

export interface Field {
  /** Empty for a field that stands for its whole block in the API. */
  readonly api: string;
  /** `names` is a list of texts in a file, and of objects with a `Name` in the API. */
  readonly is: 'text' | 'flag' | 'texts' | 'names' | 'map' | 'duration' | 'bytes' | 'block' | 'blocks';
  readonly shape?: Shape;
  readonly oneOf?: readonly string[];
  /** The texts of a list that Drover knows. Others are left to Nomad, unless they are slips for these. */
  readonly known?: readonly string[];
  /** Each of these blocks has a name after its keyword. */
  readonly labelled?: true;
  readonly required?: true;
  /** What Nomad stores when the file says nothing. */
  readonly usual?: Value;
  /** When the file says nothing, the live value stands. */
  readonly kept?: true;
  /** Nomad cannot change it. */
  readonly fixed?: true;
  /** Nomad does not give it back, or uses it only to create the resource. It is never compared or shown. */
  readonly unread?: true;
}

export type Shape = Readonly<Record<string, Field>>;

type Traits = Omit<Field, 'api' | 'is'>;

const of =
  (is: Field['is']) =>
  (api: string, traits?: Traits): Field => ({ api, is, ...traits });
const [text, texts, map, bytes] = [of('text'), of('texts'), of('map'), of('bytes')];
const block = (api: string, shape: Shape, traits?: Traits): Field => ({ api, is: 'block', shape, ...traits });
const blocks = (api: string, shape: Shape, traits?: Traits): Field => ({ api, is: 'blocks', shape, ...traits });

const name = text('Name', { required: true });
const description = text('Description');
const choices = { default: text('Default'), allowed: texts('Allowed'), denied: texts('Denied') };

const NAMESPACE: Shape = {
  name,
  description,
  quota: text('Quota'),
  meta: map('Meta'),
  capabilities: block('Capabilities', {
    enabled_task_drivers: texts('EnabledTaskDrivers'),
    disabled_task_drivers: texts('DisabledTaskDrivers'),
    enabled_network_modes: texts('EnabledNetworkModes'),
    disabled_network_modes: texts('DisabledNetworkModes'),
  }),
  node_pool_config: block('NodePoolConfiguration', { ...choices, default: text('Default', { usual: 'default' }) }),
  vault: block('VaultConfiguration', { ...choices, default: text('Default', { usual: 'default' }) }),
  consul: block('ConsulConfiguration', { ...choices, default: text('Default', { usual: 'default' }) }),
};

const NODE_POOL: Shape = {
  name,
  description,
  meta: map('Meta'),
  node_identity_ttl: { api: 'NodeIdentityTTL', is: 'duration', usual: 86_400e9 },
  scheduler_config: block('SchedulerConfiguration', {
    scheduler_algorithm: text('SchedulerAlgorithm', { oneOf: ['binpack', 'spread'] }),
    memory_oversubscription_enabled: { api: 'MemoryOversubscriptionEnabled', is: 'flag' },
  }),
};

const POLICY: Shape = {
  name: text('Name'),
  // A file of rules has no place for it.
  description: text('Description', { kept: true }),
  rules: text('Rules'),
  job_acl: block('JobACL', {
    namespace: text('Namespace'),
    job_id: text('JobID'),
    group: text('Group'),
    task: text('Task'),
  }),
};

const ROLE: Shape = { name: text('Name'), description, policies: { api: 'Policies', is: 'names', required: true } };

const BINDING_RULE: Shape = {
  description,
  auth_method: text('AuthMethod', { required: true, fixed: true }),
  selector: text('Selector'),
  bind_type: text('BindType', { required: true, oneOf: ['role', 'policy', 'management'] }),
  bind_name: text('BindName'),
};

const VOLUME: Shape = { type: text('Type', { unread: true }), namespace: text('Namespace', { unread: true }) };
const CAPABILITY: Shape = {
  access_mode: text('AccessMode', { required: true }),
  attachment_mode: text('AttachmentMode', { required: true, oneOf: ['file-system', 'block-device'] }),
};

const HOST_VOLUME: Shape = {
  ...VOLUME,
  id: text('ID', { unread: true }),
  name,
  plugin_id: text('PluginID', { kept: true, fixed: true }),
  node_id: text('NodeID', { kept: true, fixed: true }),
  node_pool: text('NodePool', { kept: true, fixed: true }),
  host_path: text('HostPath', { kept: true, fixed: true }),
  capacity: bytes('CapacityBytes', { kept: true }),
  capacity_min: bytes('RequestedCapacityMinBytes'),
  capacity_max: bytes('RequestedCapacityMaxBytes'),
  capability: blocks('RequestedCapabilities', CAPABILITY, { kept: true }),
  constraint: blocks(
    'Constraints',
    { attribute: text('LTarget'), operator: text('Operand', { usual: '=' }), value: text('RTarget') },
    { unread: true },
  ),
  // An update stores new ones, and leaves the folder as it was.
  parameters: map('Parameters', { fixed: true }),
};

const TOPOLOGIES: Shape = { topology: blocks('', { segments: map('Segments') }) };

const CSI_VOLUME: Shape = {
  ...VOLUME,
  id: text('ID', { required: true }),
  name: text('Name', { kept: true, fixed: true }),
  plugin_id: text('PluginID', { required: true, fixed: true }),
  external_id: text('ExternalID', { kept: true, fixed: true }),
  snapshot_id: text('SnapshotID', { unread: true }),
  clone_id: text('CloneID', { unread: true }),
  capacity_min: bytes('RequestedCapacityMin', { kept: true }),
  capacity_max: bytes('RequestedCapacityMax', { kept: true }),
  capability: blocks('RequestedCapabilities', CAPABILITY, { required: true }),
  mount_options: block('MountOptions', { fs_type: text('FSType'), mount_flags: texts('MountFlags', { unread: true }) }),
  topology_request: block(
    'RequestedTopologies',
    { required: block('Required', TOPOLOGIES), preferred: block('Preferred', TOPOLOGIES) },
    { fixed: true },
  ),
  secrets: map('Secrets', { unread: true }),
  parameters: map('Parameters', { fixed: true }),
  context: map('Context', { kept: true }),
};

const VARIABLE: Shape = { path: text('Path'), namespace: text('Namespace'), items: map('Items', { required: true }) };

const SHAPES = {
  namespace: NAMESPACE,
  'node-pool': NODE_POOL,
  'acl-policy': POLICY,
  'acl-role': ROLE,
  'acl-binding-rule': BINDING_RULE,
  volume: HOST_VOLUME,
  variable: VARIABLE,
} satisfies Record<KindName, Shape>;

export function shapeOf(kind: KindName, { type }: Fields = {}): Shape {
  return kind === 'volume' && type === 'csi' ? CSI_VOLUME : SHAPES[kind];
}

const access = (...oneOf: string[]): Shape => ({ policy: text('Policy', { oneOf: ['deny', 'read', ...oneOf] }) });
const capabilities = (known: readonly string[], traits?: Traits): Shape => ({
  capabilities: texts('Capabilities', { known, ...traits }),
});
const rules = (shape: Shape): Field => blocks('', shape, { labelled: true });

/** The text of a policy. Nomad checks the names of capabilities only at the write, and passes over a key that it does not know. */
export const POLICY_RULES: Shape = {
  namespace: rules({
    ...access('write', 'scale'),
    ...capabilities(CAPABILITIES.namespace),
    variables: block('Variables', { path: rules(capabilities(CAPABILITIES.path, { required: true })) }),
  }),
  node_pool: rules({ ...access('write'), ...capabilities(CAPABILITIES.nodePool) }),
  host_volume: rules({ ...access('write'), ...capabilities(CAPABILITIES.hostVolume) }),
  agent: block('Agent', access('write')),
  node: block('Node', access('write')),
  operator: block('Operator', { ...access('write'), ...capabilities(CAPABILITIES.operator) }),
  sentinel: block('Sentinel', { ...access('write'), ...capabilities(CAPABILITIES.sentinel) }),
  quota: block('Quota', access('write')),
  plugin: block('Plugin', access('list', 'write')),
};
