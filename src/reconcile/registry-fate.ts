/** Whether a registry has only renamed or emptied a job's template. The repository's own history cannot show that. */
import { posix } from 'node:path';
import { lacksValueOf } from '../decide/pack-removal.js';
import { type Fate, mayHoldJob } from '../decide/removal.js';
import type { Rendering } from '../model/desired.js';
import { describeError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import { type PackEntry, packName, type Registry, shownPath, withoutMark } from '../model/pack.js';
import type { JobRecord } from '../model/record.js';
import type { FileTree } from '../model/snapshot.js';
import { decodeText } from '../model/text.js';
import { isNeverJob } from '../render/discover.js';

type Search = Pick<Rendering, 'jobs' | 'packs' | 'openRegistry'>;

/** Null if the job is of no registry, or if no file that is new to an entry's commit may be its template. Never rejects. */
export async function doubtAboutRegistry(
  record: JobRecord,
  entries: readonly PackEntry[],
  search: Search,
): Promise<Fate | null> {
  const { registry } = record.inputs;
  if (!registry) return null;
  const place = shownPath({ registry }, '');
  const path = withoutMark(record.file).slice(place.length);
  const isHeir = (entry: PackEntry): boolean =>
    (entry.registry?.ref !== registry.ref || packName(entry) !== record.inputs.pack) &&
    (shownPath(entry, '') === place || path.startsWith(`${entry.folder}/`));
  try {
    for (const entry of entries.filter(isHeir)) {
      const why = entry.registry && (await doubtIn(entry, { record, registry, path }, search));
      if (why) return { is: 'unproved', why };
    }
    return null;
  } catch (error) {
    const why = `it takes commit ${shortSha(registry.ref)} of its registry to show that it was removed (${describeError(error)})`;
    return { is: 'unproved', why };
  }
}

interface Sought {
  readonly record: JobRecord;
  /** The commit that had the job, and the template's path there. */
  readonly registry: Registry;
  readonly path: string;
}

async function doubtIn(entry: PackEntry, { record, registry, path }: Sought, search: Search): Promise<string | null> {
  const { jobs, packs, openRegistry } = search;
  if (!entry.registry) return null;
  const [then, now] = await Promise.all([openRegistry(registry), openRegistry(entry.registry)]);
  const before = await textAt(then, path);
  if (now.stamp(path) !== undefined && (await textAt(now, path)).trim() === '')
    return `${shownPath(entry, path)} is still there, and is empty`;
  const folder = now.realPath?.(entry.folder) ?? entry.folder;
  const otherJobs = new Set(jobs.map(({ file }) => withoutMark(file)));
  const blanks = new Set(packs.filter((one) => lacksValueOf(record, one)).map(({ file }) => withoutMark(file)));
  // A link may lead anywhere in the registry, so the template's own folder counts wherever that is.
  const home = posix.dirname(then.realPath?.(path) ?? path);
  for (const other of now.files.filter((one) => [folder, home].some((start) => one.startsWith(`${start}/`)))) {
    const shown = shownPath(entry, other);
    if (other === path || otherJobs.has(shown) || now.stamp(other) === then.stamp(other)) continue;
    const sameName = posix.basename(other) === posix.basename(path);
    const holds = (text: string): boolean =>
      mayHoldJob(text, { id: record.key.id, before, sameName, isProse: isNeverJob(other) });
    const isNew = then.stamp(other) === undefined;
    if (
      (isNew && blanks.has(shown)) ||
      (holds(await textAt(now, other)) && (isNew || !holds(await textAt(then, other))))
    )
      return `it may only have moved to ${shown}`;
  }
  return null;
}

async function textAt(tree: FileTree, path: string): Promise<string> {
  return decodeText((await tree.read(path)) ?? new Uint8Array());
}
