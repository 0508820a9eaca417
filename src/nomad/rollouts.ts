/** What became of a job's versions: evaluations, deployments and allocations. */
import type { JobKey } from '../model/identity.js';
import type { Allocation, Deployment, Evaluation, FailingCheck } from '../model/live.js';
import type { NomadClient } from './client.js';
import { isNomadError, revertTarget } from './errors.js';
import { jobCall } from './jobs.js';

type WireCheck = Readonly<Record<'Check' | 'Mode' | 'Status' | 'Output', string>>;

export async function readEvaluations(nomad: NomadClient, key: JobKey): Promise<Evaluation[]> {
  return (await nomad.optional<Evaluation[]>(jobCall(key, '/evaluations', 'read the evaluations of job'))) ?? [];
}

export async function readDeployments(nomad: NomadClient, key: JobKey): Promise<Deployment[]> {
  const deployments = await nomad.optional<Deployment[]>(jobCall(key, '/deployments', 'read the deployments of job'));
  return (deployments ?? []).map((one) => ({ ...one, revertsTo: revertTarget(one.StatusDescription) }));
}

export async function readAllocations(nomad: NomadClient, key: JobKey): Promise<Allocation[]> {
  return (await nomad.optional<Allocation[]>(jobCall(key, '/allocations', 'read the allocations of job'))) ?? [];
}

/** The allocation's node answers this. One that cannot be reached will show as a lost allocation instead. */
export async function readFailingChecks(
  nomad: NomadClient,
  { region, namespace }: JobKey,
  { ID, TaskGroup }: Allocation,
): Promise<FailingCheck[]> {
  const call = { path: `/v1/client/allocation/${ID}/checks`, region, namespace, doing: 'read checks', retryFor: 0 };
  const results = await nomad.json<Record<string, WireCheck> | null>(call).catch(() => null);
  return Object.values(results ?? {})
    .filter(({ Mode, Status }) => Mode === 'healthiness' && Status === 'failure')
    .map(({ Check, Output }) => ({ group: TaskGroup, name: Check, output: Output }));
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
