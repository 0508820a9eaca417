/** Opens the forge that the settings name, or that a snapshot came from. */
import { secretFrom } from '../config/secrets.js';
import { choiceOption, type Settings } from '../config/settings.js';
import type { Snapshot } from '../model/snapshot.js';
import type { ForgeSettings } from '../report/forges/detect.js';
import type { Forge } from '../report/forges/forge.js';

const NO_APP = {
  DROVER_GITHUB_APP_ID: undefined,
  DROVER_GITHUB_APP_KEY: undefined,
  DROVER_GITHUB_APP_KEY_FILE: undefined,
};

export async function forgeFor(
  settings: Settings,
  { remoteUrl, gitDir }: Snapshot,
  warn: (message: string) => void,
): Promise<Forge | null> {
  const { openForge } = await import('../report/forges/detect.js');
  return openForge({ ...(await forgeSettings(settings, remoteUrl, warn)), gitDir, warn });
}

/** With only the credentials that were given for the forge of `remoteUrl`. `warn` is told of the others. */
export async function forgeSettings(
  given: Settings,
  remoteUrl: string | null,
  warn: (message: string) => void,
): Promise<Omit<ForgeSettings, 'gitDir'>> {
  const { options, file, source } = given;
  const own = file.sources?.find(({ name }) => name === source?.name);
  let env = (own?.forge_token_env ?? own?.forge_token_file) === undefined ? given.env : { ...given.env, ...NO_APP };
  let token = secretFrom(env, 'DROVER_FORGE_TOKEN', file.forge_token_file);
  if (source) {
    const { FORGE_TOKEN, GITHUB_APP, whyWithheld } = await import('./token-hosts.js');
    const appProblem = await whyWithheld(GITHUB_APP, { ...given, env }, remoteUrl);
    if (appProblem) env = { ...env, ...NO_APP };
    const problem = appProblem ?? (await whyWithheld(FORGE_TOKEN, { ...given, env }, remoteUrl));
    if (problem) {
      warn(problem);
      token = () => undefined;
    }
  }
  return {
    kind: choiceOption('forge', options.forge, ['github', 'gitlab', 'gitea', 'bitbucket', 'notes'] as const) ?? null,
    url: options['forge-url'] ?? null,
    repo: options['forge-repo'] ?? null,
    token,
    env,
    remoteUrl,
  };
}
