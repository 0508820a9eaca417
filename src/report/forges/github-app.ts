import { createPrivateKey, sign, type KeyObject } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Environment } from '../../model/environment.js';
import { DroverError, describeError } from '../../model/errors.js';
import { decodeText } from '../../model/text.js';
import { ForgeApi, repoPath, type ApiOptions } from './api.js';
import { ForgeError } from './forge.js';

/** An installation token lasts an hour. Counting on our own clock keeps a skewed one from mattering. */
const TOKEN_USE_MS = 50 * 60_000;

export interface AppCredentials {
  readonly id: string;
  /** Read anew for each installation token, so that a key file can rotate. */
  readonly key: () => KeyObject;
}

/** The App that the environment names, if any. Throws if only half of it is there, or the key is no key. */
export function appCredentials(env: Environment): AppCredentials | null {
  const id = env.DROVER_GITHUB_APP_ID?.trim();
  const { DROVER_GITHUB_APP_KEY: inline, DROVER_GITHUB_APP_KEY_FILE: file } = env;
  if (!id && !inline && !file) return null;
  if (!id) throw new DroverError('A GitHub App key is set without the id of its App', 'Set DROVER_GITHUB_APP_ID.');
  if (Boolean(inline) === Boolean(file)) {
    throw new DroverError(
      `The GitHub App has ${inline ? 'two private keys' : 'no private key'}`,
      'Set one of DROVER_GITHUB_APP_KEY and DROVER_GITHUB_APP_KEY_FILE.',
    );
  }
  const key = (): KeyObject =>
    file ? parseKey(readKeyFile(file), 'DROVER_GITHUB_APP_KEY_FILE') : parseKey(inline ?? '', 'DROVER_GITHUB_APP_KEY');
  key();
  return { id, key };
}

function readKeyFile(file: string): string {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    // The message would repeat the variable's value, which may be the key itself, put there by mistake.
    const cause = (error as NodeJS.ErrnoException).code ?? describeError(error);
    throw new DroverError(`The file in DROVER_GITHUB_APP_KEY_FILE cannot be read (${cause})`, 'Check its path.');
  }
}

/** Secret stores often hold a key on one line, with `\n` or spaces where its line ends were. */
function parseKey(text: string, variable: string): KeyObject {
  const [, type, data = ''] = /-----BEGIN ((?:RSA )?PRIVATE KEY)-----([^-]*)-----END/.exec(text) ?? [];
  try {
    const der = Buffer.from(data.replace(/\\[rn]|\s/g, ''), 'base64');
    const key = createPrivateKey({ key: der, format: 'der', type: type === 'PRIVATE KEY' ? 'pkcs8' : 'pkcs1' });
    if (key.asymmetricKeyType === 'rsa') return key;
  } catch {
    // OpenSSL's own words would not help.
  }
  throw new DroverError(`${variable} is not an RSA private key`, "Use the .pem file from the App's settings page.");
}

/** Gets and keeps an installation token that is good for one repository. */
export class GitHubApp {
  private readonly api: ForgeApi;
  private current: { readonly token: string; readonly until: number } | undefined;

  constructor(
    private readonly credentials: AppCredentials,
    private readonly repo: string,
    options: Omit<ApiOptions, 'token'>,
    /** Default: all that the installation has. */
    private readonly permissions?: Readonly<Record<string, 'read' | 'write'>>,
  ) {
    this.api = new ForgeApi({
      ...options,
      token: () => this.jwt(),
      accessHint: `Check DROVER_GITHUB_APP_ID, its key and this machine's clock, and install the App on ${repo}.`,
      classify: ({ status }) => (status === 422 ? 'access' : undefined),
    });
  }

  async token(signal?: AbortSignal): Promise<string> {
    if (this.current && performance.now() < this.current.until) return this.current.token;
    const installation = `/repos/${repoPath(this.repo)}/installation`;
    const { id } = await this.api.json<{ id?: number }>('GET', installation, undefined, signal);
    const scope = { repositories: this.repo.split('/').slice(1), permissions: this.permissions };
    const path = `/app/installations/${Number(id)}/access_tokens`;
    const { token } = await this.api.json<{ token?: string }>('POST', path, scope, signal);
    if (typeof token !== 'string') throw new ForgeError('GitHub gave the App no installation token', 'transient');
    this.current = { token, until: performance.now() + TOKEN_USE_MS };
    return token;
  }

  /** False if there was none to forget. */
  forgetToken(): boolean {
    const had = this.current !== undefined;
    this.current = undefined;
    return had;
  }

  /** Dated back and kept short of GitHub's ten minutes, to allow for a clock that is a little off. */
  private jwt(): string {
    const now = Math.floor(Date.now() / 1000);
    const { id, key } = this.credentials;
    const signed = [
      { alg: 'RS256', typ: 'JWT' },
      { iat: now - 60, exp: now + 480, iss: /^\d+$/.test(id) ? Number(id) : id },
    ]
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
    return `${signed}.${sign('sha256', Buffer.from(signed), key()).toString('base64url')}`;
  }
}
