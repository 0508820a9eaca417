import { watch } from 'chokidar';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { gitOutput, records } from './git.js';
import { locateFolder } from './locate.js';

/** A burst is over after this much quiet, or this long after it began. */
const QUIET = 100;
const LONGEST_BURST = 2000;

/** What changes in Git's own folder when HEAD comes to name another commit, and the folders on the way there. */
const MOVES_HEAD = /^(|HEAD|packed-refs|refs|refs\/heads(\/.*)?|reftable(\/tables\.list)?)(?<!\.lock)$/;

/**
 * Calls `onChange` after each burst of changes anywhere in the repository that holds `dir`, a new commit included.
 * Resolves, to a function that stops it, once changes are being seen. It is only a prompt: file systems lose events,
 * and folders that Git ignores at the start are not watched, so callers still look at an interval.
 */
export async function watchFolder(dir: string, onChange: () => void): Promise<() => Promise<void>> {
  const { top, path, inGit } = locateFolder(dir);
  const [gitDirs, ignored] = inGit
    ? await Promise.all([findGitDirs(top), findIgnored(top, path)])
    : [[], new Set<string>()];
  const isNoise = (absolute: string): boolean => {
    const inGitDirs = gitDirs.flatMap((gitDir) => below(gitDir, absolute) ?? []);
    if (inGitDirs.length > 0) return !inGitDirs.some((name) => MOVES_HEAD.test(name) || name === 'worktrees');
    const name = below(top, absolute) ?? '';
    return ignored.has(name) || /(^|\/)\.git(\/|$)/.test(name);
  };
  const burst = debounce(onChange);
  const watcher = watch([top, ...gitDirs], {
    ignoreInitial: true,
    followSymlinks: false,
    ignorePermissionErrors: true,
    ignored: isNoise,
  });
  // An error, such as the system's limit on watches, may have hidden a change.
  watcher.on('all', burst.note).on('error', burst.note);
  await new Promise<void>((ready) => watcher.once('ready', ready));
  return () => {
    burst.cancel();
    return watcher.close();
  };
}

/** A linked worktree keeps its HEAD in one folder, and the branches in another. */
async function findGitDirs(cwd: string): Promise<string[]> {
  const output = await gitOutput(['rev-parse', '--git-dir', '--git-common-dir'], { cwd });
  return [
    ...new Set(
      output
        .toString()
        .trimEnd()
        .split('\n')
        .map((line) => resolve(cwd, line)),
    ),
  ];
}

/** Ignored folders (node_modules, a cache) can be far larger than the rest. The folder of jobs is watched regardless. */
async function findIgnored(cwd: string, folder: string): Promise<Set<string>> {
  const output = await gitOutput(
    ['status', '--porcelain', '-z', '--no-renames', '--ignored=matching', '--untracked-files=normal'],
    { cwd },
  );
  const folders = records(output).flatMap((record) => /^!! (.*)\/$/s.exec(record)?.[1] ?? []);
  return new Set(folders.filter((path) => !`${folder}/`.startsWith(`${path}/`)));
}

function below(parent: string, path: string): string | undefined {
  const rest = relative(parent, path).replaceAll(sep, '/');
  return /^\.\.(\/|$)/.test(rest) || isAbsolute(rest) ? undefined : rest;
}

function debounce(action: () => void): { note: () => void; cancel: () => void } {
  let timer: NodeJS.Timeout | undefined;
  let began: number | undefined;
  return {
    note: () => {
      began ??= performance.now();
      clearTimeout(timer);
      const fire = (): void => {
        began = undefined;
        action();
      };
      timer = setTimeout(fire, Math.max(0, Math.min(QUIET, began + LONGEST_BURST - performance.now())));
    },
    cancel: () => clearTimeout(timer),
  };
}
