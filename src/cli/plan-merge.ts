/** A plan for a pull request shows what merging it would do, and not what its stale base would undo. */
import { shortSha } from '../model/identity.js';
import type { Snapshot } from '../model/snapshot.js';

export class MergePlanner {
  /** Says what was planned in place of the commit itself. */
  readonly warnings: string[] = [];

  constructor(
    private readonly snapshot: Snapshot,
    private readonly context: { readonly isPullRequest: boolean },
  ) {}

  /** The files of the merge with `synced`; null where the commit is to be planned as it is. */
  readonly merged = async (synced: string): Promise<Snapshot | null> => {
    const { history, branch } = this.snapshot;
    const { isPullRequest } = this.context;
    const ancestry = await history?.compareWith(synced);
    if (!history || !(ancestry === 'diverged' || (isPullRequest && ancestry === 'older'))) {
      if (ancestry === 'unknown' && isPullRequest) this.warnings.push(cannotMerge(synced));
      return null;
    }
    if (!isPullRequest) {
      // The default branch is what gets deployed, and a branch that was force-pushed replaces its own past.
      const others = (await history.branchesWith(synced).catch(() => [])).filter((name) => name !== branch);
      if (others.length === 0 || (await history.branches())?.isDefault) return null;
    }
    const merged = await history.mergedWith(synced, this.snapshot);
    this.warnings.push(
      `this commit is behind ${shortSha(synced)}, which was last synced, so the plan is for their merge`,
    );
    if (!isPullRequest) {
      this.warnings.push(
        `"drover sync" on this branch does not merge: it would also undo what ${shortSha(synced)} has changed`,
      );
    }
    return merged;
  };
}

function cannotMerge(synced: string): string {
  const cause = 'this clone lacks the history, and its origin cannot be asked';
  return `the plan may undo changes of ${shortSha(synced)} that a merge would keep: ${cause}`;
}
