/** Calls an operator's API, for a command that was given `--operator`. It follows no redirect, so the token goes nowhere else. */
import request from 'undici/lib/api/api-request.js';
import { secretFrom } from '../../config/secrets.js';
import { onCluster } from '../../config/settings-clusters.js';
import { nomadSettings, type Settings, urlOption } from '../../config/settings.js';
import { sharedDispatcher } from '../../http/dispatcher.js';
import { describeError, DroverError, UnavailableError } from '../../model/errors.js';
import { oneLine, truncate } from '../../model/text.js';

/** Longer than the operator gives an action. */
const DEADLINE = 40_000;

export class OperatorClient {
  readonly cluster: string | undefined;
  private readonly url: URL;
  private readonly token: string | undefined;

  constructor(settings: Settings) {
    const { options, env, file } = settings;
    this.url = new URL(urlOption('operator', options.operator) ?? '');
    this.cluster = options.cluster;
    // Without a settings file, --cluster only tells the operator which of its clusters is meant.
    const own = file.clusters ? onCluster(settings) : settings;
    this.token = secretFrom(env, 'DROVER_API_TOKEN', file.api_token_file)() ?? nomadSettings(own).endpoint.token();
  }

  get<T>(path: string, parameters: Record<string, string> = {}): Promise<T> {
    return this.call(path, undefined, parameters);
  }

  post<T>(path: string, body: object): Promise<T> {
    return this.call(path, JSON.stringify(body));
  }

  private async call<T>(path: string, body: string | undefined, parameters = {}): Promise<T> {
    const { url, token, cluster } = this;
    const query = new URLSearchParams({ ...parameters, ...(cluster !== undefined && { cluster }) }).toString();
    const { statusCode, body: reply } = await request
      .call(sharedDispatcher(url), {
        origin: url.origin,
        path: `${url.pathname.replace(/\/$/, '')}/api/v1${path}${query && `?${query}`}`,
        method: body === undefined ? 'GET' : 'POST',
        headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) },
        body,
        signal: AbortSignal.timeout(DEADLINE),
      })
      .catch((error: unknown) => {
        const hint = body === undefined ? 'Check --operator.' : 'If it was reached, it may have acted all the same.';
        throw new UnavailableError(`the operator at ${url.origin} did not answer: ${describeError(error)}`, hint);
      });
    const answer = (await reply.json().catch(() => null)) as (T & { error?: unknown }) | null;
    if (statusCode < 300 && typeof answer === 'object' && answer !== null) return answer;
    const said = typeof answer?.error === 'string' ? truncate(oneLine(answer.error), 600) : null;
    const hint =
      said === null ? 'Check --operator.' : statusCode === 401 ? 'Set NOMAD_TOKEN or DROVER_API_TOKEN.' : undefined;
    const message = said ?? `${url.origin} did not answer as an operator does (HTTP ${statusCode})`;
    throw statusCode >= 500 ? new UnavailableError(message, hint) : new DroverError(message, hint);
  }
}
