/** What an operator does when a region's ledger has gone back in time. */
import type { Cluster } from '../cluster/cluster.js';
import { RESTORED, resumeCommand } from '../model/control.js';

/** Suspends each such region for every process, and gives what people should be told. What fails is left for the next call. */
export async function suspendRestored(cluster: Cluster, { dryRun }: { dryRun: boolean }): Promise<string[]> {
  const notices = cluster.knownLedgers().map(async (ledger) => {
    const { region } = ledger.store;
    if (dryRun) ledger.store.lostSince = null;
    if (!(await ledger.noteRestore().catch(() => false))) return [];
    const next = `See what "drover plan" would deploy again, and then run ${resumeCommand({ job: null }, region)}`;
    return [`region ${region} is suspended: ${RESTORED}. ${next}`];
  });
  return (await Promise.all(notices)).flat();
}
