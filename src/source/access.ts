import { accessSync, constants } from 'node:fs';
import { resolve } from 'node:path';
import { DroverError } from '../model/errors.js';
import { runGit, type GitOptions } from './git.js';
import { httpLogin } from './http-login.js';
import type { Remote } from './remote.js';
import type { Credentials } from './credentials.js';
import type { Access } from './credentials.js';

const STALL_SECONDS = 30;

/** The protocols left out, `ext` among them, can run a program of the URL's choosing. */
const PROTOCOLS = 'http:https:ssh:git';

export async function accessTo(remote: Remote, credentials: Credentials, repository: GitOptions): Promise<Access> {
  const ssh = remote.transport === 'ssh' ? await sshCommand(credentials, repository) : undefined;
  const mayBeLocal = remote.transport === 'file' || credentials.standing === undefined;
  const env = {
    ...repository.env,
    GIT_ALLOW_PROTOCOL: mayBeLocal ? `${PROTOCOLS}:file` : PROTOCOLS,
    // Such a program usually prints one token, whichever host asks.
    ...(credentials.standing === 'other host' && { GIT_ASKPASS: '' }),
    ...(ssh && { GIT_SSH_COMMAND: ssh }),
    // However OpenSSH comes to be run, its questions go to a program that declines them, and not to the terminal.
    ...(process.env.SSH_ASKPASS_REQUIRE !== 'force' && { SSH_ASKPASS: 'false', SSH_ASKPASS_REQUIRE: 'force' }),
  };
  const login =
    remote.transport === 'http'
      ? await httpLogin(remote, credentials, { ...repository, env })
      : { config: [], secrets: [] };
  return {
    ...login,
    ssh,
    config: [['http.lowSpeedLimit', '1'], ['http.lowSpeedTime', String(STALL_SECONDS * 2)], ...login.config],
    env,
  };
}

/** The user's own command is left as it is, unless a key or known hosts are given. */
async function sshCommand({ sshKeyFile, knownHostsFile }: Credentials, repository: GitOptions): Promise<string> {
  const { GIT_SSH_COMMAND, GIT_SSH } = process.env;
  const own = GIT_SSH_COMMAND || (await configuredSsh(repository)) || (GIT_SSH && shellWord(GIT_SSH));
  const strict = Boolean(sshKeyFile ?? knownHostsFile);
  if (own && !strict) return own;
  const options = [
    'BatchMode=yes',
    `ConnectTimeout=${STALL_SECONDS}`,
    `ServerAliveInterval=${STALL_SECONDS / 2}`,
    ...(strict ? ['StrictHostKeyChecking=yes'] : []),
    ...(sshKeyFile ? [`IdentityFile=${sshPath(sshKeyFile, 'SSH key')}`, 'IdentitiesOnly=yes'] : []),
    ...(knownHostsFile
      ? [
          `UserKnownHostsFile=${sshPath(knownHostsFile, 'known hosts')}`,
          'GlobalKnownHostsFile=/dev/null',
          'UpdateHostKeys=no',
        ]
      : []),
  ];
  return [own || 'ssh', ...options.map((option) => `-o ${shellWord(option)}`)].join(' ');
}

async function configuredSsh(repository: GitOptions): Promise<string> {
  return (await runGit(['config', '--default', '', '--get', 'core.sshCommand'], repository)).stdout.toString().trim();
}

/** A path as an SSH option takes it, where spaces part values and `%` starts a placeholder. */
function sshPath(file: string, what: string): string {
  try {
    accessSync(file, constants.R_OK);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new DroverError(`The ${what} file ${file} cannot be read (${code})`, 'Check its path and its permissions.');
  }
  return `"${resolve(file).replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;
}

export function shellWord(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
