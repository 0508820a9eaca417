/** Starting a run of a parameterized or periodic job. Each call is tried once, since a second would start a second run. */
import type { JobKey } from '../model/identity.js';
import type { NomadClient } from './client.js';
import { jobCall } from './jobs.js';

export interface Dispatch {
  readonly meta: Readonly<Record<string, string>>;
  readonly payload: Buffer | undefined;
}

/** Gives the key of the child job. */
export async function dispatchJob(nomad: NomadClient, key: JobKey, { meta, payload }: Dispatch): Promise<JobKey> {
  const { DispatchedJobID } = await nomad.json<{ DispatchedJobID: string }>({
    ...jobCall(key, '/dispatch', 'dispatch job', 'dispatch-job'),
    method: 'POST',
    body: { JobID: key.id, Meta: meta, Payload: payload?.toString('base64') },
    retryFor: 0,
  });
  return { ...key, id: DispatchedJobID };
}

/** Gives the key of the child job. Nomad starts it even where `prohibit_overlap` would not. */
export async function forcePeriodic(nomad: NomadClient, key: JobKey): Promise<JobKey> {
  const { EvalID } = await nomad.json<{ EvalID: string }>({
    ...jobCall(key, '/periodic/force', 'force a run of job', 'submit-job'),
    method: 'POST',
    retryFor: 0,
  });
  const { JobID } = await nomad.json<{ JobID: string }>({
    ...jobCall(key, '', 'find the new run of job'),
    path: `/v1/evaluation/${EvalID}`,
  });
  return { ...key, id: JobID };
}
