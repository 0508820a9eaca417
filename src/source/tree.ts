/** The files of one commit, read from Git's objects, with those of its submodules and its Git LFS content. */
import { describeError, DroverError, FileError } from '../model/errors.js';
import type { FileTree } from '../model/snapshot.js';
import { refusedStamp, resolveInside } from './confine.js';
import { gitOutput, records, runGit } from './git.js';
import type { LfsOrigin, LfsStore } from './lfs.js';
import { parseLfsPointer } from './lfs-pointer.js';
import type { Reach } from './reach.js';
import type { ObjectStore, Submodules } from './submodules.js';

const LINK = '120000';
const SUBMODULE = '160000';

/** Submodules can name one another many times over at each level. */
const MAX_SUBMODULES = 1000;
const FETCHES_AT_ONCE = 8;

/** What a commit needs from beyond its own repository. */
export interface Suppliers {
  readonly reach: Reach;
  readonly submodules: Pick<Submodules, 'open'>;
  readonly lfs: LfsStore;
}

/** The repository itself, or a submodule that has been fetched. */
interface Part extends LfsOrigin {
  readonly store: ObjectStore;
  /** Its folder with a slash, or empty for the top. */
  readonly prefix: string;
  /** The settings in a file at its top that has Git's own format. */
  settings(name: '.gitmodules' | '.lfsconfig'): Promise<Map<string, string>>;
}

interface Unfetched {
  readonly path: string;
  readonly sha: string;
  readonly parent: Part;
  fetching?: Promise<void>;
  failure?: DroverError;
}

const trees = new WeakMap<FileTree, Tree>();

/**
 * A submodule is fetched when a path in it is read, or when `fetchSubmodules` asks for it. With the tree of an earlier
 * commit, only what has changed since is listed.
 */
export async function readTree(
  store: ObjectStore,
  sha: string,
  suppliers: Suppliers,
  before?: FileTree,
): Promise<FileTree> {
  const [tree, earlier] = [new Tree(sha, suppliers), before && trees.get(before)];
  if (!earlier || !(await tree.follow(store, earlier))) await tree.add(store, sha, '');
  const files: FileTree = {
    files: tree.files,
    uncommitted: new Set(),
    missingSubmodules: tree.missing,
    whyMissing: (path) => tree.whyMissing(path),
    fetchSubmodules: (wanted) => tree.fetchSubmodules(wanted),
    stamp: (file) => tree.stamp(file),
    read: (file) => tree.read(file),
    realPath: (path) => tree.realPath(path),
  };
  trees.set(files, tree);
  return files;
}

class Tree {
  /** These two are changed in place, so that a copy of the snapshot sees a submodule arrive. */
  readonly files: string[] = [];
  readonly missing: string[] = [];
  readonly #blobs = new Map<string, string>();
  readonly #links = new Map<string, string>();
  /** A submodule comes before the repository that holds it. */
  readonly #parts: Part[] = [];
  readonly #unfetched = new Map<string, Unfetched>();

  constructor(
    private readonly sha: string,
    private readonly suppliers: Suppliers,
  ) {}

