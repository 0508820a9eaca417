import { setMaxListeners } from 'node:events';
import { join, posix } from 'node:path';
import { DroverError, UnavailableError } from '../model/errors.js';
import type { Commit, FileTree, Snapshot } from '../model/snapshot.js';
import { Attempts } from './attempts.js';
import { BareRepository, TIP } from './bare.js';
import { BlobReader } from './blobs.js';
import { CacheSlot } from './cache-slot.js';
import { readCommit, readRoot } from './history.js';
import { LfsStore } from './lfs.js';
import { Reach } from './reach.js';
import { Submodules } from './submodules.js';
import { readTree, type Suppliers } from './tree.js';
import { RemoteError, Upstream, type UpstreamOptions } from './upstream.js';

export interface CloneOptions extends UpstreamOptions {
  /** The folder of jobs in the repository; empty for its top. */
  readonly path: string;
  readonly cacheDir: string;
}

/** A bare clone that follows one branch. The constructor throws a `DroverError` for options that cannot work. */
export class Clone {
  readonly #upstream: Upstream;
  readonly #path: string;
  readonly #slot: CacheSlot;
  readonly #repository: BareRepository;
  readonly #reader: BlobReader;
  readonly #attempts = new Attempts();
  readonly #suppliers: Suppliers & { readonly submodules: Submodules };
  readonly #closing = new AbortController();
  /** Fetches and upkeep take turns. It never rejects. */
  #turn: Promise<void> = Promise.resolve();
  #latest: Snapshot | undefined;
  #files: FileTree | undefined;
  #damaged = false;

