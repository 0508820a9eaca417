/** Nomad collects a finished batch job, which then looks as if it had never been registered. It must not run again. */
import { runsToCompletion } from '../model/job.js';
import { type JobRecord, verdictOf } from '../model/record.js';
import type { NomadClient } from '../nomad/client.js';
import { wasRegisteredAfter } from '../nomad/events.js';
import { readJob } from '../nomad/jobs.js';

export const MAY_HAVE_RUN = verdictOf(
  'unknown',
  'Drover was interrupted while registering it, and it may since have run and been collected',
);

/** Whether the intent that was written at `intentIndex` may have become a job that is gone again. */
export async function mayBeCollected(nomad: NomadClient, intent: JobRecord, intentIndex: number): Promise<boolean> {
  const { key } = intent;
  if (!runsToCompletion(intent.kind) || (await readJob(nomad, key))) return false;
  return intent.rollout.baseIndex > 0 || wasRegisteredAfter(nomad, key, intentIndex);
}
