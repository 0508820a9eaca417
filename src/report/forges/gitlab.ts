import type { StatusState } from '../../model/outcome.js';
import type { CommitStatus } from '../../model/report.js';
import { ForgeApi, ReplyError } from './api.js';
import { upsertComment, type Comment, type Thread } from './comments.js';
import type { Forge } from './forge.js';
import { accountId } from './github-style.js';
import { fitStatus } from './limits.js';
import { readStatusPages, type StatusPage } from './status-pages.js';
import type { ForgeTarget } from './target.js';

const COMMENT_LIMIT = 1_000_000;
const PAGE_SIZE = 100;

/**
 * The states to try, in order. GitLab refuses a status whose unfinished state stays the same, so moving on to
 * `running` is the one chance to change a pending status's words.
 */
const STATES: Readonly<Record<StatusState, readonly string[]>> = {
  pending: ['pending', 'running'],
  success: ['success'],
  failure: ['failed'],
  error: ['failed'],
  cancelled: ['canceled'],
};

interface WireStatus {
  readonly id: number;
  readonly name?: string;
  readonly status?: string;
  readonly description?: string | null;
}

interface WireNote {
  readonly id: number;
  readonly body?: string;
  readonly author?: { readonly id?: number } | null;
}

export function openGitLab(target: ForgeTarget, token: () => string | undefined): Forge {
  const label = `GitLab (${target.repo})`;
  const project = `/projects/${encodeURIComponent(target.repo)}`;
  const api = new ForgeApi({
    label,
    base: target.api,
    token,
    accessHint: "Check the project's path, and give the token the scope api and a role that may push to the branch.",
    classify: ({ status, text }) => (status === 404 && /commit/i.test(text) ? 'refused' : undefined),
  });
  return {
    label,
    commentLimit: COMMENT_LIMIT,
    postStatus: (status, signal) => postStatus(api, project, status, signal),
    readStatuses: (sha, signal) =>
      readStatusPages(async (number) => {
        const path = `${project}/repository/commits/${encodeURIComponent(sha)}/statuses`;
        const { items, hasNext } = await api.list<WireStatus>(`${path}?per_page=${PAGE_SIZE}&page=${number}`, {
          signal,
        });
        return { statuses: items.map(toStatus), hasNext: hasNext || items.length === PAGE_SIZE };
      }),
    upsertComment: (mergeRequest, marker, body) =>
      upsertComment(noteThread(api, `${project}/merge_requests/${mergeRequest}/notes`), marker, body, COMMENT_LIMIT),
    check: async () => void (await api.call('GET', project)),
  };
}

async function postStatus(api: ForgeApi, project: string, status: CommitStatus, signal?: AbortSignal): Promise<void> {
  const { sha, context, description, targetUrl, branch } = fitStatus(status);
  const fields = { name: context, description, target_url: targetUrl ?? undefined, ref: branch ?? undefined };
  for (const state of STATES[status.state]) {
    try {
      await api.call('POST', `${project}/statuses/${encodeURIComponent(sha)}`, { ...fields, state }, signal);
      return;
    } catch (error) {
      const sameState = error instanceof ReplyError && /Cannot transition status/.test(error.reply.text);
      if (!sameState || status.state !== 'pending') throw error;
    }
  }
}

function toStatus({ id, name = '', status = '', description }: WireStatus): StatusPage['statuses'][number] {
  const state = (['pending', 'success'] as const).find((one) => STATES[one].includes(status)) ?? 'failure';
  return { id, context: name, state, description: description ?? '' };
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
