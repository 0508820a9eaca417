import type { DesiredJob } from '../model/desired.js';
import type { Job } from '../model/job.js';
import type { JobStub } from '../model/live.js';
import type { EarlierVersion, JobRecord, Verdict } from '../model/record.js';
import type { Change, Effect } from '../model/report.js';
import type { Redacted } from '../model/secrets.js';
import type { Action } from './action.js';
import { hasOtherChecks, owesChecks } from './changed-checks.js';
import type { Comparison } from './comparison.js';
import type { Prerequisite } from './order.js';

/** What reading and planning a job found. Its texts are already masked. */
export interface Inspection extends Comparison {
  readonly refusal: Redacted | null;
  readonly changes: readonly Change[];
  readonly onlyAutoRevert?: boolean;
  readonly effect: Effect | null;
  /** What the scheduler could not place, a sentence for each group. */
  readonly unplaceable: readonly Redacted[];
  readonly warnings: readonly Redacted[];
  /** The live job cut down to its groups' names and counts, and Nomad Pack's stamps. */
  readonly counts: Job | null;
}

/** How a service with a good verdict is doing now. Its texts are already masked. */
export interface Presence {
  /** Null while it is up. */
  readonly trouble: Pick<Verdict, 'outcome' | 'summary' | 'reasons'> | null;
  /** As `checked` of a pin. Undefined if the job could not be read. */
  readonly checked?: boolean;
  /** For the record, once its allocations have been confirmed after a restore. */
  readonly confirmedAt?: number;
  /** While it is in trouble: the Variables in Git that it may read, by key as text. */
  readonly reads?: readonly string[];
}

/** One job that Git wants, what Nomad and the ledger have, and what follows from that. */
export interface Assessment {
  readonly desired: DesiredJob;
  readonly record: JobRecord | null;
  /** The record's index in the ledger, which an intent must still find there. */
  readonly recordIndex: number;
  readonly stub: JobStub | null;
  readonly inspection: Inspection | null;
  /** `record` is what the ledger will have once it is settled, which must come before anything is done or said. */
  readonly unsettled?: boolean;
  /** For a record that has no list of good versions: the one that it is to gain. */
  readonly earlierVersions?: readonly EarlierVersion[];
  /** How the version is doing that a change is to replace, or that a rollback restored. Left out where the job list says enough. */
  readonly outgoing?: 'up' | 'starting' | 'down' | 'unknown';
  /** For a rollout that a restore has cut short: why it may never end. */
  readonly stranded?: string;
  /** Undefined where the job list showed that all is running, and there are no checks to read. */
  readonly presence?: Presence;
  /** Set only while the head has an open question: the change is Git's, and to a batch job. */
  readonly runsOnce?: boolean;
  /** The resources that its change waits for. */
  readonly needs?: readonly Prerequisite[];
  readonly action: Exclude<Action, { do: 'compare' }>;
}

/** It follows from the job's inputs, its record and the job list alone, and so holds for as long as those are the same. */
export function isQuiet({ action, inspection, presence, earlierVersions, unsettled }: Assessment): boolean {
  return action.do === 'keep' && !inspection && !presence && !earlierVersions && !unsettled;
}

/** Whether the pass is to begin the job's checks, and so must refuse those that could never pass. A heal cannot wait for that. */
export function beginsChecks(assessment: Assessment): boolean {
  const { action } = assessment;
  return action.do === 'apply' ? action.cause !== 'heal' : isJudgedAnew(assessment);
}

/** Whether the pass is to hand the live version over to Git's checks. What the record says of it counts no longer. */
export function isJudgedAnew({ record, desired, action }: Assessment): boolean {
  return action.do === 'resume' && record?.rollout.pin != null && owesChecks(record, desired.settings);
}

/** Whether its verdict may be owed to other checks than those of `commit`, even if the record is back at those. */
export function mayBeForeign({ record, desired }: Assessment, commit: string | undefined): boolean {
  if (!record?.rollout.verification) return false;
  const wasHandedOver = record.rollout.verification.handovers !== undefined;
  return hasOtherChecks(record, desired.settings) || (wasHandedOver && record.commit !== commit);
}
