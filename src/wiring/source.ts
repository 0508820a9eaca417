/** Opens the folder or the repository that the settings name. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { secretFrom } from '../config/secrets.js';
import type { Settings } from '../config/settings.js';
import { DroverError } from '../model/errors.js';
import type { Snapshot } from '../model/snapshot.js';

export interface Source {
  /** Null for a clone. */
  readonly folder: string | null;
  /** Reads the folder, or fetches the branch. */
  snapshot(signal?: AbortSignal): Promise<Snapshot>;
  /** Read no snapshot after this. */
  close(): Promise<void>;
}

/** `dir` beats a `repo` from the environment or the settings file. */
export async function openSource(settings: Settings, given: string | undefined): Promise<Source> {
  const { options, flags, file, env, source } = settings;
  const dir = given ?? (flags.repo === undefined ? source?.dir : undefined);
  if (file.sources?.length && !source && (dir ?? flags.repo) === undefined) {
    const names = file.sources.map(({ name }) => name).join(', ');
    throw new DroverError('the settings have [[sources]], and none was chosen', `Add --source with one of: ${names}.`);
  }
  if (dir !== undefined && flags.repo !== undefined) {
    throw new DroverError('both DIR and --repo were given', 'With --repo, name the folder by --path.');
  }
  if (dir !== undefined || options.repo === undefined) {
    const stray = (['ref', 'path'] as const).find((name) => flags[name] !== undefined);
    if (stray)
      throw new DroverError(`--${stray} goes with --repo`, 'Add --repo URL, or give a folder of this checkout.');
    const { openFolder } = await import('../source/folder.js');
    return { folder: dir ?? '.', snapshot: () => openFolder(dir ?? '.'), close: () => Promise.resolve() };
  }
  const { Clone } = await import('../source/clone.js');
  const clone = new Clone({
    url: options.repo,
    ref: options.ref ?? null,
    path: options.path ?? '',
    cacheDir: options['cache-dir'] ?? join(env['XDG_CACHE_HOME'] || join(homedir(), '.cache'), 'drover'),
    token: secretFrom(env, 'DROVER_GIT_TOKEN', file.git_token_file),
    sshKeyFile: options['ssh-key'],
    knownHostsFile: options['known-hosts'],
  });
  return { folder: null, snapshot: (signal) => clone.fetch(signal), close: () => clone.close() };
}
