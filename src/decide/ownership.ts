import type { Head } from '../model/head.js';
import { sameRepository, sameSource, type SourceId, storedSource } from '../model/identity.js';
import { isPruned, type Managed } from '../model/record.js';
import type { Snapshot } from '../model/snapshot.js';

/** Who a pass acts for. */
export interface Owner {
  readonly name: string | null;
  readonly source: SourceId;
  /** `region/namespace`: where this pass puts the jobs that name neither. */
  readonly defaults?: string;
}

/**
 * - `ours`: this owner's, or this source's from before it had a name.
 * - `free`: as good as unmanaged.
 * - `moved`: it may be this source's under an earlier folder, repository or name. `--adopt` takes it.
 * - `foreign`: someone else's, who must release it first.
 */
export type Claim = 'ours' | 'free' | 'moved' | 'foreign';

export function claimOn(record: Managed | null, owner: Owner): Claim {
  return record === null || record.released || isPruned(record) ? 'free' : claimByName(record, owner);
}

/** Whether this owner wrote the record, be it of a job that has since been pruned. */
export function isWrittenBy(record: Managed, owner: Owner): boolean {
  return claimByName(record, owner) === 'ours';
}

function claimByName(record: Managed, { name, source }: Owner): Claim {
  if (sameSource(record.source, source)) return record.owner === name || record.owner === null ? 'ours' : 'moved';
  return record.owner !== null && record.owner !== name ? 'foreign' : 'moved';
}

export function sourceToRecord({ source }: Owner, previous: Managed | null): SourceId {
  const known = previous && sameSource(previous.source, source) ? previous.source : undefined;
  return storedSource({ ...source, origin: known?.origin ?? source.origin }, known);
}

/** Whether the record's folder is another one of this repository that still deploys jobs, and so has not moved here. */
export function isNeighbours({ source, file }: Managed, here: Pick<Snapshot, 'source' | 'stamp'>): boolean {
  if (!sameRepository(source, here.source) || source.path === here.source.path) return false;
  const within = (folder: string): string => (folder === '' ? '' : `${folder}/`);
  if (here.stamp(`${within(source.path)}drover.toml`) !== undefined) return true;
  const isInside = ({ path }: SourceId): boolean => file.startsWith(within(path));
  return here.stamp(file) !== undefined && isInside(source) && !isInside(here.source);
}

export function describeManager({ owner, source }: Managed): string {
  const repository =
    source.origin ??
    (source.root === null ? 'a folder with no Git history, which Drover knows by its path' : 'another checkout');
  const folder = source.path === '' ? '' : `, folder ${source.path}`;
  return `${owner === null ? 'an unnamed owner' : `"${owner}"`} (${repository}${folder})`;
}

/** Whether `head` is of the name that a later commit gave to the source of `former`. */
export function isOfLaterName(head: Head, former: Head): boolean {
  const [{ commit }, { commit: earlier }] = [head, former];
  if (head.owner === former.owner || !commit || !earlier || !sameSource(head.source, former.source)) return false;
  const isOfLine =
    commit.branch !== undefined || (commit.ancestors ?? []).some((start) => earlier.sha.startsWith(start));
  return commit.seenAt > earlier.seenAt && commit.branch === earlier.branch && isOfLine;
}
