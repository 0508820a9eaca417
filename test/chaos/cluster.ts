// Two federated regions with ACLs: eu has three servers and one node, and us has one server and two nodes.
import { randomUUID } from 'node:crypto';
import { eventually, type NomadApi, type Owner, OwnNomad } from '../support/index.ts';
import { type Agent, type AgentOptions, startAgent } from '../support/nomad-agent.ts';
import { SPARE } from './files.ts';

const CONFIG = `
limits {
  http_max_conns_per_client = 0
  rpc_max_conns_per_client  = 0
}
autopilot {
  cleanup_dead_servers      = false
  server_stabilization_time = "1s"
}`;

export class Cluster {
  readonly token = randomUUID();
  /** The first also runs the region's tasks, and is never killed. */
  eu!: Agent[];
  us!: Agent;
  /** The second node of us, which drains and dies. */
  spare!: Agent;
  nomad!: OwnNomad;

  constructor(private readonly t: Owner) {}

  /** With the management token, on a server that is never killed. */
  api(region = 'eu'): NomadApi {
    return (region === 'eu' ? this.eu[0] : this.us).api.with({ token: this.token });
  }

  /** A node that finds no leader takes 20 s to try again. So two servers elect one before the third, with the node, starts. */
  async open(): Promise<void> {
    const { token } = this;
    const pair = await Promise.all([1, 2].map(() => this.start({ peers: 2, client: false })));
    const { api, serf, ready } = pair[0];
    await ready(async () => (await api.post(`/v1/agent/join?address=${pair[1].serf}`)).num_joined);
    await eventually(() => api.post('/v1/acl/bootstrap', { BootstrapSecret: token }));
    // Variables and nodes are refused until the leader has made its keyring.
    await ready(() => api.with({ token }).put('/v1/var/ready', { Items: { ready: 'yes' } }));
    const authority = { region: 'eu', serf, token };
    const [first, us] = await Promise.all([
      this.start({ peers: 2, authority }),
      this.start({ region: 'us', authority }),
    ]);
    [this.eu, this.us] = [[first, ...pair], us];
    this.nomad = new OwnNomad(this.api().access, [...this.eu, us]);
    await us.ready(() => this.api('us').put('/v1/var/ready', { Items: { ready: 'yes' } }));
    await this.startSpare();
    await first.ready(async () => (await this.readyNodes('eu')).length === 1);
    await us.ready(async () => (await this.readyNodes('us')).length === 2);
  }

  async startSpare(): Promise<void> {
    this.spare = await this.start({ region: 'us', server: this.us.rpc, config: `datacenter = "${SPARE}"` });
  }

  /** The ID of the second node, if it is ready. */
  async spareNode(): Promise<string | undefined> {
    return (await this.readyNodes('us')).find(({ Datacenter }) => Datacenter === SPARE)?.ID;
  }

  private async readyNodes(region: string): Promise<{ ID: string; Datacenter: string }[]> {
    const nodes = await this.api(region).get('/v1/nodes');
    return nodes.filter(({ Status, Drivers }) => Status === 'ready' && Drivers.raw_exec?.Healthy);
  }

  private async start(options: AgentOptions): Promise<Agent> {
    const agent = await startAgent({ acl: true, config: CONFIG, ...options });
    this.t.teardown(() => agent.stop());
    return agent;
  }
}
