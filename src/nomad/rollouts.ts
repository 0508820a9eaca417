/** What became of a job's versions: evaluations, deployments and allocations. */
import { troubleIn } from '../model/check-trouble.js';
import { nanosToMs } from '../model/duration.js';
import type { JobKey } from '../model/identity.js';
import type { LiveJob } from '../model/job.js';
import type { Allocation, CheckReport, CheckResult, Deployment, Evaluation } from '../model/live.js';
import type { NomadClient } from './client.js';
import { isNomadError, revertTarget, tidy, whyNoLog } from './errors.js';
import { jobCall } from './jobs.js';

type WireCheck = Readonly<Record<'Service' | 'Check' | 'Mode' | 'Status' | 'Output', string> & { StatusCode?: number }>;

const STATUSES: Readonly<Record<string, CheckResult['status']>> = { success: 'passing', failure: 'critical' };

export async function readEvaluations(nomad: NomadClient, key: JobKey): Promise<Evaluation[]> {
  return (await nomad.optional<Evaluation[]>(jobCall(key, '/evaluations', 'read the evaluations of job'))) ?? [];
}

export async function readDeployments(nomad: NomadClient, key: JobKey): Promise<Deployment[]> {
  const deployments = await nomad.optional<Deployment[]>(jobCall(key, '/deployments', 'read the deployments of job'));
  return (deployments ?? []).map((one) => ({ ...one, revertsTo: revertTarget(one.StatusDescription) }));
}

/** `all` adds those of a purged job that had the same id. */
export async function readAllocations(
  nomad: NomadClient,
  key: JobKey,
  { all }: { readonly all?: true } = {},
): Promise<Allocation[]> {
  const call = { ...jobCall(key, '/allocations', 'read the allocations of job'), query: { all } };
  return (await nomad.optional<Allocation[]>(call)) ?? [];
}

/** The version of the job that an allocation runs, which Nomad may no longer keep with the job. */
export async function readAllocationJob(
  nomad: NomadClient,
  { region, namespace }: JobKey,
  { ID }: Pick<Allocation, 'ID'>,
): Promise<LiveJob | null> {
  const call = { path: `/v1/allocation/${ID}`, region, namespace, doing: 'read an allocation', needs: 'read-job' };
  return (await nomad.optional<{ Job: LiveJob }>(call))?.Job ?? null;
}

/** The checks that Nomad runs itself, less the readiness checks. The allocation's node answers this. */
export async function readNomadChecks(
  nomad: NomadClient,
  { region, namespace }: JobKey,
  { ID, NodeID }: Allocation,
): Promise<CheckReport> {
  const call = { path: `/v1/client/allocation/${ID}/checks`, region, namespace, doing: 'read checks', retryFor: 0 };
  const node = `node ${NodeID.slice(0, 8)}`;
  try {
    const results = Object.values((await nomad.json<Record<string, WireCheck> | null>(call)) ?? {})
      .filter(({ Mode }) => Mode !== 'readiness')
      .map(({ Service, Check, Status, Output, StatusCode }) => ({
        service: Service,
        name: Check,
        status: STATUSES[Status] ?? 'pending',
        trouble: troubleIn(Output, StatusCode),
      }));
    return { results, ifMissing: `Look at the log of Nomad on ${node}.` };
  } catch (error) {
    if (!isNomadError(error)) throw error;
    const hint = isNomadError(error, 'forbidden')
      ? `Give the token read-job in namespace "${namespace}".`
      : "Check that the node is up, and that Nomad's servers can reach it.";
    return { unreadable: `${node} did not give its checks (${tidy(error.detail)}). ${hint}` };
  }
}

/**
 * When the allocation's node last measured a task that runs, in epoch milliseconds. It is 0 if the node knows that none
 * does, and null if it measures nothing, as from Nomad 1.10.2 without `publish_allocation_metrics`.
 */
export async function readLastSignOfLife(
  nomad: NomadClient,
  { region, namespace }: JobKey,
  { ID }: Allocation,
): Promise<number | null> {
  const call = { path: `/v1/client/allocation/${ID}/stats`, region, namespace, doing: 'ask a node', retryFor: 0 };
  // A node that cannot be reached gives a 404 too, so only Nomad's words show that the node lacks the allocation.
  const usage = await nomad.json<{ Timestamp: number; Tasks: object | null } | null>(call).catch((error: unknown) => {
    if (isNomadError(error) && whyNoLog(error) === 'collected') return null;
    throw error;
  });
  return usage && Object.keys(usage.Tasks ?? {}).length === 0 ? null : nanosToMs(usage?.Timestamp ?? 0);
}

/** The nodes that are marked ineligible. Empty if the token lacks `node:read`. */
export async function listClosedNodes(nomad: NomadClient, region: string): Promise<string[]> {
  const call = { path: '/v1/nodes', region, doing: 'list nodes', gzip: true };
  const nodes = await nomad.json<{ ID: string; SchedulingEligibility: string }[]>(call).catch((error: unknown) => {
    if (isNomadError(error, 'forbidden')) return [];
    throw error;
  });
  return nodes.filter((node) => node.SchedulingEligibility === 'ineligible').map((node) => node.ID);
}

/** `promote` promotes every group's canaries. `fail` ends the deployment, and Nomad reverts if the job says so. */
export async function steerDeployment(
  nomad: NomadClient,
  { region, namespace, id }: JobKey,
  verb: 'promote' | 'fail',
  deploymentId: string,
): Promise<void> {
  await nomad.send({
    path: `/v1/deployment/${verb}/${deploymentId}`,
    method: 'POST',
    region,
    namespace,
    body: { DeploymentID: deploymentId, All: true },
    doing: `${verb} the deployment of job "${id}"`,
    needs: 'submit-job',
  });
}

const TAIL_BYTES = 2000;
const TAIL_LINES = 8;

/** The last lines of a task's stderr. Empty where the token lacks read-logs or the node is gone: it is only an aid. */
export async function readStderrTail(
  nomad: NomadClient,
  { region, namespace }: JobKey,
  { allocation, task }: { allocation: string; task: string },
): Promise<string[]> {
  try {
    const { text } = await nomad.send({
      path: `/v1/client/fs/logs/${allocation}`,
      region,
      namespace,
      query: { task, type: 'stderr', origin: 'end', offset: TAIL_BYTES, plain: true },
      doing: 'read logs',
      retryFor: 0,
      signal: AbortSignal.timeout(2000),
    });
    // A cut first line may hold half of a secret, which masking would not know.
    const lines = text.split('\n').slice(Buffer.byteLength(text) >= TAIL_BYTES ? 1 : 0);
    return lines.filter((line) => line.trim() !== '').slice(-TAIL_LINES);
  } catch {
    return [];
  }
}
