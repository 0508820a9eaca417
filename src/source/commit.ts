/** The only writes that Drover makes to a person's repository: the commits of `set` and `advance`. */
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DroverError } from '../model/errors.js';
import { complaint, type GitOptions, type GitResult, runGit } from './git.js';
import { readOrigin } from './origin.js';
import { runOnRemote } from './remote-command.js';

const REMOTE_TIMEOUT = 120_000;

export class Committer {
  private readonly local: GitOptions;

  /** `top` is the checkout's top folder. */
  constructor(top: string) {
    const identity = Object.entries(process.env).filter(([name]) => /^GIT_(AUTHOR|COMMITTER)_/.test(name));
    this.local = { cwd: top, env: Object.fromEntries(identity) as Record<string, string> };
  }

  /** Commits these files as they are on disk, and nothing else that is staged. */
  async commitFiles(files: readonly string[], message: string): Promise<string> {
    await this.git(['--literal-pathspecs', 'commit', '--only', '--file=-', '--', ...files], { input: message });
    return this.git(['rev-parse', 'HEAD']);
  }

  /** The origin's tip of the branch, fetched. No ref moves, so several of these can run in one checkout. */
  async fetchTip(branch: string): Promise<string> {
    const listing = await this.remote(['ls-remote', 'origin', `refs/heads/${branch}`]);
    const [tip] = /^[\da-f]+/.exec(listing.stdout.toString()) ?? [];
    if (listing.code !== 0) throw new DroverError(`the origin cannot be asked: ${complaint(listing)}`);
    if (!tip) throw new DroverError(`the origin has no branch "${branch}"`, 'Push it first.');
    const fetched = await this.remote([
      'fetch',
      '--no-tags',
      '--no-recurse-submodules',
      '--no-write-fetch-head',
      '--no-auto-gc',
      'origin',
      tip,
    ]);
    if (fetched.code !== 0) throw new DroverError(`the origin's "${branch}" cannot be fetched: ${complaint(fetched)}`);
    return tip;
  }

  /** A commit on top of `parent` that is on no branch. The checkout and its index stay as they are. */
  async commitOn(parent: string, files: ReadonlyMap<string, Uint8Array>, message: string): Promise<string> {
    const folder = await mkdtemp(join(tmpdir(), 'drover-commit-'));
    const index = { env: { ...this.local.env, GIT_INDEX_FILE: join(folder, 'index') } };
    try {
      await this.git(['read-tree', parent], index);
      for (const [file, bytes] of files) {
        await writeFile(join(folder, 'blob'), bytes);
        const blob = await this.git(['hash-object', '-w', '--no-filters', join(folder, 'blob')]);
        const [mode = ''] = (await this.git(['--literal-pathspecs', 'ls-tree', parent, '--', file])).split(' ');
        await this.git(['update-index', '--verbose', '--cacheinfo', mode, blob, file], index);
      }
      const signs = (await this.git(['config', '--type=bool', '--default=false', 'commit.gpgSign'])) === 'true';
      const tree = await this.git(['write-tree'], index);
      return await this.git(['commit-tree', ...(signs ? ['-S'] : []), '-p', parent, tree], { input: message });
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  /** Null if it is pushed, and else what Git said. It is never forced. */
  async push(sha: string, branch: string): Promise<string | null> {
    const result = await this.remote(['push', 'origin', `${sha}:refs/heads/${branch}`]);
    const [hook] = /^remote: \S.*/m.exec(result.stderr) ?? [];
    return result.code === 0 ? null : [hook?.trim(), complaint(result)].filter(Boolean).join('; ');
  }

  async isAncestor(sha: string, of: string): Promise<boolean> {
    return (await runGit(['merge-base', '--is-ancestor', sha, of], this.local)).code === 0;
  }

  /** Returns whether the checkout could be moved forward to the commit. */
  async fastForward(sha: string): Promise<boolean> {
    return (await runGit(['merge', '--ff-only', sha], this.local)).code === 0;
  }

  private async remote(args: readonly string[]): Promise<GitResult> {
    const remote = await readOrigin(this.local.cwd);
    if (!remote) throw new DroverError('the checkout has no origin', 'Add one, or use --commit.');
    return runOnRemote(args, remote, {}, { ...this.local, timeout: REMOTE_TIMEOUT });
  }

  private async git(args: readonly string[], options: Partial<GitOptions> = {}): Promise<string> {
    const result = await runGit(args, { ...this.local, ...options });
    if (result.code === 0) return result.stdout.toString().trim();
    const isNameless = /tell me who you are|identity unknown/i.test(result.stderr);
    throw new DroverError(
      `Git cannot commit: ${complaint(result)}`,
      isNameless ? "Set Git's user.name and user.email." : undefined,
    );
  }
}
