import type { Cluster } from '../../cluster/cluster.js';
import type { ResourceKey } from '../../model/identity.js';
import type { Fields } from '../../model/resource.js';
import { isNomadError } from '../../nomad/errors.js';
import type { ResourceOptions } from './compare.js';

/** Why Drover could not do without the resource, or Nomad will not; null if it may be pruned. */
export async function whyNeeded(
  { nomad, settings }: Cluster,
  { key, fields }: { key: ResourceKey; fields: Fields },
  { authMethod, job }: ResourceOptions['access'],
): Promise<string | null> {
  const { kind, region, id } = key;
  const OWN = "Drover's own access depends on it";
  if (kind === 'namespace')
    return id === 'default' ? 'Nomad cannot delete it' : id === settings.ledgerNamespace ? 'it holds the ledger' : null;
  if (kind === 'acl-binding-rule') return fields['auth_method'] === authMethod ? OWN : null;
  if (kind !== 'acl-policy' && kind !== 'acl-role') return null;
  const { namespace, job_id: attachedTo } = (fields['job_acl'] ?? {}) as Fields;
  if (job && namespace === job.namespace && (attachedTo || job.id) === job.id) return OWN;

  // Neither call takes the administrator's token. Any but a management token is listed only its own policies and roles.
  const ask = <T>(path: string): Promise<T | null> =>
    nomad
      .optional<T>({ path: `/v1/acl/${path}`, region, doing: 'find out what the token has' })
      .catch((error: unknown) => {
        if (isNomadError(error, 'forbidden', 'refused')) return null;
        throw error;
      });
  if ((await ask<{ Type: string }>('token/self'))?.Type === 'management') return null;
  const own = await ask<{ Name: string }[]>(kind === 'acl-role' ? 'roles' : 'policies');
  return own?.some(({ Name }) => Name === id) ? OWN : null;
}
