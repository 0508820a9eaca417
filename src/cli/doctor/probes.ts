/**
 * Finds out what the token may do by trying it. Nomad checks permission before it checks an index, so a write that
 * demands an impossible index shows whether it was allowed, and changes nothing.
 */
import { randomUUID } from 'node:crypto';
import { ROOT } from '../../ledger/paths.js';
import type { Job, Volume } from '../../model/job.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import { streamEvents } from '../../nomad/events.js';
import { listJobs, planJob, readJob, registerJob } from '../../nomad/jobs.js';
import { createParser } from '../../nomad/parse.js';
import { deleteVariable, readVariable, writeVariable } from '../../nomad/variables.js';

/** Nothing that exists has this index, and 0 would mean "create it". */
const IMPOSSIBLE_INDEX = Number.MAX_SAFE_INTEGER;
/** A stream that works shows its latest event at once. With no event to show, it sends a heartbeat after 10 s. */
const STREAM_PATIENCE = 12_000;

export interface Place {
  readonly region: string;
  readonly namespace: string;
}

/** The capabilities that the token lacks. A job that mounts `volumes` needs more than `submit-job`. */
export async function deniedOnJobs(nomad: NomadClient, place: Place, volumes: readonly Volume[]): Promise<string[]> {
  const key = { ...place, id: `drover-doctor-${randomUUID()}` };
  const register = (job: Job): Promise<unknown> =>
    registerJob(nomad, key, { job, submission: null, baseIndex: IMPOSSIBLE_INDEX });
  const lacking = await denied({
    'list-jobs': listJobs(nomad, place.region, place.namespace, key.id),
    'read-job': readJob(nomad, key),
    'parse-job': createParser(nomad)({ ...place, hcl: 'job "probe" {}', variables: '' }),
    'plan-job': planJob(nomad, key, probeJob(key.id, [])),
    'submit-job': register(probeJob(key.id, [])),
  });
  if (lacking.includes('submit-job') || volumes.length === 0) return lacking;
  return [
    ...lacking,
    ...(await denied({ "the right to mount the jobs' volumes": register(probeJob(key.id, volumes)) })),
  ];
}

export function deniedOnLedger(nomad: NomadClient, place: Place): Promise<string[]> {
  const address = { ...place, path: `${ROOT}doctor/${randomUUID()}` };
  return denied({
    read: readVariable(nomad, address),
    write: writeVariable(nomad, address, { probe: 'never stored' }, IMPOSSIBLE_INDEX),
    destroy: deleteVariable(nomad, address, IMPOSSIBLE_INDEX),
  });
}

/** Null if the token may not know. */
export async function namespaceExists(nomad: NomadClient, { region, namespace }: Place): Promise<boolean | null> {
  const call = { path: `/v1/namespace/${encodeURIComponent(namespace)}`, region, doing: 'read a namespace' };
  try {
    return (await nomad.optional(call)) !== null;
  } catch (error) {
    if (isNomadError(error, 'forbidden')) return null;
    throw error;
  }
}

export async function canFollowEvents(nomad: NomadClient, region: string): Promise<boolean> {
  const done = new AbortController();
  const timer = setTimeout(() => done.abort(), STREAM_PATIENCE);
  let connected = false;
  const changed = (): void => {
    connected = true;
    done.abort();
  };
  await streamEvents(nomad, region, { event: () => undefined, changed }, done.signal);
  clearTimeout(timer);
  return connected;
}

/** The versions of a region's servers. Empty if the token lacks `node:read`. */
export async function serverVersions(nomad: NomadClient, region: string): Promise<string[]> {
  try {
    const { Members } = await nomad.json<{ Members: { Tags: { region?: string; build?: string } }[] }>({
      path: '/v1/agent/members',
      region,
      doing: 'list servers',
    });
    return [...new Set(Members.flatMap(({ Tags }) => (Tags.region === region && Tags.build ? Tags.build : [])))].sort();
  } catch (error) {
    if (isNomadError(error, 'forbidden')) return [];
    throw error;
  }
}

async function denied(attempts: Readonly<Record<string, Promise<unknown>>>): Promise<string[]> {
  const outcomes = await Promise.allSettled(Object.values(attempts));
  return Object.keys(attempts).filter((_, index) => {
    const outcome = outcomes[index];
    if (outcome?.status !== 'rejected' || isNomadError(outcome.reason, 'conflict')) return false;
    if (isNomadError(outcome.reason, 'forbidden')) return true;
    throw outcome.reason;
  });
}

/** Valid, and with a count of 0, so that it could run nothing even if it were stored. */
function probeJob(ID: string, volumes: readonly Volume[]): Job {
  const distinct = [...new Map(volumes.map((volume) => [JSON.stringify(volume), volume])).values()];
  const Volumes = Object.fromEntries(distinct.map((volume, index) => [`v${index}`, { ...volume, Name: `v${index}` }]));
  const Tasks = [{ Name: 'probe', Driver: 'exec', Config: { command: 'true' } }];
  return { ID, TaskGroups: [{ Name: 'probe', Count: 0, Volumes, Tasks }] };
}
