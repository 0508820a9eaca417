/** Asks Nomad and Consul how the counted checks of some allocations stand. */
import type { ConsulChecks } from '../../consul/checks.js';
import { type CheckReading, readingOf } from '../../decide/checks.js';
import type { JobKey } from '../../model/identity.js';
import { type CheckProvider, countedChecks, type Job, type TaskGroup } from '../../model/job.js';
import type { Allocation, CheckReport } from '../../model/live.js';
import type { NomadClient } from '../../nomad/client.js';
import { readNomadChecks } from '../../nomad/rollouts.js';
import { outputMasks } from './variable-values.js';

export interface CheckReaders {
  readonly nomad: NomadClient;
  readonly consul: ConsulChecks;
}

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
  let masks: ReturnType<typeof outputMasks> | undefined;
  return Promise.all(
    allocations.map(async (allocation) => {
      const reports: [CheckProvider, CheckReport][] = [];
      const fromConsul = inConsul?.get(allocation.ID);
      if (fromConsul) reports.push(['consul', fromConsul]);
      if (inNomad) reports.push(['nomad', await readNomadChecks(nomad, key, allocation)]);
      const reading = readingOf(allocation, group, reports);
      if (reading.state !== 'failing') return reading;
      const mask = await (masks ??= outputMasks(nomad, key, job));
      return readingOf(
        allocation,
        group,
        reports.map(([provider, report]) => [provider, masked(report, mask(allocation))]),
      );
    }),
  );
}

function masked(report: CheckReport, mask: (output: string) => string): CheckReport {
  if ('unreadable' in report) return report;
  return { ...report, results: report.results.map((one) => ({ ...one, output: one.output && mask(one.output) })) };
}
