import type { Snapshot } from '../model/snapshot.js';

/** An earlier commit of the clone that `tip` came from; null if the clone does not have it. */
export async function recall(tip: Snapshot, sha: string): Promise<Snapshot | null> {
  const earlier = await tip.at?.(sha);
  return earlier ? { ...earlier, history: tip.history?.at(sha) } : null;
}
