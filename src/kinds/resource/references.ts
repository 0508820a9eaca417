/** What names what. Nomad would take a rule that binds to nothing, and delete a policy that is in use. */
import { keyText, type ResourceKey } from '../../model/identity.js';
import type { DesiredResource, Fields } from '../../model/resource.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import type { Tools } from './context.js';

const PATHS = { policy: 'policy', role: 'role/name', 'auth method': 'auth-method' } as const;

type Reference = readonly [what: keyof typeof PATHS, name: unknown];

function referencesOf({ key, declaration: { fields } }: DesiredResource): Reference[] {
  if (key.kind === 'acl-role') return [fields['policies']].flat().map((name) => ['policy', name]);
  if (key.kind !== 'acl-binding-rule') return [];
  const { bind_type: type, bind_name: name, auth_method: method } = fields;
  const isBound = (type === 'role' || type === 'policy') && !String(name).includes('${');
  return [['auth method', method], ...(isBound ? [[type, name] as const] : [])];
}

/** Says what `desired` names that neither Git nor Nomad has. What the token may not read is taken to be there. */
export async function danglingName(
  nomad: NomadClient,
  desired: DesiredResource,
  wanted: readonly DesiredResource[],
): Promise<string | null> {
  for (const [what, name] of referencesOf(desired)) {
    if (typeof name !== 'string' || wanted.some(({ key }) => key.kind === `acl-${what}` && key.id === name)) continue;
    const path = `/v1/acl/${PATHS[what]}/${encodeURIComponent(name)}`;
    try {
      await nomad.send({ path, region: desired.key.region, doing: `read the ${what} "${name}"`, admin: true });
    } catch (error) {
      if (isNomadError(error, 'not-found'))
        return `there is no ${what} "${name}". Correct the name, or add that ${what}`;
      if (!isNomadError(error, 'forbidden')) throw error;
    }
  }
  return null;
}

/** The resources in Git and the running jobs that use this one, by key as text. Jobs count as far as the token sees them. */
export async function usersOf(
  { cluster, readers }: Tools,
  { key, fields }: { key: ResourceKey; fields: Fields },
  wanted: readonly DesiredResource[],
): Promise<string[]> {
  const { kind, region, id } = key;
  const naming = wanted.filter((one) =>
    referencesOf(one).some(([what, name]) => kind === `acl-${what}` && name === id),
  );
  const { namespace = kind === 'namespace' && id, job_id: attachedTo } = (fields['job_acl'] ?? {}) as Fields;
  const within = [...(await cluster.listJobs(region))].filter(
    ([, { Namespace, ID, Stop, Status }]) =>
      Namespace === namespace && (attachedTo || ID) === ID && !Stop && Status !== 'dead',
  );
  const reading = kind === 'variable' ? await readers.of(key, null).catch(() => []) : [];
  return [
    ...[...naming, ...reading.filter(({ isCertain }) => isCertain)].map((one) => keyText(one.key)),
    ...within.map(([name]) => name),
  ];
}
