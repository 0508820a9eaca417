import type { Snapshot } from '../model/snapshot.js';
import { BareRepository } from '../source/bare.js';
import { BlobReader } from '../source/blobs.js';
import { compareCommits, readCommit } from '../source/history.js';
import { readTree } from '../source/tree.js';

/** An earlier commit of the clone that `tip` came from; null if the clone does not have it. */
export async function recall(tip: Snapshot, sha: string): Promise<Snapshot | null> {
  // The SHA comes from the ledger, and becomes an argument of Git's.
  if (tip.gitDir === null || !/^[0-9a-f]{40,64}$/.test(sha)) return null;
  const { options } = new BareRepository(tip.gitDir);
  const commit = await readCommit(options, sha);
  if (!commit) return null;
  const tree = await readTree(options, sha, new BlobReader(options, () => undefined));
  return { ...tip, ...tree, commit, isTip: false, compareWith: (other) => compareCommits(options, sha, other) };
}
