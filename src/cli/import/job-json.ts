/** A live job as a JSON file. Nothing here is trusted: the caller asks Nomad whether the result is still that job. */
import { isDeepStrictEqual } from 'node:util';
import { withoutBookkeeping } from '../../decide/counts.js';
import type { LiveJob } from '../../model/job.js';

type Block = Readonly<Record<string, unknown>>;

/** The user's own keys and values, where even an empty one counts. */
const FREE_FORM = /^(Config|Policy|Env|Meta|CanaryMeta|TaggedAddresses|GetterOptions|GetterHeaders|Header)$/;

/** Blocks and fields whose defaults are not 0 or false, so that 0 and false must be written out. */
const ZERO_COUNTS =
  /^(Update|RestartPolicy|ReschedulePolicy|Migrate|Scaling|Periodic|Disconnect|Count|Splay|KillTimeout|Min|Max|CPU|Weight)$/;

/** What Nomad fills in when a job says nothing. */
const DEFAULTS = new Map<string, unknown>(
  Object.entries({
    AddressMode: 'auto',
    Cluster: 'default',
    Datacenters: ['*'],
    EphemeralDisk: { SizeMB: 300 },
    HostNetwork: 'default',
    Identity: { Name: 'default', Audience: ['nomadproject.io'] },
    KillTimeout: 5e9,
    LeftDelim: '{{',
    LogConfig: { MaxFiles: 10, MaxFileSizeMB: 10 },
    Migrate: { MaxParallel: 1, HealthCheck: 'checks', MinHealthyTime: 10e9, HealthyDeadline: 300e9 },
    OnUpdate: 'require_healthy',
    Perms: '0644',
    Priority: 50,
    RightDelim: '}}',
    Splay: 5e9,
  }),
);

const FIRST = ['ID', 'Name', 'Type', 'Count', 'Driver', 'Config'];
const LAST = ['TaskGroups', 'Tasks'];

/** Everything that Nomad stores, but its own bookkeeping and where the job is. */
export function fullJson(live: LiveJob): string {
  return fileText(specOf(live));
}

/** Without empty fields and the most common defaults. */
export function tidyJson(live: LiveJob): string {
  const spec = specOf(live);
  const { Stagger, MaxParallel } = (spec.Update ?? {}) as Block;
  const TaskGroups = spec.TaskGroups.map((group) => ({
    ...group,
    Tasks: group.Tasks?.map((task) => ({
      ...task,
      RestartPolicy: isDeepStrictEqual(task.RestartPolicy, group.RestartPolicy) ? null : task.RestartPolicy,
    })),
  }));
  // Nomad has copied the rest of the job's update block to its groups.
  const Update = MaxParallel || TaskGroups.some((group) => group.Update) ? { Stagger, MaxParallel } : null;
  return fileText(tidy({ ...spec, Name: spec.Name === live.ID ? null : spec.Name, Update, TaskGroups }, ''));
}

function specOf(live: LiveJob): Block & { TaskGroups: NonNullable<LiveJob['TaskGroups']> } {
  const { Region: _region, Namespace: _namespace, ...spec } = withoutBookkeeping(live);
  const TaskGroups = (spec.TaskGroups ?? []).map((group) => {
    if (!group.Scaling) return group;
    const { Type, Min, Max, Enabled, Policy } = group.Scaling as Block & typeof group.Scaling;
    return { ...group, Scaling: { Type, Min, Max, Enabled, Policy } };
  });
  return { ...spec, TaskGroups };
}

function tidy(value: unknown, name: string): unknown {
  if (typeof value !== 'object' || value === null || FREE_FORM.test(name)) return value;
  if (Array.isArray(value)) return value.map((item) => tidy(item, name));
  const rank = ([key]: [string, unknown]): number =>
    FIRST.includes(key) ? FIRST.indexOf(key) : FIRST.length + Number(LAST.includes(key));
  const fields = Object.entries(value)
    .map(([key, field]): [string, unknown] => [key, tidy(field, key)])
    .filter(([key, field]) => {
      if (field === 0 || field === false) return ZERO_COUNTS.test(name) || ZERO_COUNTS.test(key);
      return field != null && field !== '' && ![[], DEFAULTS.get(key)].some((idle) => isDeepStrictEqual(field, idle));
    });
  return Object.fromEntries(fields.sort((a, b) => rank(a) - rank(b)));
}

function fileText(job: unknown): string {
  return `${JSON.stringify({ Job: job }, null, 2)}\n`;
}
