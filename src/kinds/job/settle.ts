/** Puts a record in order before its job is acted on. `decide/settle.ts` says which records need that. */
import { prunedRecord } from '../../decide/records.js';
import { MAY_HAVE_RUN } from '../../decide/runs.js';
import { callDeadline } from '../../decide/settle.js';
import { readable } from '../../ledger/ledger.js';
import type { JobRecord } from '../../model/record.js';
import { redact } from '../../model/secrets.js';
import { readJob } from '../../nomad/jobs.js';
import { outlastCall } from './calls.js';
import { mayBeCollected } from './collected.js';
import { STALE, type Work } from '../kind.js';
import { entering, type RolloutContext } from './context.js';

export async function* settleRecord(context: RolloutContext): Work {
  const { cluster, assessment, turn, permit } = context;
  const { desired, record: settled, recordIndex } = assessment;
  const { key } = desired;
  const ledger = cluster.ledger(key.region);
  const stored = ledger.remembered(key);
  const record = readable(stored);
  if (!record || !settled || stored.index !== recordIndex) return STALE;

  let next = settled;
  if (!record.released && callDeadline(record) !== undefined) {
    yield entering('queued', permit, [redact('another pass has a call to Nomad under way', [])]);
    if ((await outlastCall(cluster, key, recordIndex, turn.signal)) === 'moved') return STALE;
    next = await afterCall(context, record, settled);
  }
  if (await permit.isCurrent('exact')) await ledger.writeRecord(key, next, recordIndex);
  return STALE;
}

/** The process that announced the call has died, and may have made it first. */
async function afterCall(
  { cluster, assessment, permit }: RolloutContext,
  record: JobRecord,
  settled: JobRecord,
): Promise<JobRecord> {
  if (record.removal?.until !== undefined) {
    const live = await readJob(cluster.nomad, record.key);
    return live && !live.Stop
      ? settled
      : prunedRecord(record, { ...permit.attribution(), commit: record.removal.commit });
  }
  if (!(await mayBeCollected(cluster.nomad, record, assessment.recordIndex))) return settled;
  return { ...settled, rollout: { ...settled.rollout, verdict: MAY_HAVE_RUN } };
}
