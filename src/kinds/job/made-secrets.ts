import { madeFromOutside, unprovenSettings } from '../../decide/redactor.js';
import type { DesiredJob } from '../../model/desired.js';
import type { Job } from '../../model/job.js';
import { PublicText, textsIn } from '../../model/public-text.js';
import { type JobRecord, tookOutsideValues } from '../../model/record.js';

/**
 * The job's values from outside Git, and all that its render may have made of them. If it cannot be rendered now, nothing
 * in `job` has proof.
 */
export async function withMadeSecrets(desired: DesiredJob, job: Job | null): Promise<string[]> {
  if (desired.secrets.length === 0) return [];
  const rendered = await desired.load().catch(() => job && { job, publicText: new PublicText([]) });
  return [...desired.secrets, ...(rendered ? madeFromOutside(rendered, desired.secrets) : [])];
}

/**
 * What these versions hold that Git's job does not, where one of them may have taken a value from outside Git. This render
 * may have another value, or none: Git has moved on since the rollout began, or Nomad has gone back to an earlier version.
 */
export async function heldByOthers(
  desired: DesiredJob,
  record: JobRecord,
  versions: readonly Job[],
): Promise<string[]> {
  if (!tookOutsideValues(record)) return [];
  const rendered = await desired.load().catch(() => null);
  const own = new Set(textsIn(rendered?.job).flatMap((text) => text.split('\n')));
  const publicText = rendered?.publicText ?? new PublicText([]);
  return versions.flatMap((job) => unprovenSettings(job, publicText)).filter((line) => !own.has(line));
}
