/** The download half of the Git LFS batch API. No error repeats a server's words or a signed URL. */
import { request } from 'undici';
import { sharedDispatcher } from '../http/dispatcher.js';
import { DroverError, UnavailableError } from '../model/errors.js';
import type { LfsPointer } from './lfs-pointer.js';
import type { Headers, LfsServer } from './lfs-server.js';

const MEDIA_TYPE = 'application/vnd.git-lfs+json';
const MAX_BATCH_REPLY_BYTES = 1024 * 1024;
const MAX_REDIRECTS = 5;
const STALL = 30_000;
const DEADLINE = 5 * 60_000;

/** The server wants a login, or another one. */
export class LoginRefused extends DroverError {}

interface Call {
  readonly url: URL;
  readonly login: Headers;
  /** Makes it a POST to the batch API. */
  readonly body?: string;
  readonly maxBytes: number;
  readonly signal: AbortSignal;
}

interface BatchReply {
  readonly objects?: readonly {
    readonly authenticated?: boolean;
    readonly actions?: { readonly download?: { readonly href?: string; readonly header?: Headers } };
    readonly error?: { readonly code?: number };
  }[];
}

/** What the server has for the pointer, for the caller to verify. An outage is an `UnavailableError`. */
export async function downloadLfsObject(
  server: LfsServer,
  { oid, size }: LfsPointer,
  signal: AbortSignal,
): Promise<Uint8Array> {
  const batch = new URL(`${server.url}/objects/batch`);
  const body = JSON.stringify({ operation: 'download', transfers: ['basic'], objects: [{ oid, size }] });
  const reply = await call({ url: batch, login: server.headers, body, maxBytes: MAX_BATCH_REPLY_BYTES, signal });
  const object = parseReply(reply)?.objects?.[0];
  if (object?.error) throw refusal(batch, Number(object.error.code));
  const { href = '', header } = object?.actions?.download ?? {};
  const url = httpUrl(href, batch);
  if (!url) throw new DroverError(`${batch.origin} does not answer as an LFS server does`, CHECK_SERVER);
  const given = Object.entries(header ?? {}).map(([name, value]) => [name.toLowerCase(), String(value)] as const);
  // Gitea and GitLab hand the caller's own login back, whichever host they name.
  const foreign = given.filter(([, value]) => !server.secrets.some((secret) => value.includes(secret)));
  const own = object?.authenticated ? [] : Object.entries(server.headers);
  const login = url.origin === batch.origin ? [...own.map(lowerName), ...given] : foreign;
  return call({ url, login: Object.fromEntries(login), maxBytes: size, signal });
}

const CHECK_SERVER = 'Check that the server has Git LFS turned on, and any address in .lfsconfig.';

function lowerName([name, value]: [string, string]): readonly [string, string] {
  return [name.toLowerCase(), value];
}

function parseReply(bytes: Buffer): BatchReply | null {
  try {
    return JSON.parse(bytes.toString()) as BatchReply | null;
  } catch {
    return null;
  }
}

function httpUrl(address: unknown, base: URL): URL | undefined {
  const url = typeof address === 'string' && address !== '' ? URL.parse(address, base.href) : null;
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

/** Redirects are followed, without the login. */
async function call(first: Call): Promise<Buffer> {
  for (let next = first, hops = 0; ; hops++) {
    const { status, location, bytes } = await exchange(next);
    if (status === 200) return bytes;
    const url = status >= 300 && status < 400 && hops < MAX_REDIRECTS ? httpUrl(location, next.url) : undefined;
    if (!url) throw refusal(next.url, status);
    next = { ...next, url, login: {} };
  }
}

/** Stops reading once the reply is past `maxBytes`. */
async function exchange(call: Call): Promise<{ status: number; location: unknown; bytes: Buffer }> {
  const { url, login, body, maxBytes, signal } = call;
  const ends = performance.now() + DEADLINE;
  try {
    const response = await request(url, {
      method: body === undefined ? 'GET' : 'POST',
      headers: { 'user-agent': 'drover', ...(body && { accept: MEDIA_TYPE, 'content-type': MEDIA_TYPE }), ...login },
      body,
      signal,
      headersTimeout: STALL,
      bodyTimeout: STALL,
      dispatcher: sharedDispatcher(url),
    });
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of response.body as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      if ((size += chunk.length) > maxBytes) break;
      if (performance.now() > ends) throw new Error('it is too slow');
    }
    return { status: response.statusCode, location: response.headers['location'], bytes: Buffer.concat(chunks) };
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    const hint = 'Check the network and the server. NODE_EXTRA_CA_CERTS names a private certificate authority.';
    throw new UnavailableError(`${url.origin} cannot be reached (${code ?? message})`, hint);
  }
}

function refusal({ origin }: URL, status: number): DroverError {
  const problem = `${origin} answered ${status}`;
  if (status === 401 || status === 403) {
    const hint = "DROVER_GIT_TOKEN must be able to read it. Another host needs a login in Git's credential helper.";
    return new LoginRefused(problem, hint);
  }
  if (status === 404 || status === 410) return new DroverError(problem, `Run "git lfs push --all". ${CHECK_SERVER}`);
  if (status === 429 || status >= 500) return new UnavailableError(problem, 'Try again when the server is back.');
  return new DroverError(problem, CHECK_SERVER);
}
