/** Starting a run of a parameterized or periodic job. Each call is tried once, since a second would start a second run. */
import type { JobKey } from '../model/identity.js';
import type { NomadClient } from './client.js';
import { jobCall } from './jobs.js';

export interface Dispatch {
  readonly meta: Readonly<Record<string, string>>;
  readonly payload: Buffer | undefined;
  /** While Nomad has a child with this token, it gives that one and starts no other. */
  readonly token?: string;
}

/** Gives the key of the child job. */
export async function dispatchJob(
  nomad: NomadClient,
  key: JobKey,
  { meta, payload, token }: Dispatch,
): Promise<JobKey> {
  const { DispatchedJobID } = await nomad.json<{ DispatchedJobID: string }>({
    ...jobCall(key, '/dispatch', 'dispatch job', 'dispatch-job'),
    method: 'POST',
    query: { idempotency_token: token },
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

/** All the children that the job has had, those that Nomad has collected included. */
export async function countChildren(nomad: NomadClient, key: JobKey): Promise<number> {
  const call = jobCall(key, '/summary', 'read the summary of job');
  const { Children } = await nomad.json<{ Children: Record<'Pending' | 'Running' | 'Dead', number> | null }>(call);
  return Children ? Children.Pending + Children.Running + Children.Dead : 0;
}
