/**
 * Finds out what the token may do by trying it. Nomad checks permission before it checks an index, so a write that
 * demands an impossible index shows whether it was allowed, and changes nothing.
 */
import { randomUUID } from 'node:crypto';
import { ROOT } from '../../ledger/paths.js';
import type { JobKey } from '../../model/identity.js';
import type { Job, Volume } from '../../model/job.js';
import type { NomadClient } from '../../nomad/client.js';
import { isNomadError } from '../../nomad/errors.js';
import { streamEvents, type StreamListener } from '../../nomad/events.js';
import { type Grant, grantText } from '../../nomad/grants.js';
import { jobCall, listJobs, readJob } from '../../nomad/jobs.js';
import { createParser } from '../../nomad/parse.js';
import { deleteVariable, readVariable, type VariableAddress, writeVariable } from '../../nomad/variables.js';

/** Nothing that exists has this index, and 0 would mean "create it". */
const IMPOSSIBLE_INDEX = Number.MAX_SAFE_INTEGER;
/** A stream that works shows its latest event at once. With no event to show, it sends a heartbeat after 10 s. */
const STREAM_PATIENCE = 12_000;

export interface Place {
  readonly region: string;
  readonly namespace: string;
}

/** What the token lacks. Each of `grants` is tried by itself, since Nomad does not say which one it missed. */
export async function deniedOnJobs(nomad: NomadClient, place: Place, grants: readonly Grant[]): Promise<string[]> {
  const key = { ...place, id: `drover-doctor-${randomUUID()}` };
  const submit = (suffix: string, grant?: Grant): Promise<unknown> =>
    nomad.json({
      ...jobCall(key, suffix, 'try out job'),
      method: 'POST',
      body: {
        Job: probeJob(key.id, grant),
        EnforceIndex: true,
        JobModifyIndex: IMPOSSIBLE_INDEX,
        PolicyOverride: grant?.kind === 'sentinel-override',
      },
    });
  const lacking = await denied({ ...reads(nomad, key), 'plan-job': submit('/plan'), 'submit-job': submit('') });
  if (lacking.includes('submit-job')) return lacking;
  const dispatch = { ...jobCall(key, '/dispatch', 'try out job'), method: 'POST', body: { JobID: key.id } } as const;
  const isWanted = grants.some(({ kind }) => kind === 'dispatch-job');
  if (isWanted && !(await isAllowed(nomad.send(dispatch)))) lacking.push('dispatch-job');
  const attempts = grants.flatMap((grant) =>
    grant.kind === 'dispatch-job' ? [] : [[grantText(grant), submit('', grant)] as const],
  );
  return [...lacking, ...(await denied(Object.fromEntries(attempts)))];
}

/** Nomad refuses a job in a namespace that it lacks before it looks at the token. Reverting one takes the same right. */
export async function deniedInNewNamespace(nomad: NomadClient, place: Place): Promise<string[]> {
  const key = { ...place, id: `drover-doctor-${randomUUID()}` };
  const revert = nomad.send({ ...jobCall(key, '/revert', 'try out job'), method: 'POST', body: { JobID: key.id } });
  const [lacking, maySubmit] = await Promise.all([denied(reads(nomad, key)), isAllowed(revert)]);
  return maySubmit ? lacking : [...lacking, 'submit-job'];
}

function reads(nomad: NomadClient, key: JobKey): Record<string, Promise<unknown>> {
  return {
    'list-jobs': listJobs(nomad, key.region, key.namespace, key.id),
    'read-job': readJob(nomad, key),
    'parse-job': createParser(nomad)({ ...key, hcl: 'job "probe" {}', variables: '' }),
  };
}

/** For a call that Nomad will refuse in any case, once it has checked permission. */
export async function isAllowed(attempt: Promise<unknown>): Promise<boolean> {
  try {
    await attempt;
  } catch (error) {
    if (isNomadError(error, 'forbidden')) return false;
    if (!isNomadError(error, 'refused', 'not-found')) throw error;
  }
  return true;
}

export function deniedOnLedger(nomad: NomadClient, place: Place): Promise<string[]> {
  return deniedOnVariable(nomad, { ...place, path: `${ROOT}doctor/${randomUUID()}` });
}

/** The right to read a variable includes the right to list it. */
export function deniedOnVariable(nomad: NomadClient, address: VariableAddress): Promise<string[]> {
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

/** `refused` covers silence too: a newer server says nothing to a token that it will refuse, until there is an event. */
export async function tryEvents(
  nomad: NomadClient,
  region: string,
): Promise<'works' | 'refused' | { broken: unknown }> {
  const done = new AbortController();
  const timer = setTimeout(() => done.abort(), STREAM_PATIENCE);
  let outcome: Awaited<ReturnType<typeof tryEvents>> = 'refused';
  const end = (found: typeof outcome): void => {
    if (!done.signal.aborted) outcome = found;
    done.abort();
  };
  const listener: StreamListener = {
    event: () => undefined,
    changed: () => end('works'),
    failed: (_, error) => end(isNomadError(error, 'forbidden') ? 'refused' : { broken: error }),
  };
  await streamEvents(nomad, region, listener, done.signal);
  clearTimeout(timer);
  return outcome;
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

/** It needs `grant`. It is valid, and has a count of 0, so that it could run nothing even if it were stored. */
function probeJob(ID: string, grant?: Grant): Job {
  const plugin = grant?.kind === 'csi-register-plugin' ? { ID: 'probe', Type: 'controller', MountDir: '/csi' } : null;
  const Tasks = [{ Name: 'probe', Driver: 'exec', Config: { command: 'true' }, CSIPluginConfig: plugin }];
  const volume = grant && probeVolume(grant);
  return { ID, TaskGroups: [{ Name: 'probe', Count: 0, Volumes: volume && { probe: volume }, Tasks }] };
}

function probeVolume(grant: Grant): (Volume & Record<string, unknown>) | undefined {
  if (grant.kind === 'host-volume') return { Type: 'host', Source: grant.source, ReadOnly: grant.access === 'read' };
  if (grant.kind !== 'csi-mount-volume') return undefined;
  return { Type: 'csi', Source: 'probe', AccessMode: 'single-node-writer', AttachmentMode: 'file-system' };
}
