/* eslint-disable @typescript-eslint/no-explicit-any -- Nomad's events are read as they come */
// What is kept of each of Nomad's events. A long campaign has too many to keep them whole.

interface Heard {
  subject: string;
  /** When the event arrived, which is a little after it happened. */
  at: number;
  raftIndex: number;
}

export interface JobEvent extends Heard {
  topic: 'job';
  type: string;
  /** `CreateIndex` and `Version`, which name one version even after the job was collected and made anew. */
  created: number;
  number: number;
  /** `JobModifyIndex`. */
  index: number;
  revision: string;
  kind: 'service' | 'batch' | 'parameterized';
  autoRevert: boolean;
  stopped: boolean;
  deleted: boolean;
  submittedAt: number;
}

export interface DeploymentEvent extends Heard {
  topic: 'deployment';
  created: number;
  number: number;
  status: string;
  description: string;
  promoted: boolean;
  movedAt: number;
}

export interface AllocationEvent extends Heard {
  topic: 'allocation';
  id: string;
  node: string;
  status: string;
  migrates: boolean;
  createdAt: number;
}

export type NomadEvent = JobEvent | DeploymentEvent | AllocationEvent;

/** The job that is registered to see that the record has caught up. */
export const BARRIER = 'barrier';

export const revisionOf = (job: any): string => job.TaskGroups[0].Tasks[0].Env.VERSION;
const ms = (nanoseconds = 0) => Math.floor(nanoseconds / 1e6);

/** Undefined for the barrier, and for the runs of the smoke test. */
export function shorten(region: string, { Type, Index, Payload }: any, at: number): NomadEvent | undefined {
  const { Job: job, Deployment: deployment, Allocation: allocation, Deleted } = Payload;
  const { Namespace, ID, JobID = ID } = job ?? deployment ?? allocation;
  if (JobID === BARRIER || JobID.includes('/')) return undefined;
  const heard = { subject: `${region}/${Namespace}/${JobID}`, at, raftIndex: Index };
  if (job) {
    return {
      ...{ topic: 'job', ...heard, type: Type, created: job.CreateIndex, number: job.Version },
      index: job.JobModifyIndex,
      revision: revisionOf(job),
      kind: job.ParameterizedJob ? 'parameterized' : job.Type,
      autoRevert: Boolean(job.TaskGroups[0].Update?.AutoRevert),
      ...{ stopped: Boolean(job.Stop), deleted: Boolean(Deleted), submittedAt: ms(job.SubmitTime) },
    };
  }
  if (deployment) {
    return {
      ...{ topic: 'deployment', ...heard, created: deployment.JobCreateIndex, number: deployment.JobVersion },
      ...{ status: deployment.Status, description: deployment.StatusDescription, movedAt: ms(deployment.ModifyTime) },
      promoted: Object.values<any>(deployment.TaskGroups ?? {}).some(({ Promoted }) => Promoted),
    };
  }
  return {
    ...{ topic: 'allocation', ...heard, id: ID, node: allocation.NodeID, status: allocation.ClientStatus },
    ...{ migrates: Boolean(allocation.DesiredTransition?.Migrate), createdAt: ms(allocation.CreateTime) },
  };
}
