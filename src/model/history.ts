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
