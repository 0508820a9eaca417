/** Runs a Git command that talks to a remote, with the credentials for it. */
import { redact } from '../model/secrets.js';
import { accessTo } from './access.js';
import type { Credentials } from './credentials.js';
import { runGit, type GitOptions, type GitResult } from './git.js';
import type { Remote } from './remote.js';

export const REDIRECTED = /error: 30[1278]/;

/** Those that answer only with `.git` at the end of their URL. */
const needSuffix = new WeakSet<Remote>();

/**
 * No secret is left in the result's `stderr`. GitLab redirects a URL without `.git` to the one with it, and a redirect
 * is never followed with credentials, so that URL is tried directly.
 */
export async function runOnRemote(
  args: readonly string[],
  remote: Remote,
  credentials: Credentials,
  repository: GitOptions,
): Promise<GitResult> {
  const runAt = async (url: string): Promise<GitResult> => {
    const { config, env, secrets } = await accessTo({ ...remote, url }, credentials, repository);
    const rewrite = url === remote.url ? [] : [[`url.${url}.insteadOf`, remote.url] as const];
    const all = [...(repository.config ?? []), ...config, ...rewrite];
    const result = await runGit(args, { ...repository, config: all, env });
    return { ...result, stderr: redact(result.stderr, secrets) };
  };
  const suffixed = remote.url.replace(/(\.git)?\/*$/, '.git');
  if (needSuffix.has(remote)) return runAt(suffixed);
  const first = await runAt(remote.url);
  if (first.code === 0 || suffixed === remote.url || !REDIRECTED.test(first.stderr)) return first;
  const second = await runAt(suffixed);
  if (second.code === 0) needSuffix.add(remote);
  return /repository '.*' not found/.test(second.stderr) ? first : second;
}
