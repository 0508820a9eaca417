import { madeFromOutside } from '../../decide/redactor.js';
import type { DesiredJob } from '../../model/desired.js';
import type { Job } from '../../model/job.js';
import { PublicText } from '../../model/public-text.js';

/**
 * The job's values from outside Git, and all that its render may have made of them. If it cannot be rendered now, nothing
 * in `job` has proof.
 */
export async function withMadeSecrets(desired: DesiredJob, job: Job | null): Promise<string[]> {
  if (desired.secrets.length === 0) return [];
  const rendered = await desired.load().catch(() => job && { job, publicText: new PublicText([]) });
  return [...desired.secrets, ...(rendered ? madeFromOutside(rendered, desired.secrets) : [])];
}
