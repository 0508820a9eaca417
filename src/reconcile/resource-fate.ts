/** Finds out from Git's history what became of a managed resource that a pass did not find. */
import { posix } from 'node:path';
import type { Owner } from '../decide/ownership.js';
import { type Fate, isAlike } from '../decide/removal.js';
import { describeError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import type { Project } from '../model/project.js';
import type { DesiredResource, ResourceRecord } from '../model/resource.js';
import type { History, Snapshot } from '../model/snapshot.js';
import { decodeText } from '../model/text.js';
import { isNeverJob } from '../render/discover.js';
import { isAmong, lastHeldIn, unproved } from './fate.js';

export interface ResourceSearch {
  readonly snapshot: Snapshot;
  readonly project: Project;
  readonly owner: Owner;
  readonly wanted: readonly DesiredResource[];
}

/** Never rejects. */
export async function fateOfResource(record: ResourceRecord, search: ResourceSearch): Promise<Fate> {
  const { snapshot, project, owner, wanted } = search;
  const { key, file, defaults = owner.defaults } = record;
  const exists =
    snapshot.stamp(file) !== undefined || snapshot.missingSubmodules?.some((path) => file.startsWith(`${path}/`));
  if (exists && project.drops(file)) return { is: 'dropped' };
  const successors = wanted.filter((one) => one.file === file && one.key.kind === key.kind);
  if (exists && successors.length === 0)
    return unproved(`${file} is still there, and drover.toml no longer lists it as ${key.kind}`);
  if (defaults !== owner.defaults && wanted.some((one) => one.key.kind === key.kind && one.key.id === key.id)) {
    return {
      is: 'displaced',
      why: `Git still has it, and it was written with ${defaults} as the default; check --region and --namespace`,
    };
  }
  if (!snapshot.history) return unproved('there is no Git history to show that it was removed');
  try {
    return await trace(record, snapshot.history, search);
  } catch (error) {
    return unproved(`this clone lacks the history to show that it was removed (${describeError(error)})`);
  }
}

async function trace(
  record: ResourceRecord,
  history: History,
  { snapshot, project, wanted }: ResourceSearch,
): Promise<Fate> {
  const { key, file } = record;
  const stem = (path: string): string => posix.basename(path).replace(/\..*/s, '');
  const base = await lastHeldIn(
    record,
    history,
    (text) => text.includes(key.id) || key.id.endsWith(stem(file).replace(/-policy$/, '')),
  );
  if (typeof base !== 'string') return base;
  const changes = await history.changesSince(base);
  if (changes.size === 0) return unproved(`no file has changed since ${shortSha(base)}, which has it`);
  if (snapshot.stamp(file) !== undefined) return { is: 'removed' };

  const last = await history.lastChangeTo(file);
  const before = decodeText((await history.fileAt(last?.parent ?? base, file)) ?? new Uint8Array());
  const lately = last ? await history.changesSince(last.parent) : changes;
  const hidden = snapshot.missingSubmodules?.find((path) => isAmong(path, lately));
  if (hidden !== undefined) return unproved(`it may have moved into the submodule ${hidden}, which is missing`);
  const declaring = new Set(wanted.map((one) => one.file));
  for (const path of snapshot.files.filter((one) => isAmong(one, changes) && !isNeverJob(one))) {
    if (await history.fileAt(base, path)) continue;
    const text = await snapshot.read(path).then(
      (bytes) => decodeText(bytes ?? new Uint8Array()),
      () => '',
    );
    // A file that declares another resource is this one only if nothing but its name has changed, which may be a slip.
    const mayBeIt = declaring.has(path) ? text === before : stem(path) === stem(file) || isAlike(text, before);
    if (mayBeIt) return project.drops(path) ? { is: 'dropped' } : unproved(`it may only have moved to ${path}`);
  }
  return project.drops(file) ? { is: 'dropped' } : { is: 'removed' };
}
