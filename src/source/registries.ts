/** The commits of pack registries, each fetched once and kept in the cache. */
import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { cp, mkdir, readdir, rm, stat, utimes } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, DroverError, UnavailableError } from '../model/errors.js';
import type { Registry } from '../model/pack.js';
import type { FileTree } from '../model/snapshot.js';
import { Attempts } from './attempts.js';
import { CacheSlot } from './cache-slot.js';
import type { Credentials } from './credentials.js';
import { LfsStore } from './lfs.js';
import { Reach } from './reach.js';
import { parseRemote, type Remote } from './remote.js';
import { Submodules } from './submodules.js';
import { readTree } from './tree.js';

const FETCH_TIMEOUT = 60_000;
/** How long a fetch may hold up an operator's passes. */
const PATIENCE = 3000;
/** A failure stands for as long as it took, up to this. */
const LONGEST_PAUSE = 5000;
/** Another process may take a slot over, and so rename it, while it is being copied. */
const MOST_COPY_ROUNDS = 3;
const IN_MEMORY_FOR = 60 * 60_000;
const ON_DISK_FOR = 7 * 24 * IN_MEMORY_FOR;

const NEXT_STEP =
  'Check the address, the commit and the network. A private registry needs an SSH key or a credential helper of ' +
  "Git's, unless it is on the host of --repo.";

export interface RegistryOptions extends Credentials {
  readonly cacheDir: string;
  /** The repository that `token` was given for. */
  readonly home: Remote | null;
  /** Is asked about every address, those of a registry's submodules too. */
  allows(url: string): boolean;
}

interface Opened {
  readonly tree: Promise<FileTree>;
  readonly attempts: Attempts;
  /** Resolves once the fetch has ended, or has had its time. */
  readonly awaited: Promise<unknown>;
  /** Who has gone on without it. */
  readonly sleepers: Set<() => void>;
  usedAt: number;
  isFetched?: boolean;
  /** Set once it has failed. */
  retryAt?: number;
}

export class Registries {
  readonly #slots = new Map<string, CacheSlot>();
  /** By their folders in the cache. */
  readonly #opened = new Map<string, Opened>();
  readonly #closing = new AbortController();
  readonly #reach: Reach;

