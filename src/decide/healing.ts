/** Why a change by hand is not healed. Each function gives null if it has no objection. */
import type { JobSettings } from '../model/project.js';
import type { JobRecord } from '../model/record.js';
import type { Comparison } from './comparison.js';
import { hasLostVersion } from './old-records.js';
import { goodVersionsOf, lastGoodVersion } from './rollback.js';

export function whyMayBeReverted(
  record: JobRecord,
  { live, wasScaled, byCommit, hasUnseenVersions, isUntraced }: Comparison,
  { onDrift }: Pick<JobSettings, 'onDrift'>,
): string | null {
  const perhaps = 'changed by hand, perhaps by a revert';
  if (live && !live.stopped && !wasScaled && byCommit === null && hasLostVersion(record, live))
    return `${perhaps} to a version that Nomad has dropped`;
  const isSameJob = live?.createIndex === record.rollout.pin?.createIndex;
  if (hasUnseenVersions) return `${perhaps}, and then ${isSameJob ? 'too often for Nomad to remember' : 'purged'}`;
  return isUntraced && onDrift === 'heal'
    ? 'purged or collected, and Nomad no longer shows whether someone had reverted it'
    : null;
}

/** A heal puts back what has gone well. It must not start a spec that is still on trial, past what was to try it. */
export function whyTooEarlyToHeal(record: JobRecord, { live, hasCanaries }: Comparison): string | null {
  const { verdict, rechecks, verification, baseIndex, pin } = record.rollout;
  const wentWell = goodVersionsOf(record).some(({ spec }) => spec?.specHash === record.specHash);
  if (verdict?.outcome !== 'superseded' || wentWell) return null;
  const back = pin && lastGoodVersion(record) ? '"drover rollback"' : 'reverting the commit';
  const way = `${back} goes back, and "drover retry" deploys what Git has`;
  if (rechecks) return `changed by hand while it was judged again, and it has never gone well; ${way}`;
  const wasPromoted =
    verification?.canariesPassed ||
    record.history.some(
      ({ event, version, commit }) => event === 'promote' && version === pin?.version && commit === record.commit,
    );
  // Nomad makes none for a job that does not run.
  const skipsCanaries = hasCanaries && !wasPromoted && baseIndex > 0 && (!live || live.stopped);
  return skipsCanaries ? `stopped before its canaries were promoted; ${way}, with no canaries` : null;
}
