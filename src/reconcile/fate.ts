/** Finds out from Git's history what became of a managed job that a pass did not render. It is the only proof for a prune. */
import { posix } from 'node:path';
import { pathsIn } from '../config/project.js';
import type { Owner } from '../decide/ownership.js';
import { doubtAboutPackJob, lacksValueOf } from '../decide/pack-removal.js';
import { displacementOf, type Fate, haveSameStem, mayHoldJob, mistypedPaths, namesJob } from '../decide/removal.js';
import type { DesiredJob, PackRender, Rendering } from '../model/desired.js';
import { describeError } from '../model/errors.js';
import { keyText, sameRepository, shortSha } from '../model/identity.js';
import { withoutMark } from '../model/pack.js';
import type { Project } from '../model/project.js';
import type { JobRecord, Managed } from '../model/record.js';
import type { Snapshot, History } from '../model/snapshot.js';
import { decodeText } from '../model/text.js';
import { hasJobLikeName, isBinary, isNeverJob } from '../render/discover.js';
import { memoize } from '../render/memory.js';
import { arrivalOf } from './arrival.js';
import { doubtAboutRegistry } from './registry-fate.js';

export interface FateSearch extends Pick<Rendering, 'openRegistry'> {
  readonly snapshot: Snapshot;
  readonly project: Project;
  readonly owner: Owner;
  /** What this pass rendered. */
  readonly jobs: readonly DesiredJob[];
  readonly packs: readonly PackRender[];
  /** Of every owner. */
  readonly records: readonly JobRecord[];
}

const REMOVED = { is: 'removed' } as const;
const DROPPED = { is: 'dropped' } as const;

export function unproved(why: string): Fate {
  return { is: 'unproved', why };
}

/** An operator makes many passes over one commit, and an orphan can stay for good. */
const found = new WeakMap<History, Map<string, Fate>>();

export class FateFinder {
  private readonly files: ReadonlySet<string>;
  private readonly candidates: ReadonlySet<string>;
  private readonly deployedFiles: ReadonlySet<string>;
  private readonly jobsByFile = new Map<string, DesiredJob[]>();
  private readonly texts = new Map<string, Promise<string | null>>();
  private readonly arrivals = new Map<ReadonlySet<string>, readonly string[]>();

  constructor(private readonly search: FateSearch) {
    const { snapshot, project, jobs, records } = search;
    this.files = new Set(snapshot.files);
    this.candidates = new Set(project.candidates);
    const local = records.filter(({ source }) => sameRepository(source, snapshot.source));
    this.deployedFiles = new Set(local.map(({ file }) => file));
    for (const job of jobs) memoize(this.jobsByFile, job.file, () => []).push(job);
  }

  /** Never rejects. */
  async fateOf(record: JobRecord): Promise<Fate> {
    const { snapshot } = this.search;
    const { history } = snapshot;
    const { file } = record;
    const isPacked = record.inputs.pack !== undefined;
    const present = isPacked ? await this.presentOfPackJob(record) : await this.presentOf(record);
    if (present) return present;
    if (!history) return unproved('there is no Git history to show that it was removed');

    const known =
      snapshot.uncommitted.size > 0 ? new Map<string, Fate>() : (found.get(history) ?? new Map<string, Fate>());
    if (snapshot.uncommitted.size === 0) found.set(history, known);
    const name = `${keyText(record.key)} ${record.commit} ${file}`;
    try {
      const fate =
        known.get(name) ?? (await (isPacked ? this.tracePackJob(record, history) : this.trace(record, history)));
      known.set(name, fate);
      return fate;
    } catch (error) {
      return unproved(`this clone lacks the history to show that it was removed (${describeError(error)})`);
    }
  }

  /** What the files show as they are now; null if it takes their history. */
  private async presentOf(record: JobRecord): Promise<Fate | null> {
    const { project, owner } = this.search;
    const { file } = record;
    if (this.files.has(file) && project.drops(file)) return DROPPED;
    if (this.files.has(file) && project.packOf(file) !== undefined) return unproved(`${file} is now part of a pack`);
    const successors = this.jobsByFile.get(file);
    const why = successors ? displacementOf(record, successors, (await this.textOf(file)) ?? '', owner) : null;
    return why === null ? null : { is: 'displaced', why };
  }

