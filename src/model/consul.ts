import type { Environment } from './environment.js';

/** How to reach the Consul that one region's nodes register their services in. */
export interface ConsulAccess {
  /** The `CONSUL_*` variables that apply. Without `CONSUL_HTTP_ADDR`, there is no Consul to ask. */
  readonly env: Environment;
  /** Default: that of the agent which is asked. */
  readonly datacenter?: string;
}

export interface ConsulSettings {
  readonly usual: ConsulAccess;
  readonly byRegion: ReadonlyMap<string, ConsulAccess>;
}
