import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { exec } from './programs.ts';

/** The part of ava's `t` that the helpers use. */
export interface Owner {
  teardown(cleanUp: () => void | Promise<void>): void;
}

/** Path -> content; null deletes. */
export type Files = Record<string, string | Buffer | null>;

/** An empty folder that is removed when the test ends. */
export function tempDir(t: Owner): string {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'drover-')));
  t.teardown(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return dir;
}

export function writeFiles(dir: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(dir, name);
    if (content === null) {
      rmSync(path, { recursive: true });
    } else {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
    }
  }
}

/** Keeps the settings of the person who runs the tests (signing, hooks, autocrlf) away from Git. */
export const PLAIN_GIT = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_TERMINAL_PROMPT: '0' };

const AUTHOR = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];

/** A Git checkout on the branch `main`. */
export class Repo {
  /** The date of later commits. Default: now. */
  date?: string;
  private pushUrl?: string;

  constructor(readonly dir: string) {}

  static async init(dir: string): Promise<Repo> {
    mkdirSync(dir, { recursive: true });
    const repo = new Repo(dir);
    await repo.git('init', '-q', '-b', 'main');
    return repo;
  }

  async git(...args: string[]): Promise<string> {
    const env = { PATH: process.env.PATH, ...PLAIN_GIT, GIT_COMMITTER_DATE: this.date };
    return (await exec('git', [...AUTHOR, ...args], { cwd: this.dir, env })).stdout.trim();
  }

  write(files: Files): void {
    writeFiles(this.dir, files);
  }

  head(): Promise<string> {
    return this.git('rev-parse', 'HEAD');
  }

  /** Writes the files, commits everything, pushes if there is an origin, and returns the SHA. */
  async commit(files: Files = {}, message = 'Change jobs'): Promise<string> {
    this.write(files);
    await this.git('add', '-A');
    await this.git('commit', '-q', '--allow-empty', '-m', message);
    return this.push();
  }

  async revert(sha = 'HEAD'): Promise<string> {
    await this.git('revert', '--no-edit', sha);
    return this.push();
  }

  /** From now on every commit is pushed. */
  async setOrigin(url: string, pushUrl = url): Promise<void> {
    await this.git('remote', 'add', 'origin', url);
    this.pushUrl = pushUrl;
    if (await this.git('branch', '--list')) await this.push();
  }

  /** Pushes the current branch if there is an origin, and returns its tip. */
  async push(): Promise<string> {
    if (this.pushUrl) await this.git('push', '-q', '--force', this.pushUrl, 'HEAD');
    return this.head();
  }

  /** Another checkout, as a CI runner would make it. `options` go to `git clone`. */
  async clone(dir: string, ...options: string[]): Promise<Repo> {
    await this.git('clone', '-q', ...options, `file://${this.dir}`, dir);
    return new Repo(dir);
  }
}
