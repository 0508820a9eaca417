/** What one commit changed for each job, and whether a later commit still has that. It needs no Nomad. */
import { posix } from 'node:path';
import { LEVANT_FILES } from '../levant/autoload.js';
import { UNLISTED } from '../model/desired.js';
import { entryFinder, inFolder, isInRegistry, packFile, withoutMark } from '../model/pack.js';
import type { History, Snapshot } from '../model/snapshot.js';
import { stableJson } from '../model/stable-json.js';
import { type Reader, variablesRead } from '../render/git-variables.js';
import { FilePattern } from '../render/glob.js';
import { memoize } from '../render/memory.js';
import { splitRead } from '../render/world.js';
import { Definitions } from './definitions.js';
import { type FormerJob, jobsGone, jobsRemoved, mentionedReads, textOf } from './former-jobs.js';
import { isOnlyPrinted } from './plain-use.js';

type Marks = ReadonlyMap<string, string | undefined>;

export interface JobChange {
  readonly files: readonly string[];
  /** The variables and settings that it changed, each as it left them. */
  readonly marks: Marks;
}

export class CommitChanges {
  private readonly commits = new Map<string, Promise<Definitions | null>>();
  private readonly changes = new Map<string, Promise<JobChange | null>>();
  private readonly marks = new Map<string, Promise<Marks>>();
  private readonly gone = new Map<string, Promise<FormerJob[]>>();
  private readonly own: History;

  constructor(
    private readonly snapshot: Snapshot,
    private readonly history: History,
    readonly sha: string,
  ) {
    this.own = history.at(sha);
  }

  async isBefore(other: string): Promise<boolean> {
    return (await this.own.compareWith(other)) === 'older';
  }

  async isAfter(other: string): Promise<boolean> {
    return (await this.own.compareWith(other)) === 'newer';
  }

  /** Null if the commit left the job alone. A merge is compared with its first parent. */
  async of(job: Reader): Promise<JobChange | null> {
    return this.against((await this.own.ancestors())[0], job);
  }

  /** Null if the job is the same in that commit. With none, all of it is new. */
  against(parent: string | undefined, job: Reader): Promise<JobChange | null> {
    return memoize(this.changes, JSON.stringify([parent, job]), () => this.compare(parent, job));
  }

  private async compare(parent: string | undefined, job: Reader): Promise<JobChange | null> {
    const [before, after] = await Promise.all([parent ? this.marksAt(parent, job) : null, this.marksAt(this.sha, job)]);
    const changed = parent ? await this.own.changesSince(parent) : null;
    // A job that only a later commit has.
    if (changed && !changed.has(withoutMark(job.file)) && (await this.lacks(job.file))) return null;
    const varFiles = (await this.at(this.sha))?.varFilesOf(job) ?? [];
    const files = changed ? [...changed].filter(readBy(job, varFiles)) : [job.file];
    const marks = new Map([...after].filter(([name, mark]) => !before?.has(name) || before.get(name) !== mark));
    return files.length + marks.size > 0 ? { files, marks } : null;
  }

  /**
   * Only a later change to other variables, which the job does no more than print, is known to leave this one in effect.
   * An edit to any of the job's files may stop using it, and a new value may choose another branch or override a default.
   */
  async isKeptBy(later: string, job: Reader, { files, marks }: JobChange): Promise<boolean> {
    const [changed, own, now] = await Promise.all([
      this.own.changesSince(later),
      this.marksAt(this.sha, job),
      this.marksAt(later, job),
    ]);
    const varFiles = (await Promise.all([this.at(this.sha), this.at(later)])).flatMap(
      (one) => one?.varFilesOf(job) ?? [],
    );
    const isRewritten = job.reads.includes(UNLISTED) ? changed.has(job.file) : [...changed].some(readBy(job, varFiles));
    const moved = [...new Set([...own.keys(), ...now.keys()])].filter((name) => own.get(name) !== now.get(name));
    if (isRewritten || files.some((file) => changed.has(file))) return false;
    if (moved.some((name) => name === 'settings' || marks.has(name))) return false;
    // A group with a count of 0 runs nothing of the change.
    if (moved.some((name) => now.get(name) === '0' || (files.length > 0 && own.get(name) === undefined))) return false;
    const texts = moved.length > 0 ? await this.textsOf(job) : [];
    return moved.every((name) => isOnlyPrinted(name.replace(/^var |\..*/gs, ''), texts));
  }

  /** A pack's template may use any other of the pack's as a helper. */
  private async textsOf({ file }: Reader): Promise<string[]> {
    const own = await this.at(this.sha);
    if (!own) return [];
    const pack = entryFinder(own.project.packs)(file);
    const helpers =
      pack && !pack.registry
        ? own.snapshot.files.filter((path) => path.startsWith(inFolder(pack.folder, '')) && /\/_[^/]*\.tpl$/.test(path))
        : [];
    return Promise.all([withoutMark(file), ...helpers].map((path) => textOf(own, path)));
  }

