/**
 * Nomad Pack packs, and how their jobs are named. One template can give many jobs: one for each entry of its pack, and
 * for each alias of a dependency. Each has a `file` of its own, which is the template's path with a mark:
 *
 *     packs/web/templates/web.nomad.tpl                 the pack's first entry
 *     packs/web/templates/web.nomad.tpl#2               its second
 *     packs/web/deps/db/templates/db.nomad.tpl#2.cache  the dependency "cache" of the second
 *     example.com/acme/packs:packs/web/templates/…      from a registry, at whichever commit
 */
import type { Position } from './errors.js';

export const PACK_METADATA = 'metadata.hcl';
export const PACK_VARIABLES = 'variables.hcl';
export const JOB_TEMPLATE_ENDING = '.nomad.tpl';

/** One commit of a Git repository of packs. */
export interface Registry {
  /** It holds no credentials. */
  readonly url: string;
  readonly ref: string;
}

export interface PackSource {
  /** In the repository, or in the registry. Empty for the top. */
  readonly folder: string;
  readonly registry: Registry | null;
}

/** A `[[jobs]]` entry with `pack`. */
export interface PackEntry extends PackSource {
  /** Among the entries of the same pack, from 1. */
  readonly ordinal: number;
  readonly position: Position;
  /** What the entry itself gives, as against `[defaults]`. The pack must declare all of it. */
  readonly ownVarFiles: readonly string[];
  readonly ownVars: readonly string[];
}

const MARK = /(?<=\.nomad\.tpl|metadata\.hcl)#([\w.-]+)$/;

export function inFolder(folder: string, path: string): string {
  return folder === '' ? path : `${folder}/${path}`;
}

/** What people are shown for a path of the pack's repository or registry. */
export function shownPath({ registry }: Pick<PackSource, 'registry'>, path: string): string {
  if (!registry) return path;
  const place = registry.url.replace(/^(\w+:\/\/)?([^@/]+@)?|(\.git)?\/*$/g, '');
  return `${registry.url.includes('://') ? place : place.replace(/:\/?/, '/')}:${path}`;
}

/** It tells one pack from another, whatever the commit. */
export function packName(source: PackSource): string {
  return shownPath(source, source.folder);
}

/** The `file` of a job. `path` is below the pack's folder. Without one, it stands for the entry as a whole. */
export function packFile(entry: PackEntry, path = PACK_METADATA, aliases: readonly string[] = []): string {
  const marks = [...(entry.ordinal > 1 ? [entry.ordinal] : []), ...aliases];
  return inFolder(packName(entry), path) + (marks.length > 0 ? `#${marks.join('.')}` : '');
}

export function withoutMark(file: string): string {
  return file.replace(MARK, '');
}

/** Whether a job's `file` is in a registry. It goes by the name, since a job outlives its entry. */
export function isInRegistry(file: string): boolean {
  return file.includes(':packs/');
}

/** Gives the entry that a `packFile` belongs to, whether or not there is such a template. */
export function entryFinder(entries: readonly PackEntry[]): (file: string) => PackEntry | undefined {
  const byName = new Map(entries.map((entry) => [`${entry.ordinal} ${packName(entry)}`, entry]));
  if (byName.size === 0) return () => undefined;
  const patterns: RegExp[] = [];
  return (file) => {
    const path = withoutMark(file);
    if (!path.endsWith(JOB_TEMPLATE_ENDING) && !path.endsWith(PACK_METADATA)) return undefined;
    const marks = MARK.exec(file)?.[1]?.split('.') ?? [];
    const ordinal = /^\d/.test(marks[0] ?? '') ? marks.shift() : 1;
    const below = (patterns[marks.length] ??= new RegExp(
      `^(?:deps/[^/]+/){${marks.length}}(?:templates/.*\\.tpl|metadata\\.hcl)$`,
      's',
    ));
    for (let end = path.length; end >= 0;) {
      end = end === 0 ? -1 : path.lastIndexOf('/', end - 1);
      const entry = below.test(path.slice(end + 1)) && byName.get(`${ordinal} ${path.slice(0, Math.max(0, end))}`);
      if (entry) return entry;
    }
    return undefined;
  };
}
