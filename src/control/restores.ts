/** What is done when a region has been restored from a snapshot. */
import type { Cluster } from '../cluster/cluster.js';
import { RESTORED, resumeCommand } from '../model/control.js';
import type { Actor } from './actor.js';

/** For a restore that no operator has seen. */
export function markRestored({ cluster }: Actor, region: string): Promise<void> {
  const at = cluster.nomad.now(region);
  return cluster.ledger(region).updateControl((control) => ({ ...control, restoredAt: at, pokedAt: at }));
}

/** Suspends each such region for every process, and gives what people should be told. What fails is left for the next call. */
export async function suspendRestored(cluster: Cluster, { dryRun }: { dryRun: boolean }): Promise<string[]> {
  const notices = cluster.knownLedgers().map(async (ledger) => {
    const { region } = ledger.store;
    if (dryRun) ledger.store.lost = null;
    await ledger.noteRestore().catch(() => undefined);
    if (!ledger.takeRestoreNews()) return [];
    const next = `See what "drover plan" would deploy again, and then run ${resumeCommand({ job: null }, region)}`;
    return [`region ${region} is suspended: ${RESTORED}. ${next}`];
  });
  return (await Promise.all(notices)).flat();
}
