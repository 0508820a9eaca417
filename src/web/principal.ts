/** Who asks, and the one function that says what they may do. */
import type { ClusterKey } from '../model/identity.js';
import type { Capability } from '../operator/facade.js';
import type { Action } from './context.js';
import type { Person } from './people.js';

export type Via = 'dashboard' | 'API';

export type Principal =
  /** Someone who has proved nothing, where reading is open. */
  | { readonly is: 'anyone' }
  | { readonly is: 'scraper' }
  /** They have `DROVER_API_TOKEN`. `name` is what they call themselves, and may be empty. */
  | { readonly is: 'administrator'; readonly via: Via; readonly name: string }
  | { readonly is: 'person'; readonly via: Via; readonly person: Person };

const CAPABILITIES: Partial<Record<Action, readonly Capability[]>> = {
  read: ['read-job'],
  'read-logs': ['read-job', 'read-logs'],
  act: ['read-job', 'submit-job'],
};

/**
 * `resource` is null for a route that is about no one job; a person is then shown only what they may read. Throws if
 * Nomad cannot say.
 */
export async function authorize(
  principal: Principal,
  action: Action,
  resource: Omit<ClusterKey, 'id'> | null,
): Promise<boolean> {
  if (principal.is === 'administrator') return true;
  if (principal.is === 'scraper') return action === 'scrape';
  if (principal.is === 'anyone') return action === 'read' || action === 'scrape';
  const { person } = principal;
  // Metrics count the jobs of every cluster, and a Nomad token speaks for one.
  if (resource === null) return action === 'read' || (action === 'sync' && person.holder.isManagement);
  const needed = CAPABILITIES[action];
  if (!needed || resource.cluster !== person.cluster || (resource.kind && !person.holder.isManagement)) return false;
  for (const capability of person.holder.isManagement ? (['read-job'] as const) : needed)
    if (!(await person.has(resource, capability))) return false;
  return true;
}

/** For the history and the audit log. Only an administrator may give a name, since a person's is proved. */
export function nameOf(principal: Principal, given?: string): string | null {
  if (principal.is === 'anyone') return null;
  if (principal.is === 'scraper') return 'the metrics token';
  const name = principal.is === 'person' ? principal.person.name : principal.via === 'API' ? given : principal.name;
  return name ? `${name} (${principal.via})` : `the ${principal.via}`;
}
