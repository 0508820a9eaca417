import { answered, ForgeApi, repoPath, type ApiOptions } from './api.js';
import { unlessDenied, upsertComment } from './comments.js';
import type { Forge } from './forge.js';
import { GitHubApp, type AppCredentials } from './github-app.js';
import { accountId, issueThread, postStatus, readStatuses } from './github-style.js';
import type { ForgeTarget } from './server.js';
import { awaitTurnToWrite } from './write-pace.js';

const COMMENT_LIMIT = 65_536;

interface Viewer {
  readonly data?: { readonly viewer?: { readonly databaseId?: number } | null } | null;
}

export interface GitHubAccess {
  readonly token: () => string | undefined;
  /** Used instead of the token. */
  readonly app: AppCredentials | null;
}

export function apiOptions(target: ForgeTarget): Omit<ApiOptions, 'token'> {
  return {
    label: `GitHub (${target.repo})`,
    base: target.api,
    headers: { accept: 'application/vnd.github+json', 'x-github-api-version': '2022-11-28' },
    accessHint:
      'Check the repository\'s name, and grant write access to "Commit statuses" (and "Pull requests" for comments).',
  };
}

export function openGitHub(target: ForgeTarget, access: GitHubAccess): Forge {
  const repo = `/repos/${repoPath(target.repo)}`;
  const options = apiOptions(target);
  const app = access.app && new GitHubApp(access.app, target.repo, options);
  const token: ApiOptions['token'] = app ? (signal) => app.token(signal) : access.token;
  const api = new ForgeApi({ ...options, token, paceWrite: (signal) => awaitTurnToWrite(target.api, signal) });

  /** An installation token can be revoked before it expires. */
  async function renewing<T>(call: () => Promise<T>): Promise<T> {
    try {
      return await call();
    } catch (error) {
      if (!(answered(error, 401) && app?.forgetToken())) throw error;
      return call();
    }
  }

  /** `/user` is closed to installation tokens, a workflow's among them. GraphQL names their bot. */
  async function self(): Promise<string | undefined> {
    const graphql = new ForgeApi({ ...options, base: target.api.replace(/\/v3$/, ''), token });
    const answer = await graphql
      .json<Viewer>('POST', '/graphql', { query: '{viewer{databaseId}}' })
      .catch(unlessDenied);
    return answer?.data?.viewer?.databaseId?.toString() ?? accountId(api, '/user');
  }

  return {
    label: options.label,
    commentLimit: COMMENT_LIMIT,
    postStatus: (status, signal) => renewing(() => postStatus(api, repo, status, signal)),
    readStatuses(sha, signal) {
      // The combined status lists only the latest of each context.
      const path = `${repo}/commits/${encodeURIComponent(sha)}/status?per_page=100`;
      return renewing(() => readStatuses(api, path, { field: 'statuses', signal }));
    },
    upsertComment: (pullRequest, marker, body) =>
      renewing(() => upsertComment({ ...issueThread(api, repo, pullRequest), self }, marker, body, COMMENT_LIMIT)),
    check: async () => void (await renewing(() => api.call('GET', repo))),
  };
}
