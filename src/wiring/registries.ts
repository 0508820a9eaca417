/** Opens the pack registries that the settings allow. */
import { compileGlobs } from '../config/glob.js';
import type { Settings } from '../config/settings.js';
import { Registries } from '../source/registries.js';
import { parseRemote } from '../source/remote.js';
import { gitTokenFor } from './git-token.js';
import { cacheDirOf } from './source.js';

/** Renderers come and go, and share what has been fetched. */
const opened = new WeakMap<Settings, Promise<Registries>>();

export function registriesFor(settings: Settings): Promise<Registries> {
  const registries = opened.get(settings) ?? create(settings);
  opened.set(settings, registries);
  return registries;
}

/** An address matches with or without `.git` at its end. */
export function registryMatcher(globs: readonly string[]): (url: string) => boolean {
  const bare = (text: string): string => text.replace(/(\.git)?\/*$/, '');
  const patterns = globs.map(bare);
  const compiled = compileGlobs(patterns);
  return (url) => patterns.includes(bare(url)) || compiled.matches(bare(url));
}

async function create(settings: Settings): Promise<Registries> {
  const { options } = settings;
  const { repo } = options;
  const registries = new Registries({
    cacheDir: cacheDirOf(settings),
    allows: registryMatcher(options['allow-registry'] ?? []),
    home: (repo !== undefined && parseRemote(repo, process.cwd())) || null,
    token: repo === undefined ? undefined : await gitTokenFor(settings, repo),
    sshKeyFile: options['ssh-key'],
    knownHostsFile: options['known-hosts'],
  });
  // A job can be rendered at any time until then.
  process.setMaxListeners(process.getMaxListeners() + 1).once('exit', () => registries.close());
  return registries;
}
