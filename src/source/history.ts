import type { Commit } from '../model/snapshot.js';
import { gitOutput, type GitOptions } from './git.js';

/** Null if `revision` names nothing, as HEAD does before the first commit. */
export async function readCommit(repository: GitOptions, revision: string): Promise<Commit | null> {
  const format = '--format=%H%x00%ct%x00%an%x00%s';
  const output = await gitOutput(
    ['rev-list', '-1', '--encoding=UTF-8', '--ignore-missing', format, revision, '--'],
    repository,
  );
  const [sha, seconds, author = '', subject = ''] = output
    .toString()
    .replace(/^.*\n|\n$/g, '')
    .split('\0');
  return sha ? { sha, time: Number(seconds) * 1000, author, subject } : null;
}

/** The oldest commit along first parents, so that merging in another history does not change it. */
export async function readRoot(repository: GitOptions, revision: string): Promise<string | null> {
  const args = ['rev-list', '--first-parent', '--max-parents=0', '--ignore-missing', revision, '--'];
  return (await gitOutput(args, repository)).toString().trim() || null;
}
