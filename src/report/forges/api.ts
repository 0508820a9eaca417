import { redact } from '../../model/secrets.js';
import { oneLine, truncate } from '../../model/text.js';
import { ForgeError } from './forge.js';
import { exchange, networkProblem, requestedWait, type Outgoing, type Reply } from './transport.js';

/** For a forge that throttles and does not say for how long. GitHub bans a client that keeps trying at one pace. */
const FIRST_THROTTLED_WAIT = 60_000;
const LONGEST_THROTTLED_WAIT = 16 * 60_000;

export interface ApiOptions {
  readonly label: string;
  /** Without a final slash. */
  readonly base: string;
  /** Asked for on every call, so that a token file can rotate. */
  readonly token: (signal?: AbortSignal) => string | undefined | Promise<string>;
  readonly authorization?: (token: string) => string;
  readonly headers?: Readonly<Record<string, string>>;
  /** What to do when access is denied. */
  readonly accessHint: string;
  /** Waits until a write may be sent. It is called only once the forge's answers show that it has rate limits. */
  readonly paceWrite?: (signal?: AbortSignal) => Promise<void>;
  /** Knows the answers that mean something else on this forge than their status code says. */
  readonly classify?: (reply: Reply) => ForgeError['kind'] | undefined;
}

/** The forge answered, and the answer was no. */
export class ReplyError extends ForgeError {
  constructor(
    readonly reply: Reply,
    ...rest: ConstructorParameters<typeof ForgeError>
  ) {
    super(...rest);
  }
}

export function answered(error: unknown, status: number): boolean {
  return error instanceof ReplyError && error.reply.status === status;
}

/** A forge's JSON API. Every failure leaves it as a ForgeError, without the token. */
export class ForgeApi {
  private hasRateLimits = false;
  /** How often the forge has throttled without naming a wait, since it last took a write. */
  private throttles = 0;

  constructor(private readonly options: ApiOptions) {}

  async call(method: Outgoing['method'], path: string, body?: unknown, signal?: AbortSignal): Promise<Reply> {
    const { label, base, headers, authorization = (token) => `Bearer ${token}` } = this.options;
    if (method !== 'GET' && this.hasRateLimits) await this.options.paceWrite?.(signal);
    const token = await this.token(signal);
    const reply = await exchange(new URL(base + path), {
      method,
      headers: { accept: 'application/json', ...headers, authorization: authorization(token) },
      body: body === undefined ? undefined : JSON.stringify(body),
      signal,
    }).catch((error: unknown) => {
      throw new ForgeError(`${label} cannot be reached at ${base}: ${networkProblem(error)}`, 'transient');
    });
    this.hasRateLimits ||= reply.header('x-ratelimit-limit') !== undefined;
    if (reply.status < 200 || reply.status > 299) throw this.failure(reply, token);
    // Writes have limits of their own, so a read that is taken says nothing about them.
    if (method !== 'GET') this.throttles = 0;
    // A sign-in page in front of the forge answers 200 to anything, and must not pass for a delivery.
    if (method !== 'DELETE' && parseJson(reply.text) === undefined) throw this.notTheApi();
    return reply;
  }

  /** The fields that are read from `T` must be optional: the answer is known only to be an object. */
  async json<T>(...request: Parameters<ForgeApi['call']>): Promise<T> {
    return parseJson((await this.call(...request)).text) as T;
  }

  /**
   * One page of a list, which is the whole answer or its `field`. `hasNext` says whether the Link header, or
   * Bitbucket's `next`, names another.
   */
  async list<T>(
    path: string,
    { field, signal }: { field?: string; signal?: AbortSignal } = {},
  ): Promise<{ items: T[]; hasNext: boolean }> {
    const reply = await this.call('GET', path, undefined, signal);
    const body = parseJson(reply.text) as Record<string, unknown>;
    const items = field === undefined ? body : body[field];
    if (!Array.isArray(items)) throw this.notTheApi();
    return { items: items as T[], hasNext: Boolean(body['next']) || /rel="next"/.test(reply.header('link') ?? '') };
  }

  private async token(signal?: AbortSignal): Promise<string> {
    const token = (await this.options.token(signal))?.trim();
    if (token && /^[\x21-\x7e]+$/.test(token)) return token;
    const problem = token ? 'holds spaces or characters that no token has' : 'is empty';
    throw new ForgeError(`The token for ${this.options.label} ${problem}`, 'access', {
      hint: 'Set DROVER_FORGE_TOKEN to the token alone.',
    });
  }

  private notTheApi(): ForgeError {
    return new ForgeError(`${this.options.base} did not answer as the API of ${this.options.label} does`, 'access', {
      hint: 'Check --forge and --forge-url, and any sign-in page in front of the server.',
    });
  }

  private failure(reply: Reply, token: string): ReplyError {
    const { label, accessHint, classify } = this.options;
    const { status } = reply;
    const said = truncate(oneLine(redact(explanation(reply.text), [token]).slice(0, 1000)), 300);
    const message = `${label} answered ${status}${said && `: ${said}`}`;
    const wait = requestedWait(reply);
    if (status === 429 || (status === 403 && (wait !== undefined || /rate limit/i.test(said)))) {
      const retryAfterMs = wait ?? Math.min(FIRST_THROTTLED_WAIT * 2 ** this.throttles++, LONGEST_THROTTLED_WAIT);
      return new ReplyError(reply, message, 'transient', { retryAfterMs });
    }
    if (status < 400) {
      const hint =
        'Redirects are not followed. If the repository or the server moved, set --forge-repo or --forge-url.';
      return new ReplyError(reply, `${label} answered ${status}, a redirect`, 'access', { hint });
    }
    const kind = classify?.(reply) ?? kindOf(status);
    return new ReplyError(reply, message, kind, kind === 'access' ? { hint: accessHint } : { retryAfterMs: wait });
  }
}

function kindOf(status: number): ForgeError['kind'] {
  if (status >= 500 || status === 408 || status === 409) return 'transient';
  return [401, 403, 404, 405, 407].includes(status) ? 'access' : 'refused';
}

function parseJson(text: string): object | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}

/** The forges put their reasons in strings, lists or objects of field errors. An HTML page explains nothing. */
function explanation(text: string): string {
  const body = parseJson(text) as { message?: unknown; errors?: unknown; error?: unknown } | undefined;
  if (!body) return text.trimStart().startsWith('<') ? '' : text;
  return [body.message, body.errors, body.error]
    .filter((part) => part != null)
    .map((part) => (typeof part === 'string' ? part : JSON.stringify(part)))
    .join(' ');
}

/** A repository's name as the path of a URL. */
export function repoPath(repo: string): string {
  return repo.split('/').map(encodeURIComponent).join('/');
}
