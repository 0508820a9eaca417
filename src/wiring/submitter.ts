/** What Nomad is told with each job about whoever submits it. Nothing is sent unless a flag asks for it. */
import { type Secret, secretFile, secretFrom } from '../config/secrets.js';
import type { Settings } from '../config/settings.js';
import type { ConsulSettings } from '../model/consul.js';
import type { NomadSettings, Submitter } from '../model/endpoint.js';
import type { Environment } from '../model/environment.js';
import { DroverError } from '../model/errors.js';

/** A region that has a Consul of its own gets that Consul's token, and no other. */
export function withSubmitters(
  nomad: NomadSettings,
  consul: ConsulSettings,
  { options, env }: Settings,
): NomadSettings {
  const vaultToken = options['send-vault-token'] ? secretFrom(env, 'VAULT_TOKEN') : undefined;
  if (vaultToken && vaultToken() === undefined) {
    throw new DroverError('Nomad is to get a Vault token, but VAULT_TOKEN is not set', 'Set it, or VAULT_TOKEN_FILE.');
  }
  const submitterIn = (region?: string): Submitter => ({
    vaultToken,
    consulToken: options['send-consul-token']
      ? consulTokenOf((consul.byRegion.get(region ?? '') ?? consul.usual).env)
      : undefined,
    policyOverride: options['policy-override'] ?? false,
  });
  const endpoint = { ...nomad.endpoint, submitter: submitterIn() };
  const own = Object.entries(nomad.byRegion).map(
    ([region, one]) => [region, { ...one, submitter: submitterIn(region) }] as const,
  );
  const all = [endpoint, ...own.map(([, one]) => one)];
  if (options['send-consul-token'] && all.every(({ submitter }) => submitter.consulToken?.() === undefined)) {
    const hint = 'Set it, or CONSUL_HTTP_TOKEN_FILE, or consul_token_file for each region.';
    throw new DroverError('Nomad is to get a Consul token, but CONSUL_HTTP_TOKEN is not set', hint);
  }
  return { endpoint, byRegion: Object.fromEntries(own) };
}

/** As with the `consul` command, the file beats the variable. */
function consulTokenOf(env: Environment): Secret {
  return env.CONSUL_HTTP_TOKEN_FILE ? secretFile(env.CONSUL_HTTP_TOKEN_FILE) : secretFrom(env, 'CONSUL_HTTP_TOKEN');
}
