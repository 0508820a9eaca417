/** What notifications take from a status. */
import { isBad } from '../model/outcome.js';
import { entryLabel, type JobResult } from '../model/report.js';
import type { PassStatus, ResourceStatus, ToldResult } from '../model/status.js';
import type { LateVerdicts } from './late-verdicts.js';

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

/** Each once, and without those that are how the job stands now, which is told anyway. */
export function untoldFailures(
  verdicts: readonly LateVerdicts[],
  now: PassStatus | undefined,
): { readonly sha: string; readonly failure: JobResult }[] {
  const all = verdicts.flatMap(({ sha, results }) => results.map((failure) => ({ sha, failure })));
  const untold = all.filter(({ failure }) => {
    if (!isBad(failure.outcome)) return false;
    const present = now?.resources.find((one) => entryLabel(one) === entryLabel(failure))?.result;
    return present?.outcome !== failure.outcome || present.version !== failure.version;
  });
  return [...new Map(untold.map((one) => [`${one.sha} ${entryLabel(one.failure)}`, one])).values()];
}
