import type { Snapshot } from '../model/snapshot.js';

/** An earlier commit of the clone that `tip` came from; null if the clone does not have it. */
export async function recall(tip: Snapshot, sha: string): Promise<Snapshot | null> {
  return (await tip.at?.(sha)) ?? null;
}
