/** A good verdict says that a version came up. Whether the service is still up is asked anew by every pass. */
import type { Assessment, Presence } from '../../decide/assessment.js';
import { explained } from '../../decide/evidence.js';
import { maskedVerdict } from '../../decide/reasons.js';
import { redactorFor, unprovenSettings } from '../../decide/redactor.js';
import type { Catalog } from '../../decide/resources/needs.js';
import { describeError } from '../../model/errors.js';
import { keyText } from '../../model/identity.js';
import { mayAilWhileRunning, keepsRunning } from '../../model/job.js';
import { mayHoldPrivate, verdictOf } from '../../model/record.js';
import type { Cluster } from '../../cluster/cluster.js';
import { atMost } from '../../timing/timers.js';
import { withMadeSecrets } from './made-secrets.js';
import { unconfirmedRestore } from './phantoms.js';
import { pinOf } from './submit.js';
import { finderOfValues } from './variable-values.js';
import { readVitals } from './vitals.js';

const WORDS = { down: 'is down', starting: 'is starting', unknown: 'its health cannot be read' };
const OUTCOME_OF = { down: 'failed', starting: 'waiting', unknown: 'unknown' } as const;

/** A change is often the repair, and must not wait for a node or a Consul that does not answer. */
const PATIENCE = 2000;

/** `wasDown`: this process last found it in trouble, or has another reason not to trust the job list. */
export function needsLook(assessment: Assessment, { wasDown }: { wasDown: boolean }): boolean {
  const { record, action } = assessment;
  const isLeft = action.do === 'keep' || (action.do === 'report' && action.outcome === 'drifted');
  return isLeft && record?.rollout.verdict?.outcome === 'deployed' && mayBeDown(assessment, { wasDown });
}

/**
 * The job list shows that every allocation runs, which is all there is to know of one with single tasks and no checks. But
 * a task in a crash loop also runs much of the time, so its counters must not have moved since the record was written.
 */
function mayBeDown({ record, recordIndex, stub }: Assessment, { wasDown = false } = {}): boolean {
  const pin = record?.rollout.pin;
  if (!record || !pin || !stub || stub.Stop || !keepsRunning(record.kind)) return false;
  if (pin.jobModifyIndex !== stub.JobModifyIndex) return true;
  const isShort =
    stub.Status === 'dead' || stub.counts.running < pin.size || (stub.Type === 'system' && stub.hasIdleGroup);
  return pin.size > 0 && (isShort || wasDown || stub.countsIndex > recordIndex || pin.checked !== false);
}

/** A change can be held back for days, and the service that it is to replace can go down meanwhile. So can a restored version. Never rejects. */
export async function withOutgoing(cluster: Cluster, assessment: Assessment): Promise<Assessment> {
  const { action, desired } = assessment;
  const isToChange = action.do === 'apply' || (action.do === 'report' && action.waitsFor !== undefined);
  const wasDown = unconfirmedRestore(cluster, assessment.record) !== null;
  const isRestored = action.do === 'keep' && assessment.record?.rollout.verdict?.outcome === 'rolled-back';
  if (!(isToChange || isRestored) || !mayBeDown(assessment, { wasDown })) return assessment;
  const reading = readVitals(cluster, desired.key).catch(() => null);
  const vitals = await atMost(PATIENCE, reading);
  return { ...assessment, outgoing: vitals?.state ?? 'unknown' };
}

/** Never rejects. */
export async function lookAtService(
  cluster: Cluster,
  { desired, record, action }: Assessment,
  catalog: Catalog,
): Promise<Presence> {
  try {
    const confirms = unconfirmedRestore(cluster, record) !== null && {
      confirmedAt: cluster.nomad.now(desired.key.region),
    };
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
    const byHand = isStrange ? unprovenSettings(live, (await desired.load()).publicText) : [];
    const values = verdict ? await finderOfValues(cluster.nomad, desired.key, live) : undefined;
    const secrets = verdict ? await withMadeSecrets(desired, live) : [];
    const trouble = verdict && maskedVerdict(verdict, redactorFor([...secrets, ...byHand], live, values));
    const used = trouble ? catalog.usedByJob(desired.key, live) : [];
    const reads = used.flatMap(({ key }) => (key.kind === 'variable' ? keyText(key) : []));
    return { trouble, reads, ...(!trouble && confirms), ...(isRecorded && { checked: mayAilWhileRunning(live) }) };
  } catch (error) {
    const summary = redactorFor(desired.secrets, null)(describeError(error));
    return { trouble: { outcome: 'unknown', summary, reasons: [] } };
  }
}
