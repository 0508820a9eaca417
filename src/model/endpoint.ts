/** How to reach one Nomad agent. */
export interface Endpoint {
  /** `http://`, `https://` or `unix://`. */
  readonly address: string;
  /** Asked before every call, so that a token can rotate. */
  readonly token: () => string | undefined;
  /** Takes the place of `token` in the calls that need a management token, and in no other. */
  readonly adminToken?: () => string | undefined;
  /** If set, `token` is a JWT, and is exchanged for a Nomad token through this auth method. */
  readonly authMethod?: string;
  /** `user:password`, for a proxy in front of Nomad. */
  readonly httpAuth?: string;
  readonly tls: {
    readonly caFile?: string;
    readonly caPath?: string;
    readonly certFile?: string;
    readonly keyFile?: string;
    readonly serverName?: string;
    readonly skipVerify?: boolean;
  };
  /** The deadline of one call, in milliseconds. */
  readonly timeout: number;
  readonly submitter?: Submitter;
}

/** What goes with a job to plan and register. Nomad stores none of it. */
export interface Submitter {
  readonly vaultToken?: () => string | undefined;
  readonly consulToken?: () => string | undefined;
  /** Passes over Sentinel's soft-mandatory policies. */
  readonly policyOverride?: boolean;
}

/** One federated cluster, and any regions that have an address or a token of their own. */
export interface NomadSettings {
  readonly endpoint: Endpoint;
  readonly byRegion: Readonly<Record<string, Endpoint>>;
}
