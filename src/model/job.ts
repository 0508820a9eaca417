/**
 * The parts of Nomad's job that Drover reads, in Nomad's own spelling. A parsed job has null wherever the file says
 * nothing; a stored one has the defaults. Every other field travels along untouched.
 */
export interface Job {
  readonly ID: string;
  readonly Region?: string | null;
  readonly Namespace?: string | null;
  readonly Type?: string | null;
  readonly Stop?: boolean | null;
  readonly Periodic?: object | null;
  readonly ParameterizedJob?: object | null;
  readonly Update?: Update | null;
  readonly Meta?: Readonly<Record<string, string>> | null;
  readonly TaskGroups?: readonly TaskGroup[] | null;
  readonly [field: string]: unknown;
}

export interface TaskGroup {
  readonly Name: string;
  readonly Count?: number | null;
  readonly Scaling?: { readonly Min?: number | null; readonly Max?: number | null } | null;
  readonly Update?: Update | null;
  readonly Consul?: { readonly Namespace?: string | null; readonly Partition?: string | null } | null;
  readonly Constraints?: readonly object[] | null;
  readonly ReschedulePolicy?: { readonly Unlimited?: boolean | null; readonly Attempts?: number | null } | null;
  readonly Volumes?: Readonly<Record<string, Volume>> | null;
  readonly Tasks?: readonly Task[] | null;
  readonly Services?: readonly Service[] | null;
  readonly [field: string]: unknown;
}

/** Durations are in nanoseconds. */
export interface Update {
  readonly MaxParallel?: number | null;
  readonly Canary?: number | null;
  readonly AutoPromote?: boolean | null;
  readonly AutoRevert?: boolean | null;
  readonly HealthCheck?: string | null;
  readonly MinHealthyTime?: number | null;
  readonly HealthyDeadline?: number | null;
}

export interface Volume {
  readonly Type: string;
  readonly Source: string;
}

export interface Service {
  readonly Name?: string | null;
  readonly Provider?: string | null;
  readonly OnUpdate?: string | null;
  readonly Checks?: readonly { readonly Name?: string | null; readonly OnUpdate?: string | null }[] | null;
}

export interface Task {
  readonly Name: string;
  readonly Services?: readonly Service[] | null;
  readonly Env?: Readonly<Record<string, string>> | null;
  readonly Lifecycle?: { readonly Hook: string; readonly Sidecar?: boolean } | null;
  readonly [field: string]: unknown;
}

/** One version of a job, as Nomad stores it. */
export interface LiveJob extends Job {
  readonly Version: number;
  readonly CreateIndex: number;
  /** Moves with every new version, and with nothing else. */
  readonly JobModifyIndex: number;
  /** Epoch nanoseconds. */
  readonly SubmitTime: number;
  readonly ParentID?: string;
  /** Set by a deployment that succeeds, and by `auto_revert`. */
  readonly Stable?: boolean;
}

/** The job's source, stored beside it so that Nomad's UI can show it. */
export interface Submission {
  readonly Source: string;
  readonly Format: 'hcl2' | 'json';
  readonly Variables?: string;
  readonly VariableFlags?: Readonly<Record<string, string>> | null;
}

/** A node of the scheduler's diff: the job, a group, a task or a block. */
export interface DiffNode {
  readonly Type: 'None' | 'Added' | 'Deleted' | 'Edited';
  readonly Name?: string;
  readonly Fields?: readonly DiffField[] | null;
  readonly Objects?: readonly DiffNode[] | null;
  readonly TaskGroups?: readonly DiffNode[] | null;
  readonly Tasks?: readonly DiffNode[] | null;
  readonly Annotations?: readonly string[] | null;
}

export interface DiffField {
  readonly Type: DiffNode['Type'];
  readonly Name: string;
  readonly Old: string;
  readonly New: string;
  readonly Annotations?: readonly string[] | null;
}

/** `periodic` and `parameterized` jobs are templates for children, and run nothing themselves. */
export type JobType = 'service' | 'system' | 'batch' | 'sysbatch' | 'periodic' | 'parameterized';

export function kindOf(job: Job): JobType {
  // A dispatched child keeps its parent's block, and runs like any batch job.
  if (job.ParameterizedJob && !job.Dispatched) return 'parameterized';
  if (job.Periodic) return 'periodic';
  return job.Type === 'system' || job.Type === 'batch' || job.Type === 'sysbatch' ? job.Type : 'service';
}

export function runsToCompletion(kind: JobType): boolean {
  return kind === 'batch' || kind === 'sysbatch';
}

export function keepsRunning(kind: JobType): boolean {
  return kind === 'service' || kind === 'system';
}

export type CheckProvider = 'nomad' | 'consul';

/** A service check as the job declares it. Its names may hold `${…}`, which the node fills in. */
export interface DeclaredCheck {
  readonly provider: CheckProvider;
  readonly service: string;
  readonly name: string;
  /** `require_healthy`, `ignore_warnings` or `ignore`. */
  readonly onUpdate: string;
}

/** The checks of a group and of its lasting tasks. A task that runs once takes its services away when it ends. */
export function declaredChecks(group: TaskGroup): DeclaredCheck[] {
  const lasting = (group.Tasks ?? []).filter(({ Lifecycle }) => !Lifecycle || Lifecycle.Sidecar);
  return [group, ...lasting]
    .flatMap(({ Services }) => Services ?? [])
    .flatMap((service) =>
      (service.Checks ?? []).map((check) => ({
        provider: service.Provider === 'nomad' ? 'nomad' : 'consul',
        service: service.Name ?? '',
        name: check.Name ?? '',
        onUpdate: check.OnUpdate || service.OnUpdate || 'require_healthy',
      })),
    );
}

/** The checks that decide whether the group is healthy: the same ones that a Nomad deployment would wait for. */
export function countedChecks(job: Job, group: TaskGroup): DeclaredCheck[] {
  if (!keepsRunning(kindOf(job))) return [];
  if ((group.Update?.HealthCheck || job.Update?.HealthCheck || 'checks') !== 'checks') return [];
  return declaredChecks(group).filter(({ onUpdate }) => onUpdate !== 'ignore');
}

/** Who runs the counted checks of the groups that are meant to run. */
export function checkProviders(job: Job): Set<CheckProvider> {
  const wanted = groupsOf(job).filter(({ Count }) => Count !== 0);
  return new Set(wanted.flatMap((group) => countedChecks(job, group)).map(({ provider }) => provider));
}

/** An allocation counts as running while any one of its tasks does, whatever its other tasks and its checks say. */
export function mayAilWhileRunning(job: Job): boolean {
  return (
    checkProviders(job).size > 0 || groupsOf(job).some(({ Count, Tasks }) => Count !== 0 && (Tasks?.length ?? 0) > 1)
  );
}

export function groupsOf(job: Job): readonly TaskGroup[] {
  return job.TaskGroups ?? [];
}
