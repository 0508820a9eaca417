/** The histories of one cluster's jobs, as one list. */
import type { Cluster } from '../cluster/cluster.js';
import { CommitStore, mostDecided } from '../ledger/commits.js';
import { keyText } from '../model/identity.js';
import { entryLabel } from '../model/report.js';
import { happenedIn } from './audit.js';
import type { Activity } from './facade.js';
import type { TargetStatus } from './target-status.js';

/** The ledger also has the jobs of other operators, which this one does not show. */
export function activityOf(cluster: Cluster, name: string | undefined, targets: readonly TargetStatus[]): Activity[] {
  const ledgers = cluster.knownLedgers();
  const own = new Set(targets.flatMap(({ resources }) => resources.map(entryLabel)));
  const stored = mostDecided(
    targets.flatMap(({ owner }) => (owner ? ledgers.map((one) => new CommitStore(one, owner)) : [])),
  );
  return happenedIn(ledgers, () => true)
    .filter(({ key }) => key === null || own.has(keyText(key)))
    .map((line) =>
      Object.assign(line, { cluster: name, author: stored.get(line.commit ?? '')?.commit.author ?? null }),
    );
}
