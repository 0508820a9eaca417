import { randomUUID } from 'node:crypto';
import { effectOf, nodeCensus } from '../../decide/effect.js';
import type { JobKey } from '../../model/identity.js';
import type { Job } from '../../model/job.js';
import type { Plan } from '../../model/live.js';
import type { Effect } from '../../model/report.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import { planJob } from '../../nomad/jobs.js';

/** What applying `job` would do, given its plan. Updating a system or sysbatch job takes a second dry run to tell. */
export async function plannedEffect(nomad: NomadClient, key: JobKey, job: Job, plan: Plan): Promise<Effect> {
  const id = randomUUID();
  const census = nodeCensus(plan, job, id);
  try {
    return effectOf(plan, job, census && (await planJob(nomad, { ...key, id }, census)));
  } catch (error) {
    // A policy may refuse the stand-in, which says nothing against the job.
    if (isNomadError(error, 'refused')) return effectOf(plan, job, null);
    throw error;
  }
}
