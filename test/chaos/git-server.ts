import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { type Owner, PLAIN_GIT } from '../support/index.ts';

/** Serves one bare repository for fetching, with real Git, over its HTTP protocol 2. Gives the server's address. */
export async function serveGit(t: Owner, folder: string): Promise<string> {
  const server = createServer((request, response) => {
    const isGreeting = request.method === 'GET';
    const args = ['upload-pack', '--stateless-rpc', ...(isGreeting ? ['--advertise-refs'] : []), folder];
    const env = { PATH: process.env.PATH, ...PLAIN_GIT, GIT_PROTOCOL: 'version=2' };
    const git = spawn('git', args, { env, stdio: ['pipe', 'pipe', 'ignore'] });
    const type = `application/x-git-upload-pack-${isGreeting ? 'advertisement' : 'result'}`;
    const body: Readable = request.headers['content-encoding'] === 'gzip' ? request.pipe(createGunzip()) : request;
    pipeline(body, git.stdin, () => undefined);
    pipeline(git.stdout, response.writeHead(200, { 'content-type': type }), (error) => error && git.kill());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
