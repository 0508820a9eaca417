import { randomUUID } from 'node:crypto';
import { serverFolder, startDaemon } from './daemon.ts';
import { once } from './eventually.ts';
import { freePort } from './ports.ts';
import { findProgram } from './programs.ts';

export class Consul {
  readonly env: Record<string, string>;

  constructor(readonly address: string) {
    this.env = { CONSUL_HTTP_ADDR: address };
  }

  async put(key: string, value: string): Promise<void> {
    await this.write('PUT', key, value);
  }

  async delete(key: string): Promise<void> {
    await this.write('DELETE', key);
  }

  /** The secret of a new token that has only these HCL rules. */
  async token(management: string, rules: string): Promise<string> {
    const create = async (kind: string, body: object) => {
      const request = { method: 'PUT', headers: { 'X-Consul-Token': management }, body: JSON.stringify(body) };
      return (await fetch(`${this.address}/v1/acl/${kind}`, request)).json();
    };
    const { ID } = await create('policy', { Name: `policy-${randomUUID()}`, Rules: rules });
    return (await create('token', { Policies: [{ ID }] })).SecretID;
  }

  private async write(method: string, key: string, body?: string): Promise<void> {
    const path = key.split('/').map(encodeURIComponent).join('/');
    const response = await fetch(`${this.address}/v1/kv/${path}`, { method, body });
    const reply = await response.text();
    if (!response.ok) throw new Error(`Consul answered ${response.status} to ${method} ${key}: ${reply}`);
  }
}

/** Starts a private Consul; `config` is more agent configuration in HCL. It ends with `stop()` or with this process. */
export async function startConsul(config = ''): Promise<Consul & { stop(): Promise<void> }> {
  const program = await findProgram('consul');
  const [http, server, serf] = [await freePort(), await freePort(), await freePort()];
  const ports = `ports { http=${http} server=${server} serf_lan=${serf} serf_wan=-1 dns=-1 grpc=-1 }`;
  const settings = ['disable_update_check=true', ports, config].filter(Boolean).flatMap((hcl) => ['-hcl', hcl]);
  const args = ['agent', '-dev', '-bind', '127.0.0.1', '-client', '127.0.0.1', '-log-level', 'info', ...settings];
  const daemon = startDaemon(serverFolder(), program, args);
  const consul = new Consul(`http://127.0.0.1:${http}`);
  await daemon.ready(async () => (await fetch(`${consul.address}/v1/status/leader`)).json());
  return Object.assign(consul, { stop: daemon.stop });
}

/** The run's Consul. Others use it at the same time: keep your keys under a prefix of your own. */
export const sharedConsul = once(async (): Promise<Consul> => {
  const address = process.env.DROVER_TEST_SHARED_CONSUL;
  return address ? new Consul(address) : startConsul();
});
