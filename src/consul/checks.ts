/** Finds the checks that Nomad has registered in Consul for its allocations. */
import { troubleIn } from '../model/check-trouble.js';
import type { ConsulAccess, ConsulSettings } from '../model/consul.js';
import { describeError, UnavailableError } from '../model/errors.js';
import type { TaskGroup } from '../model/job.js';
import type { CheckReport, CheckResult } from '../model/live.js';
import { ConsulConnection } from './connection.js';

type WireCheck = Readonly<
  Record<'Node' | 'CheckID' | 'Name' | 'Status' | 'Output' | 'ServiceID' | 'ServiceName', string>
>;

/** Keeps a query's URL within what proxies allow. */
const ALLOCATIONS_PER_CALL = 100;
/** Consul's own check of each agent. While it fails, the catalog keeps the last results that the agent sent. */
const AGENT_CHECK = 'serfHealth';

export class ConsulChecks {
  private readonly connections = new Map<ConsulAccess, ConsulConnection>();

  constructor(private readonly settings: ConsulSettings) {}

  /** A report for each of one group's allocations, by id. `scope` is the group's `consul` block. */
  async read(
    region: string,
    allocations: readonly string[],
    scope: TaskGroup['Consul'],
  ): Promise<Map<string, CheckReport>> {
    const reports = new Map<string, CheckReport>();
    try {
      for (let at = 0; at < allocations.length; at += ALLOCATIONS_PER_CALL) {
        const ids = allocations.slice(at, at + ALLOCATIONS_PER_CALL);
        // Only the id of a service names its allocation.
        const ours = `ServiceID matches ${JSON.stringify(`^_nomad-task-(${ids.join('|')})-`)}`;
        const found = await this.list(region, `${ours} or CheckID == "${AGENT_CHECK}" and Status == "critical"`, scope);
        for (const id of ids) reports.set(id, reportOn(id, found, region));
      }
      return reports;
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      return new Map(allocations.map((id) => [id, reports.get(id) ?? { unreadable: describeError(error) }]));
    }
  }

  /** How many nodes the token may see. Consul leaves out the others, and all their checks, without a word. */
  async countNodes(region: string): Promise<number> {
    return (await this.list(region, `CheckID == "${AGENT_CHECK}"`, null)).length;
  }

  async close(): Promise<void> {
    await Promise.all([...this.connections.values()].map((connection) => connection.close()));
  }

  private async list(region: string, filter: string, scope: TaskGroup['Consul']): Promise<WireCheck[]> {
    const access = this.accessTo(region);
    const address = access.env.CONSUL_HTTP_ADDR;
    const keys = `[regions.${region}] of the --config file`;
    if (!address) {
      throw new UnavailableError('no Consul address is set', `Set CONSUL_HTTP_ADDR, or consul_address in ${keys}.`);
    }
    const connection = this.connections.get(access) ?? new ConsulConnection(address, access.env);
    this.connections.set(access, connection);
    const text = await connection.read({
      path: '/v1/health/state/any',
      query: { filter, dc: access.datacenter, ns: named(scope?.Namespace), partition: named(scope?.Partition) },
      what: 'checks',
      hint: `Check that Consul is up, and CONSUL_HTTP_ADDR and CONSUL_HTTP_TOKEN, or the consul_* keys in ${keys}.`,
    });
    return JSON.parse(text ?? '[]') as WireCheck[];
  }

  private accessTo(region: string): ConsulAccess {
    return this.settings.byRegion.get(region) ?? this.settings.usual;
  }
}

/** Only Consul Enterprise takes a namespace or a partition, and the others refuse even "default". */
function named(name: string | null | undefined): string | undefined {
  return name && name !== 'default' ? name : undefined;
}

export function howToSeeChecks(region: string): string {
  const where = `consul_datacenter or consul_address in [regions.${region}] of the --config file`;
  return `Set CONSUL_HTTP_TOKEN to a token with service:read and node:read, or name the region's own Consul with ${where}.`;
}

function reportOn(allocation: string, found: readonly WireCheck[], region: string): CheckReport {
  // Consul adds checks of its own to a service, for maintenance and for a sidecar. Nomad waits for neither.
  const own = found.filter(
    ({ ServiceID, CheckID }) => ServiceID.includes(allocation) && CheckID.startsWith('_nomad-check-'),
  );
  const silent = found.find(({ CheckID, Node }) => CheckID === AGENT_CHECK && own.some((check) => check.Node === Node));
  if (silent) return { unreadable: `Consul's agent on "${silent.Node}" does not answer. Check that it is up.` };
  const results = own.map(({ ServiceName, Name, Status, Output }): CheckResult => ({
    service: ServiceName,
    name: Name,
    status: Status === 'passing' || Status === 'warning' ? Status : 'critical',
    trouble: troubleIn(Output, Number(/^HTTP \w+ \S+: (\d{3}) /.exec(Output)?.[1])),
  }));
  return { results, ifMissing: howToSeeChecks(region) };
}
