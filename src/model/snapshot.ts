import type { Ancestry, Branches } from './history.js';
import type { SourceId } from './identity.js';

export interface Commit {
  readonly sha: string;
  /** Committer time, in epoch milliseconds. */
  readonly time: number;
  readonly subject: string;
  readonly author: string;
}

/** The files of a repository at one moment. Every path is relative to the repository, with forward slashes. */
export interface Snapshot {
  readonly source: SourceId;
  /** Null outside Git, and before the first commit. */
  readonly commit: Commit | null;
  readonly branch: string | null;
  /** The origin's URL without credentials, from which the forge is detected. */
  readonly remoteUrl: string | null;
  /** Where Git commands for this repository run; null outside Git. */
  readonly gitDir: string | null;
  /** True for the tip of a branch that was just fetched, which counts as newest even after a force-push. */
  readonly isTip: boolean;
  /** Every file in the repository that Git does not ignore, sorted. */
  readonly files: readonly string[];
  /** Paths that differ from the commit: edited, added, deleted or untracked. */
  readonly uncommitted: ReadonlySet<string>;
  /** Submodules that are not checked out or fetched. Their files are not in `files`, though nobody deleted them. */
  readonly missingSubmodules?: readonly string[];
  /** Why one of `missingSubmodules` is missing and what to do about it, in whole sentences. */
  whyMissing?(submodule: string): string;
  /**
   * Fetches those of `missingSubmodules` that are `wanted`, and the wanted ones inside them. Their files then join `files`.
   * One that cannot be had stays missing. `read` needs no such call, but a look at `files` does.
   */
  fetchSubmodules?(wanted: (submodule: string) => boolean): Promise<void>;
  /** Whether the file's content comes from one that Git ignores. Only a checkout has such files. */
  ignores?(path: string): boolean;
  /** A cheap token that changes whenever the file's content may have; undefined if there is no such file. */
  stamp(path: string): string | undefined;
  /**
   * The file's bytes, or undefined if there is no such file. Follows symbolic links inside the repository.
   * Throws a `FileError` for a path or link that leaves the repository or enters `.git`, a file past the size limit,
   * a path in a missing submodule or outside a sparse checkout, and a Git LFS file whose content cannot be had.
   */
  read(path: string): Promise<Uint8Array | undefined>;
  /** Where a path leads once symbolic links are followed. Throws as `read` does. Undefined where there are no links. */
  realPath?(path: string): string;
  /** The first bytes of a large file, where they come cheaper than all of it; else undefined. Throws as `read` does. */
  peek?(path: string): Uint8Array | undefined;
  /** Another commit of a fetched repository, with its submodules and LFS content; null if the clone lacks it. */
  at?(sha: string): Promise<Snapshot | null>;
  /** As `history.fileAt`, where that comes cheaper: it asks no origin, and what it cannot find is empty. */
  readAt?(sha: string, file: string): Promise<Uint8Array>;
  /** Undefined where there is no commit. */
  readonly history?: History;
}

/** A snapshot's files alone. */
export type FileTree = Pick<
  Snapshot,
  'files' | 'uncommitted' | 'missingSubmodules' | 'whyMissing' | 'fetchSubmodules' | 'stamp' | 'read' | 'realPath'
>;

/** The part of a snapshot that Git would supply, for files that are in no repository. */
export function outsideGit(path: string): Omit<Snapshot, 'files' | 'stamp' | 'read'> {
  return {
    source: { root: null, origin: null, path },
    commit: null,
    branch: null,
    remoteUrl: null,
    gitDir: null,
    isTip: false,
    uncommitted: new Set(),
  };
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
  /** The origin's tip of a branch; null if there is no origin, or it cannot be asked. */
  tipOf(branch: string): Promise<string | null>;
  /** The names of the branches that contain `sha`. */
  branchesWith(sha: string): Promise<readonly string[]>;
  /** Whether a remote's branch had the commit when this checkout last heard of it. It needs no network. */
  isPushed(): Promise<boolean>;
  /** The history of another commit of the same repository. */
  at(sha: string): History;
  /** The paths that were added, edited or deleted since an ancestor. A submodule is one path. */
  changesSince(sha: string): Promise<ReadonlySet<string>>;
  /** The commits that lead from `sha` to this one, oldest first and without `sha`. None if it is no ancestor. */
  commitsSince(sha: string): Promise<readonly string[]>;
  /** The last commit that changed `file`, and its first parent; null if there is no such pair. */
  lastChangeTo(file: string): Promise<{ readonly sha: string; readonly parent: string } | null>;
  /** Undefined if that commit has no such file. */
  fileAt(sha: string, file: string): Promise<Uint8Array | undefined>;
  /** `snapshot`, which is of this commit, with the changes that merging it with `sha` would bring. */
  mergedWith(sha: string, snapshot: Snapshot): Promise<Snapshot>;
  /**
   * `snapshot`, which is of this commit, with the files of `sha` in place of its own. Those that are the same are read from
   * the checkout when they are needed. With `lasting`, it does not matter what has become of the checkout by then.
   */
  filesAt(sha: string, snapshot: Snapshot, options?: { lasting: boolean }): Promise<Snapshot>;
  /** The whole id of the commit that starts so, if the clone has one. */
  resolve(start: string): Promise<string | null>;
}
