import { createHmac } from 'node:crypto';
import type { Push } from '../model/push.js';
import { isSameSecret } from './same-secret.js';

/** The most that GitHub sends. The server should stop reading a body at this size. */
export const MAX_WEBHOOK_BYTES = 25 * 1024 * 1024;
const MAX_AGE_SECONDS = 300;

/** Gitea and Forgejo send GitHub's header too, with the same words in it. */
const EVENT_HEADERS = ['x-forgejo-event', 'x-gitea-event', 'x-gitlab-event', 'x-event-key', 'x-github-event'];
/** Gitea reports a deleted branch only as `delete`. */
const PUSH_EVENTS = ['push', 'delete', 'Push Hook', 'repo:push'];

export type Webhook =
  | ({ readonly kind: 'push' } & Push)
  /** Authentic, but no branch moved. Answer 2xx: GitLab turns off a hook that keeps failing. */
  | { readonly kind: 'ignored' }
  | { readonly kind: 'refused'; readonly status: 400 | 401; readonly reason: string };

/** What a delivery from GitHub, GitLab, Gitea or Bitbucket says. Nothing is parsed until it is proved authentic. */
export function readWebhook(headers: Headers, body: Uint8Array, secret: string): Webhook {
  if (body.length > MAX_WEBHOOK_BYTES) return refused(400, 'The body is larger than 25 MiB.');
  if (secret === '') return refused(401, 'No webhook secret is set. Set DROVER_WEBHOOK_SECRET.');
  if (!isAuthentic(headers, body, secret)) {
    return refused(401, "The signature is missing, wrong or stale. Check the hook's secret, and that it sends JSON.");
  }
  const event = EVENT_HEADERS.map((name) => headers.get(name)).find(Boolean);
  if (!event) return refused(400, 'No header names the event.');
  if (!PUSH_EVENTS.includes(event)) return { kind: 'ignored' };

  const payload = parseJson(body);
  if (payload === undefined)
    return refused(400, "The body is not JSON. Set the hook's content type to application/json.");
  const branches = event === 'repo:push' ? bitbucketBranches(payload) : refBranches(payload, event);
  if (!branches) return refused(400, 'The push names no ref.');
  if (branches.length === 0) return { kind: 'ignored' };
  const name =
    field(field(payload, 'project'), 'path_with_namespace') ?? field(field(payload, 'repository'), 'full_name');
  return { kind: 'push', branches: [...new Set(branches)], ...(typeof name === 'string' && { repository: name }) };
}

function refused(status: 400 | 401, reason: string): Webhook {
  return { kind: 'refused', status, reason };
}

function isAuthentic(headers: Headers, body: Uint8Array, secret: string): boolean {
  if (headers.has('webhook-signature') && hasSigningTokenProof(headers, body, secret)) return true;
  const token = headers.get('x-gitlab-token');
  // A header's bytes arrive as Latin-1.
  if (token !== null) return isSameSecret(Buffer.from(token, 'latin1'), secret);
  // On GitHub `X-Hub-Signature` holds SHA-1, which never matches here; on Bitbucket it holds SHA-256.
  const signature = ['x-forgejo-signature', 'x-gitea-signature', 'x-hub-signature-256', 'x-hub-signature']
    .map((name) => headers.get(name))
    .find(Boolean);
  if (!signature) return false;
  return isSameSecret(
    signature.toLowerCase().replace(/^sha256=/, ''),
    createHmac('sha256', secret).update(body).digest('hex'),
  );
}

/** GitLab's signing token: the secret is `whsec_` and a key in base64. */
function hasSigningTokenProof(headers: Headers, body: Uint8Array, secret: string): boolean {
  const [id, timestamp] = [headers.get('webhook-id'), headers.get('webhook-timestamp')];
  const fresh = Math.abs(Date.now() / 1000 - Number(timestamp)) <= MAX_AGE_SECONDS;
  // Base64 decoding skips what it cannot read, so any other secret could shrink to a key that is easy to guess.
  const key = /^whsec_([A-Za-z0-9+/]{16,}={0,2})$/.exec(secret)?.[1];
  if (!id || !fresh || !key) return false;
  const mac = createHmac('sha256', Buffer.from(key, 'base64')).update(`${id}.${timestamp}.`).update(body);
  const expected = `v1,${mac.digest('base64')}`;
  return (headers.get('webhook-signature') ?? '').split(' ', 10).some((given) => isSameSecret(given, expected));
}

function parseJson(body: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(body));
  } catch {
    return undefined;
  }
}

function field(value: unknown, name: string): unknown {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>)[name] : undefined;
}

/** The default branch also counts as `HEAD`, since it may only just have become that. */
function refBranches(payload: unknown, event: string): string[] | null {
  const ref = field(payload, 'ref');
  if (typeof ref !== 'string') return null;
  const isBranch = event === 'delete' ? field(payload, 'ref_type') === 'branch' : ref.startsWith('refs/heads/');
  const name = ref.replace(/^refs\/heads\//, '');
  const isDefault = name === field(field(payload, 'project') ?? field(payload, 'repository'), 'default_branch');
  return isBranch ? (isDefault ? [name, 'HEAD'] : [name]) : [];
}

function bitbucketBranches(payload: unknown): string[] | null {
  const changes = field(field(payload, 'push'), 'changes');
  if (!Array.isArray(changes)) return null;
  return changes.flatMap((change: unknown) => {
    const ref = field(change, 'new') ?? field(change, 'old');
    const name = field(ref, 'name');
    return field(ref, 'type') === 'branch' && typeof name === 'string' ? [name] : [];
  });
}
