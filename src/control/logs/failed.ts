/** The output behind a job's last failure, for someone who has the dashboard's token and may have none of Nomad's. */
import { wordsByHand } from '../../decide/redactor.js';
import type { DesiredJob } from '../../model/desired.js';
import type { JobKey } from '../../model/identity.js';
import { PublicText } from '../../model/public-text.js';
import type { JobRecord } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { chooseTasks } from './choose.js';
import { LogReader, type Masking, type TaskOutput } from './reader.js';

const MOST_TASKS = 3;
const DEADLINE = 15_000;

export interface FailedOutput {
  readonly summary: string;
  readonly tasks: readonly TaskOutput[];
  /** How many more tasks there are. */
  readonly omitted: number;
}

/** `desired` is the job as the last pass rendered it, if it did. */
export async function failedOutput(
  nomad: NomadClient,
  key: JobKey,
  { record, desired }: { record: JobRecord | null; desired: DesiredJob | undefined },
): Promise<FailedOutput> {
  const { sources, summary } = await chooseTasks(nomad, { key, record, failed: true });
  const rendered = sources.length > 0 ? await desired?.load().catch(() => undefined) : undefined;
  const publicText = rendered?.publicText ?? new PublicText([]);
  // The failed version may have had other values than this process was given, so what Git does not show is private.
  const privateIn: Masking['privateIn'] = async (job) => ({
    values: [...(desired?.secrets ?? []), ...wordsByHand(job, publicText)],
    publicText,
  });
  const reader = new LogReader(nomad, AbortSignal.timeout(DEADLINE), {
    privateIn,
    withholds: '"drover logs --show-secrets" shows it',
  });
  const tasks = await Promise.all(sources.slice(0, MOST_TASKS).map((source) => reader.output(source)));
  return { summary, tasks, omitted: sources.length - tasks.length };
}
