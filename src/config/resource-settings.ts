/** What the `[[resources]]` entries of `drover.toml` say about each of their files. */
import { posix } from 'node:path';
import { isGlob } from '../glob/syntax.js';
import { isNamespaced } from '../model/resource.js';
import { DEFAULT_JOB_SETTINGS, type ResourceSettings } from '../model/project.js';
import { repositoryPath } from './paths.js';
import type { ProjectFile, ResourceEntry } from './schema.js';
import { keyError, type TomlSource } from './toml.js';

/** Refuses a key that would have no effect on the entry's kind. */
export function checkResourceEntry(entry: ResourceEntry, index: number, source: TomlSource): void {
  const refuse = (key: keyof ResourceEntry, problem: string): void => {
    if (entry[key] !== undefined) throw keyError(source, ['resources', index, key], problem, 'Leave it out.');
  };
  if (entry.kind !== 'acl-policy') refuse('job', 'is only for an acl-policy');
  if (entry.job === undefined) refuse('group', 'needs a job');
  if (entry.group === undefined) refuse('task', 'needs a group');
  if (!isNamespaced(entry.kind) && entry.job === undefined) refuse('namespace', `does not apply to ${entry.kind}`);
}

/** `matches` are the indexes of the entries that match the file. The last gives the kind, and those of that kind count. */
export function resourceSettings(
  { defaults = {}, resources = [] }: ProjectFile,
  folder: string,
  { file, matches }: { file: string; matches: readonly number[] },
): ResourceSettings {
  const all = matches.flatMap((index) => resources[index] ?? []);
  const { kind } = all.at(-1) as ResourceEntry;
  const entries = all.filter((entry) => entry.kind === kind);
  const last = <Key extends keyof ResourceEntry>(key: Key): ResourceEntry[Key] | undefined =>
    entries.findLast((entry) => entry[key] !== undefined)?.[key];
  const { job, group, task } = entries.findLast((entry) => entry.job !== undefined) ?? {};
  const regions = last('regions') ?? defaults.regions ?? defaults.stages?.flat();
  return {
    kind,
    folder: folderOf(entries, folder, file),
    regions: regions ? [...new Set(regions)] : null,
    namespace: last('namespace') ?? defaults.namespace ?? null,
    onDrift: last('on_drift') ?? defaults.on_drift ?? DEFAULT_JOB_SETTINGS.onDrift,
    healAfter: last('heal_after') ?? defaults.heal_after ?? DEFAULT_JOB_SETTINGS.healAfter,
    timeout: last('timeout') ?? defaults.timeout ?? DEFAULT_JOB_SETTINGS.timeout,
    protect: last('protect') ?? defaults.protect ?? DEFAULT_JOB_SETTINGS.protect,
    workload: job === undefined ? null : { job, group, task },
  };
}

/** An entry for one file or a glob, as one that only adds `protect`, must not move a Variable to another path. */
function folderOf(entries: readonly ResourceEntry[], folder: string, file: string): string {
  const places = entries.map(({ path }) => {
    const steps = path.split(/[/\\]/);
    const plain = isGlob(path) ? steps.slice(0, steps.findIndex(isGlob)) : steps;
    const place = repositoryPath(folder, plain.join('/')) ?? '';
    return { place: place === file ? posix.dirname(file) : place, isFolder: place !== file && !isGlob(path) };
  });
  return (places.findLast(({ isFolder }) => isFolder) ?? places[0])?.place ?? folder;
}
