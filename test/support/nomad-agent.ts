import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Daemon, serverEnv, serverFolder, startDaemon } from './daemon.ts';
import { type NomadAccess, NomadApi } from './nomad-api.ts';
import { freePort } from './ports.ts';
import { exec, findProgram } from './programs.ts';

export interface AgentOptions {
  region?: string;
  /** What the node declares, in MB and MHz. */
  memory?: number;
  cpu?: number;
  acl?: boolean;
  /** The region that the others copy ACLs, namespaces and pools from, and the management token that they do it with. */
  authority?: { region: string; serf: string; token: string };
  /** Mutual TLS. */
  tls?: boolean;
  /**
   * By region, the Consul that its node registers services in. Default: a closed port.
   * Two nodes cannot share an agent, since each removes the services that it does not know.
   */
  consul?: Record<string, { address: string; token?: string; demandsToken?: boolean }>;
  /** Its node measures the tasks every second. */
  measures?: boolean;
  /** More agent configuration, in HCL. */
  config?: string;
  /** Makes it one of this many servers with Raft on disk, instead of a dev agent. */
  peers?: number;
  /** False for a server that runs no tasks. */
  client?: boolean;
  /** Makes it a node and no server. This is the `rpc` address of its server. */
  server?: string;
}

export interface Agent extends Daemon {
  region: string;
  address: string;
  serf: string;
  rpc: string;
  /** Without a token. */
  api: NomadApi;
}

type Ports = Record<'http' | 'rpc' | 'serf' | 'consul', number>;

/** Left to its defaults, an agent probes cloud metadata addresses, Docker, Consul and an update service. */
function configuration(folder: string, ports: Ports, options: AgentOptions): string {
  const consul = options.consul?.[options.region!];
  return `
name                 = "agent-${ports.http}"
region               = "${options.region}"
bind_addr            = "127.0.0.1"
disable_update_check = true
log_level            = "INFO"
${options.peers || options.server ? `data_dir = "${folder}/data"` : ''}
ports {
  http = ${ports.http}
  rpc  = ${ports.rpc}
  serf = ${ports.serf}
}
advertise {
  http = "127.0.0.1"
  rpc  = "127.0.0.1"
  serf = "127.0.0.1"
}
server {
  enabled = ${!options.server}
  ${options.peers ? `bootstrap_expect = ${options.peers}` : ''}
  ${options.authority ? `authoritative_region = "${options.authority.region}"\n  start_join = ["${options.authority.serf}"]` : ''}
  # A node that is short of CPU must not be declared lost.
  heartbeat_grace = "5m"
  ${options.peers ? 'event_buffer_size = 1000' : ''}
}
client {
  enabled           = ${options.client ?? true}
  ${options.server ? `servers = ["${options.server}"]` : ''}
  alloc_dir         = "${folder}/a"
  network_interface = "${process.platform === 'darwin' ? 'lo0' : 'lo'}"
  cpu_total_compute = ${options.cpu ?? 200_000}
  memory_total_mb   = ${options.memory ?? 200_000}
  # Keep the logs of dead tasks, however many there are and however full the disk is.
  gc_max_allocs            = 5000
  gc_disk_usage_threshold  = 100
  gc_inode_usage_threshold = 100
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "raw_exec"
  }
}
# Each second, it would otherwise publish metrics for every job, and have every task's executor look through all processes.
telemetry {
  collection_interval = "${options.measures ? '1s' : '10m'}"
  ${options.measures ? 'publish_allocation_metrics = true' : ''}
}
plugin "raw_exec" {
  config {
    enabled = true
  }
}
consul {
  address          = "${consul ? new URL(consul.address).host : `127.0.0.1:${ports.consul}`}"
  token            = "${consul?.token ?? ''}"
  ${consul?.demandsToken ? 'allow_unauthenticated = false' : ''}
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
acl {
  enabled = ${options.acl ?? false}
  token_min_expiration_ttl = "1s"
  replication_token = "${options.authority?.token ?? ''}"
}
${options.tls ? tlsBlock(folder, options.region!) : ''}
${options.config ?? ''}
`;
}

function tlsBlock(folder: string, region: string): string {
  return `tls {
  http                   = true
  rpc                    = true
  ca_file                = "${folder}/nomad-agent-ca.pem"
  cert_file              = "${folder}/${region}-server-nomad.pem"
  key_file               = "${folder}/${region}-server-nomad-key.pem"
  verify_server_hostname = true
  verify_https_client    = true
}`;
}

async function makeCertificates(nomad: string, folder: string, region: string): Promise<NomadAccess['tls']> {
  const tls = (...args: string[]) => exec(nomad, ['tls', ...args], { cwd: folder, env: serverEnv(folder) });
  await tls('ca', 'create');
  await tls('cert', 'create', '-server', '-region', region);
  await tls('cert', 'create', '-cli', '-region', region);
  return {
    ca: join(folder, 'nomad-agent-ca.pem'),
    cert: join(folder, `${region}-cli-nomad.pem`),
    key: join(folder, `${region}-cli-nomad-key.pem`),
  };
}

/** Starts one agent and waits until it answers HTTP. It may not have a leader or a ready node yet. */
export async function startAgent(options: AgentOptions = {}): Promise<Agent> {
  const { region = 'eu' } = options;
  const nomad = await findProgram('nomad');
  const folder = serverFolder();
  const ports = { http: await freePort(), rpc: await freePort(), serf: await freePort(), consul: await freePort() };
  const tls = options.tls ? await makeCertificates(nomad, folder, region) : undefined;
  const file = join(folder, 'agent.hcl');
  writeFileSync(file, configuration(folder, ports, { ...options, region }));
  const isDev = !options.peers && !options.server;
  const daemon = startDaemon(folder, nomad, ['agent', ...(isDev ? ['-dev'] : []), '-config', file]);
  const address = `${tls ? 'https' : 'http'}://127.0.0.1:${ports.http}`;
  const api = new NomadApi({ address, tls });
  // The health check waits for a leader, and a node that finds none at first takes 20 s to try again.
  await daemon.ready(() => api.request('GET', isDev ? '/v1/agent/health' : '/v1/'));
  return { ...daemon, region, address, serf: `127.0.0.1:${ports.serf}`, rpc: `127.0.0.1:${ports.rpc}`, api };
}
