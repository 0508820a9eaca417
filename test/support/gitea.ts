/* eslint-disable @typescript-eslint/no-explicit-any -- tests read Gitea's replies as they come */
import { randomUUID } from 'node:crypto';
import { chownSync, copyFileSync, linkSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { serverEnv, serverFolder, startDaemon } from './daemon.ts';
import { once } from './eventually.ts';
import { freePort } from './ports.ts';
import { exec, findProgram } from './programs.ts';

const USER = 'drover';
const NOBODY = 65534;

export interface CommitStatus {
  context: string;
  state: string;
  description: string;
  targetUrl: string;
}

export class Gitea {
  readonly user = USER;

  /** `token` is an administrator's, with every scope. */
  constructor(
    readonly url: string,
    readonly token: string,
  ) {}

  /** Calls `/api/v1` + `path`, and throws unless it succeeds. */
  async api(method: string, path: string, body?: unknown): Promise<any> {
    const response = await fetch(`${this.url}/api/v1${path}`, {
      method,
      headers: { authorization: `token ${this.token}`, 'content-type': 'application/json', connection: 'close' },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`Gitea answered ${response.status} to ${method} ${path}: ${text}`);
    return text ? JSON.parse(text) : undefined;
  }

  async createRepo(options: { private?: boolean } = {}): Promise<GiteaRepo> {
    const name = `jobs-${randomUUID().slice(0, 8)}`;
    await this.api('POST', '/user/repos', { name, default_branch: 'main', ...options });
    return new GiteaRepo(this, `${USER}/${name}`);
  }
}

export class GiteaRepo {
  readonly cloneUrl: string;
  /** `cloneUrl` with credentials. */
  readonly pushUrl: string;
  /** What makes `drover` report to this repository. */
  readonly env: Record<string, string>;

  constructor(
    readonly gitea: Gitea,
    /** OWNER/NAME */
    readonly fullName: string,
  ) {
    this.cloneUrl = `${gitea.url}/${fullName}.git`;
    this.pushUrl = this.cloneUrl.replace('://', `://${USER}:${gitea.token}@`);
    this.env = {
      DROVER_FORGE: 'gitea',
      DROVER_FORGE_URL: gitea.url,
      DROVER_FORGE_REPO: fullName,
      DROVER_FORGE_TOKEN: gitea.token,
    };
  }

  /** Calls `/api/v1/repos/OWNER/NAME` + `path`. */
  api(method: string, path: string, body?: unknown): Promise<any> {
    return this.gitea.api(method, `/repos/${this.fullName}${path}`, body);
  }

  /** Every status ever posted on the commit, oldest first; or only those of one context. */
  async statuses(sha: string, context?: string): Promise<CommitStatus[]> {
    const rows = [];
    for (let page = 1; rows.length === (page - 1) * 50; page++) {
      rows.push(...(await this.api('GET', `/statuses/${sha}?sort=highestindex&limit=50&page=${page}`)));
    }
    return rows
      .sort((a, b) => a.id - b.id)
      .filter((row) => context === undefined || row.context === context)
      .map((row) => ({
        context: row.context,
        state: row.status,
        description: row.description,
        targetUrl: row.target_url,
      }));
  }

  /** The status that the commit shows now. */
  async status(sha: string, context = 'drover/default'): Promise<CommitStatus | undefined> {
    return (await this.statuses(sha, context)).at(-1);
  }
}

/** Turns on Gitea's own SSH server. `hostKey` is a private key file that any user may read. */
export interface GiteaSsh {
  port: number;
  hostKey: string;
}

function configuration(folder: string, port: number, runUser: string, ssh?: GiteaSsh): string {
  const sshSettings = ssh
    ? `START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = ${ssh.port}
SSH_SERVER_HOST_KEYS = ${ssh.hostKey}`
    : 'DISABLE_SSH = true';
  return `RUN_USER = ${runUser}
WORK_PATH = ${folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
LFS_START_SERVER = true
${sshSettings}
[database]
DB_TYPE = sqlite3
PATH = ${folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[git.config]
core.hooksPath = ${folder}/hooks
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = immediate
[log]
LEVEL = Warn
${['cron', 'cron.update_checker', 'mailer', 'mirror', 'actions', 'packages'].map((name) => `[${name}]\nENABLED = false`).join('\n')}
`;
}

/** Puts the program where `nobody` can run it: root's cache is closed to other users. */
function bringInto(folder: string, program: string): string {
  const copy = join(folder, 'gitea');
  try {
    linkSync(realpathSync(program), copy);
  } catch {
    copyFileSync(program, copy);
  }
  return copy;
}

/** Starts a private Gitea. It ends with `stop()`, or else with this process. */
export async function startGitea(ssh?: GiteaSsh): Promise<Gitea & { stop(): Promise<void> }> {
  let program = await findProgram('gitea');
  const folder = serverFolder();
  const port = await freePort();
  const file = join(folder, 'app.ini');
  // Gitea refuses to run as root.
  const id = process.getuid?.() === 0 ? NOBODY : undefined;
  writeFileSync(file, configuration(folder, port, id ? 'nobody' : userInfo().username, ssh));
  // Each hook starts Gitea anew, and only this one is of use here. The others enforce branch protection.
  mkdirSync(join(folder, 'hooks'));
  writeFileSync(join(folder, 'hooks/post-receive'), '#!/bin/sh\nGOGC=off exec hooks/post-receive\n', { mode: 0o755 });
  if (id) {
    program = bringInto(folder, program);
    for (const path of [folder, file]) chownSync(path, id, id);
  }
  const where = ['--config', file, '--work-path', folder];
  const gitea = (command: string) =>
    exec(program, [...command.split(' '), ...where], { cwd: folder, env: serverEnv(folder), uid: id, gid: id });
  await gitea('migrate');
  await gitea(
    `admin user create --admin --username ${USER} --email ${USER}@example.com --random-password --must-change-password=false`,
  );
  const { stdout } = await gitea(`admin user generate-access-token --username ${USER} --scopes all --raw`);
  const server = new Gitea(`http://127.0.0.1:${port}`, stdout.trim().split('\n').at(-1)!);
  const daemon = startDaemon(folder, program, ['web', ...where], id);
  await daemon.ready(() => server.api('GET', '/user'));
  return Object.assign(server, { stop: daemon.stop });
}

/** The run's Gitea. Make a repository of your own in it. */
export const sharedGitea = once(async (): Promise<Gitea> => {
  if (!process.env.DROVER_TEST_SHARED_GITEA) return startGitea();
  const { url, token } = JSON.parse(process.env.DROVER_TEST_SHARED_GITEA);
  return new Gitea(url, token);
});
