import type { Snapshot } from './snapshot.js';

/**
 * How one commit stands to another.
 *
 * - `absent`: it does not descend from the other, which neither this clone nor its origin has.
 * - `unknown`: this clone lacks the history to tell, and its origin could not be asked.
 */
export type Ancestry = 'same' | 'newer' | 'older' | 'diverged' | 'absent' | 'unknown';

/** What the origin says at this moment. A repository without one speaks for itself. */
export interface Branches {
  readonly names: readonly string[];
  /** The commit is the tip of the ref that Drover follows or, in a checkout, of any branch. */
  readonly isTip: boolean;
  /** The commit's branch is the default one. */
  readonly isDefault: boolean;
}

/** What came before one commit. What a clone lacks is asked of its origin; a method throws if that fails. */
export interface History {
  readonly sha: string;
  /** Its latest ancestors, as far as this clone knows them. A shallow clone still knows the parents. */
  ancestors(): Promise<readonly string[]>;
  /** Does not throw. */
  compareWith(sha: string): Promise<Ancestry>;
  /** Null if the origin cannot be asked. */
  branches(): Promise<Branches | null>;
  /** The names of the branches that contain `sha`. */
  branchesWith(sha: string): Promise<readonly string[]>;
  /** The history of another commit of the same repository. */
  at(sha: string): History;
  /** The paths that were added, edited or deleted since an ancestor. A submodule is one path. */
  changesSince(sha: string): Promise<ReadonlySet<string>>;
  /** The last commit that changed `file`, and its first parent; null if there is no such pair. */
  lastChangeTo(file: string): Promise<{ readonly sha: string; readonly parent: string } | null>;
  /** Undefined if that commit has no such file. */
  fileAt(sha: string, file: string): Promise<Uint8Array | undefined>;
  /** `snapshot`, which is of this commit, with the changes that merging it with `sha` would bring. */
  mergedWith(sha: string, snapshot: Snapshot): Promise<Snapshot>;
}
