import { createHash } from 'node:crypto';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type GiteaRepo, type Gitea, sharedGitea, startGitea } from '../support/gitea.ts';
import { exec, type Files, freePort, type Owner, Repo, tempDir } from '../support/index.ts';
import { findProgram } from '../support/programs.ts';

/** Puts Git LFS on this process's PATH, and has it keep the files that match. */
export async function trackInLfs(repo: Repo, ...patterns: string[]): Promise<void> {
  const folder = dirname(await findProgram('git-lfs'));
  if (!process.env.PATH!.includes(folder)) process.env.PATH += `:${folder}`;
  await repo.git('lfs', 'install', '--local');
  await repo.git('config', 'lfs.locksverify', 'false');
  await repo.git('config', 'lfs.allowincompletepush', 'true');
  await repo.git('lfs', 'track', ...patterns);
}

/** A pointer to content that no server has. */
export function pointerTo(content: string, size = content.length): string {
  const oid = createHash('sha256').update(content).digest('hex');
  return `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${size}\n`;
}

export interface Hosted {
  repo: Repo;
  remote: GiteaRepo;
  /** Its address, as seen from another repository of the same owner. */
  relative: string;
}

/** A private repository on Gitea, with one commit. */
export async function hosted(t: Owner, files: Files, options: { lfs?: string; gitea?: Gitea } = {}): Promise<Hosted> {
  const remote = await (options.gitea ?? (await sharedGitea())).createRepo({ private: true });
  const repo = await Repo.init(tempDir(t));
  await repo.setOrigin(remote.cloneUrl, remote.pushUrl);
  if (options.lfs) await trackInLfs(repo, options.lfs);
  await repo.commit(files);
  return { repo, remote, relative: `../${remote.fullName.split('/')[1]}.git` };
}

/** Stages a submodule as a checkout has it before `git submodule update`. */
export async function recordSubmodule(repo: Repo, path: string, url: string, sha: string): Promise<void> {
  await repo.git('config', '-f', '.gitmodules', `submodule.${path}.path`, path);
  await repo.git('config', '-f', '.gitmodules', '--', `submodule.${path}.url`, url);
  await repo.git('update-index', '--add', '--cacheinfo', `160000,${sha},${path}`);
  await repo.git('checkout-index', '-f', path);
}

/** An ssh that takes nothing from whoever runs the tests. */
export const PLAIN_SSH = 'ssh -F /dev/null -o IdentityAgent=none';

/** A Gitea of the test's own that speaks SSH, and the files of three keys: its own, a client's and a stranger's. */
export async function giteaWithSsh(t: Owner) {
  const dir = tempDir(t);
  const [host, key, stranger] = ['host', "it's 100% a key", 'stranger'].map((name) => join(dir, name));
  for (const file of [host, key, stranger]) await exec('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', file]);
  chmodSync(dir, 0o755);
  chmodSync(host, 0o644);
  const port = await freePort();
  const gitea = await startGitea({ port, hostKey: host });
  t.teardown(gitea.stop);
  const deployKey = { title: 'deploy', key: readFileSync(`${key}.pub`, 'utf8'), read_only: true };
  const urlOf = (remote: GiteaRepo) => `ssh://git@127.0.0.1:${port}/${remote.fullName}.git`;
  /** A known hosts file that gives the server this key. */
  const knowing = (file: string) => {
    writeFileSync(`${file} hosts`, `[127.0.0.1]:${port} ${readFileSync(`${file}.pub`, 'utf8')}`);
    return `${file} hosts`;
  };
  return { dir, gitea, host, key, stranger, deployKey, urlOf, knowing };
}
