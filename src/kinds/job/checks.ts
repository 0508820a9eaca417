/** Asks Nomad and Consul how the counted checks of some allocations stand. */
import type { Cluster } from '../../cluster/cluster.js';
import { type CheckReading, readingOf } from '../../decide/checks.js';
import type { JobKey } from '../../model/identity.js';
import { type CheckProvider, countedChecks, type Job, type TaskGroup } from '../../model/job.js';
import type { Allocation, CheckReport } from '../../model/live.js';
import { readNomadChecks } from '../../nomad/rollouts.js';

export type CheckReaders = Pick<Cluster, 'nomad' | 'consul'>;

export interface CheckRequest {
  /** The version that the allocations run. */
  readonly job: Job;
  readonly group: TaskGroup;
  readonly allocations: readonly Allocation[];
  readonly without?: CheckProvider;
}

/** A reading for each allocation. With no check that counts, that takes no call, and each is passing. */
export async function readChecks(
  { nomad, consul }: CheckReaders,
  key: JobKey,
  { job, group, allocations, without }: CheckRequest,
): Promise<CheckReading[]> {
  const counts = (provider: CheckProvider): boolean =>
    provider !== without && countedChecks(job, group).some((check) => check.provider === provider);
  const ids = allocations.map(({ ID }) => ID);
  const inConsul = counts('consul') ? await consul.read(key.region, ids, group.Consul) : null;
  const inNomad = counts('nomad');
  return Promise.all(
    allocations.map(async (allocation) => {
      const reports: [CheckProvider, CheckReport][] = [];
      const fromConsul = inConsul?.get(allocation.ID);
      if (fromConsul) reports.push(['consul', fromConsul]);
      if (inNomad) reports.push(['nomad', await readNomadChecks(nomad, key, allocation)]);
      return readingOf(allocation, group, reports);
    }),
  );
}