  constructor(options: CloneOptions) {
    this.#upstream = new Upstream(options);
    this.#path = posix.join('.', options.path.replaceAll('\\', '/')).replace(/^\.\/?$|\/$/, '');
    if (/^\.\.(\/|$)/.test(this.#path)) {
      throw new DroverError(
        `The path ${options.path} is outside the repository`,
        'Give a folder in it, such as "jobs".',
      );
    }
    this.#slot = new CacheSlot(options.cacheDir, `${this.#upstream.remote.url} ${options.ref ?? ''}`);
    this.#repository = new BareRepository(join(this.#slot.dir, 'clone.git'));
    this.#reader = new BlobReader(this.#repository.options, () => (this.#damaged = true));
    const { signal } = this.#closing;
    setMaxListeners(0, signal);
    const { token, sshKeyFile, knownHostsFile, timeout } = options;
    const reach = new Reach(this.#upstream.remote, { token, sshKeyFile, knownHostsFile });
    const shared = { reach, attempts: this.#attempts };
    this.#suppliers = {
      reach,
      submodules: new Submodules({ ...shared, dir: join(this.#slot.dir, 'submodules'), signal, timeout }),
      lfs: new LfsStore({ ...shared, dir: join(this.#slot.dir, 'lfs'), git: { ...this.#repository.options, signal } }),
    };
  }

  /**
   * The tip of the branch: the same object for as long as it has not moved, and nothing of it has failed to come.
   * Earlier snapshots stay readable, whether this succeeds or throws its `UnavailableError`. An abort rejects with the signal's reason.
   */
  fetch(signal?: AbortSignal, expected?: 'news'): Promise<Snapshot> {
    const snapshot = this.#turn.then(() => this.#abortable(signal, (either) => this.#fetch(either, expected)));
    this.#turn = snapshot.then(() => this.#compact()).catch(() => undefined);
    return snapshot;
  }

  /** The tip as it was last fetched, taken to be that of `ref`. Null if there is no clone yet. */
  async cached(ref: string): Promise<Snapshot | null> {
    return this.#repository.exists ? this.#snapshot(ref) : null;
  }

  /** Ends what is under way, and leaves the clone in the cache for the next user. Read no snapshot after this. */
  async close(): Promise<void> {
    if (this.#closing.signal.aborted) return;
    this.#closing.abort(new UnavailableError(`The clone of ${this.#upstream.remote.url} is closed`));
    await Promise.all([this.#turn, this.#suppliers.submodules.close()]);
    this.#reader.restart();
    this.#slot.release();
  }

  /** On Node 20, AbortSignal.any leaks a little for each use of a signal that lives on. */
  async #abortable<T>(signal: AbortSignal | undefined, work: (either: AbortSignal) => Promise<T>): Promise<T> {
    const either = new AbortController();
    const signals = signal ? [signal, this.#closing.signal] : [this.#closing.signal];
    const abort = (): void => either.abort(signals.find(({ aborted }) => aborted)?.reason);
    for (const each of signals) each.throwIfAborted();
    for (const each of signals) each.addEventListener('abort', abort);
    try {
      return await work(either.signal);
    } finally {
      for (const each of signals) each.removeEventListener('abort', abort);
    }
  }

  async #fetch(signal: AbortSignal, expected?: 'news'): Promise<Snapshot> {
    if (this.#attempts.forget().hadFailures) this.#latest = undefined;
    if (this.#repository.exists && !this.#damaged) {
      try {
        return await this.#update(signal, expected);
      } catch (error) {
        if (signal.aborted || error instanceof RemoteError) throw error;
        if (error instanceof DroverError && !(error instanceof UnavailableError)) throw error;
      }
    }
    return this.#cloneAfresh(signal);
  }

  /** Where news is expected, the last branch is fetched while the remote is asked whether it is still the one to follow. */
  async #update(signal: AbortSignal, expected?: 'news'): Promise<Snapshot> {
    const fetch = async (ref: string): Promise<string> => {
      await this.#repository.clearLocks();
      await this.#upstream.fetch(ref, this.#repository, signal, 'news');
      return ref;
    };
    const branch = expected && this.#upstream.followsDefault && this.#latest?.branch;
    const early = branch ? fetch(`refs/heads/${branch}`).catch(() => undefined) : undefined;
    const { ref, sha } = await this.#upstream.target(this.#repository, signal).finally(() => early);
    if (this.#latest && this.#isLatest(sha, ref)) return this.#latest;
    if ((await early) !== ref) await fetch(ref);
    return this.#snapshot(ref);
  }

  /** Made beside the old clone, which goes on serving reads unless this succeeds. */
  async #cloneAfresh(signal: AbortSignal): Promise<Snapshot> {
    const fresh = new BareRepository(join(this.#slot.dir, 'fresh.git'));
    try {
      await fresh.create(this.#upstream.remote.url);
      const { ref } = await this.#upstream.target(fresh, signal);
      await this.#upstream.fetch(ref, fresh, signal, 'all');
      await this.#repository.replaceWith(fresh);
      this.#reader.restart();
      [this.#damaged, this.#latest] = [false, undefined];
      return await this.#snapshot(ref);
    } catch (error) {
      await fresh.remove().catch(() => undefined);
      if (signal.aborted || error instanceof DroverError) throw error;
      const hint = 'Check that the disk has room, or name another folder with --cache-dir.';
      throw new UnavailableError(`Cannot keep a clone in ${this.#slot.dir}: ${(error as Error).message}`, hint);
    }
  }

  async #snapshot(ref: string): Promise<Snapshot> {
    const { options, dir, isShallow } = this.#repository;
    const { url, origin } = this.#upstream.remote;
    const commit = await readCommit(options, TIP);
    if (!commit) throw new UnavailableError(`${ref} of ${url} is not a commit`, 'Name a branch with --ref.');
    if (this.#latest && this.#isLatest(commit.sha, ref)) return this.#latest;
    const [files, root] = await Promise.all([
      this.#filesOf(commit, this.#files),
      isShallow ? null : readRoot(options, commit.sha),
    ]);
    this.#files = files;
    const tip: Snapshot = {
      ...files,
      source: { root, origin, path: this.#path },
      commit,
      branch: branchOf(ref),
      remoteUrl: url,
      gitDir: dir,
      isTip: true,
      at: (sha) => this.#earlier(tip, sha),
      readAt: (sha, file) => this.#reader.readAt(sha, file),
    };
    return (this.#latest = tip);
  }

  async #earlier(tip: Snapshot, sha: string): Promise<Snapshot | null> {
    const { options } = this.#repository;
    // The SHA may come from the ledger, and becomes an argument of Git's.
    const commit = /^[0-9a-f]{40,64}$/.test(sha) ? await readCommit(options, sha) : null;
    if (!commit) return null;
    const files = await this.#filesOf(commit);
    return { ...tip, ...files, commit, isTip: false };
  }

  #filesOf({ sha }: Commit, before?: FileTree): Promise<FileTree> {
    const readBlob = (id: string, file: string): Promise<Uint8Array> => this.#reader.read(id, file);
    const store = { remote: this.#upstream.remote, git: this.#repository.options, readBlob };
    return readTree(store, sha, this.#suppliers, before);
  }

  #isLatest(sha: string | undefined, ref: string): boolean {
    return this.#latest?.commit?.sha === sha && this.#latest?.branch === branchOf(ref);
  }

  async #compact(): Promise<void> {
    if (!(await this.#repository.compact(this.#closing.signal))) this.#damaged = true;
    await this.#suppliers.lfs.sweep();
  }
}

function branchOf(ref: string): string | null {
  return /^refs\/heads\/(.+)$/.exec(ref)?.[1] ?? null;
}
