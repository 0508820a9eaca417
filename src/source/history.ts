import type { Ancestry, Commit } from '../model/snapshot.js';
import { gitOutput, runGit, type GitOptions } from './git.js';

function isSha(text: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text);
}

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

/** How commit `ours` stands to `theirs`. */
export async function compareCommits(repository: GitOptions, ours: string, theirs: string): Promise<Ancestry> {
  if (ours === theirs) return 'same';
  if (!isSha(theirs)) return 'unknown';
  const { code, stdout } = await runGit(
    ['rev-list', '--left-right', '--count', `${ours}...${theirs}`, '--'],
    repository,
  );
  if (code !== 0) return 'unknown';
  const [onlyOurs, onlyTheirs] = stdout.toString().split('\t').map(Number);
  if (onlyTheirs === 0) return 'newer';
  if (onlyOurs === 0) return 'older';
  const shallow = await gitOutput(['rev-parse', '--is-shallow-repository'], repository);
  return shallow.toString().trim() === 'true' ? 'unknown' : 'diverged';
}
