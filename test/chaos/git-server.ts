import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { type Owner, PLAIN_GIT } from '../support/index.ts';

/** A bare repository, and a server that hands it out with real Git, over HTTP and protocol 2. */
export class GitServer {
  url = '';
  /** Most requests only ask whether the branch has moved, and starting Git for each would take much of a core. */
  private readonly answers = new Map<string, Promise<Buffer>>();

  constructor(readonly folder: string) {}

  async open(t: Owner): Promise<void> {
    await this.git(['init', '-q', '--bare', '-b', 'main']);
    const server = createServer(async (request, response) => {
      const type = `application/x-git-upload-pack-${request.method === 'GET' ? 'advertisement' : 'result'}`;
      await buffer(request)
        .then((body) => this.answer(request.headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body))
        .then((answer) => response.writeHead(200, { 'content-type': type }).end(answer))
        .catch(() => response.destroy());
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.teardown(() => server.close().closeAllConnections());
    this.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  /** Runs commands of `git fast-import`, which may move the branch anywhere, and gives what they print. */
  async write(commands: string): Promise<string> {
    const printed = await this.git(['fast-import', '--quiet', '--force'], commands);
    for (const question of this.answers.keys()) if (question) this.answers.delete(question);
    return printed.toString().trim();
  }

  private answer(body: Buffer): Promise<Buffer> {
    const question = body.toString();
    const args = ['upload-pack', '--stateless-rpc', ...(question ? [] : ['--advertise-refs']), '.'];
    if (!this.answers.has(question)) this.answers.set(question, this.git(args, body));
    return this.answers.get(question)!;
  }

  private async git(args: string[], input: string | Buffer = ''): Promise<Buffer> {
    const env = { PATH: process.env.PATH, ...PLAIN_GIT, GIT_PROTOCOL: 'version=2' };
    const git = spawn('git', args, { cwd: this.folder, env });
    git.stdin.on('error', () => undefined).end(input);
    const [printed, complaint, [code]] = await Promise.all([
      buffer(git.stdout),
      buffer(git.stderr),
      once(git, 'close'),
    ]);
    if (code !== 0) throw new Error(`git ${args[0]} failed: ${complaint}`);
    return printed;
  }
}
