/** Puts a record in order before its job is acted on. `decide/settle.ts` says which records need that. */
import { prunedRecord } from '../../decide/records.js';
import { MAY_HAVE_RUN } from '../../decide/runs.js';
import { callDeadline } from '../../decide/settle.js';
import { readable } from '../../ledger/ledger.js';
import type { JobRecord } from '../../model/record.js';
import { readJob } from '../../nomad/jobs.js';
import { outlastCall } from './calls.js';
import { mayBeCollected } from './collected.js';
import { type Ending, type Run, STALE } from '../kind.js';

export async function settleRecord(run: Run): Promise<Ending> {
  const { cluster, assessment, turn, host } = run;
  const { desired, record: settled, recordIndex } = assessment;
  const { key } = desired;
  const ledger = cluster.ledger(key.region);
  const stored = ledger.remembered(key);
  const record = readable(stored);
  if (!record || !settled || stored.index !== recordIndex) return STALE;

  let next = settled;
  if (!record.released && callDeadline(record) !== undefined) {
    const reasons = ['another pass has a call to Nomad under way'];
    host.progress({
      phase: 'queued',
      healthy: 0,
      desired: 0,
      version: null,
      startedAt: host.attribution().now,
      reasons,
    });
    if ((await outlastCall(cluster, key, recordIndex, turn.signal)) === 'moved') return STALE;
    next = await afterCall(run, record, settled);
  }
  if (await host.isCurrent('exact')) await ledger.writeRecord(key, next, recordIndex);
  return STALE;
}

/** The process that announced the call has died, and may have made it first. */
async function afterCall(
  { cluster, assessment, host }: Run,
  record: JobRecord,
  settled: JobRecord,
): Promise<JobRecord> {
  if (record.removal?.until !== undefined) {
    const live = await readJob(cluster.nomad, record.key);
    return live && !live.Stop
      ? settled
      : prunedRecord(record, { ...host.attribution(), commit: record.removal.commit });
  }
  if (!(await mayBeCollected(cluster.nomad, record, assessment.recordIndex))) return settled;
  return { ...settled, rollout: { ...settled.rollout, verdict: MAY_HAVE_RUN } };
}
