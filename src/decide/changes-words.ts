/** Nomad's API and its job files spell the same things differently. This is the dictionary from one to the other. */
import type { Change } from '../model/report.js';

/** A change whose values are not masked yet. It must go through `maskChanges` before anyone sees it. */
export interface RawChange extends Change<string> {
  readonly steps: Path;
  /** The names that lead to the value, without the labels of blocks: a group called "auth" makes nothing secret. */
  readonly keys: readonly string[];
}

/** One step of a path: `resources`, or `task "app"`. */
export interface Step {
  readonly word: string;
  readonly label?: string;
}

export type Path = readonly Step[];

/** Names that are not simply the snake case of the API's. */
const WORDS = new Map(
  Object.entries({
    Actions: 'action',
    Affinities: 'affinity',
    Artifacts: 'artifact',
    Audience: 'aud',
    CSIPluginConfig: 'csi_plugin',
    Checks: 'check',
    Constraints: 'constraint',
    ConsulConnect: 'connect',
    ConsulProxy: 'proxy',
    ConsulUpstreams: 'upstreams',
    DestPath: 'destination',
    Devices: 'device',
    'Dynamic Port': 'port',
    DynamicPorts: 'port',
    EmbeddedTmpl: 'data',
    Envvars: 'env',
    ErrMissingKey: 'error_on_missing_key',
    GetterHeaders: 'headers',
    GetterInsecure: 'insecure',
    GetterMode: 'mode',
    GetterOptions: 'options',
    GetterSource: 'source',
    Identities: 'identity',
    LTarget: 'attribute',
    LeftDelim: 'left_delimiter',
    LogConfig: 'logs',
    MBits: 'mbits',
    MaxFileSizeMB: 'max_file_size',
    MemoryMB: 'memory',
    MemoryMaxMB: 'memory_max',
    Networks: 'network',
    Operand: 'operator',
    ParameterizedJob: 'parameterized',
    PortLabel: 'port',
    RTarget: 'value',
    RelativeDest: 'destination',
    ReschedulePolicy: 'reschedule',
    ReservedPorts: 'port',
    RestartPolicy: 'restart',
    RightDelim: 'right_delimiter',
    SELinuxLabel: 'selinux_label',
    SecretsMB: 'secrets',
    Services: 'service',
    SizeMB: 'size',
    SourcePath: 'source',
    Spec: 'cron',
    Specs: 'crons',
    SpreadTarget: 'target',
    Spreads: 'spread',
    'Static Port': 'port',
    TaskGroups: 'group',
    TaskName: 'task',
    Tasks: 'task',
    Templates: 'template',
    VolumeMounts: 'volume_mount',
    Volumes: 'volume',
  }),
);

/** The field that tells one block from the others of its kind. */
const LABEL_FIELDS = new Map(
  Object.entries({
    action: 'Name',
    artifact: 'GetterSource',
    check: 'Name',
    device: 'Name',
    group: 'Name',
    identity: 'Name',
    link: 'Label',
    port: 'Label',
    service: 'Name',
    spread: 'Attribute',
    target: 'Value',
    task: 'Name',
    template: 'DestPath',
    upstreams: 'DestinationName',
    volume: 'Name',
    volume_mount: 'Destination',
  }),
);

/** Blocks whose keys are the user's own, and so are never translated. */
const FREE_FORM = /^(config|policy|env|meta|canary_meta|tagged_addresses|options|headers?)$/;

const DURATION =
  /(^|_)(timeout|delay|interval|deadline|stagger|splay|grace|ttl|min_healthy_time|lost_after|client_after|client_disconnect)$/;

export function isFreeForm(path: Path): boolean {
  return path.some(({ word }) => FREE_FORM.test(word));
}

/** The job file's word for the field or block `name` inside `parent`. */
export function wordFor(name: string, parent: Path): string {
  if (isFreeForm(parent)) return name;
  const within = parent.at(-1)?.word;
  if (within === 'port' && name === 'Value') return 'static';
  if (within === 'template' && name === 'Template') return 'wait';
  return (
    WORDS.get(name) ??
    name
      .replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])/g, '$1$3_$2$4')
      .replaceAll(' ', '')
      .toLowerCase()
  );
}

export function labelFieldOf(word: string): string | undefined {
  return LABEL_FIELDS.get(word);
}

/** `group "web" > task "app" > resources > memory`. */
export function pathText(path: Path): string {
  return path.map(({ word, label }) => (label ? `${word} ${JSON.stringify(label)}` : word)).join(' > ');
}

/** The change at `path`. Both sides null: the block there was edited in a way that cannot be shown. */
export function changeAt(path: Path, old: string | null, next: string | null): RawChange {
  const keys = path.map(({ word }) => word);
  return {
    path: pathText(path),
    kind: old === null && next !== null ? 'added' : old !== null && next === null ? 'removed' : 'edited',
    old: valueText(path, old),
    new: valueText(path, next),
    keys,
    steps: path,
  };
}

function valueText(path: Path, value: string | null): string | null {
  if (value === null || !/^\d+$/.test(value) || isFreeForm(path.slice(0, -1))) return value;
  const isDuration = DURATION.test(path.at(-1)?.word ?? '') || path.at(-2)?.word === 'wait';
  return isDuration ? exactDuration(BigInt(value)) : value;
}

const UNITS: readonly (readonly [string, bigint])[] = [
  ['h', 3_600_000_000_000n],
  ['m', 60_000_000_000n],
  ['s', 1_000_000_000n],
  ['ms', 1_000_000n],
  ['ns', 1n],
];

/** Never rounded: two durations that differ must not read the same. */
function exactDuration(nanoseconds: bigint): string {
  let rest = nanoseconds;
  let text = '';
  for (const [unit, size] of UNITS) {
    if (rest >= size) text += `${rest / size}${unit}`;
    rest %= size;
  }
  return text || '0s';
}
