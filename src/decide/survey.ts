import type { RenderProblem } from '../model/desired.js';
import { type JobKey, keyText, shortSha } from '../model/identity.js';
import type { JobStub } from '../model/live.js';
import type { Project } from '../model/project.js';
import type { JobRecord } from '../model/record.js';
import type { Snapshot } from '../model/snapshot.js';
import type { PassStatus } from '../model/status.js';
import type { Withheld } from '../model/withheld.js';
import type { Assessment } from './assessment.js';
import type { Order } from './order.js';
import type { Owner } from './ownership.js';
import type { Precedence } from './precedence.js';
import type { Orphan, PruneContext } from './prune.js';
import type { ResourceAssessment } from './resources/assessment.js';
import type { Catalog } from './resources/needs.js';

export interface SurveyedOrphan extends Orphan {
  readonly stub: JobStub | null;
}

export interface PrunedJob {
  readonly record: JobRecord;
  readonly collected: boolean;
  /** Someone has started it again. */
  readonly revived: boolean;
  /** Some of its allocations have yet to end. */
  readonly running: boolean;
}

/** How the commit stands to those that the head records name. */
export interface Place {
  readonly precedence: Precedence;
  /** The synced commit that keeps it from being `ahead`. */
  readonly other: string | null;
  /** The commit that each region's head record named. */
  readonly heads: ReadonlyMap<string, string | undefined>;
}

/** One region's job list, or why it could not be had. */
export type Observation =
  | {
      readonly error: null;
      /** By key as text. */ readonly stubs: ReadonlyMap<string, JobStub>;
      readonly learnt: number;
    }
  | { readonly error: unknown; readonly stubs?: undefined; readonly learnt?: undefined };

/** Everything that one look at Git, Nomad and the ledger found. */
export interface Survey {
  readonly snapshot: Snapshot;
  readonly project: Project;
  readonly owner: Owner;
  readonly order: Order;
  /** The newer commit that this source has already been synced to, if there is one. */
  readonly overtaken: string | null;
  readonly place: Place;
  readonly reachable: readonly string[];
  /** Each region's `recordsLearnt` when its records were read. */
  readonly learnt: ReadonlyMap<string, number | undefined>;
  /** The regions that this source has had jobs in, and that did not answer. */
  readonly unseen: readonly string[];
  readonly defaultRegion: string;
  /** `--only` was given. */
  readonly partial: boolean;
  /** The inputs that differ from the commit. */
  readonly uncommitted: readonly string[];
  readonly assessments: readonly Assessment[];
  /** Jobs that `--only` leaves out, and that others wait for. */
  readonly unselected: readonly Assessment[];
  /** The other resources: those that Git wants, and those that only the ledger has. */
  readonly resources: readonly ResourceAssessment[];
  /** Those that `--only` leaves out. */
  readonly unselectedResources: readonly ResourceAssessment[];
  readonly catalog: Catalog;
  readonly problems: readonly RenderProblem[];
  readonly orphans: readonly SurveyedOrphan[];
  /** By key as text: jobs whose rollout began under a `name` that this branch no longer has, so no other operator follows it. */
  readonly abandoned: ReadonlySet<string>;
  /** How many jobs the ledger has for this owner. */
  readonly managed: number;
  /** Records kept for their history, until Nomad has collected the job. */
  readonly pruned: readonly PrunedJob[];
  readonly renderCost: PassStatus['renderCost'];
  readonly passedOver: readonly string[];
  readonly warnings: readonly string[];
  readonly withheld: Withheld;
  /** Looks at one of `resources` again, record and all. Never rejects. */
  reassessResource(assessment: ResourceAssessment): Promise<ResourceAssessment>;
  /** Live jobs that nobody manages. */
  unmanaged(): JobKey[];
}

/** The commit that the files are exactly; null if they are not. */
export function cleanCommit({ snapshot, uncommitted }: Survey): string | null {
  return uncommitted.length === 0 ? (snapshot.commit?.sha ?? null) : null;
}

/** Why a pass on this commit writes nothing, now that `synced` has been. */
export function describeOvertaking({ place }: Survey, synced: string): string {
  return place.precedence === 'aside'
    ? `commit ${shortSha(synced)} has already been synced, and this one neither follows it nor is the tip of a branch at the origin`
    : `the newer commit ${shortSha(synced)} has already been synced`;
}

export function pruneContext(
  survey: Survey,
  { allowMass, others }: Pick<PruneContext, 'allowMass' | 'others'>,
): PruneContext {
  const { owner, project, partial, managed } = survey;
  const newcomers = survey.assessments.filter(({ record }) => record === null).length;
  return {
    owner,
    enabled: project.prune,
    allowMass,
    clean: cleanCommit(survey) !== null,
    rival: survey.place.precedence === 'unproved' ? survey.place.other : null,
    partial,
    managed: managed + newcomers,
    others,
  };
}

/** The jobs that Git no longer has and that have not been stopped, by key as text. */
export function leavingJobs({ orphans }: Survey): string[] {
  return orphans.flatMap(({ record, live, fate }) =>
    live && !live.Stop && fate.is !== 'dropped' ? keyText(record.key) : [],
  );
}
