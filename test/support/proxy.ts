import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { buffer, text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Owner } from './repo.ts';

export interface SeenRequest {
  method: string;
  path: string;
  query: URLSearchParams;
  headers: http.IncomingHttpHeaders;
  body: string;
  at: number;
}

/** A pattern is tried on `METHOD /path?query`. */
export type Match = RegExp | ((request: SeenRequest) => boolean);

export const ANY: Match = () => true;
export const REGISTER: Match = /^(POST|PUT) \/v1\/(jobs|job\/[^/?]+)(\?|$)/;
export const EVENT_STREAM: Match = /^GET \/v1\/event\/stream/;
/** Whatever changes Nomad. Parse and plan are POSTs that do not. */
export const WRITE: Match = ({ method, path }) => method !== 'GET' && !/\/(parse|plan|validate\/job)$/.test(path);

interface Exchange {
  /** Sends the request on, and gives the server's reply. */
  forward(): Promise<http.IncomingMessage>;
  /** Sends the request on, and streams the reply back. */
  pass(): Promise<void>;
  request: SeenRequest;
  response: http.ServerResponse;
}

/** A fault in force. It applies `times` times (default: until lifted). */
export class Fault {
  hits = 0;
  readonly lifted: Promise<void>;
  private release!: () => void;

  constructor(
    readonly match: Match,
    readonly act: (exchange: Exchange) => unknown,
    public times = Infinity,
  ) {
    this.lifted = new Promise((resolve) => (this.release = resolve));
  }

  lift(): void {
    this.times = 0;
    this.release();
  }
}

function matches(match: Match, request: SeenRequest): boolean {
  if (typeof match === 'function') return match(request);
  return match.test(`${request.method} ${request.path}${request.query.size ? `?${request.query}` : ''}`);
}

/** A loopback HTTP proxy in front of a real server. It records every request; the newest matching fault applies. */
export class FaultProxy {
  url = '';
  readonly requests: SeenRequest[] = [];
  private readonly faults: Fault[] = [];
  private readonly server = http.createServer({ keepAliveTimeout: 120_000 }, (incoming, response) => {
    this.handle(incoming, response).catch(() => response.destroy());
  });

  constructor(private readonly target: string) {}

  seen(match: Match = ANY): SeenRequest[] {
    return this.requests.filter((request) => matches(match, request));
  }

  count(match: Match = ANY): number {
    return this.seen(match).length;
  }

  /** Forgets the requests seen so far. */
  reset(): void {
    this.requests.length = 0;
  }

  /** Answers without asking the server. */
  answer(match: Match, status: number, body = http.STATUS_CODES[status], times?: number): Fault {
    return this.add(match, ({ response }) => response.writeHead(status).end(body), times);
  }

  /** Closes the connection; the server never sees the request. */
  drop(match: Match, times?: number): Fault {
    return this.add(match, ({ response }) => response.destroy(), times);
  }

  /** Cuts every open connection, streams too, and drops all requests until lifted. */
  outage(): Fault {
    this.server.closeAllConnections();
    return this.drop(ANY);
  }

  /** The server carries the request out, but the connection closes before its reply. */
  loseReply(match: Match, times?: number): Fault {
    return this.add(
      match,
      ({ forward, response }) =>
        forward()
          .then(buffer)
          .then(() => response.destroy()),
      times,
    );
  }

  delay(match: Match, ms: number, times?: number): Fault {
    return this.add(match, ({ pass }) => sleep(ms, undefined, { ref: false }).then(pass), times);
  }

  /** Keeps requests from the server until lifted. One whose sender has gone by then is never delivered. */
  hold(match: Match, times?: number): Fault {
    const fault = this.add(match, ({ pass }) => fault.lifted.then(pass), times);
    return fault;
  }

  /** The server carries the request out, but its reply is kept back until lifted. */
  holdReply(match: Match, times?: number): Fault {
    const act = async ({ forward, response }: Exchange) => {
      const reply = await forward();
      await fault.lifted;
      await relay(reply, response);
    };
    const fault = this.add(match, act, times);
    return fault;
  }

  /** Changes the body of the server's reply. Not for streams. */
  rewrite(match: Match, change: (body: string, request: SeenRequest) => string, times?: number): Fault {
    const act = async ({ forward, request, response }: Exchange) => {
      delete request.headers['accept-encoding'];
      const reply = await forward();
      const { 'content-length': _length, ...headers } = reply.headers;
      const body = change(await text(reply), request);
      response.writeHead(reply.statusCode!, headers).end(body);
    };
    return this.add(match, act, times);
  }

  /** A fault of your own making. */
  add(match: Match, act: Fault['act'], times?: number): Fault {
    const fault = new Fault(match, act, times);
    this.faults.unshift(fault);
    return fault;
  }

  async listen(): Promise<void> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async handle(incoming: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const body = await buffer(incoming);
    const { method = 'GET', headers, url: path } = incoming;
    const url = new URL(`${this.target}${path}`);
    const request = {
      method,
      path: url.pathname,
      query: url.searchParams,
      headers,
      body: body.toString(),
      at: Date.now(),
    };
    this.requests.push(request);

    const forward = () =>
      new Promise<http.IncomingMessage>((resolve, reject) => {
        gone.signal.throwIfAborted();
        // Only the lenient parser takes the event stream of Nomad 1.11.2.
        const options = { method, path, headers, agent: false, signal: gone.signal, insecureHTTPParser: true };
        http.request(this.target, options, resolve).on('error', reject).end(body);
      });
    const pass = async () => relay(await forward(), response);
    const fault = this.faults.find((each) => each.hits < each.times && matches(each.match, request));
    if (!fault) return pass();
    fault.hits++;
    await fault.act({ forward, pass, request, response });
  }
}

function relay(reply: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
  response.writeHead(reply.statusCode!, reply.headers).flushHeaders();
  return pipeline(reply, response);
}

/** Starts a proxy for `target` (http://127.0.0.1:PORT), which closes when the test ends. */
export async function startProxy(t: Owner, target: string): Promise<FaultProxy> {
  const proxy = new FaultProxy(target);
  await proxy.listen();
  t.teardown(() => proxy.close());
  return proxy;
}
