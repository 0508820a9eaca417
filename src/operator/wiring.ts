/** Makes the parts of a pass from the settings. The commands and the operator share it. */
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { secretFrom } from '../config/secrets.js';
import {
  actorOf,
  choiceOption,
  countOption,
  nomadSettings,
  placementDefaults,
  type Settings,
} from '../config/settings.js';
import { createConsulReader } from '../levant/consul.js';
import { DroverError, describeError } from '../model/errors.js';
import type { Snapshot } from '../model/snapshot.js';
import { createParser } from '../nomad/parse.js';
import { Cluster } from '../reconcile/cluster.js';
import type { ReconcileOptions } from '../reconcile/options.js';
import { Surveyor } from '../reconcile/survey.js';
import { Renderer } from '../render/renderer.js';
import type { Forge } from '../report/forges/forge.js';

export interface Source {
  /** Null for a clone. */
  readonly folder: string | null;
  /** Reads the folder, or fetches the branch. */
  snapshot(signal?: AbortSignal): Promise<Snapshot>;
  /** Read no snapshot after this. */
  close(): Promise<void>;
}

export function openCluster(settings: Settings): Cluster {
  return new Cluster({ nomad: nomadSettings(settings), ...placementDefaults(settings) });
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

export function createRenderer({ options, env }: Settings, cluster: Cluster): Renderer {
  return new Renderer({
    parse: createParser(cluster.nomad),
    consul: createConsulReader(env),
    env,
    vars: Object.fromEntries((options.var ?? []).map(splitVariable)),
    varFiles: (options['var-file'] ?? []).map((path) => ({ path, bytes: readVarFile(path) })),
    allowEnv: options['allow-env'] ?? [],
    allowConsul: options['allow-consul'] ?? [],
    showSecrets: options['show-secrets'] ?? false,
  });
}

function splitVariable(text: string): [string, string] {
  const at = text.indexOf('=');
  // The text is not quoted: it may be a value that lost its name.
  if (at < 1) throw new DroverError('a --var has no name', 'Write it as --var name=value.');
  return [text.slice(0, at).trim(), text.slice(at + 1)];
}

function readVarFile(path: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new DroverError(`cannot read a --var-file: ${describeError(error)}`, 'Check the path.');
  }
}

/** `explain`: look closely at every job that is not plainly as recorded, to have its changes to show. */
export function createSurveyor(settings: Settings, cluster: Cluster, { explain }: { explain: boolean }): Surveyor {
  const { options } = settings;
  return new Surveyor(cluster, createRenderer(settings, cluster), {
    explain,
    only: options.only ?? [],
    force: options.force ?? false,
    adopt: options.adopt ?? false,
    resetVars: options['reset-vars'] ?? false,
    showSecrets: options['show-secrets'] ?? false,
    allowEmpty: options['allow-mass-prune'] ?? false,
  });
}

/** For one pass. The operator sets `continuous`. */
export function reconcileOptions(settings: Settings): ReconcileOptions {
  const { options } = settings;
  return {
    continuous: false,
    dryRun: false,
    ignoreWindows: options['ignore-windows'] ?? false,
    allowMassPrune: options['allow-mass-prune'] ?? false,
    waitForPromotion: options['wait-for-promotion'] ?? false,
    concurrency: countOption('concurrency', options.concurrency) ?? null,
    actor: actorOf(settings),
  };
}

export async function forgeFor(
  { options, file, env }: Settings,
  snapshot: Snapshot,
  warn: (message: string) => void,
): Promise<Forge | null> {
  const { openForge } = await import('../report/forges/detect.js');
  return openForge({
    kind: choiceOption('forge', options.forge, ['github', 'gitlab', 'gitea', 'bitbucket', 'notes'] as const) ?? null,
    url: options['forge-url'] ?? null,
    repo: options['forge-repo'] ?? null,
    token: secretFrom(env, 'DROVER_FORGE_TOKEN', file.forge_token_file),
    env,
    remoteUrl: snapshot.remoteUrl,
    gitDir: snapshot.gitDir,
    warn,
  });
}
