/** What describes a command, and the sets of flags that several take. */
import type { FlagName } from '../config/flags.js';
import type { Settings } from '../config/settings.js';

/** Takes the command's arguments, and returns its exit code. */
export type Run = (settings: Settings, ...args: (string | undefined)[]) => Promise<number>;

export interface CommandSpec {
  /** The name and the arguments. */
  readonly usage: string;
  readonly group: string;
  readonly summary: string;
  /** Those that it has a use for. It refuses every other. */
  readonly flags: readonly FlagName[];
  /** What a flag means for this command, where that is more than its usual help says. */
  readonly flagHelp?: Partial<Record<FlagName, string>>;
  /** A command line, and what it does. */
  readonly examples: readonly (readonly [string, string])[];
  readonly epilogue?: string;
  /** It runs until it is stopped, so its memory counts for more than its speed. */
  readonly longLived?: boolean;
  load(): Promise<Run>;
}

export const NOMAD = ['json', 'config', 'cluster', 'address', 'auth-method', 'nomad-timeout'] as const;
export const PLACE = ['region', 'namespace'] as const;
export const FETCH = ['cache-dir', 'ssh-key', 'known-hosts'] as const;
export const SOURCE = ['source', 'repo', 'ref', 'path', ...FETCH] as const;
/** All that bears on what a job renders to. */
export const INPUTS = [
  'only',
  'var',
  'var-file',
  'allow-env',
  'allow-consul',
  'allow-registry',
  'render-allowance',
] as const;
export const RENDER = [...INPUTS, 'show-secrets'] as const;
export const FORGE = ['forge', 'forge-url', 'forge-repo'] as const;
export const OVERRIDES = ['force', 'adopt', 'reset-vars', 'allow-mass-prune', 'ignore-windows'] as const;
/** For a command that has Nomad plan jobs, and for one that also registers them. */
export const PLANS = ['send-vault-token', 'policy-override'] as const;
export const REGISTERS = [...PLANS, 'send-consul-token'] as const;
/** For a command that compares a source with the cluster. */
export const COMPARE = [
  ...RENDER,
  'allow-acl',
  'allow-sops',
  'namespaces',
  ...SOURCE,
  ...PLACE,
  'ledger-namespace',
  ...NOMAD,
] as const;
export const APPLY = ['concurrency', 'prometheus-url', ...FORGE, 'public-url', ...COMPARE, ...REGISTERS] as const;
export const OPERATOR = ['listen', 'allow-anonymous', 'interval', 'dry-run', 'lease-time', 'log-level'] as const;
export const SERVER = ['sign-in', 'oidc-method', 'tls-cert', 'tls-key'] as const;
export const SIGNERS = ['allowed-signers', 'revoked-signers', 'gpg-keys'] as const;
export const SCHEDULES = ['sync-schedule', 'report-schedule', 'report-file', 'timezone'] as const;
/** For a command that finds a JOB in the ledger. */
export const LOOKUP = [...PLACE, 'ledger-namespace', ...NOMAD] as const;
export const CONTROL = ['reason', 'actor', 'operator', ...LOOKUP] as const;
