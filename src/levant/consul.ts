import { ConsulConnection } from '../consul/connection.js';
import type { Environment } from '../model/environment.js';
import { DroverError } from '../model/errors.js';

const DEFAULT_ADDRESS = '127.0.0.1:8500';

/**
 * Reads Consul keys as the `consul` CLI would with these `CONSUL_*` variables. The reader gives undefined only when
 * Consul itself says that there is no such key; whenever it cannot tell, it throws an UnavailableError.
 */
export function createConsulReader(env: Environment, address?: string): (key: string) => Promise<string | undefined> {
  const connection = new ConsulConnection(address || env.CONSUL_HTTP_ADDR || DEFAULT_ADDRESS, env);
  return async (key) =>
    connection.read({
      path: `/v1/kv/${keyPath(key)}`,
      query: { raw: 'true' },
      what: `the key ${JSON.stringify(key)}`,
      hint: 'Check that Consul is up, and that CONSUL_HTTP_ADDR and CONSUL_HTTP_TOKEN are right.',
    });
}

/** Consul resolves dot segments even when they are escaped, which would lead out of an allowed prefix. */
function keyPath(key: string): string {
  const segments = key.replace(/\/+/g, '/').replace(/^\//, '').split('/');
  if (segments.some((segment) => segment === '.' || segment === '..')) {
    throw new DroverError(`the Consul key ${JSON.stringify(key)} has a "." or ".." segment`, 'Write the key in full.');
  }
  return segments.map((segment) => encodeURIComponent(Buffer.from(segment).toString())).join('/');
}
