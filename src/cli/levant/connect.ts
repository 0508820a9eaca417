import { loadSettings } from '../../config/load-settings.js';
import { DroverError } from '../../model/errors.js';
import type { JobKey } from '../../model/identity.js';
import { idProblem } from '../../model/job-id.js';
import type { Job, LiveJob } from '../../model/job.js';
import { isPruned, isUnreadable } from '../../model/record.js';
import { isNomadError } from '../../nomad/errors.js';
import { readJob } from '../../nomad/jobs.js';
import type { Cluster } from '../../cluster/cluster.js';
import { withCluster } from '../context.js';
import type { Flags } from './flags.js';
import type { Log } from './log.js';

/** The `DROVER_*` variables that apply here. Where a job goes is left to `NOMAD_*`, as with Levant. */
const FROM_VARIABLES = ['ledger-namespace', 'nomad-timeout', 'send-consul-token', 'policy-override'] as const;

/** What a command that talks to Nomad works with. */
export interface Invocation {
  readonly cluster: Cluster;
  readonly flags: Flags;
  readonly log: Log;
}

export async function withNomad<T>(flags: Flags, log: Log, work: (invocation: Invocation) => Promise<T>): Promise<T> {
  const address = flags.text('address');
  const given = { ...(address && { address }), 'send-vault-token': flags.isOn('vault') };
  const settings = await loadSettings(given, FROM_VARIABLES, process.env);
  return withCluster(settings, (cluster) => work({ cluster, flags, log }));
}

/** Where a job goes: where it says, else where the environment says, else to the agent's region. */
export async function keyOf({ cluster, log }: Invocation, job: Job): Promise<JobKey> {
  log.jobId = job.ID;
  const problem = idProblem(job.ID);
  if (problem) throw new DroverError(problem, 'Give the job another id.');
  const regions = await cluster.regions();
  const own = job.Region === 'global' && !regions.includes('global') ? null : job.Region;
  const region = own || (await cluster.defaultRegion());
  await cluster.requireRegions([region], own ? 'the job' : 'NOMAD_REGION');
  const key = { region, namespace: job.Namespace || cluster.settings.namespace, id: job.ID };
  log.write('debug', `region ${key.region}, namespace ${key.namespace}`);
  return key;
}

export async function findJob(invocation: Invocation, id: string): Promise<{ key: JobKey; live: LiveJob }> {
  const key = await keyOf(invocation, { ID: id });
  const live = await readJob(invocation.cluster.nomad, key);
  if (live) return { key, live };
  throw new DroverError(
    `there is no job "${id}" in namespace ${key.namespace} of region ${key.region}`,
    'Check the name, NOMAD_NAMESPACE and NOMAD_REGION.',
  );
}

export async function warnIfManaged({ cluster, log }: Invocation, key: JobKey): Promise<void> {
  try {
    const { value: record } = await cluster.ledger(key.region).readRecord(key);
    if (record === null || isUnreadable(record) || isPruned(record)) return;
    log.write('warn', `this job is managed by Drover, from ${record.file}: the next sync may undo a change made here`);
  } catch (error) {
    // A token that was made for Levant has no right to the ledger, and needs none.
    if (!isNomadError(error)) throw error;
    log.write('debug', `cannot tell whether Drover manages this job: ${error.message}`);
  }
}
