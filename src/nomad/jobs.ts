/** Reading and writing jobs. Every call names the region and the namespace, which silently beat the job's own. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { JobKey } from '../model/identity.js';
import { groupsOf, type Job, type LiveJob, type Submission } from '../model/job.js';
import type { JobStub, Plan } from '../model/live.js';
import type { Call, NomadClient, Reply } from './client.js';
import { grantsFor, grantText } from './grants.js';
import { parseList } from './lists.js';

type WireCounts = Readonly<Record<'Queued' | 'Starting' | 'Running' | 'Complete' | 'Failed', number>>;

interface WireStub extends Omit<JobStub, 'counts' | 'countsIndex' | 'hasIdleGroup'> {
  readonly JobSummary: {
    readonly Summary: Readonly<Record<string, WireCounts>> | null;
    readonly ModifyIndex: number;
  } | null;
}

/** A call to `/v1/job/:id` plus `suffix`. */
export function jobCall(key: JobKey, suffix: string, doing: string, needs = 'read-job'): Call {
  const { region, namespace, id } = key;
  return { path: `/v1/job/${encodeURIComponent(id)}${suffix}`, region, namespace, doing: `${doing} "${id}"`, needs };
}

/** With `*`, Nomad silently leaves out the namespaces that the token may not see. */
export async function listJobs(
  nomad: NomadClient,
  region: string,
  namespace: string,
  prefix?: string,
): Promise<Reply<JobStub[]>> {
  const call = { path: '/v1/jobs', region, namespace, query: { prefix }, gzip: prefix === undefined };
  return nomad.indexed({ ...call, doing: 'list jobs', needs: 'list-jobs' }, (text) => parseList(text, slimStub));
}

export async function readStub(nomad: NomadClient, { region, namespace, id }: JobKey): Promise<JobStub | null> {
  return (await listJobs(nomad, region, namespace, id)).value.find((stub) => stub.ID === id) ?? null;
}

/** The count outlasts the allocations, and covers every version. */
export async function readFailureCount(nomad: NomadClient, key: JobKey): Promise<number> {
  const reply = await nomad.optional<WireStub['JobSummary']>(jobCall(key, '/summary', 'read the summary of job'));
  return Object.values(reply?.Summary ?? {}).reduce((sum, { Failed }) => sum + Failed, 0);
}

interface ScaleStatus {
  readonly TaskGroups: Readonly<
    Record<
      string,
      { readonly Events: readonly { readonly Count: number | null; readonly CreateIndex: number }[] | null }
    >
  > | null;
}

/** Whether the version at `jobModifyIndex` was made by scaling. Nomad notes that between it and the `next` one. */
export async function wasScaledTo(
  nomad: NomadClient,
  key: JobKey,
  jobModifyIndex: number,
  next = Infinity,
): Promise<boolean> {
  const isNoted = async (): Promise<boolean> => {
    const status = await nomad.optional<ScaleStatus>(jobCall(key, '/scale', 'read the scaling events of'));
    const events = Object.values(status?.TaskGroups ?? {}).flatMap(({ Events }) => Events ?? []);
    return events.some(
      ({ Count, CreateIndex }) => Count !== null && CreateIndex > jobModifyIndex && CreateIndex < next,
    );
  };
  return (await isNoted()) || sleep(500).then(isNoted);
}

function slimStub(wire: WireStub): JobStub {
  const counts = { queued: 0, starting: 0, running: 0, complete: 0, failed: 0 };
  const groups = Object.values(wire.JobSummary?.Summary ?? {});
  for (const group of groups) {
    counts.queued += group.Queued;
    counts.starting += group.Starting;
    counts.running += group.Running;
    counts.complete += group.Complete;
    counts.failed += group.Failed;
  }
  const { ID, Namespace, ParentID, Type, Periodic, ParameterizedJob, Stop, Status } = wire;
  const { CreateIndex, JobModifyIndex, SubmitTime } = wire;
  return {
    ID,
    Namespace,
    ParentID,
    Type,
    Periodic,
    ParameterizedJob,
    Stop,
    Status,
    CreateIndex,
    JobModifyIndex,
    SubmitTime,
    counts,
    countsIndex: wire.JobSummary?.ModifyIndex ?? 0,
    hasIdleGroup: groups.some(({ Running }) => Running === 0),
  };
}

