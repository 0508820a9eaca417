import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { gitOutput, runGit, type GitOptions } from './git.js';

/** Where the fetched commit is kept. Its log keeps commits that were force-pushed away readable for a day. */
export const TIP = 'refs/drover/tip';

/** Each fetch adds a pack, and this many are merged into one. */
const MAX_PACKS = 20;

const SETTINGS = [
  ['core.logAllRefUpdates', 'always'],
  ['core.hooksPath', '/dev/null'],
  ['fetch.unpackLimit', '1'],
  ['gc.auto', '0'],
  ['maintenance.auto', 'false'],
  ['gc.bigPackThreshold', '64m'],
  ['gc.reflogExpire', '1.day.ago'],
  ['gc.reflogExpireUnreachable', '1.day.ago'],
  ['gc.pruneExpire', '1.hour.ago'],
  ['pack.threads', '1'],
  ['pack.windowMemory', '32m'],
] as const;

/** A bare repository that nothing else writes to. */
export class BareRepository {
  /** GIT_DIR keeps Git from passing over a damaged repository to one in a folder above it. */
  readonly options: GitOptions;

  constructor(readonly dir: string) {
    this.options = { cwd: dirname(dir), env: { GIT_DIR: dir }, config: SETTINGS };
  }

  get exists(): boolean {
    return existsSync(join(this.dir, 'HEAD'));
  }

  get isShallow(): boolean {
    return existsSync(join(this.dir, 'shallow'));
  }

  /** Starts it afresh. `url` must hold no credentials. */
  async create(url: string): Promise<void> {
    await this.remove();
    await mkdir(this.dir, { recursive: true, mode: 0o700 });
    await gitOutput(['init', '--bare', '--initial-branch=main'], this.options);
    await gitOutput(['config', '--', 'remote.origin.url', url], this.options);
  }

  async remove(): Promise<void> {
    await rm(this.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  async replaceWith(other: BareRepository): Promise<void> {
    await this.remove();
    await rename(other.dir, this.dir);
  }

  /** Call it while no Git command is writing: any lock then was left by one that was killed. */
  async clearLocks(): Promise<void> {
    const locks = [TIP, `logs/${TIP}`, 'packed-refs', 'shallow', 'objects/info/commit-graph'].map(
      (name) => `${name}.lock`,
    );
    await Promise.all([...locks, 'gc.pid', 'gc.pid.lock'].map((name) => rm(join(this.dir, name), { force: true })));
  }

  /** Merges the packs once there are many. False if that showed the repository to be damaged. */
  async compact(signal: AbortSignal): Promise<boolean> {
    const names = await readdir(join(this.dir, 'objects', 'pack'));
    if (names.filter((name) => name.endsWith('.pack')).length < MAX_PACKS) return true;
    return (await runGit(['gc', '--quiet'], { ...this.options, signal })).code === 0;
  }
}
