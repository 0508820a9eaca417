/** Lets a GitHub App fetch the repository that it reports on. */
import type { Environment } from '../../model/environment.js';
import { ForgeError } from './forge.js';
import { appCredentials, GitHubApp } from './github-app.js';
import { apiOptions } from './github.js';
import type { ForgeTarget } from './server.js';

const ASK_AGAIN_AFTER = 60_000;

/**
 * Gives a token that can only read the repository. It gives none while GitHub will not, as when the App may not read
 * Contents or the API is down: a public repository, or a credential helper, must still work then.
 */
export function fetchTokenOf(target: ForgeTarget, env: Environment): () => Promise<string | undefined> {
  const credentials = appCredentials(env);
  const app = credentials && new GitHubApp(credentials, target.repo, apiOptions(target), { contents: 'read' });
  let quietUntil = 0;
  return async () => {
    if (performance.now() < quietUntil) return undefined;
    try {
      return await app?.token();
    } catch (error) {
      if (!(error instanceof ForgeError)) throw error;
      quietUntil = performance.now() + (error.details.retryAfterMs ?? ASK_AGAIN_AFTER);
      return undefined;
    }
  };
}
