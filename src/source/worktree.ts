import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UnavailableError } from '../model/errors.js';
import { complaint, gitOutput, records, runGit, type GitResult } from './git.js';

/** What Git knows of a working tree and its submodules. */
export interface Worktree {
  /** The commit that `uncommitted` is measured against; null before the first. */
  readonly head: string | null;
  readonly branch: string | null;
  readonly files: Set<string>;
  readonly uncommitted: Set<string>;
  readonly links: Set<string>;
  /** The id that the index has for each file and link. */
  readonly blobs: Map<string, string>;
  /** Paths that Git was told not to look at, by assume-unchanged or skip-worktree. */
  readonly unwatched: Set<string>;
  /** What is in the commit, but was never put on disk as it is there. */
  readonly notCheckedOut: Map<string, Absence>;
}

export type Absence = 'sparse' | 'link' | 'submodule' | 'damaged submodule' | 'outdated submodule';

/** Git's shortcuts for finding changes, which are wrong once they have missed one. */
const NO_SHORTCUTS = [
  ['core.fsmonitor', ''],
  ['core.untrackedCache', 'false'],
] as const;

const STATUS = ['status', '--porcelain=v2', '-z', '--branch', '--no-ahead-behind', '--no-renames'];

/** How many fields come before the path in each kind of status record. */
const FIELDS: Readonly<Record<string, number>> = { '1': 8, u: 10, '?': 1 };

export async function readWorktree(cwd: string): Promise<Worktree> {
  const [status, index] = await Promise.all([
    readStatus(cwd),
    gitOutput(['ls-files', '-z', '--stage', '-v'], { cwd, config: NO_SHORTCUTS }),
  ]);
  // Git only warns of a tracked file that it may not look at, and the job in it would seem deleted.
  if (status.code !== 0 || /^(?!warning: ).*: Permission denied$/m.test(status.stderr)) {
    throw new UnavailableError(`git status failed in ${cwd}: ${complaint(status)}`);
  }
  const lines = records(status.stdout);
  const header = (name: string, none: string): string | null => {
    const value = lines.find((line) => line.startsWith(`# ${name} `))?.slice(name.length + 3);
    return value === undefined || value === none ? null : value;
  };
  const tree: Worktree = {
    head: header('branch.oid', '(initial)'),
    branch: header('branch.head', '(detached)'),
    files: new Set(),
    uncommitted: new Set(),
    links: new Set(),
    blobs: new Map(),
    unwatched: new Set(),
    notCheckedOut: new Map(),
  };
  const submodules = addIndex(tree, cwd, records(index));
  addChanges(tree, lines);
  await Promise.all([...submodules].map((path) => addSubmodule(tree, cwd, path)));
  return tree;
}

/** One damaged submodule fails the whole command, unless Git is told to look at none. */
async function readStatus(cwd: string): Promise<GitResult> {
  const status = (ignored: string): Promise<GitResult> =>
    runGit([...STATUS, '--untracked-files=all', `--ignore-submodules=${ignored}`], { cwd, config: NO_SHORTCUTS });
  const result = await status('dirty');
  return result.code === 0 ? result : status('all');
}

/** Returns the submodules. */
function addIndex(tree: Worktree, cwd: string, entries: readonly string[]): Set<string> {
  const submodules = new Set<string>();
  for (const entry of entries) {
    const path = entry.slice(entry.indexOf('\t') + 1);
    if (entry.startsWith('160000', 2)) {
      submodules.add(path);
      continue;
    }
    tree.files.add(path);
    tree.blobs.set(path, entry.slice(9, entry.indexOf(' ', 9)));
    if (entry.startsWith('120000', 2)) tree.links.add(path);
    // S is skip-worktree, and a small letter is assume-unchanged.
    if (/^s/i.test(entry) && !existsSync(join(cwd, path))) tree.notCheckedOut.set(path, 'sparse');
    else if (/^[a-zS]/.test(entry)) tree.unwatched.add(path);
  }
  return submodules;
}

function addChanges(tree: Worktree, lines: readonly string[]): void {
  for (const line of lines) {
    const count = FIELDS[line.charAt(0)];
    if (count === undefined) continue;
    const fields = line.split(' ');
    const path = fields.slice(count).join(' ');
    tree.uncommitted.add(path.replace(/\/$/, ''));
    // An untracked path that ends in a slash is another repository.
    if (line.startsWith('?') && !path.endsWith('/')) tree.files.add(path);
    if (line.startsWith('1') && fields[1]?.endsWith('D')) tree.files.delete(path);
  }
}

async function addSubmodule(tree: Worktree, cwd: string, folder: string): Promise<void> {
  const inner = await readSubmodule(join(cwd, folder));
  if (typeof inner === 'string') return void tree.notCheckedOut.set(folder, inner);
  // Git's status does not say so of a submodule that is marked assume-unchanged.
  const recorded = await runGit(['rev-parse', '--verify', `${tree.head}:${folder}`], { cwd });
  if (recorded.stdout.toString().trim() !== inner.head) tree.uncommitted.add(folder);
  if (tree.uncommitted.has(folder) && (await isLeftBehind(cwd, folder, inner))) {
    return void tree.notCheckedOut.set(folder, 'outdated submodule');
  }
  if (tree.uncommitted.has(folder)) for (const path of inner.files) inner.uncommitted.add(path);
  for (const set of ['files', 'uncommitted', 'links', 'unwatched'] as const) {
    for (const path of inner[set]) tree[set].add(`${folder}/${path}`);
  }
  for (const [path, id] of inner.blobs) tree.blobs.set(`${folder}/${path}`, id);
  for (const [path, absence] of inner.notCheckedOut) tree.notCheckedOut.set(`${folder}/${path}`, absence);
}

/** A pull moves the commit that the index names for a submodule, and leaves its files as they were. That is no edit. */
async function isLeftBehind(cwd: string, folder: string, { head }: Worktree): Promise<boolean> {
  const wanted = (await runGit(['rev-parse', '--verify', `:0:${folder}`], { cwd })).stdout.toString().trim();
  if (head === null || wanted === '' || wanted === head) return false;
  // 1 is "no". A commit that the submodule has not even fetched gives an error.
  return (await runGit(['merge-base', '--is-ancestor', head, wanted], { cwd: join(cwd, folder) })).code !== 1;
}

async function readSubmodule(cwd: string): Promise<Worktree | Absence> {
  if (!existsSync(join(cwd, '.git'))) return 'submodule';
  // Git passes over a damaged .git to the repository above it.
  const { code, stdout } = await runGit(['rev-parse', '--show-cdup', '--is-inside-work-tree'], { cwd });
  if (code !== 0 || stdout.toString() !== '\ntrue\n') return 'damaged submodule';
  try {
    const inner = await readWorktree(cwd);
    // An update that was cut short leaves a repository with nothing checked out.
    const unfinished = inner.blobs.size === 0 && (inner.head === null || inner.uncommitted.size > 0);
    return unfinished ? 'submodule' : inner;
  } catch (error) {
    if (error instanceof UnavailableError) return 'damaged submodule';
    throw error;
  }
}
