/** The files that a merge would give, or those of an earlier commit, laid over a snapshot. Neither the checkout nor its repository is changed. */
import { DroverError, FileError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import type { Snapshot } from '../model/snapshot.js';
import { MAX_FILE_BYTES, refusedStamp, resolveInside, tooLarge } from './confine.js';
import { complaint, gitOutput, records } from './git.js';
import { isContentOf } from './hidden-edits.js';
import { isLfsPointer } from './lfs-pointer.js';
import type { Origin } from './origin.js';

const LINK = '120000';
const SUBMODULE = '160000';
const UPDATE = 'Merge the target branch into this one, or rebase it.';
/** The merge commit never leaves the cache. */
const NOBODY = [
  ['user.name', 'drover'],
  ['user.email', 'drover@localhost'],
] as const;

interface Parents {
  readonly ours: string;
  readonly theirs: string;
}

interface Entry {
  readonly mode: string;
  readonly id: string;
}

export async function mergeSnapshot(
  origin: Origin,
  snapshot: Snapshot,
  parents: Parents,
): Promise<{ sha: string; snapshot: Snapshot }> {
  const { ours, theirs } = parents;
  const merge = await origin.runFetching([
    'merge-tree',
    '--write-tree',
    '-z',
    '--name-only',
    '--no-messages',
    ours,
    theirs,
  ]);
  const [tree, ...conflicts] = records(merge.stdout);
  if (tree === undefined || merge.code > 1) {
    const why = /^usage:|unknown rev/.test(merge.stderr) ? 'that takes Git 2.38 or later' : complaint(merge);
    throw new DroverError(
      `cannot plan the merge with ${shortSha(theirs)}, the commit that was last synced: ${why}`,
      UPDATE,
    );
  }
  const repository = await origin.combined();
  const commitTree = ['commit-tree', '--no-gpg-sign', '-m', 'Merge', '-p', theirs, '-p', ours, tree];
  const sha = await gitOutput(commitTree, { ...repository, config: NOBODY });
  return { sha: sha.toString().trim(), snapshot: await overlay(origin, snapshot, { ...parents, tree, conflicts }) };
}

/** The files of `theirs`, whatever is uncommitted in the snapshot. */
export async function earlierSnapshot(
  origin: Origin,
  snapshot: Snapshot,
  parents: Parents & Pick<Merge, 'lasting'>,
): Promise<Snapshot> {
  const isThere = async (): Promise<boolean> =>
    (await origin.runFetching(['cat-file', '-t', parents.theirs])).code === 0;
  // A shallow clone's origin has it.
  if (!(await isThere()) && !(await origin.fetch([parents.theirs]).then(isThere, () => false)))
    throw new DroverError(`this clone does not have commit ${shortSha(parents.theirs)}`, 'Fetch it, and try again.');
  const clean = { ...snapshot, uncommitted: new Set<string>() };
  return overlay(origin, clean, { ...parents, tree: parents.theirs, conflicts: [], also: [...snapshot.uncommitted] });
}

async function overlay(
  origin: Origin,
  snapshot: Snapshot,
  {
    ours,
    theirs,
    tree,
    conflicts,
    also = [],
    lasting,
  }: Parents & Pick<Merge, 'lasting'> & { tree: string; conflicts: string[]; also?: string[] },
): Promise<Snapshot> {
  const repository = await origin.combined();
  const [listing, changed] = await Promise.all([
    gitOutput(['ls-tree', '-r', '-z', tree], repository),
    gitOutput(['diff-tree', '-r', '-z', '--name-only', '--no-renames', ours, tree], repository),
  ]);
  const entries = new Map(
    records(listing).map((line): [string, Entry] => {
      const [mode = '', , id = ''] = line.slice(0, line.indexOf('\t')).split(' ');
      return [line.slice(line.indexOf('\t') + 1), { mode, id }];
    }),
  );
  return new Overlay(origin, snapshot, {
    entries,
    changed: new Set([...records(changed), ...also]),
    conflicts,
    theirs,
    lasting,
  }).open();
}

interface Merge {
  readonly entries: ReadonlyMap<string, Entry>;
  /** The paths at which it differs from the snapshot's commit. */
  readonly changed: ReadonlySet<string>;
  readonly conflicts: readonly string[];
  readonly theirs: string;
  /** What the snapshot gives is checked, since a checkout can move on while it is read. */
  readonly lasting?: boolean;
}

class Overlay {
  readonly #links = new Map<string, string>();

  constructor(
    private readonly origin: Origin,
    private readonly below: Snapshot,
    private readonly merge: Merge,
  ) {}

  async open(): Promise<Snapshot> {
    const { below } = this;
    const { entries, changed, theirs } = this.merge;
    for (const [path, { mode, id }] of entries) {
      if (mode === LINK && !below.uncommitted.has(path)) this.#links.set(path, (await this.#blob(path, id)).toString());
    }
    const moved = [...changed].filter((path) => entries.get(path)?.mode === SUBMODULE);
    const isReplaced = (file: string): boolean =>
      !below.uncommitted.has(file) &&
      (changed.has(file) || [...file.matchAll(/\//g)].some(({ index }) => changed.has(file.slice(0, index))));
    const added = [...changed].filter((path) => entries.has(path) && !moved.includes(path) && isReplaced(path));
    return {
      ...below,
      files: [...below.files.filter((file) => !isReplaced(file)), ...added].sort(),
      missingSubmodules: [...new Set([...(below.missingSubmodules ?? []), ...moved])],
      whyMissing: (path) =>
        moved.includes(path)
          ? `${shortSha(theirs)} has it at another commit. ${UPDATE}`
          : (below.whyMissing?.(path) ?? ''),
      peek: undefined,
      realPath: (path) => {
        const real = this.#resolve(path);
        return below.realPath?.(real) ?? real;
      },
      stamp: (file) => {
        try {
          const real = this.#resolve(file);
          return this.#isMerged(real) || this.#isChecked(real) ? entries.get(real)?.id : below.stamp(real);
        } catch (error) {
          return refusedStamp(error);
        }
      },
      read: async (file) => {
        const real = this.#resolve(file);
        if (!this.#isMerged(real) && !this.#isChecked(real)) return below.read(real);
        const entry = entries.get(real);
        const bytes = entry && !this.#isMerged(real) ? await below.read(real).catch(() => undefined) : undefined;
        return entry && (bytes && isContentOf(entry.id, bytes) ? bytes : this.#blob(file, entry.id));
      },
    };
  }

  #isMerged(path: string): boolean {
    return this.merge.changed.has(path) && !this.below.uncommitted.has(path);
  }

  /** The commit has no ids for the files of a submodule. */
  #isChecked(path: string): boolean {
    const { lasting = false, entries } = this.merge;
    return (
      lasting && ![...path.matchAll(/\//g)].some(({ index }) => entries.get(path.slice(0, index))?.mode === SUBMODULE)
    );
  }

  #resolve(file: string): string {
    const { entries, changed, conflicts, theirs } = this.merge;
    return resolveInside(file, (step) => {
      if (conflicts.includes(step)) {
        throw new FileError({ file }, `it conflicts with ${shortSha(theirs)}, the commit that was last synced`, UPDATE);
      }
      if (changed.has(step) && entries.get(step)?.mode === SUBMODULE) {
        throw new FileError({ file }, `it is in a submodule that ${shortSha(theirs)} has at another commit`, UPDATE);
      }
      return this.#links.get(step);
    });
  }

  async #blob(file: string, id: string): Promise<Buffer> {
    const read = async (what: string): Promise<Buffer> => {
      const result = await this.origin.runFetching(['cat-file', what, id]);
      if (result.code === 0) return result.stdout;
      throw new FileError({ file }, `its merged version cannot be read: ${complaint(result)}`, UPDATE);
    };
    if (Number((await read('-s')).toString()) > MAX_FILE_BYTES) throw tooLarge(file);
    const bytes = await read('blob');
    if (!isLfsPointer(bytes)) return bytes;
    throw new FileError({ file }, `it is kept in Git LFS, and ${shortSha(this.merge.theirs)} has changed it`, UPDATE);
  }
}
