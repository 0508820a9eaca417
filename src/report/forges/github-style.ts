/** What GitHub and Gitea have in common: Gitea's statuses and comments follow GitHub's API. */
import type { CommitStatus } from '../../model/report.js';
import type { ForgeApi } from './api.js';
import { unlessDenied, type Comment, type Thread } from './comments.js';
import type { ShownStatus } from './forge.js';
import { fitStatus } from './limits.js';
import { readStatusPages } from './status-pages.js';

const STATES = ['pending', 'success', 'failure', 'error'] as const;

interface WireUser {
  readonly id?: number;
}

interface WireStatus {
  readonly id: number;
  readonly context?: string;
  readonly state?: string;
  /** Gitea's name for `state`. */
  readonly status?: string;
  readonly description?: string | null;
}

interface WireComment {
  readonly id: number;
  readonly body?: string;
  readonly user?: WireUser | null;
}

/** `repo` is the repository's path in the API. */
export async function postStatus(
  api: ForgeApi,
  repo: string,
  status: CommitStatus,
  signal?: AbortSignal,
): Promise<void> {
  const { sha, state, context, description, targetUrl } = fitStatus(status);
  const body = {
    state: state === 'cancelled' ? 'error' : state,
    context,
    description,
    target_url: targetUrl ?? undefined,
  };
  await api.call('POST', `${repo}/statuses/${encodeURIComponent(sha)}`, body, signal);
}

/** `path` has a query, which gains the page's number. `field` holds the list, where the answer is not the list itself. */
export function readStatuses(
  api: ForgeApi,
  path: string,
  options: { field?: string; signal?: AbortSignal },
): Promise<ShownStatus[]> {
  return readStatusPages(async (number) => {
    const { items, hasNext } = await api.list<WireStatus>(`${path}&page=${number}`, options);
    const statuses = items.map(({ id, context = '', state, status, description }) => ({
      id,
      context,
      state: STATES.find((known) => known === (state ?? status)) ?? ('error' as const),
      description: description ?? '',
    }));
    return { statuses, hasNext };
  });
}

export async function accountId(api: ForgeApi, path: string): Promise<string | undefined> {
  return (await api.json<WireUser>('GET', path).catch(unlessDenied))?.id?.toString();
}

export function issueThread(api: ForgeApi, repo: string, pullRequest: number): Thread {
  const comments = `${repo}/issues/${pullRequest}/comments`;
  return {
    async page(number) {
      const { items, hasNext } = await api.list<WireComment>(`${comments}?per_page=100&page=${number}`);
      return { comments: items.map(toComment), hasNext };
    },
    self: () => accountId(api, '/user'),
    create: async (body) => toComment(await api.json<WireComment>('POST', comments, { body })),
    edit: (id, body) => api.call('PATCH', `${repo}/issues/comments/${id}`, { body }),
    remove: (id) => api.call('DELETE', `${repo}/issues/comments/${id}`),
  };
}

function toComment({ id, body, user }: WireComment): Comment {
  return { id, text: body ?? '', author: user?.id?.toString() };
}
