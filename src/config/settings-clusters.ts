/** The settings as they are on one of the `[clusters]`. */
import { DroverError } from '../model/errors.js';
import { truncate } from '../model/text.js';
import { accessOf } from './settings-consul.js';
import { requiredSecret, type Settings } from './settings.js';

/** Addresses and credentials, which are the top level's alone. Those of a job's variables and of Drover's own task stay. */
const OF_ONE_CLUSTER =
  /^(NOMAD_(ADDR|TOKEN|REGION|NAMESPACE|CA|CLIENT_|TLS_|SKIP_VERIFY|HTTP_AUTH|ALLOC_ID|JOB_ID)|CONSUL_|VAULT_TOKEN|DROVER_(ADMIN|PROMETHEUS)_TOKEN)/;

const FILE_KEYS = [
  ...(['token_file', 'admin_token_file', 'prometheus_token_file', 'regions'] as const),
  ...(['ca_cert', 'client_cert', 'client_key', 'tls_server_name'] as const),
];

/** As given, where no cluster is named. A cluster inherits only the ledger's namespace and the timeout. */
export function onCluster(settings: Settings): Settings {
  const { options, flags, file, env, clusterOptions } = settings;
  if (options.cluster === undefined) return settings;
  const [own, table] = [clusterOptions?.get(options.cluster), file.clusters?.[options.cluster]];
  if (!own || !table) {
    const names = [...(clusterOptions?.keys() ?? [])].join(', ');
    const hint = names ? `Give one of: ${names}.` : 'Name the file that has [clusters.NAME] with --config.';
    throw new DroverError(`the settings have no cluster "${truncate(options.cluster, 64)}"`, hint);
  }
  const bare = Object.fromEntries(Object.entries(env).filter(([name]) => !OF_ONE_CLUSTER.test(name)));
  const named = [table, ...Object.values(table.regions ?? {})].flatMap((one) =>
    [one.token_env ?? [], one.consul_token_env ?? []].flat(),
  );
  if (table.token_env) requiredSecret(env, table.token_env);
  const secret = (name: string, from: string): Settings['env'] => ({
    [name]: env[from],
    [`${name}_FILE`]: env[`${from}_FILE`],
  });
  const kept = Object.assign(bare, ...named.map((name) => secret(name, name))) as Settings['env'];
  const { address, ...typed } = flags;
  const unset = { region: undefined, namespace: undefined, 'auth-method': undefined, 'prometheus-url': undefined };
  const unsent = {
    'oidc-method': undefined,
    'send-vault-token': undefined,
    'send-consul-token': undefined,
    'policy-override': undefined,
  };
  return {
    ...settings,
    options: { ...options, ...unset, ...unsent, ...own, ...typed },
    file: { ...file, ...Object.fromEntries(FILE_KEYS.map((key) => [key, table[key]])) },
    env: {
      ...accessOf(table, kept).env,
      ...secret('NOMAD_TOKEN', table.token_env ?? ''),
      VAULT_TOKEN_FILE: table.vault_token_file,
    },
  };
}

/** With several clusters, the one that `NOMAD_ADDR` happens to name may well be the wrong one. */
export function requireChoice({ options, file, source }: Settings, { forFolder }: { forFolder: boolean }): void {
  const names = Object.keys(file.clusters ?? {});
  if (names.length === 0 || options.cluster !== undefined || source || ('address' in file && !forFolder)) return;
  throw new DroverError(
    'the settings have [clusters], and none was chosen',
    `Add --cluster with one of: ${names.join(', ')}.`,
  );
}
