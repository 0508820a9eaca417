import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Dispatcher } from 'undici';
import type { Environment } from '../model/environment.js';
import { DroverError, UnavailableError, describeError } from '../model/errors.js';
import { decodeText, oneLine, truncate } from '../model/text.js';

interface Endpoint {
  readonly origin: string;
  readonly pathPrefix: string;
  readonly socketPath?: string;
  /** `user:password`, if the address has them. */
  readonly auth?: string;
}

const DEFAULT_ADDRESS = '127.0.0.1:8500';
const DEADLINE_MS = 10_000;
/** Consul itself allows 512 kB unless told otherwise. */
const MAX_VALUE_BYTES = 8 * 1024 * 1024;

/**
 * Reads Consul keys as the `consul` CLI would with these `CONSUL_*` variables. The reader gives undefined only when
 * Consul itself says that there is no such key; whenever it cannot tell, it throws an UnavailableError.
 */
export function createConsulReader(env: Environment, address?: string): (key: string) => Promise<string | undefined> {
  let dispatcher: Dispatcher | undefined;
  return async (key) => {
    const path = keyPath(key);
    const endpoint = endpointOf(address || env.CONSUL_HTTP_ADDR || DEFAULT_ADDRESS, env);
    try {
      dispatcher ??= await connect(endpoint, env);
      const { statusCode, headers, body } = await dispatcher.request({
        origin: endpoint.origin,
        path: `${endpoint.pathPrefix}/v1/kv/${path}?${queryOf(env)}`,
        method: 'GET',
        headers: await headersOf(endpoint, env),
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
      throw new UnavailableError(
        `Cannot read the key ${JSON.stringify(key)} from Consul at ${endpoint.socketPath ?? endpoint.origin}: ${cause}`,
        'Check that Consul is up, and that CONSUL_HTTP_ADDR and CONSUL_HTTP_TOKEN are right.',
      );
    }
  };
}

function refusal(status: number, text: string): string {
  if (status === 200 || status === 404) return 'what answered is not Consul';
  return `HTTP ${status} ${truncate(oneLine(text), 200)}`.trim();
}

/** Consul resolves dot segments even when they are escaped, which would lead out of an allowed prefix. */
function keyPath(key: string): string {
  const segments = key.replace(/\/+/g, '/').replace(/^\//, '').split('/');
  if (segments.some((segment) => segment === '.' || segment === '..')) {
    throw new DroverError(`the Consul key ${JSON.stringify(key)} has a "." or ".." segment`, 'Write the key in full.');
  }
  return segments.map((segment) => encodeURIComponent(Buffer.from(segment).toString())).join('/');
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

function queryOf(env: Environment): string {
  const query = new URLSearchParams({ raw: 'true' });
  if (env.CONSUL_NAMESPACE) query.set('ns', env.CONSUL_NAMESPACE);
  if (env.CONSUL_PARTITION) query.set('partition', env.CONSUL_PARTITION);
  return query.toString();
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

async function connect({ socketPath }: Endpoint, env: Environment): Promise<Dispatcher> {
  // Once it is bundled, a CommonJS library that is imported like this has only its default export.
  const { Agent } = (await import('undici')).default;
  const read = async (path: string | undefined): Promise<Buffer | undefined> => (path ? readFile(path) : undefined);
  return new Agent({
    connections: 8,
    maxResponseSize: MAX_VALUE_BYTES,
    connect: {
      socketPath,
      timeout: DEADLINE_MS,
      ca: (await read(env.CONSUL_CACERT)) ?? (await authoritiesIn(env.CONSUL_CAPATH)),
      cert: await read(env.CONSUL_CLIENT_CERT),
      key: await read(env.CONSUL_CLIENT_KEY),
      servername: env.CONSUL_TLS_SERVER_NAME || undefined,
      rejectUnauthorized: !/^(0|f|false)$/i.test(env.CONSUL_HTTP_SSL_VERIFY ?? ''),
    },
  });
}

async function authoritiesIn(folder: string | undefined): Promise<Buffer[] | undefined> {
  if (!folder) return undefined;
  const files = (await readdir(folder, { withFileTypes: true })).filter((entry) => !entry.isDirectory());
  return Promise.all(files.map((file) => readFile(join(folder, file.name))));
}
