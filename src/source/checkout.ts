import { describeError, DroverError, MissingContentError, UnavailableError } from '../model/errors.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Disk } from './disk.js';
import { complaint, runGit } from './git.js';
import { addHiddenEdits, noteIfEdited } from './hidden-edits.js';
import { readCommit, readRoot } from './history.js';
import { readOrigin } from './origin.js';
import { readWorktree, type Absence, type Worktree } from './worktree.js';

/** The working tree at `disk`, with `path` as the folder of jobs. */
export async function openCheckout(disk: Disk, path: string): Promise<Snapshot> {
  const cwd = disk.top;
  const openedAt = Date.now();
  const opened = inspect(cwd);
  const details = Promise.all([
    readWorktree(cwd),
    readCommit({ cwd }, 'HEAD'),
    readRoot({ cwd }, 'HEAD'),
    readOrigin(cwd),
  ]);
  // All of them run side by side, but the first explains a failure best.
  await Promise.allSettled([opened, details]);
  const { shallow } = await opened;
  const [tree, headCommit, root, remote] = await details;
  const commit = (headCommit?.sha ?? null) === tree.head ? headCommit : await readCommit({ cwd }, tree.head ?? 'HEAD');
  const generated = await addIgnoredFolder(tree, disk, path);
  addHiddenEdits(tree, disk);
  addChangesBehindLinks(tree, disk);
  return {
    source: { root: shallow ? null : root, origin: remote?.origin ?? null, path },
    commit,
    branch: tree.branch,
    remoteUrl: remote?.url ?? null,
    gitDir: cwd,
    isTip: false,
    files: [...tree.files].sort(),
    realPath: (path) => disk.resolve(path),
    uncommitted: tree.uncommitted,
    ignores: (file) => {
      if (disk.stamp(file)?.startsWith('refused:') !== false) return false;
      const real = disk.resolve(file);
      return generated.has(real) || !tree.files.has(real);
    },
    ...contentOf(tree, disk, openedAt),
  };
}

function contentOf(
  tree: Worktree,
  disk: Disk,
  openedAt: number,
): Pick<Snapshot, 'missingSubmodules' | 'whyMissing' | 'stamp' | 'peek' | 'read'> {
  return {
    missingSubmodules: [...tree.notCheckedOut].flatMap(([path, why]) => (why.endsWith('submodule') ? [path] : [])),
    whyMissing: (path) => describeError(explain(path, tree.notCheckedOut.get(path) ?? 'submodule')).replace(/^t/, 'T'),
    stamp: (file) => {
      const stamp = disk.stamp(file);
      if (stamp?.startsWith('refused:')) return stamp;
      if (absenceAt(tree, disk, file)) return 'not checked out';
      // A file is compared with Git's again when either of the two has changed.
      return stamp && `${stamp}:${tree.blobs.get(file) ?? tree.blobs.get(disk.resolve(file))}`;
    },
    peek: (file) => disk.peek(file),
    read: async (file) => {
      const absent = absenceAt(tree, disk, file);
      if (absent) throw new MissingContentError({ file }, absent.message, absent.hint);
      const bytes = disk.read(file);
      if (!bytes) return undefined;
      // Git's verdict is from before this read.
      if (disk.writtenAfter(file, openedAt)) tree.uncommitted.add(file);
      noteIfEdited(tree, disk, { path: file, bytes });
      return bytes;
    },
  };
}

async function inspect(cwd: string): Promise<{ shallow: boolean }> {
  const result = await runGit(['rev-parse', '--is-shallow-repository', '--show-cdup'], { cwd });
  if (/dubious ownership|unsafe repository/.test(result.stderr)) {
    throw new DroverError(
      `Git refuses the checkout at ${cwd}, because it belongs to another user ("dubious ownership")`,
      `If you trust it, run: git config --global --add safe.directory '${cwd.replaceAll("'", "'\\''")}'`,
    );
  }
  // Git passes over a damaged .git in silence if there is another repository further up.
  const [shallow, wayUp] = result.stdout.toString().split('\n');
  if (result.code === 0 && wayUp === '') return { shallow: shallow === 'true' };
  const reason = result.code === 0 ? 'its .git is not a repository' : complaint(result);
  throw new UnavailableError(`Git cannot open the checkout at ${cwd}: ${reason}`, 'Repair it, or clone it again.');
}

/** A folder that was asked for by name is read even if Git ignores it, as it does generated jobs. Gives its files. */
async function addIgnoredFolder(tree: Worktree, disk: Disk, folder: string): Promise<ReadonlySet<string>> {
  if (folder === '' || [...tree.files].some((file) => file.startsWith(`${folder}/`))) return new Set();
  if ((await runGit(['check-ignore', '--', `./${folder}`], { cwd: disk.top })).code !== 0) return new Set();
  const files = new Set(disk.walk(folder));
  for (const file of files) {
    tree.files.add(file);
    tree.uncommitted.add(file);
  }
  return files;
}

/** A changed file has changed under every name that leads to it. */
function addChangesBehindLinks({ links, uncommitted }: Worktree, disk: Disk): void {
  const changed = [...uncommitted];
  if (changed.length === 0) return;
  for (const link of links) {
    if (disk.stamp(link)?.startsWith('refused:')) continue;
    const target = disk.resolve(link);
    for (const file of changed) {
      if (file === target || file.startsWith(`${target}/`)) uncommitted.add(link + file.slice(target.length));
    }
  }
}

/** Why `file`, or a folder on the way to it, is not on disk as the commit has it; undefined if it is. */
function absenceAt({ notCheckedOut }: Worktree, disk: Disk, file: string): DroverError | undefined {
  if (notCheckedOut.size === 0) return undefined;
  const steps = disk.resolve(file).split('/');
  for (let count = 1; count <= steps.length; count++) {
    const path = steps.slice(0, count).join('/');
    const absence = notCheckedOut.get(path);
    if (absence) return explain(path, absence);
  }
  return undefined;
}

function explain(path: string, absence: Absence): DroverError {
  const [problem, hint] = {
    sparse: ['this part of the repository is not checked out', 'Add it with "git sparse-checkout add", or use --repo.'],
    link: [`the symbolic link ${path} is not checked out as a link`, 'Clone with core.symlinks=true, or use --repo.'],
    submodule: [`the submodule ${path} is not checked out`, 'Run "git submodule update --init --recursive".'],
    'outdated submodule': [
      `the submodule ${path} is behind the commit that this repository names for it`,
      'Run "git submodule update --recursive", or "git add" it if going back is meant.',
    ],
    'damaged submodule': [
      `Git cannot open the submodule ${path}`,
      'Run "git status" in it to see why, or clone again.',
    ],
  }[absence] as [string, string];
  return new DroverError(problem, hint);
}
