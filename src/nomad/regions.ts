import { DroverError } from '../model/errors.js';
import type { NomadClient } from './client.js';
import { isNomadError, NomadError } from './errors.js';

/** The regions that the agent has a live server of, and those with an address of their own. */
export async function listRegions(nomad: NomadClient): Promise<string[]> {
  const own = nomad.configuredRegions;
  try {
    const regions = await nomad.optional<unknown>({ path: '/v1/regions', doing: 'list regions' });
    if (Array.isArray(regions)) return [...new Set([...regions.map(String), ...own])].sort();
    const message = `${nomad.addressOf()} did not answer as Nomad does`;
    throw new NomadError('misconfigured', message, 'no regions', 'Check NOMAD_ADDR or --address.');
  } catch (error) {
    // With an address for each region, one agent that is down must not hide the others.
    if (own.length > 0 && isNomadError(error, 'transient')) return own.sort();
    throw error;
  }
}

/** Regions whose servers have failed: the list of regions drops them. Empty if the token lacks `node:read`. */
export async function listLostRegions(nomad: NomadClient): Promise<string[]> {
  try {
    const { Members } = await nomad.json<{ Members: { Tags: { region?: string } }[] }>({
      path: '/v1/agent/members',
      doing: 'list servers',
      retryFor: 0,
    });
    return Members.flatMap((member) => member.Tags.region ?? []);
  } catch {
    return [];
  }
}

/** The agent's own region. Asking the agent takes `agent:read`; matching its leader to a region's takes nothing. */
export async function agentRegion(nomad: NomadClient, regions: readonly string[]): Promise<string> {
  const [only] = regions;
  if (only !== undefined && regions.length === 1) return only;
  const leaderOf = (region?: string): Promise<string> =>
    nomad.json<string>({ path: '/v1/status/leader', region, doing: 'find the leader' });
  const own = await leaderOf();
  const matching = regions.map(async (region) => ((await leaderOf(region)) === own ? region : Promise.reject(region)));
  return Promise.any(matching).catch(() => {
    throw new DroverError("cannot tell which region is the agent's own", 'Set --region or NOMAD_REGION.');
  });
}

/** True only if Nomad says so. A token that may not ask gets the benefit of the doubt. */
export function lacksNamespace(nomad: NomadClient, region: string, name: string): Promise<boolean> {
  return nomad.send({ path: `/v1/namespace/${encodeURIComponent(name)}`, region, doing: 'read a namespace' }).then(
    () => false,
    (error: unknown) => isNomadError(error, 'not-found'),
  );
}
