/** Asks Prometheus, or whatever speaks its API, for the present value of a query. */
import type { Dispatcher } from 'undici';
import request from 'undici/lib/api/api-request.js';
import { openDispatcher } from '../http/dispatcher.js';
import { proxyFor } from '../http/proxy.js';
import type { PrometheusAccess, PrometheusSettings } from '../model/prometheus.js';
import { redact } from '../model/secrets.js';
import { oneLine, truncate } from '../model/text.js';
import type { Answer } from '../model/verification.js';

const DEADLINE = 10_000;
const LIMITS = { connections: 8, maxResponseSize: 8 * 1024 * 1024 };

export const NO_PROMETHEUS = 'there is no Prometheus to ask. Run Drover with --prometheus-url';

interface Reply {
  readonly status?: string;
  readonly errorType?: string;
  readonly error?: string;
  readonly warnings?: readonly string[];
  readonly data?: { readonly resultType?: string; readonly result?: unknown };
}

export class Prometheus {
  private readonly dispatchers = new Map<string, Dispatcher>();

  constructor(private readonly settings: PrometheusSettings) {}

  isConfigured(region: string): boolean {
    return this.accessIn(region) !== null;
  }

  /** Never rejects. */
  async ask(region: string, query: string): Promise<Answer> {
    const access = this.accessIn(region);
    if (!access) return { problem: NO_PROMETHEUS };
    const url = new URL(access.url);
    try {
      const token = access.token();
      const login =
        url.username &&
        `Basic ${Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString('base64')}`;
      const authorization = token ? `Bearer ${token}` : login;
      const { statusCode, body } = await request.call(this.dispatcherFor(url), {
        origin: url.origin,
        path: `${url.pathname.replace(/\/$/, '')}/api/v1/query`,
        method: 'POST',
        headers: { 'content-type': 'application/x-www-form-urlencoded', ...(authorization && { authorization }) },
        body: new URLSearchParams({ query }).toString(),
        signal: AbortSignal.timeout(DEADLINE),
      });
      const reply = (await body.json().catch(() => null)) as Reply | null;
      const secrets = [token, decodeURIComponent(url.password), login.slice('Basic '.length)].flatMap(
        (one) => one || [],
      );
      return answerIn(statusCode, reply && { ...reply, error: redact(String(reply.error), secrets) });
    } catch (error) {
      const { name, code } = error as { name?: string; code?: unknown };
      return {
        problem: `Prometheus cannot be reached (${name === 'TimeoutError' ? `no answer within ${DEADLINE / 1000}s` : String(code ?? name)})`,
      };
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.dispatchers.values()].map((one) => one.destroy()));
  }

  private accessIn(region: string): PrometheusAccess | null {
    return this.settings.byRegion.get(region) ?? this.settings.usual;
  }

  private dispatcherFor(url: URL): Dispatcher {
    const options = { proxy: proxyFor(url, process.env), connectTimeout: DEADLINE, limits: LIMITS };
    const dispatcher = this.dispatchers.get(url.origin) ?? openDispatcher(url.origin, options);
    this.dispatchers.set(url.origin, dispatcher);
    return dispatcher;
  }
}

/** Only an error about the query's own text is quoted. Others, and warnings, can name series and hosts. */
function answerIn(status: number, reply: Reply | null): Answer {
  if (reply?.errorType === 'bad_data')
    return { problem: `the query is malformed: ${truncate(oneLine(String(reply.error)), 200)}`, malformed: true };
  if (status === 401 || status === 403)
    return { problem: `Prometheus answered ${status}. Check DROVER_PROMETHEUS_TOKEN` };
  if (status !== 200 || reply?.status !== 'success') {
    return {
      problem: reply?.errorType
        ? `Prometheus could not run the query (HTTP ${status})`
        : `what answered is not Prometheus (HTTP ${status})`,
    };
  }
  if (reply.warnings?.length) return { problem: 'Prometheus answered with a warning, so its data may be partial' };
  const { resultType, result } = reply.data ?? {};
  const pairs =
    resultType === 'scalar'
      ? [result]
      : resultType === 'vector' && Array.isArray(result)
        ? result.map((one: { value?: unknown }) => one.value)
        : null;
  if (!pairs) return { problem: 'the query must give numbers, and not a range or a text', malformed: true };
  return {
    values: pairs.map((pair) =>
      Array.isArray(pair) ? Number(String(pair[1]).replace('Inf', 'Infinity') || NaN) : NaN,
    ),
  };
}
