import { isOutsideGit, sameSource, type SourceId } from '../model/identity.js';
import { isPruned, type JobRecord } from '../model/record.js';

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
 * - `moved`: this owner's from another folder or repository, or this source's under another name. `--adopt` takes it.
 * - `foreign`: someone else's, who must release it first.
 */
export type Claim = 'ours' | 'free' | 'moved' | 'foreign';

export function claimOn(record: JobRecord | null, { name, source }: Owner): Claim {
  if (record === null || isPruned(record)) return 'free';
  if (sameSource(record.source, source)) return record.owner === name || record.owner === null ? 'ours' : 'moved';
  if (record.owner === null && name !== null) return 'free';
  if (record.owner !== name) return 'foreign';
  return isOutsideGit(record.source) ? 'free' : 'moved';
}

export function describeManager({ owner, source }: JobRecord): string {
  const repository = source.origin ?? (source.root === null ? 'a folder outside Git' : 'another checkout');
  const folder = source.path === '' ? '' : `, folder ${source.path}`;
  return `${owner === null ? 'an unnamed owner' : `"${owner}"`} (${repository}${folder})`;
}
