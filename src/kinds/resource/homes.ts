/** With ACLs on, one region keeps the namespaces, pools and ACL objects of all, and the others have copies. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../../cluster/cluster.js';
import type { KindName } from '../../model/identity.js';
import { type DesiredResource, isNamespaced } from '../../model/resource.js';
import { readLive } from './context.js';

/** For a region that the resource is wanted in, and for any other. After an error, Nomad waits 30 s to copy again. */
const COPIED_WITHIN = { wanted: 35_000, other: 5000 };

/** The regions in which a resource that is wanted in `regions` is written, and has its record. */
export async function homesOf(
  cluster: Cluster,
  kind: KindName,
  id: string,
  regions: readonly string[],
): Promise<string[]> {
  if (isNamespaced(kind) || !(await cluster.authority.hasAcls())) return [...new Set(regions)];
  // A token that may not ask an agent must still find the record that a stronger one wrote.
  const recorded = cluster
    .knownRegions()
    .find((region) => cluster.ledger(region).resource({ kind, region, namespace: '', id }).index > 0);
  const homes = regions.map(async (region) => {
    return (await cluster.authority.of(region)) ?? recorded ?? regions[0] ?? region;
  });
  return [...new Set(await Promise.all(homes))];
}

/** Nomad refuses a job until its own region has the namespace and the pool. Gives the regions that still lack this one. */
export async function awaitReplicas(cluster: Cluster, desired: DesiredResource): Promise<string[]> {
  const { key } = desired;
  if ((key.kind !== 'namespace' && key.kind !== 'node-pool') || !(await cluster.authority.hasAcls())) return [];
  const lags = async (region: string): Promise<string[]> => {
    const deadline = performance.now() + COPIED_WITHIN[desired.settings.regions?.includes(region) ? 'wanted' : 'other'];
    if (region === key.region || ((await cluster.authority.of(region)) ?? key.region) !== key.region) return [];
    while (!(await readLive(cluster, { key: { ...key, region }, record: null }))) {
      if (performance.now() > deadline) return [region];
      await sleep(100);
    }
    return [];
  };
  return (await Promise.all(cluster.knownRegions().map((region) => lags(region).catch(() => [region])))).flat();
}
