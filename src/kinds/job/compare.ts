import { losesVariables } from '../../config/moves.js';
import { type Action, decideAction, isSameSpec, type Overrides } from '../../decide/action.js';
import type { Assessment, Inspection } from '../../decide/assessment.js';
import { type Lack, lackAfterMove, lackOfOutsideValues, withheldNames } from '../../decide/lack.js';
import { claimOn, isNeighbours, type Owner } from '../../decide/ownership.js';
import { announcesOtherSpec, settledRecord } from '../../decide/settle.js';
import { readable } from '../../ledger/ledger.js';
import type { DesiredJob } from '../../model/desired.js';
import { DroverError, describeError, UnavailableError } from '../../model/errors.js';
import type { JobStub } from '../../model/live.js';
import type { Project } from '../../model/project.js';
import { isUnreadable, type JobRecord } from '../../model/record.js';
import { redact } from '../../model/secrets.js';
import type { Snapshot } from '../../model/snapshot.js';
import { readStub } from '../../nomad/jobs.js';
import type { Cluster } from '../../cluster/cluster.js';
import { inspectJob } from './inspect.js';
import { lookAtService, needsLook } from './presence.js';

export interface AssessOptions extends Overrides {
  /** Inspect every job that is not plainly as recorded, so that there is something to show. */
  readonly explain: boolean;
  readonly showSecrets: boolean;
}

export interface Subject {
  readonly desired: DesiredJob;
  readonly stub: JobStub | null;
  /** The last assessment of this job. Its inspection stands while nothing that it saw has moved. */
  readonly previous?: Assessment;
}

/** What a pass knows, beyond the job itself. */
export interface Scope {
  readonly owner: Owner;
  readonly snapshot: Snapshot;
  readonly project: Project;
}

/** Decides about one job from the cached ledger, with a closer look only where that is needed. Never rejects. */
export async function assessJob(
  cluster: Cluster,
  scope: Scope,
  options: AssessOptions,
  subject: Subject,
): Promise<Assessment> {
  const { desired } = subject;
  const stored = cluster.ledger(desired.key.region).remembered(desired.key);
  const record = readable(stored);
  const known = { desired, record, recordIndex: stored.index, stub: subject.stub, inspection: null };
  if (isUnreadable(stored.value)) {
    return { ...known, action: { do: 'report', outcome: 'unknown', summary: stored.value.unreadable } };
  }
  try {
    // The job list may be older than the intent.
    const stub =
      record && announcesOtherSpec(record, desired) ? await readStub(cluster.nomad, desired.key) : known.stub;
    const settled = record && settledRecord(record, desired, stub?.JobModifyIndex ?? 0, scope.owner);
    const facts = settled ? { ...known, stub, record: settled, unsettled: true } : { ...known, stub };
    const assessment = await decide(cluster, scope, options, { facts, previous: subject.previous });
    return needsLook(assessment) ? { ...assessment, presence: await lookAtService(cluster, assessment) } : assessment;
  } catch (error) {
    return { ...known, action: failureAction(error, desired) };
  }
}

async function decide(
  cluster: Cluster,
  scope: Scope,
  options: AssessOptions,
  { facts, previous }: { facts: Omit<Assessment, 'action'>; previous: Assessment | undefined },
): Promise<Assessment> {
  const { desired, record, stub } = facts;
  const isNewSpec = record !== null && !isSameSpec(record, desired);
  const lack = isNewSpec && claimOn(record, scope.owner) === 'ours' ? await lackOf(record, desired, scope) : null;
  const neighbours = record !== null && isNeighbours(record, scope.snapshot);
  const actionGiven = (comparison: Inspection | null): Action =>
    decideAction({ desired, record, stub, comparison, lack, neighbours }, scope.owner, options);

  const first = actionGiven(null);
  const plain =
    record?.specHash === desired.specHash &&
    record.rollout.pin?.jobModifyIndex === stub?.JobModifyIndex &&
    stub !== null &&
    !record.rollout.diverges.length;
  if (first.do !== 'compare' && (plain || !options.explain)) return { ...facts, action: first };
  const inspection =
    stillTrue(previous, facts) ?? (await inspectJob(cluster.nomad, desired, record, options.showSecrets));
  const action = actionGiven(inspection);
  if (action.do === 'compare') throw new Error('a job that was compared cannot need comparing');
  return { ...facts, inspection, action };
}

async function lackOf(record: JobRecord, desired: DesiredJob, { project, snapshot }: Scope): Promise<Lack | null> {
  const outside =
    withheldNames(record, desired).length > 0 && lackOfOutsideValues(record, desired, await desired.load());
  const leftEntry = losesVariables(project, snapshot.source.path, { from: record.file, to: desired.file });
  return outside || lackAfterMove(record, desired, { leftEntry });
}

function stillTrue(
  previous: Assessment | undefined,
  now: Omit<Assessment, 'inspection' | 'action'>,
): Inspection | null {
  // A refusal can end without the job changing, as when its namespace is created.
  if (!previous?.inspection || previous.inspection.refusal !== null) return null;
  const same =
    previous.desired.specHash === now.desired.specHash &&
    String(previous.desired.settings.keepCount) === String(now.desired.settings.keepCount) &&
    previous.recordIndex === now.recordIndex &&
    previous.inspection.live?.jobModifyIndex === now.stub?.JobModifyIndex;
  return same ? previous.inspection : null;
}

/** Only a mistake in the user's files is `invalid`. Whatever else goes wrong says nothing about the job. */
export function failureAction(
  error: unknown,
  desired: Pick<DesiredJob, 'secrets'>,
): Extract<Assessment['action'], { do: 'report' }> {
  const outcome = error instanceof DroverError && !(error instanceof UnavailableError) ? 'invalid' : 'unknown';
  return { do: 'report', outcome, summary: redact(describeError(error), desired.secrets) };
}
