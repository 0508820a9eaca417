/** The `--config` file: the flags that say where and with what rights, and what no flag can say. */
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { decodeFile } from '../model/encoding.js';
import { DroverError, describeError } from '../model/errors.js';
import { type Flag, type FlagName, FLAGS, type Options } from './flags.js';
import { keyError, parseToml, quote, type TomlSource, validate } from './toml.js';

const NAME = /^[\w-]{1,64}$/;
const PATH_FLAGS: readonly FlagName[] = [
  ...(['cache-dir', 'ssh-key', 'known-hosts', 'var-file', 'report-file'] as const),
  ...(['allowed-signers', 'revoked-signers', 'gpg-keys', 'tls-cert', 'tls-key'] as const),
];

/** What each of the `[[sources]]` may set for itself. */
const SOURCE_FLAGS: readonly FlagName[] = [
  'cluster',
  ...(['repo', 'ref', 'path', 'ssh-key', 'known-hosts', 'forge', 'forge-url', 'forge-repo'] as const),
  ...(['var-file', 'allow-env', 'allow-consul', 'allow-acl', 'allow-sops', 'concurrency', 'interval'] as const),
  'allow-registry',
  'render-allowance',
  ...(['namespaces', 'allowed-signers', 'revoked-signers', 'gpg-keys'] as const),
  ...(['sync-schedule', 'report-schedule', 'report-file', 'timezone'] as const),
];

/** What each of the `[clusters]` may set for itself. */
const CLUSTER_FLAGS: readonly FlagName[] = [
  ...(['address', 'region', 'namespace', 'ledger-namespace', 'auth-method', 'nomad-timeout'] as const),
  ...(['send-vault-token', 'send-consul-token', 'policy-override', 'prometheus-url', 'oidc-method'] as const),
];

const FILE_FLAGS = (Object.entries(FLAGS) as [FlagName, Flag][]).filter(([, flag]) => flag.inFile);

function keyOf(name: FlagName): string {
  return name.replaceAll('-', '_');
}

type PathSchema = z.ZodType<string, string>;

function keysFor(names: readonly FlagName[], path: PathSchema): Record<string, z.ZodType> {
  const valueOf = (name: FlagName, { value, list }: Flag): z.ZodType => {
    const one = PATH_FLAGS.includes(name) ? path : value === 'N' ? z.int().transform(String) : z.string();
    return value === undefined ? z.boolean() : list ? z.array(one) : one;
  };
  return Object.fromEntries(names.map((name) => [keyOf(name), valueOf(name, FLAGS[name])]));
}

/* eslint-disable @typescript-eslint/explicit-function-return-type -- SettingsFile is inferred from these */

/** Paths in the file are relative to the file. */
export function schemaFor(folder: string) {
  const path = z
    .string()
    .min(1)
    .transform((text) => resolve(folder, text));
  const tls = { ca_cert: path, client_cert: path, client_key: path, tls_server_name: z.string() };
  const access = { ...tls, token_file: path, prometheus_token_file: path };
  const own = {
    ...access,
    address: z.string(),
    token_env: z.string(),
    prometheus_url: z.string(),
    consul_address: z.string().min(1),
    consul_datacenter: z.string().min(1),
    consul_token_file: path,
    consul_token_env: z.string().min(1),
    consul_ca_cert: path,
    consul_tls_server_name: z.string(),
  };
  const shared = { admin_token_file: path, regions: z.record(z.string(), z.strictObject(own).partial()) };
  const cluster = z
    .strictObject({ ...keysFor(CLUSTER_FLAGS, path), ...own, ...shared, vault_token_file: path })
    .partial()
    .extend({ address: z.string().min(1) });
  return z
    .strictObject({
      ...keysFor(
        FILE_FLAGS.map(([name]) => name),
        path,
      ),
      ...access,
      ...shared,
      forge_token_file: path,
      git_token_file: path,
      api_token_file: path,
      metrics_token_file: path,
      webhook_secret_file: path,
      clusters: z.record(z.string().regex(NAME), cluster),
      sources: z.array(sourceSchema(path)),
      notifications: z.array(notificationSchema(path)),
    })
    .partial();
}

function sourceSchema(path: PathSchema) {
  return z
    .strictObject({
      ...keysFor(SOURCE_FLAGS, path),
      dir: path,
      vars: z.record(
        z.string(),
        z.union([z.string(), z.number(), z.boolean()], 'must be text, a number, true or false'),
      ),
      git_token_file: path,
      git_token_env: z.string(),
      forge_token_file: path,
      forge_token_env: z.string(),
    })
    .partial()
    .extend({ name: z.string().regex(NAME) });
}

function notificationSchema(path: PathSchema) {
  return z
    .strictObject({
      url_file: path,
      url_env: z.string(),
      secret_file: path,
      secret_env: z.string(),
      events: z.array(z.string()).min(1),
      sources: z.array(z.string()).min(1),
    })
    .partial()
    .extend({ kind: z.enum(['slack', 'discord', 'teams', 'webhook']) });
}

/* eslint-enable @typescript-eslint/explicit-function-return-type */

export type SettingsFile = z.output<ReturnType<typeof schemaFor>>;

export async function readSettingsFile(
  file: string,
): Promise<{ options: Options; data: SettingsFile; clusterOptions: ReadonlyMap<string, Options> }> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new DroverError(`cannot read the settings: ${describeError(error)}`, 'Check --config or DROVER_CONFIG.');
  });
  const text = decodeFile(file, bytes);
  const data = validate(schemaFor(dirname(resolve(file))), parseToml(text, file), { file, text });
  checkEntries(data, { file, text });
  const own = Object.entries(data.clusters ?? {}).map(([name, table]) => [name, optionsIn(table)] as const);
  return { options: optionsIn(data), data, clusterOptions: new Map(own) };
}

/** The flags that a table of the file sets. */
export function optionsIn(table: object): Options {
  const given = FILE_FLAGS.map(([name]) => [name, (table as Record<string, unknown>)[keyOf(name)]] as const);
  return Object.fromEntries(given.filter(([, value]) => value !== undefined));
}

function checkEntries({ sources = [], clusters = {}, notifications = [] }: SettingsFile, toml: TomlSource): void {
  const names = sources.map(({ name }) => name);
  for (const [index, source] of sources.entries()) {
    const { repo, ref, path, cluster } = optionsIn(source);
    if (cluster !== undefined && !Object.hasOwn(clusters, cluster)) {
      throw keyError(
        toml,
        ['sources', index, 'cluster'],
        `names the unknown cluster ${quote(cluster)}`,
        `Add [clusters.${cluster}].`,
      );
    }
    if (names.indexOf(source.name) < index) {
      throw keyError(toml, ['sources', index, 'name'], 'is used by an earlier source', 'Give each a name of its own.');
    }
    if ((repo === undefined) === (source.dir === undefined)) {
      throw keyError(toml, ['sources', index], 'needs either repo or dir', 'Give one of the two.');
    }
    if (repo === undefined && (ref ?? path) !== undefined) {
      throw keyError(toml, ['sources', index], 'has ref or path, which go with repo', 'Let dir name the folder.');
    }
  }
  for (const [index, target] of notifications.entries()) {
    if ((target.url_file === undefined) === (target.url_env === undefined)) {
      throw keyError(toml, ['notifications', index], 'needs either url_env or url_file', 'Give one of the two.');
    }
    const stray = target.sources?.find((name) => !names.includes(name));
    if (stray !== undefined) {
      const hint = 'Use the name of one of the [[sources]].';
      throw keyError(toml, ['notifications', index, 'sources'], `names the unknown source ${quote(stray)}`, hint);
    }
  }
}