  private async presentOfPackJob(record: JobRecord): Promise<Fate | null> {
    const { snapshot, project, packs, owner } = this.search;
    const template = withoutMark(record.file);
    const exists = snapshot.stamp(template) !== undefined;
    if (exists && project.excludes(template)) return DROPPED;
    if (exists && !(await this.textOf(template))?.trim()) return unproved(`${template} is still there, and is empty`);
    return doubtAboutPackJob(record, packs, owner) ?? doubtAboutRegistry(record, project.packs, this.search);
  }

  /**
   * Every pack has rendered, and none gave the job. A template's own history cannot show that an entry deployed it, so
   * the commit that did must be an ancestor, and something that the job was made of must have changed since.
   */
  private async tracePackJob(record: JobRecord, history: History): Promise<Fate> {
    const { snapshot, project } = this.search;
    const template = withoutMark(record.file);
    const file = snapshot.realPath?.(template) ?? template;
    const deployed = await lastHeldIn({ ...record, file }, history, () => false);
    if (typeof deployed !== 'string') return deployed;
    const base = record.inputs.registry ? deployed : await arrivalOf(file, history, deployed);
    const changes = await history.changesSince(base);
    const read = record.inputs.reads.flatMap((one) => /^(?:text|file):(.*)/s.exec(one)?.[1] ?? []);
    const inputs = [file, project.file ?? '', ...read.flatMap((path) => [path, snapshot.realPath?.(path) ?? path])];
    if (!inputs.some((path) => isAmong(path, changes))) {
      return unproved(`neither its pack nor its variables have changed since ${shortSha(base)}, which has the job`);
    }
    return (
      this.doubtAboutPlace(file) ?? (await this.traceMove({ ...record, file }, history, { base, changes })) ?? REMOVED
    );
  }

  private doubtAboutPlace(file: string): Fate | null {
    const { snapshot } = this.search;
    const isHidden = snapshot.missingSubmodules?.some((path) => file.startsWith(`${path}/`));
    if (this.files.has(file) || !(isHidden || snapshot.stamp(file) !== undefined)) return null;
    return unproved(`${file} may still be there, in a place that Drover does not look into`);
  }

  private async trace(record: JobRecord, history: History): Promise<Fate> {
    const { project } = this.search;
    const { file } = record;
    const deployed = await lastHeldIn(record, history, (text) => namesJob(text, record.key.id));
    if (typeof deployed !== 'string') return deployed;
    const base = await arrivalOf(file, history, deployed);
    const changes = await history.changesSince(base);
    if (changes.size === 0) return unproved(`no file has changed since ${shortSha(base)}, which has the job`);
    const hidden = this.doubtAboutPlace(file);
    if (hidden) return hidden;
    if (this.files.has(file) && !this.jobsByFile.has(file)) {
      const doubt = await this.doubtAboutEntry(file, base, history);
      if (doubt) return doubt;
    }
    return (await this.traceMove(record, history, { base, changes })) ?? (project.drops(file) ? DROPPED : REMOVED);
  }

  /** The file is there and gave no job. That is a removal only if drover.toml has stopped naming it. */
  private async doubtAboutEntry(file: string, base: string, history: History): Promise<Fate | null> {
    const { project } = this.search;
    const before = project.file === null ? undefined : await history.fileAt(base, project.file);
    if (this.candidates.has(file) || !before) return unproved(`${file} is still there, and gives no job`);
    const paths = await pathsIn(before);
    if (paths.every((path) => project.paths.includes(path))) {
      return unproved(`${file} is still there, and no path has been taken out of drover.toml`);
    }
    const [typo] = mistypedPaths(paths, project.paths);
    return typo ? unproved(`${file} is still there, and the path "${typo.is}" may be a slip for "${typo.was}"`) : null;
  }

