import { ForgeApi } from './api.js';
import type { CiPipeline } from './ci.js';
import { upsertComment, type Comment, type Thread } from './comments.js';
import type { Forge } from './forge.js';
import { accountId } from './github-style.js';
import { GitLabStatuses, PAGE_SIZE } from './gitlab-statuses.js';
import type { ForgeTarget } from './server.js';

const COMMENT_LIMIT = 1_000_000;

interface WireNote {
  readonly id: number;
  readonly body?: string;
  readonly author?: { readonly id?: number } | null;
}

export function openGitLab(target: ForgeTarget, token: () => string | undefined, pipeline: CiPipeline | null): Forge {
  const label = `GitLab (${target.repo})`;
  const project = `/projects/${encodeURIComponent(target.repo)}`;
  const api = new ForgeApi({
    label,
    base: target.api,
    token,
    accessHint: "Check the project's path, and give the token the scope api and a role that may push to the branch.",
    classify: ({ status, text }) => (status === 404 && /commit/i.test(text) ? 'refused' : undefined),
  });
  const statuses = new GitLabStatuses(api, project, pipeline);
  return {
    label,
    commentLimit: COMMENT_LIMIT,
    postStatus: (status, signal) => statuses.post(status, signal),
    readStatuses: (sha, signal) => statuses.read(sha, signal),
    upsertComment: (mergeRequest, marker, body) =>
      upsertComment(noteThread(api, `${project}/merge_requests/${mergeRequest}/notes`), marker, body, COMMENT_LIMIT),
    check: async () => void (await api.call('GET', project)),
  };
}

function noteThread(api: ForgeApi, notes: string): Thread {
  return {
    async page(number) {
      const query = `order_by=created_at&sort=asc&per_page=${PAGE_SIZE}&page=${number}`;
      const { items, hasNext } = await api.list<WireNote>(`${notes}?${query}`);
      return { comments: items.map(toComment), hasNext: hasNext || items.length === PAGE_SIZE };
    },
    self: () => accountId(api, '/user'),
    create: async (body) => toComment(await api.json<WireNote>('POST', notes, { body: withoutQuickActions(body) })),
    edit: (id, body) => api.call('PUT', `${notes}/${id}`, { body: withoutQuickActions(body) }),
    remove: (id) => api.call('DELETE', `${notes}/${id}`),
  };
}

/** GitLab runs a line such as `/merge` as a command, with the token's rights. After a space it is text. */
function withoutQuickActions(body: string): string {
  return body.replace(/^\//gm, ' /').replace(/^ \//, '\\/');
}

function toComment({ id, body, author }: WireNote): Comment {
  return { id, text: body ?? '', author: author?.id?.toString() };
}
