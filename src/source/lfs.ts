/** Git LFS content, fetched when a file is first read and kept beside the clone. */
import { mkdir, readdir, readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DroverError, MissingContentError, UnavailableError } from '../model/errors.js';
import type { Attempts } from './attempts.js';
import { MAX_FILE_BYTES, tooLarge } from './confine.js';
import type { Fetches } from './fetches.js';
import type { GitOptions } from './git.js';
import { lfsOid, type LfsPointer } from './lfs-pointer.js';
import { findLfsServer, withHelpersLogin, type LfsServer } from './lfs-server.js';
import type { Reach } from './reach.js';
import type { Remote } from './remote.js';

const UNUSED_KEPT_FOR = 7 * 24 * 60 * 60_000;

/** The repository that holds a pointer. */
export interface LfsOrigin {
  readonly remote: Remote;
  /** The server's address in its `.lfsconfig`, if that has one. */
  configuredUrl(): Promise<string | undefined>;
}

export interface LfsOptions {
  readonly dir: string;
  readonly reach: Reach;
  readonly attempts: Attempts;
  /** With it, a read that needs the server leaves the waiting to `readFetching`. */
  readonly fetches?: Fetches;
  readonly git: GitOptions & { readonly signal: AbortSignal };
}

export class LfsStore {
  #grown = false;

  constructor(private readonly options: LfsOptions) {}

  /** Throws a `FileError` unless it has the very content that the pointer names. */
  async read(file: string, pointer: LfsPointer, origin: LfsOrigin): Promise<Uint8Array> {
    if (pointer.size > MAX_FILE_BYTES) throw tooLarge(file);
    if (pointer.size === 0) return new Uint8Array();
    const { fetches } = this.options;
    const fetch = (): Promise<Uint8Array> => this.#fetch(pointer, origin);
    try {
      const kept = await this.#kept(pointer);
      return kept ?? (fetches ? fetches.require(`LFS ${origin.remote.url} ${pointer.oid}`, fetch) : await fetch());
    } catch (error) {
      if (!(error instanceof DroverError)) throw error;
      throw new MissingContentError({ file }, `its Git LFS content cannot be fetched: ${error.message}`, error.hint);
    }
  }

  /** Removes what has not been read for a week, if anything was added. */
  async sweep(): Promise<void> {
    if (!this.#grown) return;
    this.#grown = false;
    for (const name of await readdir(this.options.dir)) {
      const path = join(this.options.dir, name);
      if (Date.now() - (await stat(path)).mtimeMs > UNUSED_KEPT_FOR) await rm(path);
    }
  }

  async #kept(pointer: LfsPointer): Promise<Uint8Array | undefined> {
    const path = join(this.options.dir, pointer.oid);
    const content = await readObject(path, pointer);
    if (content) await utimes(path, new Date(), new Date()).catch(() => undefined);
    return content;
  }

  async #fetch(pointer: LfsPointer, origin: LfsOrigin): Promise<Uint8Array> {
    const { dir, reach, attempts, git } = this.options;
    if (pointer.extended) throw new DroverError('it needs an LFS extension', 'Commit it without one.');
    const configured = await origin.configuredUrl();
    const remote = configured === undefined ? origin.remote : await reach.resolve(configured, origin.remote, git);
    if (remote.transport === 'file') return readLocal(remote, pointer);
    const content = await attempts.guard(`LFS object ${remote.url} ${pointer.oid}`, async () => {
      const address = { remote, configured: configured !== undefined };
      const server = await attempts.once(`LFS server ${remote.url}`, () => findLfsServer(address, reach, git));
      const bytes = await this.#download(server, pointer);
      if (matches(bytes, pointer)) return bytes;
      throw new DroverError('the server sent other content than the pointer names', 'Run "git lfs push --all".');
    });
    // A copy that is cut short fails its check when it is read, and is fetched again.
    await mkdir(dir, { recursive: true, mode: 0o700 });
    await writeFile(join(dir, pointer.oid), content);
    this.#grown = true;
    return content;
  }

  /** An outage is remembered for the server, so that each of its files does not wait for it in turn. */
  async #download(server: LfsServer, pointer: LfsPointer): Promise<Uint8Array> {
    const { attempts, git } = this.options;
    const { downloadLfsObject, LoginRefused } = await import('./lfs-download.js');
    const download = (from: LfsServer): Promise<Uint8Array> =>
      attempts.guard(`LFS outage ${server.url}`, () => downloadLfsObject(from, pointer, git.signal), UnavailableError);
    try {
      return await download(server);
    } catch (error) {
      if (!(error instanceof LoginRefused)) throw error;
      const helped = await attempts.once(`LFS login ${server.url}`, () => withHelpersLogin(server));
      if (!helped) throw error;
      return download(helped);
    }
  }
}

function matches(content: Uint8Array, { oid, size }: LfsPointer): boolean {
  return content.length === size && lfsOid(content) === oid;
}

async function readObject(path: string, pointer: LfsPointer): Promise<Uint8Array | undefined> {
  if ((await stat(path).catch(() => undefined))?.size !== pointer.size) return undefined;
  const content = await readFile(path).catch(() => undefined);
  return content && matches(content, pointer) ? content : undefined;
}

/** A repository on this machine keeps the objects in its own folder. */
async function readLocal({ url }: Remote, pointer: LfsPointer): Promise<Uint8Array> {
  const top = url.startsWith('file:') ? fileURLToPath(url) : url;
  const { oid } = pointer;
  for (const gitDir of [join(top, '.git'), top, `${top}.git`]) {
    const content = await readObject(join(gitDir, 'lfs', 'objects', oid.slice(0, 2), oid.slice(2, 4), oid), pointer);
    if (content) return content;
  }
  throw new DroverError(`${url} does not have it`, 'Run "git lfs fetch" there, or "git lfs push --all" to it.');
}
