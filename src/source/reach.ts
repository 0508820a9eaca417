/** Where an address in `.gitmodules` or `.lfsconfig` may lead, and with which credentials. Whoever can push wrote it. */
import { posix } from 'node:path';
import { DroverError } from '../model/errors.js';
import type { Credentials } from './credentials.js';
import { runGit, type GitOptions } from './git.js';
import { parseRemote, type Remote } from './remote.js';

/** The part of an address before its path: a URL's scheme and host, `user@host:`, or nothing. */
const BEFORE_PATH = /^(?:[\w+.-]+:\/\/[^/]*|(?:[^/@:]+@)?(?:\[[^\]/]+\]|[^/@:]{2,}):)?\/?/;

/** SSH puts the user and host into the commands of its own configuration. */
const PLAIN_SSH_HOST = /^(?:[a-z+]+:\/\/)?(?:\w[\w.+-]*@)?(?:\w[\w.-]*|\[[\da-f:.]+\])(?:\/|:(?!\/\/))/i;

export class Reach {
  constructor(
    /** The repository that the user named, if there is one. */
    private readonly home: Remote | null,
    private readonly credentials: Credentials,
  ) {}

  /** `address` as it stands in a file of the repository `parent`. Throws a `DroverError` if it must not be used. */
  async resolve(address: string, parent: Remote, git: GitOptions): Promise<Remote> {
    const relative = /^\.\.?\//.test(address);
    const remote = parseRemote(relative ? joined(parent.url, address) : address, '/');
    if (!remote || (!relative && remote.transport === 'ssh' && !PLAIN_SSH_HOST.test(remote.url))) {
      const hint = 'Use an HTTPS or SSH address, or one that is relative to the repository.';
      throw new DroverError('its address is not one that Drover can fetch from', hint);
    }
    if (remote.transport === 'file') {
      await checkLocalAllowed(parent, git);
      return remote;
    }
    return (await this.#rewrittenToHome(remote, git)) ?? remote;
  }

  /** The SSH key proves nothing to a host that another could replay, so it serves them all. */
  credentialsFor(remote: Remote): Credentials {
    if (remote === this.home) return this.credentials;
    const { token, ...ssh } = this.credentials;
    if (!this.home || !this.#isHome(remote)) return { ...ssh, standing: 'other host' };
    return { ...ssh, token, standing: 'same host', login: remote.password === '' ? this.home : remote };
  }

  #isHome({ transport, url }: Remote): boolean {
    const { home } = this;
    return transport === 'http' && home?.transport === 'http' && new URL(url).origin === new URL(home.url).origin;
  }

  /** The user's `url.*.insteadOf` can send an SSH address to the repository's own host, where the token applies. */
  async #rewrittenToHome(remote: Remote, git: GitOptions): Promise<Remote | undefined> {
    if (this.home?.transport !== 'http' || this.#isHome(remote)) return undefined;
    const { stdout } = await runGit(['ls-remote', '--get-url', '--', remote.url], git);
    const rewritten = parseRemote(stdout.toString(), '/');
    return rewritten && this.#isHome(rewritten) ? rewritten : undefined;
  }
}

/** Empty for an address that climbs out of the path, and so would replace the host. */
function joined(base: string, relative: string): string {
  const [start = ''] = BEFORE_PATH.exec(base) ?? [];
  const path = posix.join(base.slice(start.length), relative);
  return /^\.\.(\/|$)/.test(path) ? '' : start + path;
}

/** Only a repository that is itself on this machine may name another, and only by the setting that Git asks for too. */
async function checkLocalAllowed(parent: Remote, git: GitOptions): Promise<void> {
  const problem = "its address is a path on Drover's machine";
  if (parent.transport !== 'file') throw new DroverError(problem, 'Give it an HTTPS or SSH address.');
  const { stdout } = await runGit(['config', '--default', 'user', '--get', 'protocol.file.allow'], git);
  if (stdout.toString().trim() === 'always') return;
  throw new DroverError(problem, "If you trust the repository, set Git's protocol.file.allow to always.");
}
