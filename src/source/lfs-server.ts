/** Finds the Git LFS server of a repository, and what lets Drover in. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { DroverError, UnavailableError } from '../model/errors.js';
import { accessTo, shellWord } from './access.js';
import { complaint, gitEnvironment, type GitOptions } from './git.js';
import { askHelpers, basicAuthorization } from './http-login.js';
import type { Reach } from './reach.js';
import { parseRemote, type Remote } from './remote.js';

const TIMEOUT = 30_000;
/** The exit code of ssh when it could not run the command at all. */
const SSH_FAILED = 255;

export type Headers = Readonly<Record<string, string>>;

export interface LfsServer {
  /** Without credentials or a trailing slash. */
  readonly url: string;
  readonly headers: Headers;
  /** What must reach no other host, should the server hand it back. */
  readonly secrets: readonly string[];
  /** How to ask the user's credential helpers, where Drover has no login of its own for the server. */
  readonly helpers?: { readonly url: string; readonly git: GitOptions };
}

/** `address` is the repository's own, or else the one that its `.lfsconfig` gives. */
export async function findLfsServer(
  address: { remote: Remote; configured: boolean },
  reach: Reach,
  git: GitOptions,
): Promise<LfsServer> {
  const { remote, configured } = address;
  if (remote.transport === 'ssh') return askOverSsh(remote, reach, git);
  const base = remote.url.replace(/^git:/, 'https:').replace(/\/+$/, '');
  const url = configured ? base : `${base.replace(/\.git$/, '')}.git/info/lfs`;
  const { authorization, secrets, config, env } = await accessTo(remote, reach.credentialsFor(remote), git);
  if (authorization) return { url, headers: { authorization }, secrets };
  return { url, headers: {}, secrets, helpers: { url: base, git: { ...git, config, env } } };
}

/** The server with the login that the user's own credential helpers have for it; undefined if they have none. */
export async function withHelpersLogin(server: LfsServer): Promise<LfsServer | undefined> {
  const login = server.helpers && (await askHelpers(server.helpers.url, server.helpers.git));
  if (!login) return undefined;
  const authorization = basicAuthorization(...login);
  return { url: server.url, headers: { authorization }, secrets: [login[1], authorization] };
}

/** A server that speaks SSH answers with an HTTP address, and a short-lived login for it. */
async function askOverSsh(remote: Remote, reach: Reach, git: GitOptions): Promise<LfsServer> {
  const { env, ssh } = await accessTo(remote, reach.credentialsFor(remote), git);
  const { destination, port, path } = sshParts(remote.url);
  const command = `git-lfs-authenticate ${/^[\w./~][\w./~-]*$/.test(path) ? path : shellWord(path)} download`;
  const args = ['-c', `${ssh} "$@"`, 'ssh', ...(port ? ['-p', port] : []), '--', destination, command];
  const options = { env: gitEnvironment({ ...git, env }), timeout: TIMEOUT, signal: git.signal, windowsHide: true };
  try {
    const { stdout } = await promisify(execFile)('sh', args, options);
    const { href = '', header = {} } = JSON.parse(stdout) as { href?: string; header?: Headers };
    const server = parseRemote(href, '/');
    if (server?.transport === 'http') return { url: server.url.replace(/\/+$/, ''), headers: header, secrets: [] };
  } catch (error) {
    const { stderr, code, killed } = error as { stderr?: string; code?: unknown; killed?: boolean };
    const reason = stderr && complaint({ code: 1, stdout: Buffer.alloc(0), stderr });
    if (killed || code === SSH_FAILED) {
      const problem = `${remote.url} cannot be asked for its LFS server: ${reason || 'it gave no answer'}`;
      throw new UnavailableError(problem, 'Check the network, the server and the SSH key.');
    }
    if (reason) throw noServer(remote, reason);
  }
  throw noServer(remote, 'it gave no address');
}

function noServer({ url }: Remote, reason: string): DroverError {
  const hint = "Check that the server has Git LFS turned on, or use the repository's HTTPS address.";
  return new DroverError(`${url} names no LFS server: ${reason}`, hint);
}

function sshParts(address: string): { destination: string; port: string; path: string } {
  const url = address.includes('://') ? new URL(address) : undefined;
  const [, host = '', path = ''] = /^((?:[^/@:]+@)?(?:\[[^\]]+\]|[^:]+)):(.*)$/.exec(address) ?? [];
  const destination = url ? [decodeURIComponent(url.username), url.hostname].filter(Boolean).join('@') : host;
  return {
    destination: destination.replace(/[[\]]/g, ''),
    port: url?.port ?? '',
    path: url ? decodeURIComponent(url.pathname) : path,
  };
}
