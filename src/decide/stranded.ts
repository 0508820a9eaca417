/** A node reports an allocation's news once. What it reported after a snapshot, a restored Nomad never hears again. */
import { nanosToMs } from '../model/duration.js';
import type { JobKey } from '../model/identity.js';
import { kindOf, runsToCompletion } from '../model/job.js';
import type { Allocation } from '../model/live.js';
import { isHolding, type Verdict, verdictOf } from '../model/record.js';
import { isLive } from './allocations.js';
import type { Evidence } from './evidence.js';
import { deploymentOf, isActive, isRollback } from './judge.js';

const MOST_COMMANDS = 5;
const RETRY = '"drover retry" tries it again';

export function replaceCommand({ region, namespace }: JobKey, { ID }: Allocation): string {
  return `"nomad alloc stop -detach -region ${region} -namespace ${namespace} ${ID.slice(0, 8)}"`;
}

/** Why the version's rollout may never end, and what to do. Null if it waits for no such news. */
export function whyStranded(key: JobKey, version: number, evidence: Evidence, restoredAt: number): string | null {
  const [live] = evidence.versions;
  if (live?.Version !== version || live.Stop) return null;
  const silent = evidence.allocations.filter(
    (one) => one.JobVersion === live.Version && isLive(one) && nanosToMs(one.ModifyTime) < restoredAt,
  );
  if (runsToCompletion(kindOf(live))) {
    const way =
      'Nomad runs it again when its node goes down. To prevent that, run "nomad job stop", and exclude its file';
    return silent.length === 0
      ? null
      : `v${live.Version} was running at the snapshot, and may have ended since. ${way}`;
  }
  const deployment = deploymentOf(live, evidence);
  const isWatched = deployment !== undefined && isActive(deployment);
  const awaited = silent.filter(
    (one) => one.ClientStatus === 'pending' || (isWatched && !one.DeploymentStatus?.Healthy),
  );
  if (awaited.length === 0) return null;
  const commands = awaited.slice(0, MOST_COMMANDS).map((one) => replaceCommand(key, one));
  const problem = `v${live.Version} was rolling out at the snapshot, and Nomad will not hear how that went`;
  return `${problem}. Before it fails the rollout, run ${commands.join(', ')}`;
}

/** Until a pass has followed it, only Nomad knows that such a rollout has run out of time. */
export function revertSinceRestore(version: number, evidence: Evidence): string | null {
  const [live] = evidence.versions;
  const isReverted = live?.Version === version + 1 && isRollback(live, evidence);
  return isReverted ? `v${version} was rolling out at the snapshot, and Nomad has reverted it; ${RETRY}` : null;
}

/** For a rollout that began before the restore. */
export function verdictAfterRestore(verdict: Verdict<string> | null, stranded: string | null): Verdict<string> | null {
  if (!verdict?.final) return stranded === null ? verdict : verdictOf('unknown', stranded, { final: false });
  const doubt = `a restored snapshot cut the rollout short, which may be the cause; ${RETRY}`;
  return isHolding(verdict.outcome) ? { ...verdict, summary: `${verdict.summary}; ${doubt}` } : verdict;
}
