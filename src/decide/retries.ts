/** What stands in the way of a retry that someone has asked for. */
import { keepsRunning } from '../model/job.js';
import { type EarlierVersion, isHeld, type JobRecord, type Pin } from '../model/record.js';
import type { Comparison } from './comparison.js';
import { revertedTo } from './rollback.js';

/** Why a held spec would prove nothing on `live`: a group that ran when it failed would not run. Null if it would. */
export function whyNotRetried(record: JobRecord, live: Pin | null): string | null {
  const { pin } = record.rollout;
  if (!pin || !isHeld(record) || !keepsRunning(record.kind)) return null;
  const group = live?.scaledToZero?.find((name) => !pin.scaledToZero?.includes(name));
  return group ? `group "${group}" is scaled to 0, so another try would prove nothing; scale it up first` : null;
}

/** The version that someone has reverted to since the retry was asked for. The later request wins. */
export function revertSinceRetry(record: JobRecord, comparison: Comparison): EarlierVersion | undefined {
  const { live, undoesOurs, onlyCounts, wasScaled, buriedRevert } = comparison;
  const { retry, retriedOver, rollout } = record;
  if (retry === null || retriedOver === undefined || !live || live.stopped || undoesOurs || onlyCounts)
    return undefined;
  const isOurs = rollout.undo?.pin?.fingerprint === live.fingerprint;
  const isScaled = wasScaled && buriedRevert?.fingerprint !== live.fingerprint;
  return live.fingerprint === retriedOver || isOurs || isScaled ? undefined : revertedTo(record, live);
}
