import { setTimeout as sleep } from 'node:timers/promises';
import { isSameRollout } from '../../decide/records.js';
import { recordedResult } from '../../decide/results.js';
import { readable } from '../../ledger/ledger.js';
import type { JobRecord } from '../../model/record.js';
import { STALE, type Work } from '../kind.js';
import { entering, type RolloutContext } from './context.js';

/** A standby asks no Prometheus and runs no smoke test, so it shows a verification or a rollback from the leader's record. */
export async function* watchRecord({ cluster, assessment, turn, permit }: RolloutContext, first: JobRecord): Work {
  for (
    let record: JobRecord | null = first;
    record && isSameRollout(record, first) && !record.rollout.verdict?.final;
  ) {
    const { undo, verification } = record.rollout;
    const notes = [...(verification?.queries ?? []), ...(verification?.smokes ?? [])].flatMap(({ note }) => note ?? []);
    yield entering(
      undo ? 'rolling back' : verification?.window ? 'verifying' : 'rolling out',
      permit,
      undo?.reasons ?? notes,
      record.rollout.pin?.version,
    );
    yield { type: 'verdict', result: recordedResult(record, assessment.desired), stderrTail: [] };
    await sleep(1000, undefined, { signal: turn.signal });
    record = readable(await cluster.ledger(first.key.region).readRecord(first.key));
  }
  return STALE;
}
