/** The output behind a job's last failure, for someone who has the dashboard's token and may have none of Nomad's. */
import { type Provenance, renderedProvenance } from '../../kinds/job/withholding.js';
import type { DesiredJob } from '../../model/desired.js';
import type { JobKey } from '../../model/identity.js';
import type { JobRecord } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { chooseTasks } from './choose.js';
import { LogReader, type TaskOutput } from './reader.js';

const MOST_TASKS = 3;
const DEADLINE = 15_000;

export interface FailedOutput {
  readonly summary: string;
  readonly tasks: readonly TaskOutput[];
  /** How many more tasks there are. */
  readonly omitted: number;
}

interface Asked {
  readonly record: JobRecord | null;
  /** The job as the last pass rendered it, if it did. */
  readonly desired: DesiredJob | undefined;
  readonly showSecrets: boolean;
}

export async function failedOutput(
  nomad: NomadClient,
  key: JobKey,
  { record, desired, showSecrets }: Asked,
): Promise<FailedOutput> {
  const { sources, summary } = await chooseTasks(nomad, { key, record, failed: true });
  const provenance = (): Promise<Provenance> => Promise.resolve(renderedProvenance(record, desired));
  const reader = new LogReader(nomad, AbortSignal.timeout(DEADLINE), showSecrets ? null : provenance);
  const tasks = await Promise.all(sources.slice(0, MOST_TASKS).map((source) => reader.output(source)));
  return { summary, tasks, omitted: sources.length - tasks.length };
}
