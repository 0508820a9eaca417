import { randomUUID } from 'node:crypto';
import { eventually, once } from './eventually.ts';
import { type Agent, type AgentOptions, startAgent } from './nomad-agent.ts';
import { type NomadAccess, NomadApi } from './nomad-api.ts';

/** A running Nomad, as those who use it see it. The first region is that of `address`. */
export class Nomad {
  readonly address: string;
  /** With the management token, where there are ACLs. */
  readonly api: NomadApi;

  constructor(
    access: NomadAccess,
    /** The address of an agent in each region. */
    readonly addresses: Record<string, string>,
  ) {
    this.address = access.address;
    this.api = new NomadApi(access);
  }

  get regions(): string[] {
    return Object.keys(this.addresses);
  }

  /** What the `nomad` and `drover` commands need to reach it. */
  get env(): Record<string, string> {
    const { token, tls } = this.api.access;
    return {
      NOMAD_ADDR: this.address,
      ...(token && { NOMAD_TOKEN: token }),
      ...(tls && { NOMAD_CACERT: tls.ca, NOMAD_CLIENT_CERT: tls.cert, NOMAD_CLIENT_KEY: tls.key }),
    };
  }

  /** Makes a policy from HCL rules, and returns its name. */
  async policy(rules: string): Promise<string> {
    const name = `policy-${randomUUID()}`;
    await this.api.post(`/v1/acl/policy/${name}`, { Name: name, Rules: rules });
    return name;
  }

  /** The secret of a new token that has only these HCL rules. */
  async token(rules: string): Promise<string> {
    const name = await this.policy(rules);
    const { SecretID: token } = await this.api.post('/v1/acl/token', {
      Type: 'client',
      Global: true,
      Policies: [name],
    });
    for (const region of this.regions.slice(1))
      await eventually(() => this.api.with({ region, token }).get(`/v1/acl/policy/${name}`));
    return token;
  }
}

/** A Nomad that this process started, and so may break. */
export class OwnNomad extends Nomad {
  constructor(
    access: NomadAccess,
    readonly agents: Agent[],
  ) {
    super(access, Object.fromEntries(agents.map((agent) => [agent.region, agent.address])));
  }

  agent(region: string): Agent {
    return this.agents.find((agent) => agent.region === region)!;
  }

  async stop(): Promise<void> {
    await Promise.all(this.agents.map((agent) => agent.stop()));
  }
}

export interface NomadOptions extends Omit<AgentOptions, 'region' | 'peers' | 'authority' | 'server'> {
  /** Federated. Default: only `eu`. `tls` needs a single region. With `acl`, the first is the authoritative one. */
  regions?: string[];
  /** Servers in each region, with Raft on disk; the first also runs tasks. Slow to start. Default: one dev agent. */
  servers?: number;
}

async function usable(agent: Agent, api: NomadApi, regions: string[], hasNode: boolean): Promise<void> {
  for (const region of regions) {
    const there = api.with({ address: agent.address, region });
    await agent.ready(async () => {
      const nodes = await there.get('/v1/nodes');
      return !hasNode || nodes.some((node) => node.Status === 'ready' && node.Drivers.raw_exec?.Healthy);
    });
    // Variables are refused until the new leader has made its keyring.
    await agent.ready(() => there.put('/v1/var/ready', { Items: { ready: 'yes' } }));
    await there.delete('/v1/var/ready');
  }
}

/** Starts a private Nomad. It ends with `stop()`, or else with this process. */
export async function startNomad({ regions = ['eu'], servers, ...options }: NomadOptions = {}): Promise<OwnNomad> {
  if (options.tls && regions.length > 1) throw new Error('tls needs a single region');
  const token = randomUUID();
  const { client = true } = options;
  const start = (region: string, authority?: AgentOptions['authority']) =>
    Array.from({ length: servers ?? 1 }, (_, index) =>
      startAgent({ ...options, authority, region, peers: servers, client: client && index === 0 }),
    );
  // A region that cannot copy ACLs at its first try waits 30 s, so the others start once this one is ready for them.
  const agents = await Promise.all((options.acl ? regions.slice(0, 1) : regions).flatMap((region) => start(region)));
  const [first, ...others] = agents;
  for (const other of others) {
    await first.ready(async () => (await first.api.post(`/v1/agent/join?address=${other.serf}`)).num_joined);
  }
  const api = options.acl ? first.api.with({ token }) : first.api;
  if (options.acl) {
    await eventually(() => first.api.post('/v1/acl/bootstrap', { BootstrapSecret: token }));
    const authority = { region: first.region, serf: first.serf, token };
    agents.push(...(await Promise.all(regions.slice(1).flatMap((region) => start(region, authority)))));
  }
  for (const agent of agents) await usable(agent, api, regions, client);
  return new OwnNomad(api.access, agents);
}

/** Tests run side by side from one address, which would pass Nomad's limit of 100 connections. */
const NO_CONNECTION_LIMIT = 'limits {\n  http_max_conns_per_client = 0\n  rpc_max_conns_per_client = 0\n}';

export function startSharedNomad(): Promise<OwnNomad> {
  return startNomad({ regions: ['eu', 'us'], config: NO_CONNECTION_LIMIT });
}

/** The run's two-region Nomad (eu, us). Others use it at the same time: stay in your namespace, and never run GC. */
export const sharedNomad = once(async (): Promise<Nomad> => {
  if (!process.env.DROVER_TEST_SHARED_NOMAD) return startSharedNomad();
  const addresses = JSON.parse(process.env.DROVER_TEST_SHARED_NOMAD);
  return new Nomad({ address: addresses.eu }, addresses);
});

/** One agent (eu) with ACLs and mutual TLS, shared by the tests of one file. */
export const secureNomad = once(() => startNomad({ acl: true, tls: true, config: NO_CONNECTION_LIMIT }));
