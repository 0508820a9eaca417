/** Chooses the token with which `--repo` is fetched. */
import { secretFrom } from '../config/secrets.js';
import type { Settings } from '../config/settings.js';
import type { Credentials } from '../source/credentials.js';
import { parseRemote } from '../source/remote.js';
import { forgeSettings } from './forge.js';

/** `DROVER_GIT_TOKEN` if it was given for this host, or else a token of the GitHub App's. */
export async function gitTokenFor(settings: Settings, repo: string): Promise<Credentials['token']> {
  const token = secretFrom(settings.env, 'DROVER_GIT_TOKEN', settings.file.git_token_file);
  const rules = settings.source && (await import('./token-hosts.js'));
  const usable = (await rules?.whyWithheld(rules.GIT_TOKEN, settings, repo)) ? undefined : token;
  if (usable?.() !== undefined || !settings.env.DROVER_GITHUB_APP_ID) return usable;
  return (await appTokenFor(settings, repo)) ?? usable;
}

async function appTokenFor(settings: Settings, repo: string): Promise<Credentials['token']> {
  const home = parseRemote(repo, '/');
  if (home?.transport !== 'http' || home.username !== '') return undefined;
  // A command that posts nothing takes no forge flags, and still has to know the App's server.
  const { DROVER_FORGE: forge, DROVER_FORGE_URL: url } = settings.env;
  const options = { forge: forge || undefined, 'forge-url': url || undefined, ...settings.options };
  const { kind, ...hints } = await forgeSettings({ ...settings, options }, home.url, () => undefined);
  if (kind !== null && kind !== 'github') return undefined;
  const [{ findTarget }, { fetchTokenOf }] = await Promise.all([
    import('../report/forges/target.js'),
    import('../report/forges/github-fetch-token.js'),
  ]);
  const target = findTarget({ ...hints, kind, repo: null });
  // The statuses may go to another server than the one that has the repository, and the token is good only on that.
  const server = target?.kind === 'github' && new URL(target.api).origin.replace('://api.', '://');
  if (!target || server !== new URL(home.url).origin) return undefined;
  const fetchToken = fetchTokenOf(target, hints.env);
  // It reads only this repository, so a submodule is left to Git's credential helpers.
  return (remote) => (remote.origin === home.origin ? fetchToken() : undefined);
}