  /**
   * Whether `later` has moved or rewritten the job, so that it no longer reads something that has changed since `base`.
   * The job's record is then of no help, since it names what the job reads now.
   */
  async isDroppedBy(later: string, job: Reader, base: string | undefined): Promise<boolean> {
    const [own, then] = await Promise.all([this.at(this.sha), this.at(later)]);
    if (!own || !then) return false;
    const changedLater = await this.own.changesSince(later);
    // A variable may name the file that the job includes.
    const valuesAt = async (sha: string): Promise<string> =>
      [...(await this.marksAt(sha, job))]
        .flatMap(([name, mark]) => (name === 'settings' ? [] : (mark ?? [])))
        .join('\n');
    const values = await Promise.all([valuesAt(this.sha), valuesAt(later)]);
    if (!changedLater.has(job.file) && !then.project.drops(job.file) && values[0] === values[1]) return false;
    const [was, is] = await Promise.all([textOf(own, job.file), textOf(then, job.file)]);
    for (const parent of was === '' ? [] : new Set([(await this.own.ancestors())[0], base])) {
      const paths = parent ? [...(await this.own.changesSince(parent))] : [];
      const stays = paths.filter((path) => !changedLater.has(path));
      const kept = new Set(mentionedReads(job.file, is && is + values[1], stays));
      const reads = mentionedReads(job.file, was + values[0], paths).filter((read) => !kept.has(read));
      const { files = [], marks = [] } = (await this.against(parent, { ...job, reads })) ?? {};
      const isLost = (name: string): boolean => is === '' || (name !== 'settings' && name !== job.file);
      if (files.some(isLost) || [...marks].some(([name]) => isLost(name))) return true;
    }
    return false;
  }

  jobsGoneBy(later: string): Promise<FormerJob[]> {
    return memoize(this.gone, later, async () => {
      const [own, then] = await Promise.all([this.at(this.sha), this.at(later)]);
      return own && then ? jobsGone(own, then) : [];
    });
  }

  /** The jobs that the commit asks to have pruned, since `base` or else its parent. */
  jobsRemoved(base: string | undefined): Promise<FormerJob[]> {
    return memoize(this.gone, `since ${base}`, async () => {
      const parent = base ?? (await this.own.ancestors())[0];
      const [before, own] = await Promise.all([parent ? this.at(parent) : null, this.at(this.sha)]);
      return before && own?.project.prune ? jobsRemoved(before, own) : [];
    });
  }

  /** The same files, but a job of a pack goes by its entry. */
  async entriesOf(files: readonly string[]): Promise<string[]> {
    const entryOf = entryFinder((await this.at(this.sha))?.project.packs ?? []);
    return files.map((file) => {
      const entry = entryOf(file);
      return entry ? packFile(entry) : file;
    });
  }

  async has(file: string): Promise<boolean> {
    return (await this.at(this.sha))?.snapshot.stamp(withoutMark(file)) !== undefined;
  }

  /** For a job that has no record to tell: what its file names, among the variables and the paths that differ in `others`. */
  async likelyReads(file: string, others: readonly (string | undefined)[]): Promise<string[]> {
    const [own, [parent]] = await Promise.all([this.at(this.sha), this.own.ancestors()]);
    const commits = [parent, ...others].flatMap((one) => (one === undefined || one === this.sha ? [] : one));
    const paths = await Promise.all(commits.map(async (one) => [...(await this.own.changesSince(one))]));
    return own ? mentionedReads(file, await textOf(own, file), [...new Set(paths.flat())]) : [];
  }

  private async lacks(file: string): Promise<boolean> {
    return !isInRegistry(file) && (await this.at(this.sha)) !== null && !(await this.has(file));
  }

  private marksAt(sha: string, job: Reader): Promise<Marks> {
    return memoize(this.marks, JSON.stringify([sha, job]), () => this.readMarks(sha, job));
  }

  private async readMarks(sha: string, job: Reader): Promise<Marks> {
    const definitions = await this.at(sha);
    // What cannot be read is not known to be the same as in any other commit.
    const unread = `unread in ${sha}`;
    if (!definitions) return new Map([['settings', unread]]);
    const { project } = definitions;
    const { vars, varFiles, byRegion, ...settings } = project.settingsFor(job.file);
    const values = variablesRead(job.reads).map(async (name): Promise<[string, string | undefined][]> => {
      const found = await definitions.of(job, name).catch(() => ({ text: unread, isSingle: true }));
      const { text, isSingle = true } = found ?? {};
      return isSingle || !text?.startsWith('{"') ? [[`var ${name}`, text]] : leaves(`var ${name}`, JSON.parse(text));
    });
    return new Map([
      ['settings', stableJson([settings, project.drops(job.file)])],
      ...(await Promise.all(values)).flat(),
    ]);
  }

  /** Null where its `drover.toml` is broken. */
  private at(sha: string): Promise<Definitions | null> {
    return memoize(this.commits, sha, async () =>
      Definitions.in(await this.history.filesAt(sha, this.snapshot)).catch(() => null),
    );
  }
}

/** Variable files are compared by value instead. Where the record does not name all the reads, any path may be one. */
function readBy({ file, reads }: Reader, varFiles: readonly string[]): (path: string) => boolean {
  if (reads.includes(UNLISTED)) return () => true;
  const named = reads.map(splitRead);
  const files = named.flatMap(([kind, name]) =>
    /^(file|text|exists)$/.test(kind) && (kind !== 'text' || !varFiles.includes(name)) ? name : [],
  );
  const folders = named.flatMap(([kind, name]) => (kind === 'levant' ? name : []));
  files.push(
    ...folders
      .flatMap((one) => LEVANT_FILES.map((name) => posix.join(one, name)))
      .filter((path) => !varFiles.includes(path)),
  );
  const patterns = named.flatMap(([kind, name]) => (kind === 'files' || kind === 'glob' ? new FilePattern(name) : []));
  // A submodule is one path.
  return (path) =>
    [withoutMark(file), ...files].some((one) => one === path || one.startsWith(`${path}/`)) ||
    patterns.some((pattern) => pattern.matches(path));
}

/** Two commits may each change one key of a table. */
function leaves(name: string, value: unknown): [string, string][] {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [[name, JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(`${name}.${key}`, inner));
}
