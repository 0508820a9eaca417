import type { GitOptions } from './git.js';
import type { Remote } from './remote.js';

export interface Credentials {
  /** Asked before every fetch, so that it can rotate. */
  readonly token?: (remote: Remote) => string | undefined | Promise<string | undefined>;
  readonly sshKeyFile?: string;
  readonly knownHostsFile?: string;
  /** Set for an address that the repository gave, and not the user: how it stands to the repository's own. */
  readonly standing?: 'same host' | 'other host';
  /** The address whose user name and password apply, if not the remote's own. */
  readonly login?: Remote;
}

/** What a command that talks to the remote needs, and what must be kept out of its errors. */
export interface Access extends Required<Pick<GitOptions, 'config' | 'env'>> {
  readonly secrets: readonly string[];
  /** The HTTP header that `config` sets, if it sets one. */
  readonly authorization?: string;
  /** The shell command that runs SSH, for a remote that speaks it. */
  readonly ssh?: string;
}
