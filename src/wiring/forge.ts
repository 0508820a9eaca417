/** Opens the forge that the settings name, or that a snapshot came from. */
import { secretFrom } from '../config/secrets.js';
import { choiceOption, type Settings } from '../config/settings.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Forge } from '../report/forges/forge.js';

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
