/** The commits of pack registries, each fetched once and kept in the cache. */
import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { cp, mkdir, readdir, rm, stat, utimes } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { describeError, DroverError, RegistryPartError, UnavailableError } from '../model/errors.js';
import type { Registry } from '../model/pack.js';
import type { FileTree } from '../model/snapshot.js';
import { Attempts } from './attempts.js';
import { CacheSlot } from './cache-slot.js';
import type { Credentials } from './credentials.js';
import { Fetch, Fetches, readFetching } from './fetches.js';
import { LfsStore } from './lfs.js';
import { Patience } from './patience.js';
import { Reach } from './reach.js';
import { parseRemote, type Remote } from './remote.js';
import { Submodules } from './submodules.js';
import { readTree } from './tree.js';

const FETCH_TIMEOUT = 60_000;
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

/** What the submodules and the LFS content of one commit share. */
interface Shared {
  readonly attempts: Attempts;
  readonly fetches: Fetches;
}

interface Opened extends Shared {
  readonly tree: Fetch<FileTree>;
  usedAt: number;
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
   * throws the first for a slow fetch. That goes on, and `wake` is called when it is worth asking again. The tree's
   * reads do the same for a submodule or for LFS content, so open it anew for each pass.
   */
  async open({ url, ref }: Registry, wake?: () => void): Promise<FileTree> {
    const remote = this.#allowed(parseRemote(url, '/'));
    // It becomes a folder's name and an argument of Git's.
    if (!/^[\da-f]{40}$/.test(ref)) throw new DroverError("a registry's ref must be a whole commit id");
    const dir = join(this.#slotOf(remote).dir, ref);
    const now = performance.now();
    for (const [key, { usedAt, tree }] of this.#opened) {
      if (tree.isDueAgain || now - usedAt > IN_MEMORY_FOR) this.#opened.delete(key);
    }
    const opened = this.#opened.get(dir) ?? this.#start(remote, ref, dir);
    opened.usedAt = now;
    opened.attempts.forget();
    opened.fetches.forgetOldFailures();
    await utimes(dir, new Date(), new Date()).catch(() => undefined);
    const patience = new Patience(remote.url, wake);
    await patience.waitFor(opened.tree);
    return withPatience(await opened.tree.result, patience);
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
    const shared = { attempts: new Attempts(), fetches: new Fetches() };
    const tree = this.#fetch(remote, ref, dir, shared).catch((error: unknown) => {
      throw new UnavailableError(error instanceof DroverError ? error.message : describeError(error), NEXT_STEP);
    });
    const opened = { ...shared, tree: new Fetch(tree), usedAt: performance.now() };
    this.#opened.set(dir, opened);
    return opened;
  }

  /** Each commit has a clone of its own, so that a failed fetch of one cannot cost the cache another. */
  async #fetch(remote: Remote, ref: string, dir: string, shared: Shared): Promise<FileTree> {
    await mkdir(dir, { recursive: true, mode: 0o700 });
    const { signal } = this.#closing;
    const reach = this.#reach;
    const clones = new Submodules({ ...shared, reach, dir, signal, timeout: FETCH_TIMEOUT });
    await this.#borrow(remote, ref, dir, () => clones.has(remote, ref));
    const read = async (): Promise<FileTree> => {
      const store = await clones.open(remote, ref);
      return readTree(store, ref, {
        reach,
        submodules: { open: async (inner, sha) => clones.open(this.#allowed(inner), sha) },
        lfs: new LfsStore({ ...shared, reach, dir: join(dir, 'lfs'), git: { ...store.git, signal } }),
      });
    };
    const tree = await readFetching(read, ({ ended }) => ended);
    await this.#sweep(dirname(dir));
    return tree;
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

function withPatience(tree: FileTree, patience: Patience): FileTree {
  const patiently = <T>(read: () => Promise<T>): Promise<T> =>
    readFetching(read, (fetch) => patience.waitFor(fetch)).catch((error: unknown) => {
      throw error instanceof UnavailableError ? new RegistryPartError(error.message, error.hint) : error;
    });
  return {
    ...tree,
    read: (file) => patiently(() => tree.read(file)),
    fetchSubmodules: (wanted) => patiently(async () => tree.fetchSubmodules?.(wanted)),
  };
}