export function readJob(nomad: NomadClient, key: JobKey): Promise<LiveJob | null> {
  return nomad.optional<LiveJob>(jobCall(key, '', 'read job'));
}

/** The live one, then the older ones, newest first. Nomad keeps six. */
export async function readVersions(nomad: NomadClient, key: JobKey): Promise<LiveJob[]> {
  return (await readHistory(nomad, key)).versions;
}

/**
 * Marking a version stable also makes it the live one. So a deployment that succeeds just as the next version is
 * registered undoes that register, and the list of versions still shows it.
 */
export async function readHistory(nomad: NomadClient, key: JobKey): Promise<Record<'versions' | 'undone', LiveJob[]>> {
  const reply = await nomad.optional<{ Versions: LiveJob[] }>(jobCall(key, '/versions', 'read the versions of job'));
  const all = reply?.Versions ?? [];
  const live = all.length > 1 ? await readJob(nomad, key) : null;
  const undone = all.filter((one) => one.CreateIndex === live?.CreateIndex && one.Version > live.Version);
  return { versions: all.slice(undone.length), undone };
}

export function readSubmission(nomad: NomadClient, key: JobKey, version: number): Promise<Submission | null> {
  return nomad.optional<Submission>({ ...jobCall(key, '/submission', 'read the source of job'), query: { version } });
}

/** Nomad checks a Consul token only on register, and a plan would show it as a changed field. */
export function planJob(nomad: NomadClient, key: JobKey, job: Job): Promise<Plan> {
  const { vaultToken, policyOverride } = nomad.submitterIn(key.region);
  const usesVault = groupsOf(job).some(({ Tasks }) => Tasks?.some((task) => task['Vault']));
  return nomad.json<Plan>({
    ...jobCall(key, '/plan', 'plan job', 'submit-job (or plan-job, from Nomad 1.11.2)'),
    alsoNeeds: policyOverride ? ['sentinel-override'] : [],
    method: 'POST',
    body: {
      Job: usesVault && vaultToken ? { ...job, VaultToken: vaultToken() } : job,
      Diff: true,
      PolicyOverride: policyOverride,
    },
  });
}

export interface Registration {
  readonly job: Job;
  readonly submission: Submission | null;
  /** The `JobModifyIndex` that the live job must still have; 0 if there must be none. */
  readonly baseIndex: number;
}

/**
 * Tried once: after a transient failure it may have been applied, and only the caller can find out.
 * If nothing changed, the reply's index is not a `JobModifyIndex` at all on newer servers.
 */
export function registerJob(
  nomad: NomadClient,
  key: JobKey,
  { job, submission, baseIndex }: Registration,
): Promise<{ JobModifyIndex: number; Warnings: string }> {
  const { vaultToken, consulToken, policyOverride } = nomad.submitterIn(key.region);
  const tokens = {
    ...(vaultToken && { VaultToken: vaultToken() }),
    ...(consulToken && { ConsulToken: consulToken() }),
  };
  return nomad.json({
    ...jobCall(key, '', 'register job', 'submit-job'),
    alsoNeeds: [...grantsFor(job).map(grantText), ...(policyOverride ? ['sentinel-override'] : [])],
    path: '/v1/jobs',
    method: 'POST',
    body: {
      Job: { ...job, ...tokens },
      Submission: submission,
      EnforceIndex: true,
      JobModifyIndex: baseIndex,
      PolicyOverride: policyOverride,
    },
    retryFor: 0,
  });
}

/** Only a review app's job is ever purged. */
export async function stopJob(nomad: NomadClient, key: JobKey, { purge = false } = {}): Promise<void> {
  await nomad.send({ ...jobCall(key, '', 'stop job', 'submit-job'), method: 'DELETE', query: { purge } });
}
