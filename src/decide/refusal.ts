import { type Job, kindOf, type LiveJob } from '../model/job.js';

/** Why Nomad's register call would refuse a change that its plan accepts; null if it would not. */
export function refusedUpdate(live: LiveJob, job: Job): string | null {
  const [from, to] = [kindOf(live), kindOf(job)];
  if (from === to) return null;
  return `Nomad cannot change a job's type from ${from} to ${to}. Give the job a new id, or purge the old one yourself`;
}
