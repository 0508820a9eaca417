/** Nomad Pack stamps a job's `meta`, partly with paths of the machine that ran it. Any change there restarts the job. */
import type { Inputs } from '../model/desired.js';
import type { Job } from '../model/job.js';

const STAMP = /^pack\.(?:name|path|registry|version|deployment_name|job)$/;

export function packMetaOf({ Meta }: Job): Record<string, string> {
  return Object.fromEntries(Object.entries(Meta ?? {}).filter(([name]) => STAMP.test(name)));
}

/** A pack's job with the stamps that the live job has. A key that the job sets itself is Git's. */
export function withPackMeta(job: Job, live: Job | null, { pack }: Pick<Inputs, 'pack'>): Job {
  const stamps = live && pack !== undefined ? packMetaOf(live) : {};
  return Object.keys(stamps).length > 0 ? { ...job, Meta: { ...stamps, ...job.Meta } } : job;
}
