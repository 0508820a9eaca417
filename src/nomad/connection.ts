import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import type { ConnectionOptions } from 'node:tls';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import request from 'undici/lib/api/api-request.js';
import { Renewable } from '../http/renewable.js';
import { openDispatcher, retire, usable } from '../http/dispatcher.js';
import { isLoopback, proxyFor } from '../http/proxy.js';
import type { Endpoint, Submitter } from '../model/endpoint.js';
import { DroverError, describeError } from '../model/errors.js';
import { redact } from '../model/secrets.js';
import { AgentClock } from './clock.js';
import { errorFromNetwork } from './errors.js';
import { gather } from './gather.js';
import { isRefusal, Login } from './login.js';
import { mendStatusLine } from './status-line.js';
import type { RawReply } from './reply.js';

/** An agent answers 429 past 100 connections from one address, and other tools may share ours. */
const CONNECTIONS = 48;
const LARGEST_REPLY = 512 * 1024 * 1024;

export interface Exchange {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** With its query, already encoded. */
  readonly path: string;
  readonly body?: string;
  readonly gzip?: boolean;
  /** It needs a management token. */
  readonly admin?: boolean;
  /** A person's token, in place of Drover's own. */
  readonly token?: string;
  /** How long Nomad may hold the request on purpose, on top of the deadline. */
  readonly wait?: number;
  readonly signal?: AbortSignal;
}

/** HTTP to one agent: its address, TLS, credentials, a bounded pool and a deadline. It never retries. */
export class Connection {
  /** Without credentials, for messages. */
  readonly address: string;
  readonly timeout: number;
  readonly submitter: Submitter;
  readonly clock = new AgentClock();
  private readonly origin: string;
  private readonly proxy: URL | null;
  /** Each of `streams` has a new connection, so that its reply is the first on it. */
  private readonly dispatchers: Renewable<Record<'pool' | 'streams', Dispatcher>>;
  private readonly prefix: string;
  /** On this machine, where compressing a list takes longer than sending it as it is. */
  private readonly isLocal: boolean;
  private readonly basicAuth: string | undefined;
  private readonly login: Login | undefined;

  constructor(private readonly endpoint: Endpoint) {
    const url = parseAddress(endpoint.address);
    const unix = url.protocol === 'unix:';
    const credentials = url.username ? decodeURIComponent(`${url.username}:${url.password}`) : endpoint.httpAuth;
    this.prefix = unix ? '' : url.pathname.replace(/\/+$/, '');
    this.address = unix ? endpoint.address : url.origin + this.prefix;
    this.isLocal = unix || isLoopback(url);
    this.timeout = endpoint.timeout;
    this.submitter = endpoint.submitter ?? {};
    this.basicAuth = credentials && `Basic ${Buffer.from(credentials).toString('base64')}`;
    this.origin = unix ? 'http://localhost' : url.origin;
    this.proxy = unix ? null : proxyFor(url, process.env);
    const route = {
      proxy: this.proxy,
      socketPath: unix ? decodeURIComponent(url.host + url.pathname) : undefined,
      connectTimeout: endpoint.timeout,
    };
    const limits = { connections: CONNECTIONS, headersTimeout: 0, bodyTimeout: 0, maxResponseSize: LARGEST_REPLY };
    const { caFile, caPath, certFile, keyFile } = endpoint.tls;
    const open = (): Record<'pool' | 'streams', Dispatcher> => {
      const tls = url.protocol === 'https:' ? tlsOptions(endpoint.tls) : undefined;
      const pool = openDispatcher(this.origin, { ...route, tls, limits });
      return { pool, streams: openDispatcher(this.origin, { ...route, tls, onSocket: mendStatusLine }) };
    };
    this.dispatchers = new Renewable([caFile, caPath, certFile, keyFile], open, (old) =>
      Object.values(old).forEach(retire),
    );
    const post = (body: string): Promise<RawReply> =>
      this.sendAs(endpoint.token(), { method: 'POST', path: '/v1/acl/login', body });
    const self = (token: string): Promise<RawReply> =>
      this.sendAs(token, { method: 'GET', path: '/v1/acl/token/self' });
    this.login =
      endpoint.authMethod === undefined ? undefined : new Login(endpoint.authMethod, endpoint.token, { post, self });
  }

