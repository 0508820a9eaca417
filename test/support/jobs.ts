// Builders of raw_exec jobs, as HCL. A group is named "app" and its task "main" unless told otherwise.

type Attributes = Record<string, string | number | boolean>;

export interface GroupOptions {
  name?: string;
  count?: number;
  /** For /bin/sh. The default runs for ten minutes, so that even a task that escapes clean-up ends. */
  script?: string;
  /** The task's VERSION variable: change it to get a new version that replaces the allocations. */
  version?: string | number;
  memory?: number;
  /** The task exits 1, and its deployment fails as soon as Nomad sees that. */
  bad?: boolean;
  /** Merged into the group's update block, such as `{ canary: 1, auto_revert: true }`. False leaves the block out. */
  update?: Attributes | false;
  reschedule?: Attributes;
  /** Logs cost a process per task, so only bad tasks have them by default. */
  logs?: boolean;
  /** More HCL inside the group, and inside the task. */
  inGroup?: string;
  inTask?: string;
}

export interface JobOptions extends GroupOptions {
  type?: 'service' | 'batch' | 'system' | 'sysbatch';
  region?: string;
  namespace?: string;
  /** More HCL inside the job. */
  inJob?: string;
  /** Several groups. Each takes the job's group options as its defaults. */
  groups?: GroupOptions[];
}

export const FOREVER = 'exec sleep 600';

// Healthy at once, and never late, however loaded the machine is.
const GOOD = { min_healthy_time: '100ms', healthy_deadline: '4m', progress_deadline: '5m' };
// Never healthy by accident, and failed by the first unhealthy allocation.
const BAD = { min_healthy_time: '1m', healthy_deadline: '4m', progress_deadline: '0s' };

function literal(value: string | number | boolean): string {
  return JSON.stringify(value).replace(/([$%])\{/g, '$1$1{');
}

function attributes(values: Partial<Attributes>): string[] {
  return Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : `${key} = ${literal(value)}`));
}

function block(header: string, ...body: (string | string[] | false | undefined)[]): string {
  const lines = body.flat().flatMap((part) => (part ? part.split('\n') : []));
  return [`${header} {`, ...lines.map((line) => `  ${line}`), '}'].join('\n');
}

function group(type: string, options: GroupOptions): string {
  const { name = 'app', bad = false, version = 1, memory = 16, logs = bad, update, reschedule } = options;
  const script =
    options.script ?? (bad ? 'echo "cannot start" >&2; exit 1' : type.endsWith('batch') ? 'true' : FOREVER);
  const updates = update !== false && !type.endsWith('batch');
  return block(
    `group ${literal(name)}`,
    attributes({ count: options.count }),
    updates && block('update', attributes({ health_check: 'task_states', ...(bad ? BAD : GOOD), ...update })),
    block('restart', attributes({ attempts: 0, mode: 'fail' })),
    !type.startsWith('sys') && block('reschedule', attributes({ attempts: 0, unlimited: false, ...reschedule })),
    block('ephemeral_disk', 'size = 10'),
    options.inGroup,
    block(
      'task "main"',
      'driver = "raw_exec"',
      block('config', 'command = "/bin/sh"', `args = ["-c", ${literal(script)}]`),
      block('env', attributes({ VERSION: String(version) })),
      block('resources', attributes({ cpu: 10, memory })),
      block('logs', attributes({ disabled: !logs, max_files: 1, max_file_size: 1 })),
      options.inTask,
    ),
  );
}

/** A job that works: by default a service that is healthy at once. */
export function good(id: string, options: JobOptions = {}): string {
  const { type = 'service', region, namespace, inJob, groups = [{}] } = options;
  const body = groups.map((each) => group(type, { ...options, ...each }));
  return `${block(`job ${literal(id)}`, attributes({ type, region, namespace }), inJob, body)}\n`;
}

/** A job whose task prints "cannot start" to stderr and exits 1. */
export function bad(id: string, options: JobOptions = {}): string {
  return good(id, { bad: true, ...options });
}

export function batch(id: string, script = 'true', options: JobOptions = {}): string {
  return good(id, { type: 'batch', script, ...options });
}

/** A parameterized job. It runs nothing until dispatched, so it is the cheapest job to deploy. */
export function idle(id: string, options: JobOptions = {}): string {
  return batch(id, options.script, { ...options, inJob: `parameterized {}\n${options.inJob ?? ''}` });
}

/** A periodic job whose time does not come during a test. */
export function periodic(id: string, options: JobOptions = {}): string {
  const schedule = block('periodic', 'crons = ["0 0 0 1 1 * 2099"]');
  return batch(id, options.script, { ...options, inJob: `${schedule}\n${options.inJob ?? ''}` });
}

/**
 * Group options for a rollout that the test ends: the group is not healthy until the file `path` exists.
 * A prestart task waits for the file, for ten minutes at most.
 */
export function gated(path: string): GroupOptions {
  const wait = `i=0; until [ -e '${path}' ] || [ $i -ge 3000 ]; do i=$((i+1)); sleep 0.2; done`;
  const inGroup = block(
    'task "gate"',
    'driver = "raw_exec"',
    block('lifecycle', 'hook = "prestart"'),
    block('config', 'command = "/bin/sh"', `args = ["-c", ${literal(wait)}]`),
    block('resources', attributes({ cpu: 10, memory: 16 })),
    block('logs', attributes({ disabled: true, max_files: 1, max_file_size: 1 })),
  );
  return { inGroup };
}

/**
 * A service block with one HTTP check named "alive". The check calls `url`, so the test decides what it finds and the
 * task needs no server.
 */
export function service(name: string, provider: 'nomad' | 'consul', url: string, check: Attributes = {}): string {
  const { hostname, port, pathname, search } = new URL(url);
  const http = { name: 'alive', type: 'http', path: pathname + search, interval: '1s', timeout: '30s', ...check };
  return block('service', attributes({ name, provider, address: hostname, port }), block('check', attributes(http)));
}

/** The same service on the task, where Nomad wants the port by a label. Only one job can use `url` in this way. */
export function taskService(
  name: string,
  provider: 'nomad' | 'consul',
  url: string,
  check: Attributes = {},
): GroupOptions {
  const { port } = new URL(url);
  const constraint = provider === 'consul' ? ANY_CONSUL : '';
  return {
    inGroup: `${constraint}\n${block('network', block('port "check"', `static = ${port}`))}`,
    inTask: `${constraint}\n${service(name, provider, url, check).replace(`port = "${port}"`, 'port = "check"')}`,
  };
}

/**
 * For the group or the task that has a Consul service. Test nodes do not fingerprint Consul, and this takes the place of
 * the constraint on its version that Nomad would add.
 */
export const ANY_CONSUL = block(
  'constraint',
  attributes({ attribute: '${attr.consul.version}', operator: 'is_not_set' }),
);
