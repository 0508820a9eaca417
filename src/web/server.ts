import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Secret } from '../config/secrets.js';
import { usable } from '../http/dispatcher.js';
import { Renewable } from '../http/renewable.js';
import { describeError, DroverError } from '../model/errors.js';
import type { Door, Facade } from '../operator/facade.js';
import { addressText, isLoopback, parseListen } from './address.js';
import { createApp } from './app.js';

export interface ServerOptions {
  /** `HOST:PORT`. Port 0 takes any free one. */
  readonly listen: string;
  readonly token: Secret;
  readonly metricsToken: Secret;
  readonly byNomad: boolean;
  /** Paths of PEM files. */
  readonly tls: { readonly cert: string; readonly key: string } | null;
  /** Reading needs no token, wherever it listens. */
  readonly waiveAuth: boolean;
  readonly webhookSecret: Secret;
  readonly publicUrl: string | null;
  /** Hears of the server's own faults. */
  readonly onError: (error: unknown) => void;
}

export interface RunningServer {
  readonly url: string;
  close(): Promise<void>;
}

const DEADLINES = { headersTimeout: 10_000, requestTimeout: 20_000, connectionsCheckingInterval: 1000 };
/** Also ends a client that has stopped reading its answer. */
const IDLE_TIMEOUT = 60_000;
const MOST_CONNECTIONS = 1000;
const CLOSING_GRACE = 1000;

/** Throws a `DroverError` if it cannot listen, or would be open to the network without anyone having said so. */
export async function startServer(facade: Facade & Door, options: ServerOptions): Promise<RunningServer> {
  const { listen, token, waiveAuth, byNomad, tls, onError } = options;
  const address = parseListen(listen);
  const onLoopback = isLoopback(address.host);
  if (!onLoopback && !waiveAuth && !byNomad && token() === undefined) {
    throw new DroverError(
      `will not listen on ${addressText(address)} without a token, since anyone who can reach it could read every job's state`,
      'Set DROVER_API_TOKEN or --sign-in nomad, listen on 127.0.0.1, or pass --allow-anonymous if something in front of it checks who asks.',
    );
  }
  const publicUrl = options.publicUrl ? new URL(options.publicUrl) : null;
  const app = createApp(facade, { ...options, onLoopback, publicUrl });
  // The rest of the process uses the real Request and Response.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = tls ? await createSecureServer(tls, onError) : createServer(DEADLINES);
  server.on('request', (request, response) => void listener(request, response));
  server.maxConnections = MOST_CONNECTIONS;
  server.setTimeout(IDLE_TIMEOUT);
  await once(server.listen(address), 'listening').catch((error: unknown) => {
    throw new DroverError(
      `cannot listen on ${addressText(address)}: ${describeError(error)}`,
      'Choose another address with --listen.',
    );
  });
  server.on('error', onError);
  const { port } = server.address() as AddressInfo;
  return { url: `${tls ? 'https' : 'http'}://${addressText({ ...address, port })}`, close: () => close(server) };
}

/** A connection that comes after the files have changed gets the new certificate. */
async function createSecureServer(
  { cert, key }: NonNullable<ServerOptions['tls']>,
  onError: ServerOptions['onError'],
): Promise<Server> {
  const server = (await import('node:https')).createServer({
    ...DEADLINES,
    handshakeTimeout: DEADLINES.headersTimeout,
  });
  // Checked first, since a server that is given a bad pair loses its good one.
  const load = (): void => server.setSecureContext(usable({ cert: readFileSync(cert), key: readFileSync(key) }));
  try {
    const files = new Renewable([cert, key], load, () => undefined);
    files.onRefused = (error) =>
      onError(new DroverError(`the new TLS files cannot be used, so the old ones still are: ${describeError(error)}`));
    return server.prependListener('connection', () => files.current);
  } catch (error) {
    throw new DroverError(
      `cannot serve TLS: ${describeError(error)}`,
      'Check that --tls-cert and --tls-key are a pair, in PEM.',
    );
  }
}

async function close(server: Server): Promise<void> {
  const impatience = setTimeout(() => server.closeAllConnections(), CLOSING_GRACE);
  await new Promise((resolve) => server.close(resolve));
  clearTimeout(impatience);
}