  /** Null if no file that has come since `base` may be this job. */
  private async traceMove(
    record: JobRecord,
    history: History,
    { base, changes }: { base: string; changes: ReadonlySet<string> },
  ): Promise<Fate | null> {
    const [{ snapshot, project, packs }, { key, file }] = [this.search, record];
    const mayHaveIt = (path: string): boolean => isAmong(path, changes) && !project.drops(`${path}/${file}`);
    await snapshot.fetchSubmodules?.(mayHaveIt);
    const hidden = snapshot.missingSubmodules?.find(mayHaveIt);
    if (hidden !== undefined) return unproved(`it may have moved into the submodule ${hidden}, which is missing`);
    const isSuspect = (path: string): boolean =>
      path !== file && (this.jobsByFile.get(path)?.some((job) => job.key.id === key.id) ?? true);
    const suspects = this.arrivalsIn(changes).filter(isSuspect);
    if (suspects.length === 0) return null;

    const last = changes.has(file) || !this.files.has(file) ? await history.lastChangeTo(file) : null;
    const before = decodeText((await history.fileAt(last?.parent ?? base, file)) ?? new Uint8Array());
    const lately = new Set(last ? this.arrivalsIn(await history.changesSince(last.parent)) : suspects);
    const blanks = new Set(packs.filter((one) => lacksValueOf(record, one)).map((one) => withoutMark(one.file)));
    const holds = (path: string, text: string | null): boolean => {
      // With no text to compare, as of a file that was moved and never committed, a name has to do.
      const sameName = before === '' ? haveSameStem(path, file) : posix.basename(path) === posix.basename(file);
      if (blanks.has(path)) return true;
      if (text === null) return sameName || hasJobLikeName(path);
      return this.jobsByFile.has(path) || mayHoldJob(text, { id: key.id, before, sameName, isProse: isNeverJob(path) });
    };
    let fate: Fate | null = null;
    for (const path of suspects) {
      // A namesake that was being deployed before this job's file went is another environment's job.
      if ((!lately.has(path) && this.deployedFiles.has(path)) || !holds(path, await this.textOf(path))) continue;
      const earlier = await history.fileAt(base, path);
      if (earlier && holds(path, decodeText(earlier))) continue;
      if (!(project.drops(path) && lately.has(path) && last))
        return { is: 'unproved', why: `it may only have moved to ${path}`, movedTo: path };
      fate = DROPPED;
    }
    return fate;
  }

  /** The files that are there now, and that are among `changes` or in a submodule that is. */
  private arrivalsIn(changes: ReadonlySet<string>): readonly string[] {
    return memoize(this.arrivals, changes, () => this.search.snapshot.files.filter((path) => isAmong(path, changes)));
  }

  /** Null if it cannot be read. One that is binary or empty counts as that if it is named like a job. Zero bytes may be UTF-16's. */
  private textOf(path: string): Promise<string | null> {
    const { snapshot } = this.search;
    const read = async (): Promise<string | null> => {
      if (isNeverJob(path) && !/\.(md|rst|adoc)$/i.test(path)) return '';
      const text = decodeText((await snapshot.read(path)) ?? new Uint8Array());
      return (isBinary(text) || text === '') && hasJobLikeName(path) ? null : text.replaceAll('\0', '');
    };
    return memoize(this.texts, path, () => read().catch(() => null));
  }
}

/** Git lists a submodule as one path, whatever changed in it. */
export function isAmong(path: string, changes: ReadonlySet<string>): boolean {
  return changes.has(path) || [...path.matchAll(/\//g)].some(({ index }) => changes.has(path.slice(0, index)));
}

/** An ancestor of this commit that had the job or the resource, or why there is none. */
export async function lastHeldIn(
  { file, commit }: Managed,
  history: History,
  declares: (text: string) => boolean,
): Promise<string | Fate> {
  const ancestry = commit === null ? 'absent' : await history.compareWith(commit);
  const deployer = commit === null ? 'uncommitted files' : `commit ${shortSha(commit)}`;
  if (commit !== null && (ancestry === 'newer' || ancestry === 'same')) return commit;
  if (ancestry === 'older') return unproved(`it was deployed by the later ${deployer}`);
  if (ancestry === 'unknown')
    throw new Error('its origin cannot be asked; fetch all of it, with "git fetch --unshallow"');

  // The commit that deployed it is on another branch, or was rewritten, so the file's own history has to show it.
  const never = unproved(`it was deployed from ${deployer}, and this commit's own history does not show its removal`);
  const last = await history.lastChangeTo(file);
  const before = last && (await history.fileAt(last.parent, file));
  if (!last || !before || !declares(decodeText(before))) return never;
  if (commit === null || ancestry === 'absent') return last.parent;
  // Where the other line of history has this removal too, it has brought the job back since.
  return (await history.at(last.sha).compareWith(commit)) === 'diverged' ? last.parent : never;
}
