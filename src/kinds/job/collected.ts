/** Nomad collects a finished batch job, which then looks as if it had never been registered. It must not run again. */
import { runsToCompletion } from '../../model/job.js';
import type { JobRecord } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { provesNoRegisterAfter } from '../../nomad/events.js';
import { listJobs } from '../../nomad/jobs.js';

/**
 * Whether the intent may have become a job that is gone again: true unless Nomad shows that it did not. `recordIndex` is
 * where the ledger has the record.
 */
export async function mayBeCollected(nomad: NomadClient, intent: JobRecord, recordIndex: number): Promise<boolean> {
  const { key, kind, rollout } = intent;
  if (!runsToCompletion(kind)) return false;
  const since = rollout.intent?.index ?? recordIndex;
  const { value: stubs, index: lastJobWrite } = await listJobs(nomad, key.region, key.namespace, key.id);
  if (stubs.some(({ ID }) => ID === key.id)) return false;
  if (rollout.baseIndex > 0) return true;
  return !((lastJobWrite > 0 && lastJobWrite <= since) || (await provesNoRegisterAfter(nomad, key, since)));
}