  async add(store: ObjectStore, sha: string, prefix: string): Promise<void> {
    const entries = records(await gitOutput(['ls-tree', '-r', '-z', sha], store.git)).map((record) => {
      const tab = record.indexOf('\t');
      const id = record.slice(record.lastIndexOf(' ', tab) + 1, tab);
      return { mode: record.slice(0, LINK.length), id, path: prefix + record.slice(tab + 1) };
    });
    const links = entries
      .filter(({ mode }) => mode === LINK)
      .map(async ({ id, path }) => [path, Buffer.from(await store.readBlob(id, path)).toString()] as const);
    for (const [path, target] of await Promise.all(links)) this.#links.set(path, target);

    const part = this.#part(store, prefix);
    this.#parts.unshift(part);
    this.#unfetched.delete(prefix.slice(0, -1));
    for (const { mode, id, path } of entries) {
      if (mode === SUBMODULE) this.#unfetched.set(path, { path, sha: id, parent: part });
      else {
        this.#blobs.set(path, id);
        this.files.push(path);
      }
    }
    this.files.sort();
    this.missing.length = 0;
    for (const path of this.#unfetched.keys()) this.missing.push(path);
  }

  /** Returns false, with nothing done, if either commit has a link or a submodule, or Git no longer has the earlier one. */
  async follow(store: ObjectStore, earlier: Tree): Promise<boolean> {
    if (earlier.#links.size + earlier.#unfetched.size > 0 || earlier.#parts.length > 1) return false;
    const { code, stdout } = await runGit(
      ['diff-tree', '-r', '-z', '--no-renames', '--ignore-submodules=none', earlier.sha, this.sha],
      store.git,
    );
    // Each change is `:MODE MODE ID ID STATUS`, and then its path.
    const fields = records(stdout);
    const changes = fields.flatMap((field, at) => (at % 2 === 0 ? [[fields[at + 1] ?? '', ...field.split(' ')]] : []));
    if (code !== 0 || changes.some(([, , mode]) => mode === LINK || mode === SUBMODULE)) return false;
    for (const [path, id] of earlier.#blobs) this.#blobs.set(path, id);
    for (const [path = '', , , , id = '', status] of changes) {
      if (status === 'D') this.#blobs.delete(path);
      else this.#blobs.set(path, id);
    }
    for (const path of this.#blobs.keys()) this.files.push(path);
    this.files.sort();
    this.#parts.push(this.#part(store, ''));
    return true;
  }

  stamp(file: string): string | undefined {
    // A path that the tree lists passes through no link, and a pass asks about thousands of them.
    if (this.#blobs.has(file) && !this.#links.has(file)) return this.#blobs.get(file);
    try {
      const { real, behind } = this.#locate(file);
      return behind ? `in a submodule of ${this.sha}` : this.#blobs.get(real);
    } catch (error) {
      return refusedStamp(error);
    }
  }

  realPath(path: string): string {
    return this.#locate(path).real;
  }

  async read(file: string): Promise<Uint8Array | undefined> {
    const { real, behind } = this.#locate(file);
    if (behind) {
      await this.#fetch(behind);
      if (this.#unfetched.has(behind.path)) throw new FileError({ file }, this.#problem(behind), behind.failure?.hint);
      return this.read(file);
    }
    const id = this.#blobs.get(real);
    const part = this.#parts.find(({ prefix }) => real.startsWith(prefix));
    if (id === undefined || !part) return undefined;
    const bytes = await part.store.readBlob(id, file);
    const pointer = parseLfsPointer(bytes);
    return pointer ? this.suppliers.lfs.read(file, pointer, part) : bytes;
  }

  async fetchSubmodules(wanted: (submodule: string) => boolean): Promise<void> {
    const tried = new Set<Unfetched>();
    for (;;) {
      const next = [...this.#unfetched.values()].filter((one) => !tried.has(one) && wanted(one.path));
      if (next.length === 0) return;
      const queue = next.values();
      const work = async (): Promise<void> => {
        for (const submodule of queue) {
          tried.add(submodule);
          await this.#fetch(submodule);
        }
      };
      await Promise.all(Array.from({ length: FETCHES_AT_ONCE }, work));
    }
  }

  whyMissing(path: string): string {
    const submodule = this.#unfetched.get(path);
    const problem = submodule ? this.#problem(submodule) : `the submodule ${path} was not fetched in time`;
    const hint = submodule?.failure?.hint ?? 'Try again.';
    return describeError(new DroverError(problem.replace(/^t/, 'T'), hint));
  }

  #problem({ path, failure }: Unfetched): string {
    return `the submodule ${path} ${failure ? `is missing: ${failure.message}` : 'has not been fetched'}`;
  }

  /** `behind` is the first submodule on the way that is not there. */
  #locate(file: string): { real: string; behind?: Unfetched } {
    let behind: Unfetched | undefined;
    const real = resolveInside(file, (step) => {
      behind ??= this.#unfetched.get(step);
      return behind ? undefined : this.#links.get(step);
    });
    return { real, behind };
  }

  #fetch(submodule: Unfetched): Promise<void> {
    return (submodule.fetching ??= this.#mount(submodule).catch((error: unknown) => {
      submodule.fetching = undefined;
      if (!(error instanceof DroverError)) throw error;
      submodule.failure = error;
    }));
  }

  async #mount({ path, sha, parent }: Unfetched): Promise<void> {
    if (this.#parts.length > MAX_SUBMODULES) {
      throw new DroverError(`the commit has more than ${MAX_SUBMODULES} submodules`, 'Exclude some in drover.toml.');
    }
    const address = addressOf(path.slice(parent.prefix.length), await parent.settings('.gitmodules'));
    if (address === undefined) {
      const hint = 'Add it with "git submodule add", or remove it with "git rm --cached".';
      throw new DroverError(`${parent.prefix}.gitmodules gives no address for it`, hint);
    }
    const remote = await this.suppliers.reach.resolve(address, parent.remote, parent.store.git);
    await this.add(await this.suppliers.submodules.open(remote, sha), sha, `${path}/`);
  }

  #part(store: ObjectStore, prefix: string): Part {
    const known = new Map<string, Map<string, string>>();
    const settings: Part['settings'] = async (name) => {
      const found = known.get(name) ?? (await readSettings(store, this.#blobs.get(prefix + name), prefix + name));
      known.set(name, found);
      return found;
    };
    const configuredUrl = async (): Promise<string | undefined> => {
      const values = await settings('.lfsconfig');
      return values.get('lfs.url') ?? values.get('remote.origin.lfsurl');
    };
    return { store, prefix, remote: store.remote, settings, configuredUrl };
  }
}

function addressOf(path: string, settings: ReadonlyMap<string, string>): string | undefined {
  const [key] = [...settings].findLast(([name, value]) => /^submodule\..*\.path$/s.test(name) && value === path) ?? [];
  return key && settings.get(key.replace(/path$/, 'url'));
}

/** Git only parses the file here: no setting in it takes effect, and none includes another file. */
async function readSettings(store: ObjectStore, id: string | undefined, file: string): Promise<Map<string, string>> {
  if (id === undefined) return new Map();
  const { code, stdout } = await runGit(['config', '--no-includes', '--blob', id, '-z', '--list'], store.git);
  if (code !== 0) throw new DroverError(`Git cannot parse ${file}`, `See why with "git config --list --file ${file}".`);
  return new Map(records(stdout).map((record) => record.split(/\n(.*)/s, 2) as [string, string]));
}
