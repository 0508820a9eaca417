/** What one commit changed for each job, and whether a later commit still has that. It needs no Nomad. */
import { UNLISTED } from '../model/desired.js';
import type { History, Snapshot } from '../model/snapshot.js';
import { stableJson } from '../model/stable-json.js';
import { type Reader, variablesRead } from '../render/git-variables.js';
import { FilePattern } from '../render/glob.js';
import { memoize } from '../render/memory.js';
import { splitRead } from '../render/world.js';
import { Definitions } from './definitions.js';

export interface JobChange {
  readonly files: readonly string[];
  /** The variables and settings that it changed, each as it left them. */
  readonly marks: ReadonlyMap<string, string | undefined>;
}

export class CommitChanges {
  private readonly commits = new Map<string, Promise<Definitions | null>>();
  private readonly changes = new Map<string, Promise<JobChange | null>>();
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
    const varFiles = (await this.at(this.sha))?.varFilesOf(job) ?? [];
    const files = changed ? [...changed].filter(readBy(job, varFiles)) : [job.file];
    const marks = new Map([...after].filter(([name, mark]) => !before?.has(name) || before.get(name) !== mark));
    return files.length + marks.size > 0 ? { files, marks } : null;
  }

  /** A file that was changed again counts as replaced, since its job's spec is then another. */
  async isKeptBy(later: string, job: Reader, { files, marks }: JobChange): Promise<boolean> {
    const [changed, now] = await Promise.all([this.own.changesSince(later), this.marksAt(later, job)]);
    return (
      files.every((file) => !changed.has(file)) &&
      [...marks].every(([name, mark]) => now.has(name) && now.get(name) === mark)
    );
  }

  private async marksAt(sha: string, job: Reader): Promise<Map<string, string | undefined>> {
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
  const patterns = named.flatMap(([kind, name]) => (kind === 'files' || kind === 'glob' ? new FilePattern(name) : []));
  // A submodule is one path.
  return (path) =>
    [file, ...files].some((one) => one === path || one.startsWith(`${path}/`)) ||
    patterns.some((pattern) => pattern.matches(path));
}

/** Two commits may each change one key of a table. */
function leaves(name: string, value: unknown): [string, string][] {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [[name, JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(`${name}.${key}`, inner));
}
