/** Reads from Consul as the `consul` command would with the same `CONSUL_*` variables. */
import { readdirSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Dispatcher } from 'undici';
import request from 'undici/lib/api/api-request.js';
import { Renewable } from '../http/renewable.js';
import { openDispatcher, retire, usable } from '../http/dispatcher.js';
import { proxyFor } from '../http/proxy.js';
import type { Environment } from '../model/environment.js';
import { UnavailableError, describeError } from '../model/errors.js';
import { decodeText, oneLine, truncate } from '../model/text.js';

interface Endpoint {
  readonly origin: string;
  readonly pathPrefix: string;
  readonly socketPath?: string;
  /** `user:password`, if the address has them. */
  readonly auth?: string;
}

const DEADLINE_MS = 10_000;
/** Consul itself allows a key 512 kB, and a check's output 4 kB, unless told otherwise. */
const MAX_REPLY_BYTES = 8 * 1024 * 1024;

export interface ConsulRead {
  /** Already escaped. */
  readonly path: string;
  /** An empty value is left out. */
  readonly query: Readonly<Record<string, string | undefined>>;
  /** Completes "Cannot read …". */
  readonly what: string;
  /** What to do if it fails. */
  readonly hint: string;
}

export class ConsulConnection {
  private dispatcher: Renewable<Dispatcher> | undefined;

  constructor(
    private readonly address: string,
    private readonly env: Environment,
  ) {}

  /** Undefined only when Consul itself says that there is no such thing. If it cannot tell, it throws an UnavailableError. */
  async read({ path, query, what, hint }: ConsulRead): Promise<string | undefined> {
    const endpoint = endpointOf(this.address, this.env);
    try {
      const dispatcher = this.open(endpoint);
      const { statusCode, headers, body } = await request.call(dispatcher, {
        origin: endpoint.origin,
        path: `${endpoint.pathPrefix}${path}?${queryOf(query, this.env)}`,
        method: 'GET',
        headers: await headersOf(endpoint, this.env),
        signal: AbortSignal.timeout(DEADLINE_MS),
      });
      const text = Buffer.from(await body.arrayBuffer()).toString();
      // A proxy or a wrong port answers 200 and 404 too. Only Consul adds its index.
      if (headers['x-consul-index'] !== undefined && statusCode === 200) return text;
      if (headers['x-consul-index'] !== undefined && statusCode === 404) return undefined;
      throw new Error(refusal(statusCode, text));
    } catch (error) {
      const timedOut = error instanceof Error && error.name === 'TimeoutError';
      const cause = timedOut ? `no answer within ${DEADLINE_MS / 1000}s` : describeError(error) || 'cannot connect';
      const where = endpoint.socketPath ?? endpoint.origin;
      throw new UnavailableError(`Cannot read ${what} from Consul at ${where}: ${cause}`, hint);
    }
  }

  /** Ends every read in flight. */
  async close(): Promise<void> {
    await this.dispatcher?.current.destroy();
  }

  /** A certificate that could not be read is looked for again next time. */
  private open(endpoint: Endpoint): Dispatcher {
    const { env } = this;
    const files = [env.CONSUL_CACERT, env.CONSUL_CAPATH, env.CONSUL_CLIENT_CERT, env.CONSUL_CLIENT_KEY];
    return (this.dispatcher ??= new Renewable(files, () => connect(endpoint, env), retire)).current;
  }
}

function refusal(status: number, text: string): string {
  if (status === 200 || status === 404) return 'what answered is not Consul';
  return `HTTP ${status} ${truncate(oneLine(text), 200)}`.trim();
}

function endpointOf(address: string, env: Environment): Endpoint {
  if (address.startsWith('unix://')) {
    return { origin: 'http://localhost', pathPrefix: '', socketPath: address.slice('unix://'.length) };
  }
  const scheme = isOn(env.CONSUL_HTTP_SSL) ? 'https' : 'http';
  const text = address.includes('://') ? address.replace(/^http:/i, `${scheme}:`) : `${scheme}://${address}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new UnavailableError(
      'The Consul address is not valid',
      'Give it as host:port, http://host:port, https://host:port or unix:///path.',
    );
  }
  const auth = url.username ? decodeURIComponent(`${url.username}:${url.password}`) : undefined;
  return { origin: url.origin, pathPrefix: url.pathname.replace(/\/$/, ''), auth };
}

function isOn(value: string | undefined): boolean {
  return /^(1|t|true)$/i.test(value ?? '');
}

function queryOf(query: ConsulRead['query'], env: Environment): string {
  const given = [['ns', env.CONSUL_NAMESPACE], ['partition', env.CONSUL_PARTITION], ...Object.entries(query)];
  const parameters = new URLSearchParams();
  for (const [name, value] of given) if (name && value) parameters.set(name, value);
  return parameters.toString();
}

/** The token file is read for every request, so that it may rotate. */
async function headersOf(endpoint: Endpoint, env: Environment): Promise<Record<string, string>> {
  const headers: Record<string, string> = {};
  const fromFile = env.CONSUL_HTTP_TOKEN_FILE && decodeText(await readFile(env.CONSUL_HTTP_TOKEN_FILE)).trim();
  const token = fromFile || env.CONSUL_HTTP_TOKEN?.trim();
  if (token) headers['x-consul-token'] = token;
  const auth = env.CONSUL_HTTP_AUTH || endpoint.auth;
  if (auth) headers.authorization = `Basic ${Buffer.from(auth.includes(':') ? auth : `${auth}:`).toString('base64')}`;
  return headers;
}

function connect({ origin, socketPath }: Endpoint, env: Environment): Dispatcher {
  const read = (path: string | undefined): Buffer | undefined => (path ? readFileSync(path) : undefined);
  return openDispatcher(origin, {
    proxy: proxyFor(new URL(origin), env),
    socketPath,
    connectTimeout: DEADLINE_MS,
    limits: { connections: 8, maxResponseSize: MAX_REPLY_BYTES },
    tls: usable({
      ca: read(env.CONSUL_CACERT) ?? authoritiesIn(env.CONSUL_CAPATH),
      cert: read(env.CONSUL_CLIENT_CERT),
      key: read(env.CONSUL_CLIENT_KEY),
      servername: env.CONSUL_TLS_SERVER_NAME || undefined,
      rejectUnauthorized: !/^(0|f|false)$/i.test(env.CONSUL_HTTP_SSL_VERIFY ?? ''),
    }),
  });
}

function authoritiesIn(folder: string | undefined): Buffer[] | undefined {
  if (!folder) return undefined;
  const files = readdirSync(folder, { withFileTypes: true }).filter((entry) => !entry.isDirectory());
  return files.map((file) => readFileSync(join(folder, file.name)));
}
