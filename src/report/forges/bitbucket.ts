import { createHash } from 'node:crypto';
import type { StatusState } from '../../model/outcome.js';
import type { CommitStatus } from '../../model/report.js';
import { ForgeApi, repoPath } from './api.js';
import { unlessDenied, upsertComment, type Comment, type Thread } from './comments.js';
import type { Forge } from './forge.js';
import { fitStatus } from './limits.js';
import { readStatusPages, type StatusPage } from './status-pages.js';
import type { ForgeTarget } from './server.js';

/** Bitbucket states no limit, so this is a cautious one. */
const COMMENT_LIMIT = 32_768;

const STATES: Readonly<Record<StatusState, string>> = {
  pending: 'INPROGRESS',
  success: 'SUCCESSFUL',
  failure: 'FAILED',
  error: 'FAILED',
  cancelled: 'STOPPED',
};

interface WireStatus {
  readonly key?: string;
  readonly name?: string | null;
  readonly state?: string;
  readonly description?: string | null;
}

interface WireUser {
  readonly uuid?: string;
}

interface WireComment {
  readonly id: number;
  readonly deleted?: boolean;
  readonly content?: { readonly raw?: string };
  readonly user?: WireUser | null;
}

/** Bitbucket Cloud. The token is an access token, or `EMAIL:API_TOKEN`. */
export function openBitbucket(target: ForgeTarget, token: () => string | undefined): Forge {
  const label = `Bitbucket (${target.repo})`;
  const repo = `/repositories/${repoPath(target.repo)}`;
  const api = new ForgeApi({
    label,
    base: target.api,
    token,
    authorization: (secret) =>
      /^[^:]+@[^:]+:/.test(secret) ? `Basic ${Buffer.from(secret).toString('base64')}` : `Bearer ${secret}`,
    accessHint: "Check the repository's name, and let the token write to it (and to pull requests, for comments).",
    classify: ({ status, text }) =>
      status === 404 && /(commit|changeset) not found/i.test(text) ? 'refused' : undefined,
  });
  return {
    label,
    commentLimit: COMMENT_LIMIT,
    dialect: 'bitbucket',
    async postStatus(status, signal) {
      const sha = await fullHash(api, repo, status.sha, signal);
      const path = `${repo}/commit/${encodeURIComponent(sha)}/statuses/build`;
      await api.call('POST', path, buildStatus({ ...status, sha }, target.repo), signal);
    },
    readStatuses: (sha, signal) =>
      readStatusPages(async (number) => {
        const path = `${repo}/commit/${encodeURIComponent(sha)}/statuses?pagelen=100&page=${number}`;
        const { items, hasNext } = await api.list<WireStatus>(path, { field: 'values', signal });
        return { statuses: items.map(toStatus), hasNext };
      }),
    upsertComment: (pullRequest, marker, body) =>
      upsertComment(commentThread(api, `${repo}/pullrequests/${pullRequest}/comments`), marker, body, COMMENT_LIMIT),
    check: async () => void (await api.call('GET', repo)),
  };
}

/** Pipelines may name a pull request's commit by the start of its hash. */
async function fullHash(api: ForgeApi, repo: string, sha: string, signal?: AbortSignal): Promise<string> {
  if (sha.length >= 40) return sha;
  const path = `${repo}/commit/${encodeURIComponent(sha)}`;
  return (await api.json<{ hash?: string }>('GET', path, undefined, signal)).hash ?? sha;
}

/** A key has at most 40 characters. */
function keyOf(context: string): string {
  return createHash('sha1').update(context).digest('hex');
}

/** Anyone can use any name, so a status under a key of another making is known by that key. A key has no history. */
function toStatus({ key = '', name, state, description }: WireStatus): StatusPage['statuses'][number] {
  return {
    id: 0,
    context: name && keyOf(name) === key ? name : `key ${key}`,
    state: (['pending', 'success'] as const).find((one) => STATES[one] === state) ?? 'failure',
    description: description ?? '',
  };
}

function buildStatus(status: CommitStatus, repo: string): object {
  const { sha, state, context, description, targetUrl, branch } = fitStatus(status);
  // Bitbucket wants a link, and one whose host has a dot.
  const linkable = targetUrl !== null && new URL(targetUrl).hostname.includes('.');
  return {
    key: keyOf(context),
    name: context,
    state: STATES[state],
    description,
    url: linkable ? targetUrl : `https://bitbucket.org/${repoPath(repo)}/commits/${sha}`,
    refname: branch ?? undefined,
  };
}

function commentThread(api: ForgeApi, comments: string): Thread {
  return {
    async page(number) {
      const path = `${comments}?pagelen=100&page=${number}`;
      const { values = [], next } = await api.json<{ values?: WireComment[]; next?: string }>('GET', path);
      return { comments: values.map(toComment), hasNext: Boolean(next) };
    },
    self: async () => (await api.json<WireUser>('GET', '/user').catch(unlessDenied))?.uuid,
    create: async (raw) => toComment(await api.json<WireComment>('POST', comments, { content: { raw } })),
    edit: (id, raw) => api.call('PUT', `${comments}/${id}`, { content: { raw } }),
    remove: (id) => api.call('DELETE', `${comments}/${id}`),
  };
}

function toComment({ id, deleted, content, user }: WireComment): Comment {
  return { id, text: deleted ? '' : (content?.raw ?? ''), author: user?.uuid };
}
