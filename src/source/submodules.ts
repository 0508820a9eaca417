/** The clones that hold the submodules of a fetched repository, one for each address. */
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { Attempts } from './attempts.js';
import { BareRepository } from './bare.js';
import { BlobReader } from './blobs.js';
import type { Fetches } from './fetches.js';
import { runGit, type GitOptions } from './git.js';
import type { Reach } from './reach.js';
import type { Remote } from './remote.js';
import { Upstream } from './upstream.js';

/** A repository whose commits can be listed and read. */
export interface ObjectStore {
  readonly remote: Remote;
  readonly git: GitOptions;
  readBlob(id: string, file: string): Promise<Uint8Array>;
}

export interface SubmoduleOptions {
  readonly dir: string;
  readonly reach: Reach;
  readonly attempts: Attempts;
  /** With it, a call that needs the server leaves the waiting to `readFetching`. */
  readonly fetches?: Fetches;
  readonly signal: AbortSignal;
  readonly timeout?: number;
}

export class Submodules {
  readonly #clones = new Map<string, SubmoduleClone>();

  constructor(private readonly options: SubmoduleOptions) {}

  /** Fetches the commit unless it is at hand. Throws a `DroverError` if it cannot be had. */
  async open(remote: Remote, sha: string): Promise<ObjectStore> {
    const clone = this.#cloneOf(remote);
    await clone.ensure(sha);
    return {
      remote,
      git: clone.repository.options,
      readBlob: async (id, file) => {
        await clone.ensure(sha);
        return clone.reader.read(id, file);
      },
    };
  }

  /** Whether the commit is at hand, whole. It needs no network. */
  has(remote: Remote, sha: string): Promise<boolean> {
    return this.#cloneOf(remote).has(sha);
  }

  #cloneOf(remote: Remote): SubmoduleClone {
    const key = `${remote.url} ${remote.username} ${remote.password}`;
    const clone = this.#clones.get(key) ?? new SubmoduleClone(remote, key, this.options);
    this.#clones.set(key, clone);
    return clone;
  }

  /** Call it once the signal has been aborted. */
  async close(): Promise<void> {
    await Promise.all([...this.#clones.values()].map((clone) => clone.close()));
  }
}

class SubmoduleClone {
  readonly repository: BareRepository;
  readonly reader: BlobReader;
  readonly #upstream: Upstream;
  readonly #present = new Set<string>();
  /** Fetches take turns. It never rejects. */
  #turn: Promise<unknown> = Promise.resolve();
  #damaged = false;

  constructor(
    remote: Remote,
    key: string,
    private readonly options: SubmoduleOptions,
  ) {
    const { dir, reach, timeout } = options;
    this.repository = new BareRepository(
      join(dir, `${createHash('sha256').update(key).digest('hex').slice(0, 16)}.git`),
    );
    this.reader = new BlobReader(this.repository.options, () => this.#noteDamage());
    this.#upstream = new Upstream({ ...reach.credentialsFor(remote), url: remote, ref: null, timeout });
  }

  async ensure(sha: string): Promise<void> {
    if (this.#present.has(sha) && this.repository.exists) return;
    const key = `submodule ${this.repository.dir} ${sha}`;
    const { attempts, fetches } = this.options;
    const fetch = (): Promise<void> => {
      const fetched = this.#turn.then(() => attempts.guard(key, () => this.#fetch(sha)));
      this.#turn = fetched.catch(() => undefined);
      return fetched;
    };
    return fetches ? fetches.require(key, fetch) : fetch();
  }

  async has(sha: string): Promise<boolean> {
    if (this.repository.exists && (await this.#lookFor(sha)) === 'present') this.#present.add(sha);
    return this.#present.has(sha);
  }

  async close(): Promise<void> {
    await this.#turn;
    this.reader.restart();
  }

  async #fetch(sha: string): Promise<void> {
    const { repository } = this;
    const { signal } = this.options;
    const state = this.#damaged || !repository.exists ? 'unusable' : await this.#lookFor(sha);
    if (state === 'unusable') {
      this.#present.clear();
      await repository.create(this.#upstream.remote.url);
      this.#damaged = false;
      this.reader.restart();
    }
    if (state !== 'present') {
      await repository.clearLocks();
      await this.#upstream.fetchCommit(sha, repository, signal).catch((error: unknown) => {
        // Whatever a fetch into an earlier run's clone failed of, the next one starts clean.
        if (state === 'absent' && this.#present.size === 0) this.#damaged = true;
        throw error;
      });
      if (!(await repository.compact(signal))) this.#damaged = true;
    }
    this.#present.add(sha);
  }

  /** A commit counts only with all of its trees and files, which a fetch that was killed may not have left. */
  async #lookFor(sha: string): Promise<'present' | 'absent' | 'unusable'> {
    const args = ['rev-list', '--objects', '--no-walk', '--count', '--ignore-missing', sha, '--'];
    const { code, stdout } = await runGit(args, this.repository.options);
    if (code !== 0) return 'unusable';
    return Number(stdout.toString()) > 0 ? 'present' : 'absent';
  }

  #noteDamage(): void {
    this.#damaged = true;
    this.#present.clear();
  }
}
