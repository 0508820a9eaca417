/** What a reconciler needs of one type of resource, and what it gives that type's work. */
import type { Overrides } from '../decide/action.js';
import type { Assessment } from '../decide/assessment.js';
import type { Finding } from '../decide/entry.js';
import type { Owner } from '../decide/ownership.js';
import type { Attribution } from '../decide/records.js';
import type { Catalog } from '../decide/resources/needs.js';
import type { FollowPolicy } from '../decide/step.js';
import type { Ending, Restarted, Update } from '../decide/transitions.js';
import type { DesiredJob } from '../model/desired.js';
import type { JobKey } from '../model/identity.js';
import type { JobStub } from '../model/live.js';
import type { Project } from '../model/project.js';
import type { Happening, JobRecord } from '../model/record.js';
import type { Snapshot } from '../model/snapshot.js';

/** The work on one type of resource, given its assessment or its record. */
export interface Kind<Assessed, Recorded> {
  /** Does what the assessment calls for, and follows that to its verdict. */
  apply(assessment: Assessed, turn: Turn, permit: Permit): Work;
  /** Follows a rollout that another process is responsible for. It writes nothing. */
  watch(assessment: Assessed, turn: Turn, permit: Permit): Work;
  remove(record: Recorded, turn: Turn, permit: Permit): Work;
}

export interface JobKind extends Kind<Assessment, JobRecord> {
  /** Every job that a region has, by key as text. */
  list(region: string): Promise<ReadonlyMap<string, JobStub>>;
  /** Follows a verification or a rollback of a job that the pass has no work for. */
  finish(record: JobRecord, turn: Turn, permit: Permit): Work;
  find(key: JobKey): Promise<JobStub | null>;
  /** Says what to do about one job that Git wants. It writes nothing, and never rejects. */
  compare(subject: Subject, scope: Scope): Promise<Assessment>;
}

/** Work says how it is going by what it yields, and never calls its reconciler. */
export type Work = AsyncGenerator<Update | Restarted, Ending>;

export const RECORDED = { ended: 'recorded' } as const;
export const STALE = { ended: 'stale' } as const;

export interface Subject {
  readonly desired: DesiredJob;
  readonly stub: JobStub | null;
  /** The last assessment of this job. Its inspection stands while nothing that it saw has moved. */
  readonly previous?: Assessment;
}

/** What a pass knows, beyond the resource itself. */
export interface Scope {
  readonly owner: Owner;
  readonly snapshot: Snapshot;
  readonly project: Project;
  readonly catalog: Catalog;
}

export interface CompareOptions extends Overrides {
  /** Inspect every job that is not plainly as recorded, so that there is something to show. */
  readonly explain: boolean;
  readonly showSecrets: boolean;
}

/** One piece of work's place in the queue. */
export interface Turn {
  /** Aborts when newer work for the same resource takes over, or the queue closes. */
  readonly signal: AbortSignal;
  /** Waits for a slot. */
  acquire(): Promise<void>;
  /** Claims a slot without waiting, for a rollout that Nomad is running whether we like it or not. */
  claim(): void;
  release(): void;
}

/** Only an `exact` answer, from a read that began after the question, makes it safe to call Nomad. */
export type Recency = 'exact' | 'recent';

/** What one piece of work may do. Each answer is as of the moment of asking, since commits come while work lasts. */
export interface Permit {
  /** Whether no newer commit has been synced. */
  isCurrent(recency: Recency): Promise<boolean>;
  /** Why the change must not start after all; null if it may. Ask with the slot in hand, and again after the intent. */
  objection(recency: Recency): Promise<string | null>;
  attribution(): Attribution;
  policy(): FollowPolicy;
  snapshot(): Snapshot;
  /** What the pass last found of a job or another resource, if it covers it. */
  findingOf(key: JobKey): Finding | undefined;
  /** A line for the history, if a flag is all that lets the change through. */
  override(): Omit<Happening, 'at'> | null;
}
