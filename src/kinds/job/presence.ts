/** A good verdict says that a version came up. Whether the service is still up is asked anew by every pass. */
import type { Assessment, Presence } from '../../decide/assessment.js';
import { explained } from '../../decide/evidence.js';
import { maskedVerdict } from '../../decide/reasons.js';
import { redactorFor, textsByHand } from '../../decide/redactor.js';
import { describeError } from '../../model/errors.js';
import { mayAilWhileRunning, keepsRunning } from '../../model/job.js';
import { mayHoldPrivate, verdictOf } from '../../model/record.js';
import type { Cluster } from '../../cluster/cluster.js';
import { pinOf } from './submit.js';
import { valuesReadBy } from './variable-values.js';
import { readVitals } from './vitals.js';

const WORDS = { down: 'is down', starting: 'is starting', unknown: 'its health cannot be read' };
const OUTCOME_OF = { down: 'failed', starting: 'waiting', unknown: 'unknown' } as const;

/** The job list shows that every allocation runs, which is all there is to know of one with single tasks and no checks. */
export function needsLook({ record, stub, action }: Assessment): boolean {
  const isLeft = action.do === 'keep' || (action.do === 'report' && action.outcome === 'drifted');
  if (!isLeft || !record || !stub || stub.Stop || !keepsRunning(record.kind)) return false;
  const { pin, verdict } = record.rollout;
  if (verdict?.outcome !== 'deployed' || !pin) return false;
  if (pin.jobModifyIndex !== stub.JobModifyIndex) return true;
  const isShort =
    stub.Status === 'dead' || stub.counts.running < pin.size || (stub.Type === 'system' && stub.hasIdleGroup);
  return pin.size > 0 && (isShort || pin.checked !== false);
}

/** Never rejects. */
export async function lookAtService(cluster: Cluster, { desired, record, action }: Assessment): Promise<Presence> {
  try {
    const vitals = await readVitals(cluster, desired.key);
    if (!vitals) return { trouble: { outcome: 'unknown', summary: 'it was purged just now', reasons: [] } };
    const { live, state, summary, reasons } = vitals;
    const isRecorded = live.JobModifyIndex === record?.rollout.pin?.jobModifyIndex;
    const words =
      action.do === 'keep' || state === 'up'
        ? summary
        : explained(`v${live.Version} differs from Git, and ${WORDS[state]}`, reasons);
    const verdict = state === 'up' ? null : verdictOf(OUTCOME_OF[state], words, { reasons });
    const isEdited =
      verdict && pinOf(live, desired.settings.keepCount).fingerprint !== record?.rollout.pin?.fingerprint;
    // This pass may lack the values that the live version was given, or have newer ones.
    const hasOtherValues = verdict && record && mayHoldPrivate(record) && record.specHash !== desired.specHash;
    const isStrange = (isEdited && !isRecorded) || hasOtherValues;
    const byHand = isStrange ? textsByHand(live, (await desired.load()).publicText) : [];
    const values = verdict ? await valuesReadBy(cluster.nomad, desired.key, live) : [];
    const trouble = verdict && maskedVerdict(verdict, redactorFor([...desired.secrets, ...byHand, ...values], live));
    return { trouble, ...(isRecorded && { checked: mayAilWhileRunning(live) }) };
  } catch (error) {
    const summary = redactorFor(desired.secrets, null)(describeError(error));
    return { trouble: { outcome: 'unknown', summary, reasons: [] } };
  }
}