  async send(exchange: Exchange): Promise<RawReply> {
    if (exchange.token !== undefined) return this.sendAs(exchange.token, exchange);
    const admin = exchange.admin ? this.endpoint.adminToken?.() : undefined;
    if (admin !== undefined || !this.login) return this.sendAs(admin ?? this.endpoint.token(), exchange);
    const token = await this.login.token();
    const reply = await this.sendAs(token, exchange);
    const isStale = isRefusal(reply) && (await this.login.isGone(token));
    return isStale ? this.sendAs(await this.login.token(), exchange) : reply;
  }

  private async sendAs(
    token: string | undefined,
    { method, path, body, gzip, wait = 0, signal }: Exchange,
  ): Promise<RawReply> {
    signal?.throwIfAborted();
    const headers = this.headers(token);
    if (gzip && !this.isLocal) headers['accept-encoding'] = 'gzip';
    if (body !== undefined) headers['content-type'] = 'application/json';
    try {
      const options = { method, origin: this.origin, path: this.prefix + path, headers, body };
      const reply = await gather(this.dispatchers.current.pool, options, this.timeout + wait, signal);
      const bytes =
        reply.headers['content-encoding'] === 'gzip'
          ? await promisify(gunzip)(reply.bytes, { maxOutputLength: LARGEST_REPLY })
          : reply.bytes;
      return { status: reply.status, headers: reply.headers, text: bytes.toString() };
    } catch (error) {
      signal?.throwIfAborted();
      throw errorFromNetwork(error, this.address, this.proxy);
    }
  }

  /** A reply that goes on and on. It fails once nothing has come for `silence` milliseconds. */
  async open(path: string, silence: number, signal: AbortSignal): Promise<{ status: number; body: Readable }> {
    const headers = this.headers(this.login ? await this.login.token() : this.endpoint.token());
    try {
      const { statusCode, body } = await request.call(this.dispatchers.current.streams, {
        method: 'GET',
        origin: this.origin,
        path: this.prefix + path,
        headers,
        headersTimeout: silence,
        bodyTimeout: silence,
        reset: true,
        signal,
      });
      return { status: statusCode, body };
    } catch (error) {
      throw errorFromNetwork(error, this.address, this.proxy);
    }
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.dispatchers.current).map((one) => one.destroy()));
  }

  private headers(token: string | undefined): Record<string, string> {
    const headers: Record<string, string> = { 'user-agent': 'drover' };
    if (token) headers['x-nomad-token'] = token;
    if (this.basicAuth) headers['authorization'] = this.basicAuth;
    return headers;
  }
}

function parseAddress(address: string): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url && ['http:', 'https:', 'unix:'].includes(url.protocol)) return url;
  throw new DroverError(
    `"${redact(address, [])}" is not a Nomad address`,
    'Set NOMAD_ADDR or --address to something like http://127.0.0.1:4646, https://… or unix:///path.',
  );
}

function tlsOptions(tls: Endpoint['tls']): ConnectionOptions {
  const { caFile, caPath, certFile, keyFile } = tls;
  if (Boolean(certFile) !== Boolean(keyFile)) {
    throw new DroverError('mutual TLS needs a certificate and its key', 'Set NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY.');
  }
  try {
    const authorities = caFile ? [caFile] : caPath ? filesUnder(caPath) : undefined;
    return usable({
      ca: authorities?.map((file) => readFileSync(file)),
      cert: certFile ? readFileSync(certFile) : undefined,
      key: keyFile ? readFileSync(keyFile) : undefined,
      servername: tls.serverName,
      rejectUnauthorized: !tls.skipVerify,
    });
  } catch (error) {
    throw new DroverError(
      `cannot read a TLS file: ${describeError(error)}`,
      'Check NOMAD_CACERT, NOMAD_CAPATH, NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY.',
    );
  }
}

function filesUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => join(folder, entry.name));
}
