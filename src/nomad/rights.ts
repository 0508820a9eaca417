/** Asks Nomad who holds a token, and what they may do. No call here writes, and only proof counts as a yes. */
import { randomUUID } from 'node:crypto';
import type { JobKey } from '../model/identity.js';
import type { Call, NomadClient } from './client.js';
import { errorFromReply, isNomadError } from './errors.js';
import { jobCall } from './jobs.js';
import type { RawReply } from './reply.js';

export type Capability = 'read-job' | 'read-logs' | 'submit-job';

export type Place = Pick<JobKey, 'region' | 'namespace'>;

export interface Holder {
  readonly name: string;
  readonly accessor: string;
  readonly isManagement: boolean;
  /** In epoch milliseconds. */
  readonly expiresAt: number;
}

interface Self {
  readonly AccessorID?: string;
  readonly SecretID?: string;
  readonly Name?: string;
  readonly Type?: string;
  readonly ExpirationTime?: string | null;
}

/** What Nomad refuses a token, or a call that cannot succeed, with. */
const REFUSALS = [400, 401, 403, 404, 500];
const MOST_ALLOCATIONS = 5;

/** Throws only where Nomad could not look at the call. */
async function attempt(nomad: NomadClient, call: Call): Promise<RawReply> {
  const reply = await nomad.send({ ...call, retryFor: 0 }, REFUSALS);
  const error = reply.status === 500 && errorFromReply(reply.status, reply.text, call);
  if (isNomadError(error, 'transient', 'no-region')) throw error;
  return reply;
}

/** Null for a token that Nomad does not know. With no token, or with ACLs off, Nomad answers 200 and names a stand-in. */
export async function holderOf(nomad: NomadClient, token: string, region: string): Promise<Holder | null> {
  const { status, text } = await attempt(nomad, { path: '/v1/acl/token/self', region, token, doing: 'check a token' });
  const { AccessorID, SecretID, Name, Type, ExpirationTime } = (status === 200 ? JSON.parse(text) : {}) as Self;
  const expiresAt = ExpirationTime ? Date.parse(ExpirationTime) : Infinity;
  if (SecretID !== token || !AccessorID || expiresAt <= nomad.now(region)) return null;
  return { name: Name ?? '', accessor: AccessorID, isManagement: Type === 'management', expiresAt };
}

/** Throws if Nomad cannot say. */
export async function hasCapability(
  nomad: NomadClient,
  token: string,
  place: Place,
  capability: Capability,
): Promise<boolean> {
  const key = { ...place, id: `drover-probe-${randomUUID()}` };
  /** Nomad checks the right first, and only then finds what is wrong with the call. */
  const getsAsFarAs = async (call: Call, complaint: RegExp): Promise<boolean> => {
    const { status, text } = await attempt(nomad, { ...call, token });
    return status !== 403 && complaint.test(text);
  };
  if (capability === 'read-job') return getsAsFarAs(jobCall(key, '', 'check a right on job'), /job not found/i);
  if (capability === 'submit-job') {
    // From Nomad 1.11, each of these has a narrower capability of its own too.
    const post = (suffix: string, body: object): Call => ({
      ...jobCall(key, suffix, 'check a right on job'),
      method: 'POST',
      body,
    });
    const Tasks = [{ Name: 'probe', Driver: 'exec', Config: { command: 'true' } }];
    const Job = { ID: key.id, TaskGroups: [{ Name: 'probe', Count: 0, Tasks }] };
    const register = post('', { Job, EnforceIndex: true, JobModifyIndex: Number.MAX_SAFE_INTEGER });
    const revert = post('/revert', { JobID: key.id });
    return (await getsAsFarAs(revert, /job .* not found/i)) && getsAsFarAs(register, /^(?!.*permission denied)/is);
  }
  // Nomad looks an allocation up before it checks the right, so this needs one that exists.
  const list = { path: '/v1/allocations', ...place, doing: 'list allocations', retryFor: 0 };
  const query = { reverse: true, per_page: MOST_ALLOCATIONS, task_states: false };
  for (const { ID } of await nomad.json<{ ID: string }[]>({ ...list, query })) {
    const call = { path: `/v1/client/fs/logs/${ID}`, ...place, query: { task: key.id, type: 'stdout', plain: true } };
    if (await getsAsFarAs({ ...call, doing: 'check a right on logs' }, /unknown task name/i)) return true;
  }
  return false;
}
