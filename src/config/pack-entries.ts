/** The `[[jobs]]` entries that have `pack` in place of `path`. */
import type { Position } from '../model/errors.js';
import { type PackEntry, packName, type PackSource } from '../model/pack.js';
import { repositoryPath } from './paths.js';
import type { JobEntry } from './schema.js';
import type { KeyPath } from '../toml/lines.js';
import { keyError, quote, type TomlSource } from './toml.js';

const HOST = String.raw`(?:[a-z\d][a-z\d.-]*|\[[\da-f:]+\])`;
const USER = String.raw`\w[\w.-]*@`;
/** It leaves no room for a password, an option of Git's, a path on this machine, or a way around an allowed glob. */
const ADDRESS = new RegExp(
  String.raw`^(?:(?:(?:https?|git)://|ssh://(?:${USER})?)${HOST}(?::\d+)?/|${USER}${HOST}:/?)(?:[\w~][\w.~+-]*(?:/|$))+$`,
  'i',
);

/** Refuses an entry that does not say where its jobs are, or that says it twice. */
export function checkOrigin(entry: JobEntry, at: KeyPath, source: TomlSource): void {
  const refuse = (key: keyof JobEntry, problem: string, hint?: string): never => {
    throw keyError(source, [...at, key], problem, hint);
  };
  const { path, pack, registry, ref } = entry;
  if (pack === undefined) {
    const stray = (['registry', 'ref'] as const).find((key) => entry[key] !== undefined);
    if (stray) refuse(stray, 'goes with pack', 'Write pack = "NAME" in place of path.');
    if (path === undefined) refuse('path', 'is missing');
    return;
  }
  if (path !== undefined) refuse('pack', 'cannot stand beside path', 'Give each an entry of its own.');
  if (entry.format !== undefined) refuse('format', 'has no effect on a pack', 'Remove it.');
  if (registry === undefined) {
    if (ref !== undefined) refuse('ref', 'goes with registry', 'A pack in this repository is always at its commit.');
    return;
  }
  // The address is not repeated, since it may hold a password.
  if (!ADDRESS.test(registry)) {
    const hint = 'Write https://HOST/PATH or git@HOST:PATH, with no password. A folder needs only pack = "FOLDER".';
    refuse('registry', 'is not the address of a Git repository on a server', hint);
  }
  if (!/^\w[\w.@-]*$/.test(pack)) {
    refuse('pack', `${quote(pack)} is not the name of a pack`, 'Name one of the folders in packs/ of the registry.');
  }
  if (!/^[\da-f]{40}$/i.test(ref ?? '')) {
    const hint = `A branch or a tag can move. "git ls-remote ${registry}" shows the commit of each.`;
    refuse('ref', ref === undefined ? 'is missing' : 'must be a whole commit id of 40 characters', hint);
  }
}

/** Each with its index among all the entries. `folder` is that of drover.toml. */
export function readPackEntries(
  jobs: readonly JobEntry[],
  folder: string,
  positionOf: (at: KeyPath) => Position,
): Map<PackEntry, number> {
  const counts = new Map<string, number>();
  const entries = new Map<PackEntry, number>();
  jobs.forEach((entry, index) => {
    const source = packSourceOf(entry, folder);
    if (!source) return;
    const ordinal = (counts.get(packName(source)) ?? 0) + 1;
    counts.set(packName(source), ordinal);
    const tables = [entry, ...Object.values(entry.region ?? {})];
    const own = {
      ownVarFiles: tables.flatMap(({ var_files = [] }) =>
        var_files.flatMap((one) => repositoryPath(folder, one) ?? []),
      ),
      ownVars: tables.flatMap(({ vars = {} }) => Object.keys(vars)),
    };
    entries.set({ ...source, ...own, ordinal, position: positionOf(['jobs', index, 'pack']) }, index);
  });
  return entries;
}

export function packSourceOf({ pack, registry, ref = '' }: JobEntry, folder: string): PackSource | undefined {
  if (pack === undefined) return undefined;
  return registry === undefined
    ? { folder: repositoryPath(folder, pack) ?? '', registry: null }
    : { folder: `packs/${pack}`, registry: { url: registry, ref: ref.toLowerCase() } };
}
