/** What one commit changed for each job, and whether a later commit still has that. It needs no Nomad. */
import { posix } from 'node:path';
import { LEVANT_FILES } from '../levant/autoload.js';
import { UNLISTED } from '../model/desired.js';
import { entryFinder, isInRegistry, packFile, withoutMark } from '../model/pack.js';
import type { History, Snapshot } from '../model/snapshot.js';
import { stableJson } from '../model/stable-json.js';
import { hasJobLikeName } from '../render/discover.js';
import { type Reader, variablesRead } from '../render/git-variables.js';
import { FilePattern } from '../render/glob.js';
import { memoize } from '../render/memory.js';
import { splitRead } from '../render/world.js';
import { Definitions } from './definitions.js';
import { type FormerJob, jobsGone, jobsIn, jobsRemoved, packTemplates } from './former-jobs.js';
import { withLinkedPaths } from './linked-paths.js';
import { isOnlyPrinted, staysText } from './plain-use.js';
import { possibleReads, textsOf } from './possible-reads.js';

type Marks = ReadonlyMap<string, string | undefined>;

export interface JobChange {
  readonly files: readonly string[];
  /** The variables and settings that it changed, each as it left them. */
  readonly marks: Marks;
}

interface Neighbourhood {
  readonly hasRecord: boolean;
  /** The latest ancestor that a pass has come to, and the descendants. */
  readonly base: string | undefined;
  readonly later: readonly string[];
}

