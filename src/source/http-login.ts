/** The user name and password with which Git fetches over HTTP. */
import type { Credentials, Access } from './credentials.js';
import { runGit, type GitOptions } from './git.js';
import type { Remote } from './remote.js';

/** A URL's user name of this shape, with no password from anywhere, is a token. */
const TOKEN_SHAPE = /^(?=.*[\dA-Z])[\w.-]{20,}$/;

/** Credentials in the URL come first, then the token; with neither, the user's own credential helpers answer. */
export async function httpLogin(
  remote: Remote,
  { token, login = remote }: Credentials,
  git: GitOptions,
): Promise<Omit<Access, 'env'>> {
  const { username, password } = login;
  const mayBeToken = TOKEN_SHAPE.test(username);
  const secret = password || (await token?.(remote))?.trim();
  const hidden = mayBeToken ? [username] : [];
  if (secret) return asHeader(remote, username ? [username, secret] : loginFor(remote, secret), hidden);
  const byHelpers = { config: username ? [['credential.username', username] as const] : [], secrets: hidden };
  if (!mayBeToken || (await askHelpers(remote.url, { ...git, config: [...(git.config ?? []), ...byHelpers.config] }))) {
    return byHelpers;
  }
  return asHeader(remote, loginFor(remote, username), hidden);
}

/** Some tokens work only with a certain user name. The other forges, and the other tokens, take any. */
export function loginFor({ origin }: Pick<Remote, 'origin'>, token: string): [username: string, password: string] {
  if (token.startsWith('glcbt-')) return ['gitlab-ci-token', token];
  if (!origin.startsWith('bitbucket.org/')) return ['x-access-token', token];
  // Bitbucket's API takes an API token as EMAIL:TOKEN, so people give Git the same.
  const bare = token.replace(/^[^:]+@[^:]+:/, '');
  return [bare !== token || token.startsWith('ATAT') ? 'x-bitbucket-api-token-auth' : 'x-token-auth', bare];
}

/** The login that the user's credential helpers have for `url`; undefined if they have none. */
export async function askHelpers(
  url: string,
  git: GitOptions,
): Promise<[username: string, password: string] | undefined> {
  const { code, stdout } = await runGit(['credential', 'fill'], { ...git, input: `url=${url}\n\n` });
  const field = (name: string): string => new RegExp(`^${name}=(.*)$`, 'm').exec(stdout.toString())?.[1] ?? '';
  return code === 0 && field('password') !== '' ? [field('username'), field('password')] : undefined;
}

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

function asHeader({ url }: Remote, [username, password]: [string, string], hidden: string[]): Omit<Access, 'env'> {
  const authorization = basicAuthorization(username, password);
  return {
    authorization,
    config: [
      [`http.${url}.extraHeader`, `Authorization: ${authorization}`],
      // Git would send the header on to wherever a redirect points.
      [`http.${url}.followRedirects`, 'false'],
      ['credential.helper', ''],
    ],
    secrets: [password, authorization.slice('Basic '.length), ...hidden],
  };
}
