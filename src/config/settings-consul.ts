/** Where each region's Consul checks are read: the `CONSUL_*` variables, then the region's own `consul_*` keys. */
import type { ConsulAccess, ConsulSettings } from '../model/consul.js';
import type { Environment } from '../model/environment.js';
import type { SettingsFile } from './settings-file.js';
import { requiredSecret, type Settings } from './settings.js';

type RegionKeys = NonNullable<SettingsFile['regions']>[string];

export function consulSettings({ options, file, env }: Settings): ConsulSettings {
  const regions = Object.entries(file.regions ?? {});
  const datacenter = file.clusters?.[options.cluster ?? '']?.consul_datacenter;
  return { usual: { env, datacenter }, byRegion: new Map(regions.map(([name, own]) => [name, accessOf(own, env)])) };
}

export function accessOf(own: RegionKeys, usual: Environment): ConsulAccess {
  const { consul_address, consul_token_env, consul_token_file } = own;
  const env = { ...usual };
  // Credentials go only to the address that they were given for.
  if (consul_address) Object.assign(env, { CONSUL_HTTP_ADDR: consul_address, CONSUL_HTTP_AUTH: undefined });
  if (consul_address ?? consul_token_env ?? consul_token_file) {
    env.CONSUL_HTTP_TOKEN = consul_token_env && requiredSecret(usual, consul_token_env)();
    // A file is read at every request, so that its token may rotate.
    const named = consul_token_env && !usual[consul_token_env] ? usual[`${consul_token_env}_FILE`] : undefined;
    env.CONSUL_HTTP_TOKEN_FILE = consul_token_env ? named : consul_token_file;
  }
  env.CONSUL_CACERT = own.consul_ca_cert ?? usual.CONSUL_CACERT;
  env.CONSUL_TLS_SERVER_NAME = own.consul_tls_server_name ?? usual.CONSUL_TLS_SERVER_NAME;
  return { env, datacenter: own.consul_datacenter };
}
