import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { backoff } from '../model/backoff.js';
import type { NomadSettings, Submitter } from '../model/endpoint.js';
import { Connection, type Exchange } from './connection.js';
import type { RawReply } from './reply.js';
import { type CallDescription, errorFromReply, isNomadError, NomadError } from './errors.js';

/** Calls in flight to one region. A region that hangs cannot take the whole pool. */
const CALLS_PER_REGION = 24;
/** Long enough for Nomad to elect a new leader. */
const RETRY_FOR = 6000;
/** After a call has used up its retries, those queued behind it fail at once instead of each waiting its turn. */
const FAIL_FAST_FOR = 1000;

export interface Call extends CallDescription, Omit<Exchange, 'body' | 'method'> {
  readonly method?: Exchange['method'];
  readonly query?: Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;
  readonly body?: unknown;
  /** How long to retry transient failures; 0 for a call that must not be made twice. */
  readonly retryFor?: number;
}

export interface Reply<T> {
  readonly value: T;
  /** The Raft index of what was read. */
  readonly index: number;
}

/** Told of every request, for metrics. `status` is 0 where there was no answer. */
export type RequestObserver = (request: { region: string; status: number; ms: number }) => void;

interface Lane {
  readonly queue: PQueue;
  outage?: { error: NomadError; until: number };
}

/** Calls to Nomad: routed by region, bounded, and retried where the failure is transient. */
export class NomadClient {
  onRequest: RequestObserver | undefined;
  private readonly main: Connection;
  private readonly own: ReadonlyMap<string, Connection>;
  private readonly lanes = new Map<string, Lane>();
  private readonly closing = new AbortController();

  constructor(settings: NomadSettings) {
    this.main = new Connection(settings.endpoint);
    this.own = new Map(Object.entries(settings.byRegion).map(([name, to]) => [name, new Connection(to)]));
  }

  /** The regions that have an address or a token of their own. */
  get configuredRegions(): string[] {
    return [...this.own.keys()];
  }

  addressOf(region?: string): string {
    return this.connectionTo(region).address;
  }

  /**
   * The time by Nomad's clock. Whatever is compared with Nomad's timestamps, or stored for another process to read, is
   * taken from here, so that a wrong clock on this machine moves no deadline.
   */
  now(region?: string): number {
    return this.connectionTo(region).clock.now();
  }

  /** How long a call to the region may take. */
  timeoutOf(region: string): number {
    return this.connectionTo(region).timeout;
  }

  submitterIn(region: string): Submitter {
    return this.connectionTo(region).submitter;
  }

  async json<T>(call: Call): Promise<T> {
    return (await this.indexed<T>(call)).value;
  }

  /** Null for a 404. */
  async optional<T>(call: Call): Promise<T | null> {
    try {
      return await this.json<T>(call);
    } catch (error) {
      if (isNomadError(error, 'not-found')) return null;
      throw error;
    }
  }

  async indexed<T>(call: Call, parse = (text: string): T => JSON.parse(text || 'null') as T): Promise<Reply<T>> {
    const { text, headers } = await this.send(call);
    try {
      return { value: parse(text), index: Number(headers['x-nomad-index'] ?? 0) };
    } catch {
      const message = `could not ${call.doing}: ${this.addressOf(call.region)} did not answer as Nomad does`;
      throw new NomadError('misconfigured', message, 'not JSON', 'Check NOMAD_ADDR or --address.');
    }
  }

  /** The reply as it came. `accept` lists failing statuses that the caller reads itself. */
  async send(call: Call, accept: readonly number[] = []): Promise<RawReply> {
    const lane = this.laneOf(call.region ?? '');
    const retryFor = call.retryFor ?? RETRY_FOR;
    let firstSent: number | undefined;
    let unsent: NomadError | undefined;
    const attempt = (): Promise<RawReply> => {
      if (lane.outage && lane.outage.until > performance.now()) throw (unsent = notSent(call, lane.outage.error));
      firstSent ??= performance.now();
      return this.exchange(call, accept);
    };
    for (let tries = 0; ; tries++) {
      try {
        // A blocking query idles for long, and must not hold a place in the queue meanwhile.
        if (call.wait) return await attempt();
        // undici frees a connection one turn after its reply, and would open another for a call that came sooner.
        return await lane.queue.add(() => attempt().finally(() => new Promise(setImmediate)));
      } catch (error) {
        if (!isNomadError(error, 'transient') || error === unsent || this.closing.signal.aborted) throw error;
        if (performance.now() - (firstSent ?? 0) >= retryFor) {
          if (call.retryFor === undefined) lane.outage = { error, until: performance.now() + FAIL_FAST_FOR };
          throw error;
        }
        await sleep(backoff(tries, 100, 1000, Math.random()), undefined, { signal: call.signal });
      }
    }
  }

  openStream(call: Call, silence: number, signal: AbortSignal): Promise<{ status: number; body: Readable }> {
    return this.connectionTo(call.region).open(pathOf(call), silence, signal);
  }

  /** Ends every call in flight. */
  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all([this.main, ...this.own.values()].map((connection) => connection.close()));
  }

  private async exchange(call: Call, accept: readonly number[]): Promise<RawReply> {
    const started = performance.now();
    let status = 0;
    try {
      const reply = await this.connectionTo(call.region).send({
        method: call.method ?? 'GET',
        path: pathOf(call),
        body: call.body === undefined ? undefined : JSON.stringify(call.body),
        gzip: call.gzip,
        admin: call.admin,
        token: call.token,
        wait: call.wait,
        signal: call.signal,
      });
      status = reply.status;
      const header = reply.headers['date'];
      if (typeof header === 'string') this.connectionTo(call.region).clock.hear(header, started);
      if (status >= 300 && !accept.includes(status)) throw errorFromReply(status, reply.text, call);
      return reply;
    } finally {
      if (!call.wait) this.onRequest?.({ region: call.region ?? '', status, ms: performance.now() - started });
    }
  }

  private connectionTo(region: string | undefined): Connection {
    return this.own.get(region ?? '') ?? this.main;
  }

  private laneOf(region: string): Lane {
    const lane = this.lanes.get(region) ?? { queue: new PQueue({ concurrency: CALLS_PER_REGION }) };
    this.lanes.set(region, lane);
    return lane;
  }
}

function pathOf({ path, region, namespace, query }: Call): string {
  let parameters = '';
  const add = (name: string, value: NonNullable<Call['query']>[string]): void => {
    if (typeof value === 'object') for (const one of value) add(name, one);
    else if (value !== undefined) parameters += `${parameters ? '&' : '?'}${name}=${encodeURIComponent(value)}`;
  };
  add('region', region);
  add('namespace', namespace);
  for (const name in query) add(name, query[name]);
  return path + parameters;
}

/** An earlier call's error names that call and its job, so only its cause is passed on. */
function notSent({ doing, region }: Call, { detail, hint }: NomadError): NomadError {
  const message = `could not ${doing}${region ? ` in region ${region}` : ''}: cannot reach Nomad just now: ${detail}`;
  return new NomadError('transient', message, detail, hint);
}
