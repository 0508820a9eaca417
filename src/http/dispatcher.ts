/** Opens connections to one server, directly or through a proxy. Every HTTP client of Drover's starts here. */
import type { Socket } from 'node:net';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import type { buildConnector as Connect, Dispatcher } from 'undici';
import tunnel from 'undici/lib/api/api-connect.js';
import buildConnector from 'undici/lib/core/connect.js';
import Pool from 'undici/lib/dispatcher/pool.js';
import ProxyAgent from 'undici/lib/dispatcher/proxy-agent.js';
import { proxyFor } from './proxy.js';

export interface DispatcherOptions {
  readonly proxy: URL | null;
  /** A Unix socket, in place of the origin's host. */
  readonly socketPath?: string;
  /** For the server, and not for the proxy. */
  readonly tls?: ConnectionOptions;
  readonly connectTimeout?: number;
  readonly limits?: Pick<Pool.Options, 'connections' | 'headersTimeout' | 'bodyTimeout' | 'maxResponseSize'>;
  /** Sees each new connection before the HTTP parser does. */
  readonly onSocket?: (socket: Socket) => void;
}

/** Give each request its `origin` too, which a proxy needs. */
export function openDispatcher(origin: string, options: DispatcherOptions): Dispatcher {
  const { proxy, socketPath, tls, connectTimeout: timeout, limits, onSocket } = options;
  const pool = (to: string | URL, connect: Connect.connector): Dispatcher =>
    new Pool(to, { ...limits, connect: onSocket ? watched(connect, onSocket) : connect });
  if (!proxy) return pool(origin, buildConnector({ ...tls, socketPath, timeout } as Connect.BuildOptions));
  return new ProxyAgent({
    uri: proxy.href,
    // Proxies commonly allow a tunnel only to port 443, so plain HTTP is handed to them as a request.
    proxyTunnel: false,
    proxyTls: { timeout },
    requestTls: { ...tls, timeout } as Connect.BuildOptions,
    // Only undici's entry point gives a pool its `connect` method.
    clientFactory: (to, given) => Object.assign(new Pool(to, given), { connect: tunnel }),
    factory: (to, given) => pool(to, (given as { connect: Connect.connector }).connect),
  });
}

/** Throws for a key that is not the certificate's, which would otherwise fail only at the next connection. */
export function usable(tls: ConnectionOptions): ConnectionOptions {
  if (tls.key) createSecureContext(tls);
  return tls;
}

/** Lets the requests in flight finish, and then ends the connections. */
export function retire(dispatcher: Dispatcher): void {
  dispatcher.close().catch(() => undefined);
}

function watched(connect: Connect.connector, onSocket: (socket: Socket) => void): Connect.connector {
  return (target, callback) =>
    connect(target, (...result) => {
      if (result[1]) onSocket(result[1]);
      callback(...result);
    });
}

const shared = new Map<string, Dispatcher>();

/** For a server that needs no settings of its own. Its connections are kept for the next caller. */
export function sharedDispatcher(url: URL): Dispatcher {
  const dispatcher = shared.get(url.origin) ?? openDispatcher(url.origin, { proxy: proxyFor(url, process.env) });
  shared.set(url.origin, dispatcher);
  return dispatcher;
}
