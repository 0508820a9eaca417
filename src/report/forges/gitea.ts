import { ForgeApi, repoPath } from './api.js';
import { upsertComment } from './comments.js';
import type { Forge } from './forge.js';
import { issueThread, postStatus } from './github-style.js';
import type { ForgeTarget } from './target.js';

/** Gitea has no limit of its own. This one keeps the page usable. */
const COMMENT_LIMIT = 200_000;

/** Gitea and Forgejo. */
export function openGitea(target: ForgeTarget, token: () => string | undefined): Forge {
  const label = `Gitea (${target.repo})`;
  const repo = `/repos/${repoPath(target.repo)}`;
  const api = new ForgeApi({
    label,
    base: target.api,
    token,
    authorization: (secret) => `token ${secret}`,
    accessHint:
      "Check the repository's name, and give the token the scope write:repository (and write:issue for comments).",
    // Gitea answers 500 for a commit or a pull request that it does not have.
    classify: ({ status, text }) => (status === 500 && /does not exist/.test(text) ? 'refused' : undefined),
  });
  return {
    label,
    commentLimit: COMMENT_LIMIT,
    postStatus: (status, signal) => postStatus(api, repo, status, signal),
    upsertComment: (pullRequest, marker, body) =>
      upsertComment(issueThread(api, repo, pullRequest), marker, body, COMMENT_LIMIT),
    check: async () => void (await api.call('GET', repo)),
  };
}