  constructor(private readonly options: RegistryOptions) {
    const { home, token, sshKeyFile, knownHostsFile } = options;
    this.#reach = new Reach(home, { token, sshKeyFile, knownHostsFile });
    setMaxListeners(0, this.#closing.signal);
  }

  /**
   * Throws an `UnavailableError` if the commit cannot be had, and a `DroverError` if it may not. With `wake`, it also
   * throws the first for a slow fetch. That goes on, and `wake` is called when it is worth asking again.
   */
  async open({ url, ref }: Registry, wake?: () => void): Promise<FileTree> {
    const remote = this.#allowed(parseRemote(url, '/'));
    // It becomes a folder's name and an argument of Git's.
    if (!/^[\da-f]{40}$/.test(ref)) throw new DroverError("a registry's ref must be a whole commit id");
    const dir = join(this.#slotOf(remote).dir, ref);
    const now = Date.now();
    for (const [key, { usedAt, retryAt = Infinity }] of this.#opened) {
      if (now >= retryAt || now - usedAt > IN_MEMORY_FOR) this.#opened.delete(key);
    }
    const opened = this.#opened.get(dir) ?? this.#start(remote, ref, dir);
    opened.usedAt = now;
    opened.attempts.forget();
    await utimes(dir, new Date(), new Date()).catch(() => undefined);
    if (!wake) return opened.tree;
    await opened.awaited;
    if (opened.isFetched || opened.retryAt !== undefined) return opened.tree;
    opened.sleepers.add(wake);
    throw new UnavailableError(`the registry ${remote.url} is slow to answer`, 'Drover goes on fetching it.');
  }

  /** Ends the fetches under way, and leaves the cache to the next process. */
  close(): void {
    this.#closing.abort(new UnavailableError('Drover is stopping'));
    for (const slot of this.#slots.values()) slot.release();
  }

  #allowed(remote: Remote | undefined): Remote {
    if (!remote || remote.transport === 'file') throw new DroverError('a registry must be on a Git server');
    if (this.options.allows(remote.url)) return remote;
    const hint = `If it is meant to be used, run Drover with --allow-registry ${remote.url}.`;
    throw new DroverError(`the registry ${remote.url} is not allowed`, hint);
  }

  #slotOf({ url }: Remote): CacheSlot {
    try {
      const slot = this.#slots.get(url) ?? new CacheSlot(this.options.cacheDir, `registry ${url}`);
      this.#slots.set(url, slot);
      return slot;
    } catch (error) {
      throw error instanceof DroverError ? new UnavailableError(error.message, error.hint) : error;
    }
  }

  #start(remote: Remote, ref: string, dir: string): Opened {
    const [attempts, started] = [new Attempts(), Date.now()];
    const tree = this.#fetch(remote, ref, dir, attempts).catch((error: unknown) => {
      opened.retryAt = Date.now() + Math.min(Date.now() - started, LONGEST_PAUSE);
      throw new UnavailableError(error instanceof DroverError ? error.message : describeError(error), NEXT_STEP);
    });
    const ended = tree.then(
      () => (opened.isFetched = true),
      () => false,
    );
    const awaited = Promise.race([ended, sleep(PATIENCE, undefined, { ref: false })]);
    const opened: Opened = { tree, attempts, awaited, sleepers: new Set(), usedAt: started };
    void ended.then(async (isFetched) => {
      if (!isFetched) await sleep(LONGEST_PAUSE + 100, undefined, { ref: false });
      for (const wake of opened.sleepers) wake();
    });
    this.#opened.set(dir, opened);
    return opened;
  }

  /** Each commit has a clone of its own, so that a failed fetch of one cannot cost the cache another. */
  async #fetch(remote: Remote, ref: string, dir: string, attempts: Attempts): Promise<FileTree> {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const { signal } = this.#closing;
    const shared = { reach: this.#reach, attempts };
    const clones = new Submodules({ ...shared, dir, signal, timeout: FETCH_TIMEOUT });
    await this.#borrow(remote, ref, dir, () => clones.has(remote, ref));
    const store = await clones.open(remote, ref);
    await this.#sweep(dirname(dir));
    return readTree(store, ref, {
      reach: this.#reach,
      submodules: { open: async (inner, sha) => clones.open(this.#allowed(inner), sha) },
      lfs: new LfsStore({ ...shared, dir: join(dir, 'lfs'), git: { ...store.git, signal } }),
    });
  }

  /** Commands that ran at the same time each have a slot, and any of those may have the commit. */
  async #borrow(remote: Remote, ref: string, dir: string, isHere: () => Promise<boolean>): Promise<void> {
    if (await isHere()) return;
    const [slot, tried] = [this.#slotOf(remote), new Set<string>()];
    for (let round = 0; round < MOST_COPY_ROUNDS; round++) {
      for (const other of slot.others().map((one) => join(one, ref))) {
        if (tried.has(other) || !existsSync(other)) continue;
        tried.add(other);
        await rm(dir, { recursive: true, force: true });
        const isCopied = await cp(other, dir, { recursive: true }).then(
          () => true,
          () => false,
        );
        if (isCopied && (await isHere())) return;
        await rm(dir, { recursive: true, force: true });
        await mkdir(dir, { recursive: true, mode: 0o700 });
      }
    }
  }

  async #sweep(slot: string): Promise<void> {
    for (const dir of (await readdir(slot)).map((name) => join(slot, name))) {
      const usedAt = (await stat(dir).catch(() => undefined))?.mtimeMs ?? Infinity;
      if (Date.now() - usedAt > ON_DISK_FOR && !this.#opened.has(dir)) await rm(dir, { recursive: true, force: true });
    }
  }
}
