/** What Nomad says about running jobs: the few fields that Drover reads, in Nomad's own spelling. */
import type { DiffNode } from './job.js';

/** A row of the job list. It has no version number. */
export interface JobStub {
  readonly ID: string;
  readonly Namespace: string;
  readonly ParentID: string;
  readonly Type: string;
  readonly Periodic: boolean;
  readonly ParameterizedJob: boolean;
  readonly Stop: boolean;
  readonly Status: string;
  readonly CreateIndex: number;
  readonly JobModifyIndex: number;
  /** Epoch nanoseconds. */
  readonly SubmitTime: number;
  /** Allocations by state, summed over the groups. */
  readonly counts: AllocationCounts;
  /** The Raft index at which those last changed. */
  readonly countsIndex: number;
  /** One of its groups has no allocation running. */
  readonly hasIdleGroup: boolean;
}

export function isSameStub(a: JobStub, b: JobStub): boolean {
  for (const name in a) if (name !== 'counts' && a[name as keyof JobStub] !== b[name as keyof JobStub]) return false;
  for (const name in a.counts) if (a.counts[name as 'running'] !== b.counts[name as 'running']) return false;
  return true;
}

export interface AllocationCounts {
  readonly queued: number;
  readonly starting: number;
  readonly running: number;
  readonly complete: number;
  readonly failed: number;
}

export interface Deployment {
  readonly ID: string;
  readonly JobVersion: number;
  readonly JobCreateIndex: number;
  readonly CreateIndex: number;
  /** Epoch nanoseconds. Older servers have none. */
  readonly CreateTime?: number;
  readonly Status: string;
  readonly StatusDescription: string;
  readonly TaskGroups: Readonly<Record<string, DeploymentGroup>> | null;
  /** The version that Nomad says it is going back to, read from the description; null if it is not. */
  readonly revertsTo: number | null;
}

export interface DeploymentGroup {
  readonly AutoPromote: boolean;
  readonly Promoted: boolean;
  readonly PlacedCanaries: readonly string[] | null;
  readonly DesiredCanaries: number;
  readonly DesiredTotal: number;
  readonly HealthyAllocs: number;
}

export interface Allocation {
  readonly ID: string;
  /** `job.group[index]`. */
  readonly Name: string;
  readonly NodeID: string;
  readonly TaskGroup: string;
  readonly JobVersion: number;
  readonly DesiredStatus: string;
  readonly ClientStatus: string;
  readonly ClientDescription?: string;
  readonly TaskStates: Readonly<Record<string, TaskState>> | null;
  readonly DeploymentStatus: {
    readonly Healthy: boolean | null;
    readonly Timestamp: string;
    readonly Canary: boolean;
  } | null;
  /** The evaluation that placed it, or last updated it. */
  readonly EvalID?: string;
  readonly FollowupEvalID: string;
  readonly NextAllocation?: string;
  readonly RescheduleTracker?: {
    readonly Events: readonly { readonly PrevAllocID: string; readonly RescheduleTime: number }[] | null;
  } | null;
  readonly CreateIndex: number;
  /** Epoch nanoseconds. */
  readonly CreateTime: number;
  /** Epoch nanoseconds. */
  readonly ModifyTime: number;
}

export interface TaskState {
  readonly State: string;
  readonly Failed: boolean;
  readonly Restarts: number;
  readonly StartedAt: string | null;
  readonly Events: readonly TaskEvent[] | null;
}

export interface TaskEvent {
  readonly Type: string;
  /** Epoch nanoseconds. */
  readonly Time: number;
  readonly DisplayMessage: string;
  readonly FailsTask: boolean;
  /** Of a `Restarting` event. It is empty where a person or a template asked for the restart. */
  readonly RestartReason?: string;
  readonly Details: Readonly<Record<string, string>> | null;
}

/** The latest result of one service check, from Nomad or from Consul. */
export interface CheckResult {
  readonly service: string;
  readonly name: string;
  readonly status: 'passing' | 'warning' | 'critical' | 'pending';
  /** The kind of failure, if it is a known one. */
  readonly trouble?: string;
}

/** What one provider has on one allocation's checks, or why it could not be asked. */
export type CheckReport =
  | {
      readonly results: readonly CheckResult[];
      /** What to do if a check that the job declares is not among them. */
      readonly ifMissing: string;
    }
  | { readonly unreadable: string };

export interface Evaluation {
  readonly ID: string;
  readonly Status: string;
  readonly TriggeredBy?: string;
  /** Of the version whose registration made it. */
  readonly JobModifyIndex?: number;
  /** The job's latest deployment at the time, which can be another version's. */
  readonly DeploymentID?: string;
  readonly FailedTGAllocs: PlacementFailures | null;
  /** When a delayed reschedule is due. */
  readonly WaitUntil?: string | null;
  readonly CreateIndex: number;
  readonly ModifyIndex: number;
  /** Epoch nanoseconds. */
  readonly ModifyTime: number;
}

export type PlacementFailures = Readonly<Record<string, PlacementMetric>>;

type Tally = Readonly<Record<string, number>> | null;

export interface PlacementMetric {
  readonly NodesEvaluated: number;
  readonly NodesFiltered: number;
  readonly NodesExhausted: number;
  readonly NodesAvailable: Tally;
  readonly ClassFiltered: Tally;
  readonly ConstraintFiltered: Tally;
  readonly DimensionExhausted: Tally;
  readonly QuotaExhausted: readonly string[] | null;
  /** Further allocations of the group that failed alike. */
  readonly CoalescedFailures: number;
}

/** The scheduler's dry run. */
export interface Plan {
  /** The live job's; 0 if there is none. */
  readonly JobModifyIndex: number;
  readonly Diff: DiffNode | null;
  readonly FailedTGAllocs: PlacementFailures | null;
  readonly Annotations: { readonly DesiredTGUpdates: Readonly<Record<string, GroupUpdates>> | null } | null;
  readonly Warnings: string;
}

export interface GroupUpdates {
  readonly Place: number;
  readonly Stop: number;
  readonly InPlaceUpdate: number;
  readonly DestructiveUpdate: number;
  readonly Canary: number;
}
