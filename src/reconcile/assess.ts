import { decideAction, type Overrides } from '../decide/action.js';
import type { Assessment, Inspection } from '../decide/assessment.js';
import type { Owner } from '../decide/ownership.js';
import { readable } from '../ledger/ledger.js';
import type { DesiredJob } from '../model/desired.js';
import { DroverError, describeError, UnavailableError } from '../model/errors.js';
import type { JobStub } from '../model/live.js';
import { isUnreadable } from '../model/record.js';
import { redact } from '../model/secrets.js';
import type { Cluster } from './cluster.js';
import { inspectJob } from './inspect.js';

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

/** Decides about one job from the cached ledger, with a closer look only where that is needed. Never rejects. */
export async function assessJob(
  cluster: Cluster,
  owner: Owner,
  options: AssessOptions,
  subject: Subject,
): Promise<Assessment> {
  const { desired, stub, previous } = subject;
  const stored = cluster.ledger(desired.key.region).record(desired.key);
  const record = readable(stored);
  const recordIndex = stored.index;
  const assessed = (action: Assessment['action'], inspection: Inspection | null = null): Assessment => ({
    desired,
    record,
    recordIndex,
    stub,
    inspection,
    action,
  });
  if (isUnreadable(stored.value))
    return assessed({ do: 'report', outcome: 'unknown', summary: stored.value.unreadable });
  const decide = (comparison: Inspection | null): ReturnType<typeof decideAction> =>
    decideAction({ desired, record, stub, comparison, now: Date.now() }, owner, options);
  const first = decide(null);
  const plain =
    record?.specHash === desired.specHash &&
    record.rollout.pin?.jobModifyIndex === stub?.JobModifyIndex &&
    stub !== null &&
    !record.rollout.diverges.length;
  if (first.do !== 'compare' && (plain || !options.explain)) return assessed(first);
  try {
    const inspection =
      stillTrue(previous, { desired, record, recordIndex, stub }) ??
      (await inspectJob(cluster.nomad, desired, record, options.showSecrets));
    const action = decide(inspection);
    if (action.do === 'compare') throw new Error('a job that was compared cannot need comparing');
    return assessed(action, inspection);
  } catch (error) {
    return assessed(failureAction(error, desired));
  }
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
