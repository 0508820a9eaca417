/** Which of two commits of one source is to run. Ancestry and the origin's branches decide that, and no clock does. */
import type { SyncedCommit } from '../model/head.js';
import type { Ancestry, Branches } from '../model/history.js';

/**
 * - `ahead`: it may deploy and prune.
 * - `unproved`: it may deploy, but it may also be the older one, so it prunes nothing.
 * - `older`, `aside`: it writes nothing. `aside` is on another line of history, and is the tip of no branch.
 */
export type Precedence = 'ahead' | 'unproved' | 'older' | 'aside';

export interface Candidate {
  readonly ancestry: Ancestry;
  readonly branch: string | null;
  /** It was fetched as the tip of the ref that Drover follows. */
  readonly followed: boolean;
}

/** Undefined where the origin has to be asked for its branches. */
export function precedenceByAncestry({ ancestry, followed }: Candidate): Precedence | undefined {
  if (ancestry === 'same' || ancestry === 'newer') return 'ahead';
  if (followed) return undefined;
  return ancestry === 'older' ? 'older' : ancestry === 'unknown' ? 'unproved' : undefined;
}

/** `branches` must have been asked for after `synced` was read, or a newer tip could have come in between. */
export function precedenceByBranches(
  candidate: Candidate,
  synced: SyncedCommit,
  branches: Branches | null,
): Precedence {
  const { ancestry, branch, followed } = candidate;
  if (branches === null) return followed ? 'older' : 'unproved';
  if (!branches.isTip) return ancestry === 'older' || followed ? 'older' : 'aside';
  if (ancestry === 'unknown') return 'unproved';
  // An ancestor is the newer word only if its branch was reset to it, or the branch of the later commit is gone.
  const isElsewhere = synced.branch !== undefined && synced.branch !== branch && branches.names.includes(synced.branch);
  return ancestry === 'older' && (isElsewhere || synced.unpushed) ? 'older' : 'ahead';
}
