import type { Call, NomadClient } from './client.js';
import { isNomadError } from './errors.js';

/** With ACLs on, whether the ordinary token, or with `admin` the administrator's, may do everything in the region. */
export async function isManagement(nomad: NomadClient, which: Pick<Call, 'region' | 'admin'>): Promise<boolean> {
  try {
    const call = { ...which, path: '/v1/acl/token/self', doing: 'read the token' };
    return (await nomad.json<{ Type?: string } | null>(call))?.Type === 'management';
  } catch (error) {
    // No token, an unknown one, and a workload identity each have an answer of their own.
    if (isNomadError(error, 'forbidden', 'not-found', 'refused')) return false;
    throw error;
  }
}
