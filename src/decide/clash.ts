/** What two jobs cannot both have: a static port, or a volume that both write to. */
import { groupsOf, type Job } from '../model/job.js';

interface Network {
  readonly ReservedPorts?: readonly { readonly Value?: number; readonly HostNetwork?: string }[] | null;
}

/** Each by the words that name it. */
function holdingsOf(job: Job): string[] {
  return groupsOf(job)
    .filter(({ Count }) => Count !== 0)
    .flatMap((group) => {
      const ports = [group, ...(group.Tasks ?? []).map((task) => task['Resources'])]
        .flatMap((holder) => (holder as { Networks?: readonly Network[] | null } | null | undefined)?.Networks ?? [])
        .flatMap(({ ReservedPorts }) => ReservedPorts ?? [])
        .filter(({ Value }) => Value)
        .map(({ Value, HostNetwork }) => {
          const network = HostNetwork && HostNetwork !== 'default' ? ` of the network "${HostNetwork}"` : '';
          return `the static port ${Value}${network}`;
        });
      const volumes = Object.values(group.Volumes ?? {})
        .filter((volume) => !(volume as { ReadOnly?: boolean | null }).ReadOnly)
        .map(({ Type, Source }) => `the volume "${Source}"${Type === 'csi' ? ` of namespace "${job.Namespace}"` : ''}`);
      return [...ports, ...volumes];
    });
}

/** What `job` would take that `holder` has. What its `live` version already has beside the holder is no news. */
export function clashBetween(job: Job, live: Job | null, holder: Job): string | undefined {
  const [theirs, already] = [holdingsOf(holder), live && !live.Stop ? holdingsOf(live) : []];
  return holdingsOf(job).find((name) => theirs.includes(name) && !already.includes(name));
}

/** What a review app's job would share with the main environment's: what they cannot both have, and Consul's names. */
export function sharedBetween(job: Job, other: Job): string[] {
  const all = (one: Job): string[] => [
    ...holdingsOf(one),
    ...groupsOf(one)
      .flatMap((group) => [group, ...(group.Tasks ?? [])].flatMap(({ Services }) => Services ?? []))
      .filter(({ Name, Provider }) => Name && Provider !== 'nomad' && !/\$\{(NOMAD_)?(JOB|BASE)/.test(Name))
      .map(({ Name }) => `the Consul service "${Name}"`),
  ];
  const theirs = all(other);
  return [...new Set(all(job).filter((name) => theirs.includes(name)))];
}
