/* eslint-disable @typescript-eslint/no-explicit-any -- tests read Nomad's replies as they come */
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

export interface NomadAccess {
  address: string;
  region?: string;
  namespace?: string;
  token?: string;
  /** Paths of PEM files. */
  tls?: { ca: string; cert: string; key: string };
}

/** Nomad's HTTP API, raw. It shares no code with Drover's client, so it can be the witness. */
export class NomadApi {
  constructor(readonly access: NomadAccess) {}

  /** The same API in another region or namespace, or with another token. */
  with(changes: Partial<NomadAccess>): NomadApi {
    return new NomadApi({ ...this.access, ...changes });
  }

  async request(method: string, path: string, body?: unknown): Promise<{ status: number; text: string }> {
    const { address, region, namespace, token, tls } = this.access;
    const url = new URL(path, address);
    for (const [name, value] of Object.entries({ region, namespace })) {
      if (value && !url.searchParams.has(name)) url.searchParams.set(name, value);
    }
    const options = {
      method,
      agent: false,
      headers: token ? { 'X-Nomad-Token': token } : {},
      signal: AbortSignal.timeout(60_000),
      ...(tls && { ca: readFileSync(tls.ca), cert: readFileSync(tls.cert), key: readFileSync(tls.key) }),
    };
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      const request = (url.protocol === 'https:' ? https : http).request(url, options, resolve);
      request.on('error', reject).end(body === undefined ? undefined : JSON.stringify(body));
    });
    return { status: response.statusCode!, text: await text(response) };
  }

  /** The parsed reply. A read of what does not exist gives undefined; any other failure throws. */
  async call(method: string, path: string, body?: unknown): Promise<any> {
    const reply = await this.request(method, path, body);
    if (reply.status === 404 && method === 'GET') return undefined;
    if (reply.status >= 300) throw new Error(`${method} ${path} answered ${reply.status}: ${reply.text}`);
    return reply.text ? JSON.parse(reply.text) : undefined;
  }

  get = (path: string) => this.call('GET', path);
  post = (path: string, body: unknown = {}) => this.call('POST', path, body);
  put = (path: string, body: unknown = {}) => this.call('PUT', path, body);
  delete = (path: string) => this.call('DELETE', path);

  job = (id: string) => this.get(jobPath(id));
  jobs = (): Promise<any[]> => this.get('/v1/jobs');
  allocations = (id: string): Promise<any[]> => this.get(`${jobPath(id)}/allocations`);
  /** The job's latest deployment, or null. */
  deployment = (id: string) => this.get(`${jobPath(id)}/deployment`);
  variables = (): Promise<any[]> => this.get('/v1/vars');
  stop = (id: string) => this.delete(jobPath(id));
  purge = (id: string) => this.delete(`${jobPath(id)}?purge=true`);
  parse = (hcl: string) => this.post('/v1/jobs/parse', { JobHCL: hcl });

  /** Registers a job behind Drover's back, as a person would. */
  async run(hcl: string): Promise<any> {
    return this.post('/v1/jobs', { Job: await this.parse(hcl) });
  }

  /** Kills an allocation's tasks. Their executor can end before it has answered. */
  async crash(allocation: string): Promise<void> {
    await this.post(`/v1/client/allocation/${allocation}/signal`, { Signal: 'SIGKILL' }).catch((error: Error) => {
      if (!error.message.includes('code = Unavailable')) throw error;
    });
  }

  scale(id: string, group: string, count: number): Promise<any> {
    return this.post(`${jobPath(id)}/scale`, { Count: count, Target: { Group: group } });
  }

  async promote(id: string): Promise<any> {
    const { ID } = await this.deployment(id);
    return this.post(`/v1/deployment/promote/${ID}`, { DeploymentID: ID, All: true });
  }

  /** The sorted IDs of the job's running allocations: equal before and after means that nothing restarted. */
  async running(id: string): Promise<string[]> {
    const all = await this.allocations(id);
    const running = all.filter((alloc) => alloc.ClientStatus === 'running' && alloc.DesiredStatus === 'run');
    return running.map((alloc) => alloc.ID).sort();
  }

  async purgeAll(): Promise<void> {
    await Promise.all((await this.jobs()).map((job) => this.with({ namespace: job.Namespace }).purge(job.ID)));
  }
}

function jobPath(id: string): string {
  return `/v1/job/${encodeURIComponent(id)}`;
}
