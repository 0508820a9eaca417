/** A batch job's record is all that keeps it from running again, so the fact that its spec ran outlives the record. */
import { runsToCompletion } from '../model/job.js';
import { OUTCOMES } from '../model/outcome.js';
import { isPruned, type JobRecord, type Verdict, verdictOf } from '../model/record.js';

export const MAY_HAVE_RUN = verdictOf(
  'unknown',
  'Drover was interrupted while registering it, and it may since have run and been collected',
);

/** The record as it was before any prune; null if it is not of a batch job that may have run. */
function rememberedRun(record: JobRecord): JobRecord | null {
  const { removal, released, ...rest } = record;
  if (!runsToCompletion(record.kind) || record.rollout.pin?.size === 0) return null;
  const verdict = isPruned(record) ? verdictBeforePrune(record) : record.rollout.verdict;
  return { ...rest, retry: null, rollout: { ...record.rollout, verdict } };
}

/** For a spec that comes back to Git. A restore has lost whatever ran after the snapshot. */
export function returningRun(record: JobRecord, restoredAt = 0): JobRecord | null {
  const run = rememberedRun(record);
  if (run?.rollout.verdict?.outcome !== 'completed' || run.rollout.clock.startedAt >= restoredAt) return run;
  const doubt = 'this spec ran before a snapshot was restored, and another may have run after it';
  const verdict = verdictOf('unknown', `${doubt}; "drover retry --restart" runs it again`);
  return { ...run, rollout: { ...run.rollout, verdict } };
}

function verdictBeforePrune({ history }: JobRecord): Verdict {
  const last = history.findLast(({ event }) => event === 'submit' || (event in OUTCOMES && event !== 'pruned'));
  if (last?.event === 'completed' || last?.event === 'failed') return verdictOf(last.event, last.summary);
  return verdictOf('unknown', 'it was pruned before its result was seen, and may have run');
}

/** What takes the place of a record when its job is no longer managed; null for nothing. */
export function releasedRecord(record: JobRecord): JobRecord | null {
  const run = rememberedRun(record);
  return run && { ...run, owner: null, released: true, history: [] };
}
