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
  readonly Meta?: Readonly<Record<string, string>> | null;
  readonly TaskGroups?: readonly TaskGroup[] | null;
  readonly [field: string]: unknown;
}

export interface TaskGroup {
  readonly Name: string;
  readonly Count?: number | null;
  readonly Scaling?: { readonly Min?: number | null; readonly Max?: number | null } | null;
  readonly Update?: { readonly MinHealthyTime?: number | null; readonly MaxParallel?: number | null } | null;
  readonly ReschedulePolicy?: { readonly Unlimited?: boolean | null } | null;
  readonly Volumes?: Readonly<Record<string, Volume>> | null;
  readonly Tasks?: readonly Task[] | null;
  readonly Services?: readonly Service[] | null;
  readonly [field: string]: unknown;
}

export interface Volume {
  readonly Type: string;
  readonly Source: string;
}

export interface Service {
  readonly Provider?: string | null;
  readonly Checks?: readonly object[] | null;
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
export type JobKind = 'service' | 'system' | 'batch' | 'sysbatch' | 'periodic' | 'parameterized';

export function kindOf(job: Job): JobKind {
  // A dispatched child keeps its parent's block, and runs like any batch job.
  if (job.ParameterizedJob && !job.Dispatched) return 'parameterized';
  if (job.Periodic) return 'periodic';
  return job.Type === 'system' || job.Type === 'batch' || job.Type === 'sysbatch' ? job.Type : 'service';
}

export function runsToCompletion(kind: JobKind): boolean {
  return kind === 'batch' || kind === 'sysbatch';
}

/** Whether the group or one of its tasks has a service whose checks Nomad runs itself, and not Consul. */
export function hasNomadChecks(group: TaskGroup): boolean {
  return [group, ...(group.Tasks ?? [])]
    .flatMap(({ Services }) => Services ?? [])
    .some(({ Provider, Checks }) => Provider === 'nomad' && Boolean(Checks?.length));
}

export function groupsOf(job: Job): readonly TaskGroup[] {
  return job.TaskGroups ?? [];
}
