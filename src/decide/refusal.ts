import type { Job, LiveJob } from '../model/job.js';

/** Why Nomad's register call would refuse a change that its plan accepts; null if it would not. */
export function refusedUpdate(live: LiveJob, job: Job): string | null {
  const change = forbiddenChange(live, job);
  return change && `Nomad cannot ${change}. Give the job a new id, or purge the old one yourself`;
}

/** Each of these is fixed by itself for as long as Nomad has the job, stopped or not. A disabled `periodic` counts. */
function forbiddenChange(live: LiveJob, job: Job): string | null {
  if (live['Dispatched']) return 'replace a dispatched job';
  const [from, to] = [live.Type ?? 'service', job.Type ?? 'service'];
  if (from !== to) return `change a job's type from ${from} to ${to}`;
  for (const [field, block] of [
    ['Periodic', 'periodic'],
    ['ParameterizedJob', 'parameterized'],
  ] as const) {
    if (!live[field] && job[field]) return `add a ${block} block to a job that it has without one`;
    if (live[field] && !job[field]) return `remove a job's ${block} block`;
  }
  return null;
}
