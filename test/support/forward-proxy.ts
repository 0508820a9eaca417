import { once } from 'node:events';
import http from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Owner } from './repo.ts';

/** A name that no resolver knows, so that only the proxy can lead to it. */
const BEHIND = 'behind-the-proxy.invalid';

/**
 * The kind of proxy that `HTTP_PROXY` names. It leads only from `BEHIND` to the same port on loopback, and wants a
 * password. `seen` has `METHOD PORT` for each request that it let through.
 */
export async function startForwardProxy(t: Owner) {
  const seen: string[] = [];
  const tunnels: Duplex[] = [];
  const admit = ({ method, url, headers }: http.IncomingMessage): URL | undefined => {
    const target = URL.parse(method === 'CONNECT' ? `tcp://${url}` : url!);
    if (target?.hostname !== BEHIND || headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`) return undefined;
    seen.push(`${method} ${target.port}`);
    return target;
  };
  const server = http.createServer((request, response) => {
    const target = admit(request);
    if (!target) return void response.writeHead(407).end();
    const { method, headers } = request;
    const to = { host: '127.0.0.1', port: target.port, path: target.pathname + target.search };
    const onward = http.request({ ...to, method, headers, agent: false, insecureHTTPParser: true }, (reply) => {
      response.writeHead(reply.statusCode!, reply.headers).flushHeaders();
      reply.pipe(response);
    });
    response.on('close', () => onward.destroy());
    request.pipe(onward.on('error', () => response.destroy()));
  });
  server.on('connect', (request, client) => {
    const target = admit(request);
    if (!target) return void client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    const onward = connect(Number(target.port), '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const socket of [client, onward]) tunnels.push(socket.on('error', () => socket.destroy()));
    client.pipe(onward).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => {
    server.close().closeAllConnections();
    for (const socket of tunnels) socket.destroy();
  });
  return {
    seen,
    /** Without a scheme, as people often write it. */
    address: `me:p%40ss@127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** The address of a loopback server, as it is reached through the proxy. */
    behind: (address: string) => address.replace('127.0.0.1', BEHIND),
  };
}
