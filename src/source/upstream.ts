import { DroverError, UnavailableError } from '../model/errors.js';
import type { Credentials } from './credentials.js';
import { TIP, type BareRepository } from './bare.js';
import { complaint, runGit } from './git.js';
import { REDIRECTED, runOnRemote } from './remote-command.js';
import { parseRemote, type Remote } from './remote.js';

const FETCH_TIMEOUT = 2 * 60_000;
const CLONE_TIMEOUT = 15 * 60_000;

const FETCH = [
  'fetch',
  '--verbose',
  '--no-tags',
  '--no-prune',
  '--no-recurse-submodules',
  '--no-auto-gc',
  '--update-shallow',
  '--no-show-forced-updates',
];

const REFUSES_SHA = /not our ref|unadvertised object|find remote ref/;

const NEEDS_LOGIN = /Authentication failed|could not read (Username|Password)|error: 40[13]/;
const SET_TOKEN =
  "Set DROVER_GIT_TOKEN, or a source's own git_token_file, to a token that may read the repository. " +
  'A GitLab deploy token needs its user name in the URL, and a GitHub App needs to read Contents.';
const OTHER_HOST =
  "The token goes only to the repository's own host. Use a relative address, or give Git a credential helper for this one.";

/** What Git says when the trouble is at the other end or on the way, and the next step for each. */
const REMOTE_TROUBLE: readonly (readonly [RegExp, string])[] = [
  [/couldn't find remote ref/, 'Check that the branch exists. A tag is written refs/tags/NAME.'],
  [
    /Host key verification failed/,
    "Check the server's host key, and add it to the known hosts file (ssh-keyscan HOST).",
  ],
  [/Permission denied \(/, 'Give Drover an SSH key, without a passphrase, that may read the repository.'],
  [NEEDS_LOGIN, SET_TOKEN],
  [
    /certificate (problem|verification failed)/,
    'For a private certificate authority, name its file in GIT_SSL_CAINFO.',
  ],
  [REDIRECTED, 'The server redirects, and credentials are not sent on. Use the URL that it redirects to.'],
  [
    /unable to access|unable to connect|unable to look up|Could not read from remote|repository '.*' not found/,
    'Check the URL, the network and the right to read the repository.',
  ],
];

/** A failure that a new clone would not cure. */
export class RemoteError extends UnavailableError {}

export interface UpstreamOptions extends Credentials {
  readonly url: string | Remote;
  /** A branch, or a full name such as `refs/tags/v1`. Null: the remote's default branch. */
  readonly ref: string | null;
  /** Of one command that talks to the remote, in milliseconds. Default: 2 minutes, and 15 for a first clone. */
  readonly timeout?: number;
}

/** One branch of a remote repository. */
export class Upstream {
  readonly remote: Remote;
  readonly #options: UpstreamOptions;

  constructor(options: UpstreamOptions) {
    const remote = typeof options.url === 'string' ? parseRemote(options.url, process.cwd()) : options.url;
    // The URL is not repeated: where it cannot be taken apart, neither can its password be taken out.
    const forms = 'Use https://HOST/OWNER/NAME, git@HOST:OWNER/NAME or a path, and percent-encode a password.';
    if (!remote) throw new DroverError("The repository's URL is not one that Drover can fetch from", forms);
    if (options.ref !== null && /^$|^[-/.]|[\s\p{Cc}~^:?*[\\]|\.\.|@\{|\/[/.]|[/.]$/u.test(options.ref)) {
      throw new DroverError(
        `${JSON.stringify(options.ref)} is not the name of a branch`,
        'Give a name such as "main".',
      );
    }
    this.remote = remote;
    this.#options = options;
  }

  get followsDefault(): boolean {
    return (this.#options.ref ?? 'HEAD') === 'HEAD';
  }

  /** The full name of the ref to follow, and its commit where finding the name has shown that too. */
  async target(repository: BareRepository, signal: AbortSignal): Promise<{ ref: string; sha?: string }> {
    const { ref } = this.#options;
    if (ref !== null && ref !== 'HEAD') return { ref: ref.startsWith('refs/') ? ref : `refs/heads/${ref}` };
    const listing = await this.#run(
      ['ls-remote', '--symref', '--', this.remote.url, 'HEAD'],
      repository,
      signal,
      FETCH_TIMEOUT,
    );
    const sha = /^([0-9a-f]+)\tHEAD$/m.exec(listing)?.[1];
    if (sha) return { ref: /^ref: (refs\/\S+)\tHEAD$/m.exec(listing)?.[1] ?? 'HEAD', sha };
    throw new RemoteError(
      `${this.remote.url} has no default branch`,
      'Push a commit to it, or name a branch with --ref.',
    );
  }

  /** Moves the repository's `TIP` to where `ref` is now, forwards or not. */
  async fetch(ref: string, repository: BareRepository, signal: AbortSignal, extent: 'all' | 'news'): Promise<void> {
    const args = [...FETCH, '--', this.remote.url, `+${ref}:${TIP}`];
    await this.#run(args, repository, signal, extent === 'all' ? CLONE_TIMEOUT : FETCH_TIMEOUT);
  }

  /** Fetches one commit, without its history if the server allows that, and keeps it under a ref of its own. */
  async fetchCommit(sha: string, repository: BareRepository, signal: AbortSignal): Promise<void> {
    const { url } = this.remote;
    const ref = `refs/drover/commits/${sha}`;
    try {
      await this.#run([...FETCH, '--depth=1', '--', url, `+${sha}:${ref}`], repository, signal, CLONE_TIMEOUT);
      return;
    } catch (error) {
      if (signal.aborted || (error instanceof RemoteError && !REFUSES_SHA.test(error.message))) throw error;
    }
    const everything = ['+refs/heads/*:refs/drover/heads/*', '+refs/tags/*:refs/drover/tags/*'];
    const whole = repository.isShallow ? ['--unshallow'] : [];
    await this.#run([...FETCH, '--prune', ...whole, '--', url, ...everything], repository, signal, CLONE_TIMEOUT);
    if ((await runGit(['update-ref', ref, `${sha}^{commit}`], repository.options)).code === 0) return;
    throw new RemoteError(`${url} has no commit ${sha}`, 'Push that commit, or record another for the submodule.');
  }

  async #run(
    args: readonly string[],
    { options }: BareRepository,
    signal: AbortSignal,
    usualTimeout: number,
  ): Promise<string> {
    const timeout = this.#options.timeout ?? usualTimeout;
    const failed = `Cannot fetch ${this.remote.url}`;
    const result = await runOnRemote(args, this.remote, this.#options, { ...options, signal, timeout }).catch(
      (error: unknown) => {
        if (signal.aborted || !(error instanceof UnavailableError)) throw error;
        throw new RemoteError(`${failed}: ${error.message}`, 'Check the network and the Git server.');
      },
    );
    if (result.code === 0) return result.stdout.toString();
    const message = `${failed}: ${complaint(result)}`;
    const [trouble, hint] = REMOTE_TROUBLE.find(([pattern]) => pattern.test(result.stderr)) ?? [];
    if (trouble === NEEDS_LOGIN && this.#options.standing === 'other host') throw new RemoteError(message, OTHER_HOST);
    throw hint ? new RemoteError(message, hint) : new UnavailableError(message);
  }
}