export class CommitChanges {
  private readonly commits = new Map<string, Promise<Definitions | null>>();
  private readonly changes = new Map<string, Promise<JobChange | null>>();
  private readonly marks = new Map<string, Promise<Marks>>();
  private readonly gone = new Map<string, Promise<FormerJob[]>>();
  private readonly possible = new Map<string, Promise<string[]>>();
  private readonly paths = new Map<string, Promise<ReadonlySet<string>>>();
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
    const changed = parent ? await this.pathsChangedIn(parent) : null;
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
      this.pathsChangedIn(later),
      this.marksAt(this.sha, job),
      this.marksAt(later, job),
    ]);
    const varFiles = (await Promise.all([this.at(this.sha), this.at(later)])).flatMap(
      (one) => one?.varFilesOf(job) ?? [],
    );
    const isRewritten = job.reads.includes(UNLISTED) ? changed.has(job.file) : [...changed].some(readBy(job, varFiles));
    const moved = [...new Set([...own.keys(), ...now.keys()])].filter((name) => own.get(name) !== now.get(name));
    if (isRewritten || files.some((file) => changed.has(file))) return false;
    if (moved.some((name) => !name.startsWith('var ') || marks.has(name))) return false;
    // A name that was a slip is none once another job has come to read it.
    if (marks.get('strays') && [...changed].some((path) => hasJobLikeName(path) && !varFiles.includes(path)))
      return false;
    const at = await this.at(this.sha);
    // A value that comes or goes makes a default count, or cease to.
    if (!at || moved.some((name) => own.get(name) === undefined || now.get(name) === undefined)) return false;
    const texts = moved.length > 0 ? await textsOf(at, job.file) : [];
    const values = moved.flatMap((name) => [own.get(name) ?? '', now.get(name) ?? '']);
    return staysText(values, texts) && moved.every((name) => isOnlyPrinted(name.replace(/^var |\..*/gs, ''), texts));
  }

  /**
   * `job`, with all that it may read in this commit. What its record names is that, unless a later commit differs in
   * something that it names.
   */
  async asItWas(job: Reader, { hasRecord, base, later }: Neighbourhood): Promise<Reader> {
    const differences = await Promise.all(later.map((sha) => this.against(sha, job)));
    const at = await this.at(this.sha);
    if (!at || (hasRecord && differences.every((one) => one === null))) return job;
    const others = [(await this.own.ancestors())[0], base, ...later].flatMap((sha) => sha ?? []);
    const possible = memoize(this.possible, JSON.stringify([job.file, others]), async () => {
      const paths = await Promise.all(others.map(async (sha) => [...(await this.pathsChangedIn(sha))]));
      return possibleReads(at, job.file, [...new Set(paths.flat())]);
    });
    return { ...job, reads: [...job.reads, ...(await possible)] };
  }

  jobsGoneBy(later: string): Promise<FormerJob[]> {
    return memoize(this.gone, later, async () => {
      const [own, then] = await Promise.all([this.at(this.sha), this.at(later)]);
      return own && then ? jobsGone(own, then) : [];
    });
  }

  /** Its job files and templates that `isUnheard` picks. One that gives no job in later commits has no record. */
  async jobsUnheard(isUnheard: (file: string) => boolean): Promise<FormerJob[]> {
    const own = await this.at(this.sha);
    if (!own) return [];
    const templates = await memoize(this.gone, 'templates', () => Promise.resolve(packTemplates(own)));
    const files = [...own.project.candidates, ...own.project.resources.keys()].filter(isUnheard);
    return [...templates.filter(({ file }) => isUnheard(file)), ...(await jobsIn(own, files))];
  }

  async isRenamedBy(later: string): Promise<boolean> {
    const [own, then] = await Promise.all([this.at(this.sha), this.at(later)]);
    return own?.project.name !== then?.project.name;
  }

  /** The jobs that the commit asks to have pruned, since `base` or else its parent. */
  jobsRemoved(base: string | undefined): Promise<FormerJob[]> {
    return memoize(this.gone, `since ${base}`, async () => {
      const parent = base ?? (await this.own.ancestors())[0];
      const [before, own] = await Promise.all([parent ? this.at(parent) : null, this.at(this.sha)]);
      return before && own?.project.prune ? jobsRemoved(before, own) : [];
    });
  }

  /** What gives a job's file, or for a job of a pack, that of its entry in this commit or before it. */
  async entryFinder(base: string | undefined): Promise<(file: string) => string> {
    const parent = base ?? (await this.own.ancestors())[0];
    const commits = await Promise.all([this.at(this.sha), parent ? this.at(parent) : null]);
    const finders = commits.map((one) => entryFinder(one?.project.packs ?? []));
    return (file) => {
      const [entry] = finders.flatMap((entryOf) => entryOf(file) ?? []);
      return entry ? packFile(entry) : file;
    };
  }

  async has(file: string): Promise<boolean> {
    return (await this.at(this.sha))?.snapshot.stamp(withoutMark(file)) !== undefined;
  }

  private pathsChangedIn(other: string): Promise<ReadonlySet<string>> {
    return memoize(this.paths, other, async () => {
      const [changed, ...commits] = await Promise.all([
        this.own.changesSince(other),
        this.at(this.sha),
        this.at(other),
      ]);
      return withLinkedPaths(
        changed,
        commits.flatMap((one) => one?.snapshot ?? []),
      );
    });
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
    const isDeployed = !project.drops(job.file) && (settings.pack !== undefined || definitions.covers(job.file));
    const values = variablesRead(job.reads).map(async (name): Promise<[string, string | undefined][]> => {
      const found = await definitions.of(job, name).catch(() => ({ text: unread, isSingle: true }));
      const { text, isSingle = true } = found ?? {};
      return isSingle || !text?.startsWith('{"') ? [[`var ${name}`, text]] : leaves(`var ${name}`, JSON.parse(text));
    });
    const strays = await definitions.straysOf(job).catch(() => unread);
    return new Map([
      ['settings', stableJson([settings, isDeployed, project.resources.get(job.file) ?? null])],
      ['strays', String(strays)],
      ...(await Promise.all(values)).flat(),
    ]);
  }

  /** Null where its `drover.toml` is broken. */
  private at(sha: string): Promise<Definitions | null> {
    return memoize(this.commits, sha, async () =>
      Definitions.in(await this.history.filesAt(sha, this.snapshot, { lasting: true })).catch(() => null),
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
