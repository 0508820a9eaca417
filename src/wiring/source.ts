/** Opens the folder or the repository that the settings name. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Settings } from '../config/settings.js';
import { DroverError } from '../model/errors.js';
import { MASK } from '../model/secrets.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Origin, OriginOptions } from '../source/origin.js';

export interface Source {
  /** Null for a clone. */
  readonly folder: string | null;
  /** Reads the folder, or fetches the branch. */
  snapshot(expected?: 'news'): Promise<Snapshot>;
  /** What the clone had when it was last fetched, by any process. It needs no network. Null for a folder. */
  cached(): Promise<Snapshot | null>;
  /** Read no snapshot after this. */
  close(): Promise<void>;
}

export function cacheDirOf({ options, env }: Settings): string {
  return options['cache-dir'] ?? join(env['XDG_CACHE_HOME'] || join(homedir(), '.cache'), 'drover');
}

/** `dir` beats a `repo` from the environment or the settings file. */
export async function openSource(settings: Settings, given: string | undefined): Promise<Source> {
  const { options, flags, file, source } = settings;
  const dir = given ?? (flags.repo === undefined ? source?.dir : undefined);
  const cacheDir = cacheDirOf(settings);
  if (file.sources?.length && !source && (dir ?? flags.repo) === undefined) {
    const names = file.sources.map(({ name }) => name).join(', ');
    throw new DroverError('the settings have [[sources]], and none was chosen', `Add --source with one of: ${names}.`);
  }
  if (dir !== undefined && flags.repo !== undefined) {
    throw new DroverError('both DIR and --repo were given', 'With --repo, name the folder by --path.');
  }
  // It is not quoted, since it may be the rest of a value.
  if (given !== undefined && flags.var?.length && !existsSync(given))
    throw new DroverError(`the folder ${MASK} does not exist`, 'If it is part of a --var, put that in quotes.');
  if (dir !== undefined || options.repo === undefined) {
    const stray = (['ref', 'path'] as const).find((name) => flags[name] !== undefined);
    if (stray)
      throw new DroverError(`--${stray} goes with --repo`, 'Add --repo URL, or give a folder of this checkout.');
    const { openFolder } = await import('../source/folder.js');
    const folder = {
      folder: dir ?? '.',
      snapshot: () => openFolder(dir ?? '.'),
      cached: () => Promise.resolve(null),
      close: () => Promise.resolve(),
    };
    return withHistory(folder, { url: null, cacheDir }, null);
  }
  const [{ Clone }, { gitTokenFor }] = await Promise.all([import('../source/clone.js'), import('./git-token.js')]);
  const origin = {
    url: options.repo,
    cacheDir,
    token: await gitTokenFor(settings, options.repo),
    sshKeyFile: options['ssh-key'],
    knownHostsFile: options['known-hosts'],
  };
  const { ref = 'HEAD' } = options;
  const clone = new Clone({ ...origin, ref: options.ref ?? null, path: options.path ?? '' });
  const followed = ref === 'HEAD' || ref.startsWith('refs/') ? ref : `refs/heads/${ref}`;
  return withHistory(
    {
      folder: null,
      snapshot: (expected) => clone.fetch(undefined, expected),
      cached: () => clone.cached(followed),
      close: () => clone.close(),
    },
    origin,
    followed,
  );
}

/** Gives each snapshot its history. What has been found out about a commit is kept while it is the source's latest. */
function withHistory(source: Source, options: Omit<OriginOptions, 'local'>, followed: string | null): Source {
  let origin: Origin | undefined;
  let latest: { readonly bare: Snapshot; readonly snapshot: Snapshot } | undefined;
  const complete = async (bare: Snapshot): Promise<Snapshot> => {
    const { commit, gitDir, branch } = bare;
    if (!commit || gitDir === null) return bare;
    if (bare === latest?.bare) return latest.snapshot;
    const [{ GitHistory }, { Origin }] = await Promise.all([
      import('../source/ancestry.js'),
      import('../source/origin.js'),
    ]);
    // GIT_DIR keeps Git from passing over a damaged clone to a repository in a folder above it.
    origin ??= new Origin({ ...options, local: { cwd: gitDir, env: followed === null ? {} : { GIT_DIR: gitDir } } });
    const isSame = latest?.bare.commit?.sha === commit.sha && latest.bare.branch === branch;
    const history =
      (isSame ? latest?.snapshot.history : undefined) ?? new GitHistory(origin, commit.sha, { branch, followed });
    latest = { bare, snapshot: { ...bare, history } };
    return latest.snapshot;
  };
  return {
    folder: source.folder,
    snapshot: (expected) => source.snapshot(expected).then(complete),
    cached: () => source.cached().then((bare) => bare && complete(bare)),
    close: async () => void (await Promise.all([source.close(), origin?.close()])),
  };
}
