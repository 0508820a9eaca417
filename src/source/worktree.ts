import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { UnavailableError } from '../model/errors.js';
import { complaint, gitOutput, records, runGit } from './git.js';

/** What Git knows of a working tree and its submodules. */
export interface Worktree {
  /** The commit that `uncommitted` is measured against; null before the first. */
  readonly head: string | null;
  readonly branch: string | null;
  readonly files: Set<string>;
  readonly uncommitted: Set<string>;
  readonly links: Set<string>;
  /** Files of a sparse checkout, and submodules, that are in the commit but were never put on disk. */
  readonly notCheckedOut: Set<string>;
}

const STATUS = ['status', '--porcelain=v2', '-z', '--branch', '--no-ahead-behind', '--no-renames'];

/** How many fields come before the path in each kind of status record. */
const FIELDS: Readonly<Record<string, number>> = { '1': 8, u: 10, '?': 1 };

export async function readWorktree(cwd: string): Promise<Worktree> {
  const [status, index] = await Promise.all([
    runGit([...STATUS, '--untracked-files=all', '--ignore-submodules=dirty'], { cwd }),
    gitOutput(['ls-files', '-z', '--stage', '-t'], { cwd }),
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
    notCheckedOut: new Set(),
  };
  const submodules = addIndex(tree, cwd, records(index));
  addChanges(tree, lines);
  await Promise.all([...submodules].map((path) => addSubmodule(tree, cwd, path)));
  return tree;
}

/** Returns the submodules. */
function addIndex(tree: Worktree, cwd: string, entries: readonly string[]): Set<string> {
  const submodules = new Set<string>();
  for (const entry of entries) {
    const path = entry.slice(entry.indexOf('\t') + 1);
    if (entry.startsWith('160000', 2)) submodules.add(path);
    else tree.files.add(path);
    if (entry.startsWith('120000', 2)) tree.links.add(path);
    if (entry.startsWith('S') && !existsSync(join(cwd, path))) tree.notCheckedOut.add(path);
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
  if (!existsSync(join(cwd, folder, '.git'))) {
    tree.notCheckedOut.add(folder);
    return;
  }
  const inner = await readWorktree(join(cwd, folder));
  if (tree.uncommitted.has(folder)) for (const path of inner.files) inner.uncommitted.add(path);
  for (const set of ['files', 'uncommitted', 'links', 'notCheckedOut'] as const) {
    for (const path of inner[set]) tree[set].add(`${folder}/${path}`);
  }
}
