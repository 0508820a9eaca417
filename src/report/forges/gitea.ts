import { shortSha } from '../../model/identity.js';
import { answered, ForgeApi, repoPath } from './api.js';
import { upsertComment } from './comments.js';
import { ForgeError, type Forge } from './forge.js';
import { issueThread, postStatus, readStatuses } from './github-style.js';
import type { ForgeTarget } from './server.js';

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
  });
  return {
    label,
    commentLimit: COMMENT_LIMIT,
    postStatus: (status, signal) =>
      postStatus(api, repo, status, signal).catch(async (error: unknown) => {
        // Gitea answers 500 for a commit that it does not have, and tells only administrators why.
        const commit = `${repo}/commits/${encodeURIComponent(status.sha)}/status`;
        const missing =
          answered(error, 500) &&
          answered(await api.call('GET', commit, undefined, signal).catch((cause: unknown) => cause), 404);
        throw missing ? new ForgeError(`${label} has no commit ${shortSha(status.sha)}`, 'refused') : error;
      }),
    // Its default order is not stable within a second, so pages could leave a status out. `leastindex` is newest first.
    readStatuses: (sha, signal) =>
      readStatuses(api, `${repo}/commits/${encodeURIComponent(sha)}/statuses?sort=leastindex&limit=50`, { signal }),
    upsertComment: (pullRequest, marker, body) =>
      upsertComment(issueThread(api, repo, pullRequest), marker, body, COMMENT_LIMIT),
    check: async () => void (await api.call('GET', repo)),
  };
}
