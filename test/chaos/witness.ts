// Turns Nomad's events, and the marks that tasks left on disk, into evidence.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { NomadApi } from '../support/index.ts';
import { BYSTANDERS, SERVICES, type Start, type Version } from './evidence.ts';
import type { NomadEvent } from './recorder.ts';

const revisionOf = (job): string => job.TaskGroups[0].Tasks[0].Env.VERSION;
const ms = (nanoseconds: number) => Math.floor(nanoseconds / 1e6);

/** Each mark is one byte of the file JOB.REVISION.ALLOCATION.WHAT. */
export function readMarks(folder: string, what: 'start' | 'done'): Start[] {
  const marks = readdirSync(folder)
    .filter((name) => name.endsWith(`.${what}`))
    .flatMap((name) => {
      const [job, revision] = name.split('.');
      const { size, mtimeMs } = statSync(join(folder, name));
      return Array.from({ length: size }, () => ({ job, revision, at: Math.floor(mtimeMs) }));
    });
  return marks.sort((a, b) => a.at - b.at);
}

export function versionsIn(events: NomadEvent[], done: Start[]): Version[] {
  const versions = new Map<string, Version>();
  const movedAt = new Map<string, number>();
  for (const { Type, Payload, at } of events) {
    const { Job: job, Deployment: deployment, Deleted } = Payload;
    // The event of success carries no time, so that of the deployment's last step stands for it.
    if (deployment?.ModifyTime) movedAt.set(deployment.ID, ms(deployment.ModifyTime));
    if (deployment?.Status === 'successful') {
      const version = versions.get(`${deployment.JobID} ${deployment.JobCreateIndex} ${deployment.JobVersion}`);
      if (version) version.healthyAt ??= movedAt.get(deployment.ID) ?? at;
    }
    if (!job) continue;
    const revision = revisionOf(job);
    const isBatch = job.Type === 'batch' && !job.ParameterizedJob;
    const key = `${job.ID} ${job.CreateIndex} ${Deleted ? 'purged' : job.Version}`;
    const collected = Deleted && (isBatch || job.Stop);
    if (collected || versions.has(key)) continue;
    const made = Deleted ? 'purge' : job.Stop ? 'stop' : Type === 'JobRegistered' ? 'register' : 'revert';
    const version: Version = { job: job.ID, revision, made, at };
    if (made === 'register' && job.ParameterizedJob) version.healthyAt = ms(job.SubmitTime);
    if (made === 'register' && isBatch) {
      version.healthyAt = done.find((mark) => mark.job === job.ID && mark.revision === revision)?.at;
    }
    versions.set(key, version);
  }
  return [...versions.values()];
}

export async function runningRevisions(api: NomadApi): Promise<Record<string, string[]>> {
  const running = async (id: string) => {
    const allocations = await Promise.all((await api.running(id)).map((one) => api.get(`/v1/allocation/${one}`)));
    return [id, allocations.map(({ Job }) => revisionOf(Job))];
  };
  return Object.fromEntries(await Promise.all([...SERVICES, ...BYSTANDERS].map(running)));
}
