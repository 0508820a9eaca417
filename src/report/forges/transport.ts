import { request } from 'undici';
import { sharedDispatcher } from '../../http/dispatcher.js';
import { describeError, DroverError } from '../../model/errors.js';

export const DEADLINE_MS = 10_000;
/** Room for a page of 100 comments of the longest kind that GitHub takes. */
const MAX_REPLY_BYTES = 32 * 1024 * 1024;

export interface Outgoing {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly headers: Readonly<Record<string, string>>;
  /** JSON. */
  readonly body?: string;
  readonly signal?: AbortSignal;
}

export interface Reply {
  readonly status: number;
  readonly text: string;
  header(name: string): string | undefined;
}

/**
 * One HTTP request within a deadline. A redirect is returned, never followed: it would turn a POST into a GET that
 * looks like success, and could carry a token to another host. An error's message never holds the URL's path.
 */
export async function exchange(url: URL, { method, headers, body, signal }: Outgoing): Promise<Reply> {
  const stop = new AbortController();
  const abort = (): void => stop.abort(new Error('cancelled'));
  const timer = setTimeout(() => stop.abort(new Error(`no answer within ${DEADLINE_MS / 1000}s`)), DEADLINE_MS);
  signal?.addEventListener('abort', abort);
  try {
    signal?.throwIfAborted();
    const response = await request(url, {
      method,
      body,
      headers: {
        'user-agent': 'drover',
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      signal: stop.signal,
      dispatcher: sharedDispatcher(url),
    });
    const text = await readBounded(response.body);
    return { status: response.statusCode, text, header: (name) => [response.headers[name]].flat()[0] };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', abort);
  }
}

async function readBounded(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) throw new Error('the answer is larger than 32 MiB');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString('utf8');
}

/** Why `exchange` failed. A refused connection to a name with several addresses has a code and no message. */
export function networkProblem(error: unknown): string {
  if (error instanceof DroverError) return describeError(error);
  const { message, code } = error as { message?: string; code?: string };
  return message || code || 'the connection failed';
}

/** How long a server asks to be left alone, up to an hour; undefined if it does not say. */
export function requestedWait(reply: Reply): number | undefined {
  const after = reply.header('retry-after')?.trim();
  const spent = (reply.header('x-ratelimit-remaining') ?? reply.header('ratelimit-remaining')) === '0';
  let wait = NaN;
  if (after) wait = /^\d+(\.\d+)?$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now();
  else if (spent)
    wait = Number(reply.header('x-ratelimit-reset') ?? reply.header('ratelimit-reset')) * 1000 - Date.now();
  return Number.isFinite(wait) ? Math.min(Math.max(wait, 1000), 3_600_000) : undefined;
}
