/** Operator settings, and what they come to. */
import { existsSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { join } from 'node:path';
import { parseDuration } from '../model/duration.js';
import type { Endpoint, NomadSettings } from '../model/endpoint.js';
import type { Environment } from '../model/environment.js';
import { DroverError } from '../model/errors.js';
import { nearest, oneLine, truncate } from '../model/text.js';
import type { Options } from './flags.js';
import { type Secret, secretFile, secretFrom } from './secrets.js';
import type { SettingsFile } from './settings-file.js';

const DEFAULT_ADDRESS = 'http://127.0.0.1:4646';
const DEFAULT_TIMEOUT = 15_000;
/** A timer cannot be set for longer. */
const LONGEST_DURATION = 24 * 86_400_000;

export interface Settings {
  /** From wherever. */
  readonly options: Options;
  /** Only what was typed on the command line. */
  readonly flags: Options;
  readonly file: SettingsFile;
  readonly env: Environment;
  /** The flags that each of the `[clusters]` sets. */
  readonly clusterOptions?: ReadonlyMap<string, Options>;
  /** The one of the `[[sources]]` that these settings are for. */
  readonly source?: { readonly name: string; readonly dir: string | undefined };
}

export function parseSwitch(text: string, name: string): boolean {
  if (/^(1|t|true|yes|on)$/i.test(text.trim())) return true;
  if (/^(0|f|false|no|off)$/i.test(text.trim())) return false;
  throw new DroverError(`${name} is "${truncate(text, 40)}"`, 'Set it to true or false.');
}

export function durationOption(name: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const ms = parseDuration(text);
  if (ms !== undefined && ms > 0 && ms <= LONGEST_DURATION) return ms;
  throw new DroverError(`--${name} is "${truncate(text, 40)}"`, 'Give a duration of up to 24d, such as 30s, 5m or 2h.');
}

export function countOption(name: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^[1-9]\d{0,8}$/.test(text.trim())) return Number(text);
  throw new DroverError(`--${name} is "${truncate(text, 40)}"`, 'Give a whole number, 1 or more.');
}

export function choiceOption<T extends string>(
  name: string,
  text: string | undefined,
  choices: readonly T[],
): T | undefined {
  const choice = choices.find((one) => one === text?.trim().toLowerCase());
  if (text === undefined || choice) return choice;
  const guess = nearest(text, choices);
  throw new DroverError(
    `--${name} is "${truncate(text, 40)}"`,
    guess ? `Did you mean ${guess}?` : `Give one of ${choices.join(', ')}.`,
  );
}

export function urlOption(name: string, text: string | undefined): string | undefined {
  if (text === undefined || (/^https?:\/\//i.test(text) && URL.canParse(text))) return text?.replace(/\/+$/, '');
  throw new DroverError(`--${name} is not a URL`, 'Start it with https:// or http://.');
}

export function nomadSettings({ options, file, env }: Settings): NomadSettings {
  const address = options.address ?? (env['NOMAD_ADDR'] || undefined);
  const token = file.token_file
    ? secretFile(file.token_file)
    : secretFrom(env, 'NOMAD_TOKEN', taskFile(env, 'nomad_token'));
  // The task API refuses every call that has no token, even in a cluster without ACLs.
  const socket = token() === undefined ? undefined : taskFile(env, 'api.sock');
  const endpoint: Endpoint = {
    address: address ?? (socket ? `unix://${socket}` : DEFAULT_ADDRESS),
    token,
    adminToken: file.admin_token_file ? secretFile(file.admin_token_file) : secretFrom(env, 'DROVER_ADMIN_TOKEN'),
    authMethod: options['auth-method'],
    httpAuth: env['NOMAD_HTTP_AUTH'],
    tls: {
      caFile: file.ca_cert ?? env['NOMAD_CACERT'],
      caPath: env['NOMAD_CAPATH'],
      certFile: file.client_cert ?? env['NOMAD_CLIENT_CERT'],
      keyFile: file.client_key ?? env['NOMAD_CLIENT_KEY'],
      serverName: file.tls_server_name ?? (env['NOMAD_TLS_SERVER_NAME'] || undefined),
      skipVerify: parseSwitch(env['NOMAD_SKIP_VERIFY'] || 'false', 'NOMAD_SKIP_VERIFY'),
    },
    timeout: durationOption('nomad-timeout', options['nomad-timeout']) ?? DEFAULT_TIMEOUT,
  };
  const byRegion = Object.entries(file.regions ?? {}).map(([name, own]): [string, Endpoint] => {
    const tls = {
      ...endpoint.tls,
      caFile: own.ca_cert ?? endpoint.tls.caFile,
      certFile: own.client_cert ?? endpoint.tls.certFile,
      keyFile: own.client_key ?? endpoint.tls.keyFile,
      serverName: own.tls_server_name ?? endpoint.tls.serverName,
    };
    const token = own.token_env
      ? requiredSecret(env, own.token_env)
      : own.token_file
        ? secretFile(own.token_file)
        : endpoint.token;
    // A region with a token of its own may have other administrators too.
    const adminToken = token === endpoint.token ? endpoint.adminToken : undefined;
    return [name, { ...endpoint, address: own.address ?? endpoint.address, token, adminToken, tls }];
  });
  // With an address for each region and no other, the first one answers what is asked of no region in particular.
  const unaddressed = address === undefined && socket === undefined;
  const main = unaddressed ? byRegion.find(([name]) => file.regions?.[name]?.address)?.[1] : undefined;
  return { endpoint: main ?? endpoint, byRegion: Object.fromEntries(byRegion) };
}

/** What Nomad puts in the secrets folder of a task, if Drover runs as one: its API socket and its workload identity. */
function taskFile(env: Environment, name: string): string | undefined {
  const folder = env['NOMAD_ALLOC_ID'] && env['NOMAD_SECRETS_DIR'];
  return folder && existsSync(join(folder, name)) ? join(folder, name) : undefined;
}

export function requiredSecret(env: Environment, name: string): Secret {
  const secret = secretFrom(env, name);
  if (secret() !== undefined) return secret;
  if (!/^[A-Z_][A-Z\d_]{0,63}$/.test(name)) {
    const hint = 'Such a key takes the name of an environment variable that is set, and never the secret itself.';
    throw new DroverError('a key of the settings that ends in _env names no variable', hint);
  }
  throw new DroverError(`the settings name the variable ${name}, which is not set`, `Set ${name} or ${name}_FILE.`);
}

/** Inside an allocation, `NOMAD_REGION` and `NOMAD_NAMESPACE` say where Drover itself runs, not where jobs go. */
export function placementDefaults({ options, env }: Settings): {
  region: string | null;
  namespace: string;
  ledgerNamespace: string;
} {
  const inherited = env['NOMAD_ALLOC_ID'] ? {} : env;
  const namespace = options.namespace ?? (inherited['NOMAD_NAMESPACE'] || 'default');
  return {
    region: options.region ?? (inherited['NOMAD_REGION'] || null),
    // People export the wildcard to list every namespace with the nomad command. No job can go there.
    namespace: namespace === '*' ? 'default' : namespace,
    ledgerNamespace: options['ledger-namespace'] ?? 'default',
  };
}

export function actorOf({ options, env }: Settings): string {
  const named = options.actor ?? (env['GITHUB_ACTOR'] || env['GITLAB_USER_LOGIN']);
  return truncate(oneLine(named || `${localUser(env)}@${hostname()}`), 100);
}

function localUser(env: Environment): string {
  try {
    return env['USER'] || userInfo().username;
  } catch {
    // A container's user may have no name.
    return 'unknown';
  }
}
