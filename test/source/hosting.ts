import { createHash } from 'node:crypto';
import { dirname } from 'node:path';
import { type GiteaRepo, type Gitea, sharedGitea } from '../support/gitea.ts';
import { type Files, type Owner, Repo, tempDir } from '../support/index.ts';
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
