/** Whether Git removed a job, or whether it is only not to be seen from here. */
import type { DesiredJob } from '../model/desired.js';
import type { JobRecord } from '../model/record.js';
import { nearest } from '../model/text.js';
import { quotedNames } from './lack.js';
import type { Owner } from './ownership.js';

/** What became of a managed job that a pass did not render. Only `removed` lets a pass stop it unasked. */
export type Fate =
  /** This commit's own history once had the job, and a later commit removed it. */
  | { readonly is: 'removed' }
  /** `include` or `exclude` drops its file, at its old path or its new one. */
  | { readonly is: 'dropped' }
  /** Its file now gives another job, and the way in which Drover is run may be the only cause. */
  | { readonly is: 'displaced'; readonly why: string }
  | { readonly is: 'unproved'; readonly why: string; readonly movedTo?: string };

type Successor = Pick<DesiredJob, 'inputs'> & { readonly settings: Pick<DesiredJob['settings'], 'regions'> };

/** What a render took from outside Git: variables, the environment and Consul. */
function outsideNames({ inputs }: Pick<DesiredJob, 'inputs'>): string[] {
  return [...inputs.outside, ...inputs.reads.flatMap((read) => /^(?:env|consul):(.*)/s.exec(read)?.[1] ?? [])];
}

/**
 * Why something other than Git may have changed the job's identity; null if nothing else can have. `successors` are the
 * jobs that its file now gives, and `text` is that file.
 */
export function displacementOf(
  record: JobRecord,
  successors: readonly Successor[],
  text: string,
  owner: Owner,
): string | null {
  const { key, defaults = owner.defaults } = record;
  const staying = successors.filter(({ settings }) => settings.regions?.includes(key.region) ?? true);
  if (staying.length === 0 || (declaredId(text) ?? key.id) !== key.id) return null;
  const outside = [...new Set([record, ...staying].flatMap(outsideNames))];
  if (outside.length > 0) {
    return `its file is still there, and ${quotedNames(outside)} from outside Git may be why it now gives another job`;
  }
  if (defaults === owner.defaults) return null;
  return `Git still has it, and it was deployed with ${defaults} as the default; check --region and --namespace`;
}

/** The id of the one job that the text plainly declares; undefined if there is none, or it is computed. */
export function declaredId(text: string): string | undefined {
  const headers = [...text.matchAll(/^[ \t]*job[ \t]+"([^"\n]*)"[ \t]*\{/gm)];
  const id = headers.length === 1 && !/^ {0,4}\t?id[ \t]*=/m.test(text) ? headers[0]?.[1] : undefined;
  return id === undefined || /\[\[|\{\{|\$\{|\\/.test(id) ? undefined : id;
}

/** Whether the text names `id` where a job's id stands, be it in a broken or commented-out job. */
export function namesJob(text: string, id: string): boolean {
  const escaped = id.replace(/\W/g, (sign) => (sign.charCodeAt(0) < 128 ? `\\${sign}` : sign));
  return new RegExp(`\\b(job|id)"?[ \\t:=]*["']?${escaped}["' \\t]`, 'i').test(text);
}

export interface Sought {
  readonly id: string;
  /** The text of the job's own file. Empty if that cannot be had. */
  readonly before: string;
  /** The file that is looked at has the same name, in another folder. */
  readonly sameName: boolean;
  /** It is prose, which may show any job as an example. */
  readonly isProse: boolean;
}

/** Whether the file `text` may be the job that is sought, whether or not it still reads as a job. */
export function mayHoldJob(text: string, { id, before, sameName, isProse }: Sought): boolean {
  if (isProse) return isAlike(text, before);
  const declared = declaredId(text);
  if (declared === undefined) return sameName || namesJob(text, id) || isAlike(text, before);
  // A file that keeps its name and all else may have a slip in the id itself.
  return declared === id || (sameName && text.replace(`"${declared}"`, `"${id}"`) === before);
}

/** Whether two files have the same name, but for their endings and a helper's underscore. */
export function haveSameStem(a: string, b: string): boolean {
  const stem = (path: string): string =>
    path
      .slice(path.lastIndexOf('/') + 1)
      .replace(/^[_.]+|\..*/gs, '')
      .toLowerCase();
  return stem(a) === stem(b);
}

/** Whether `text` has at least half of the lines of `before`, which is how Git tells a rename. */
export function isAlike(text: string, before: string): boolean {
  const linesOf = (whole: string): Set<string> =>
    new Set(whole.split('\n').flatMap((line) => (/\w/.test(line) ? line.replace(/^[\s#/]+/, '').trimEnd() : [])));
  const [now, then] = [linesOf(text), linesOf(before)];
  return then.size > 0 && [...then].filter((line) => now.has(line)).length * 2 >= then.size;
}

/** Each `path` of drover.toml that has been replaced by one that differs from it by a letter or two, or by a second of another. */
export function mistypedPaths(before: readonly string[], now: readonly string[]): { was: string; is: string }[] {
  const [old, kept, seen] = [new Set(before), new Set(now), new Set<string>()];
  const added = now.filter((path) => !old.has(path) || seen.size === seen.add(path).size);
  return before.flatMap((was) => {
    const is = kept.has(was) ? undefined : nearest(was, added);
    return is === undefined ? [] : { was, is };
  });
}
