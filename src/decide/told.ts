/** What notifications take from a status. */
import { entryLabel, type JobResult } from '../model/report.js';
import type { PassStatus, ResourceStatus, ToldResult } from '../model/status.js';

/** A rollout can end after later commits have come. How a job stands now, as when it is down, is the newest commit's news. */
export function resultWithCommit(status: ResourceStatus): ToldResult | null {
  const { result, commit, unrecorded, healing } = status;
  const isOfItsCommit = result?.outcome === 'invalid' || (unrecorded === null && !healing);
  return result && commit !== null ? { ...result, commit, isPresent: !isOfItsCommit } : result;
}

/** A person may have confirmed a prune, in which case this process had no part in it. */
export function prunedSince(before: PassStatus | undefined, now: PassStatus): JobResult[] {
  const leaving = new Set(
    before?.resources.filter(({ drift, part }) => part && drift.drift === 'orphaned').map(entryLabel),
  );
  return leaving.size === 0
    ? []
    : now.resources.flatMap(({ result }) =>
        result?.outcome === 'pruned' && leaving.has(entryLabel(result)) ? [result] : [],
      );
}
