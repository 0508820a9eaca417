/** Which files `path`, `include` and `exclude` choose, and what it means when one of them matches nothing. */
import { FileError, type Position, positionText } from '../model/errors.js';
import { entryFinder, inFolder, JOB_TEMPLATE_ENDING, type PackEntry } from '../model/pack.js';
import type { Project } from '../model/project.js';
import type { Snapshot } from '../model/snapshot.js';
import { whyMissing } from '../model/submodules.js';
import { readPackEntries } from './pack-entries.js';
import { PackFolders } from './pack-folders.js';
import { isWithin, PathPatterns, repositoryPath } from './paths.js';
import type { ProjectFile } from './schema.js';
import { requireSubmodules } from './submodules.js';
import { type KeyPath, lineFinder } from '../toml/lines.js';
import { quote, type TomlSource } from './toml.js';

/** The steps that the globs may take, beyond those that grow with the repository. A step is some 40 ns. */
const SPARE_STEPS = 7_000_000;
const STEPS_PER_CHARACTER = 10;

export interface Choice extends Pick<Project, 'candidates' | 'warnings' | 'unnamedPacks' | 'packOf'> {
  /** Each file of the `[[resources]]` entries, with the indexes of those that match it. */
  readonly resources: ReadonlyMap<string, readonly number[]>;
}

export class FileChooser {
  /** It is limited only while the whole repository is gone through. Later questions are about one file each. */
  private stepsLeft = Infinity;
  private readonly entries: PathPatterns;
  private readonly resources: PathPatterns;
  private readonly resourcePaths: readonly string[];
  private readonly included: PathPatterns;
  private readonly excluded: PathPatterns;
  private readonly matches = new Map<string, readonly number[]>();
  private readonly lineOf: (path: KeyPath) => number | undefined;
  private readonly include: readonly string[];
  private readonly exclude: readonly string[];
  /** The index among all `[[jobs]]` entries of each of `paths`, and of each of `packs`. */
  private readonly pathIndexes: readonly number[];
  private readonly packIndexes: ReadonlyMap<PackEntry, number>;
  private readonly packEntryOf: (file: string) => PackEntry | undefined;
  private readonly localPacks: readonly PackEntry[];
  readonly paths: readonly string[];
  readonly packs: readonly PackEntry[];

  constructor(
    { include = [], exclude = [], jobs = [], resources = [] }: ProjectFile,
    private readonly source: TomlSource,
    private readonly folder: string,
  ) {
    [this.include, this.exclude, this.paths] = [include, exclude, jobs.flatMap(({ path }) => path ?? [])];
    this.pathIndexes = jobs.flatMap(({ path }, index) => (path === undefined ? [] : index));
    const spend = (steps: number): void => this.spend(steps);
    this.entries = new PathPatterns(folder, this.paths, spend);
    this.resourcePaths = resources.map(({ path }) => path);
    this.resources = new PathPatterns(folder, this.resourcePaths, spend);
    this.included = new PathPatterns(folder, include, spend);
    this.excluded = new PathPatterns(folder, exclude, spend);
    this.lineOf = lineFinder(source.text);
    this.packIndexes = readPackEntries(jobs, folder, (at) => this.positionOf(at));
    this.packs = [...this.packIndexes.keys()];
    this.localPacks = this.packs.filter(({ registry }) => !registry);
    this.packEntryOf = entryFinder(this.packs);
  }

  /** The indexes of the `[[jobs]]` entries that match. A pack's job has only the entry that deploys it. */
  entriesFor(file: string): readonly number[] {
    const pack = this.packEntryOf(file);
    if (pack) return [this.packIndexes.get(pack) ?? 0];
    const matches = this.pathsFor(file);
    return this.packs.length === 0 ? matches : matches.map((index) => this.pathIndexes[index] ?? 0);
  }

  private pathsFor(file: string): readonly number[] {
    if (this.paths.length === 0) return [];
    // A copy has no room to grow, and there is one for each file.
    const found = this.matches.get(file) ?? this.entries.matching(file).slice();
    this.matches.set(file, found);
    return found;
  }

  readonly drops = (file: string): boolean =>
    this.isDropped(file, this.included.matching(file), this.excluded.matching(file));

  readonly excludes = (file: string): boolean => this.excluded.matching(file).length > 0;

  /** `include` says which files may be jobs, and has no say over resources. */
  private isDropped(file: string, included: readonly number[], excluded: readonly number[]): boolean {
    const isLeftOut = this.include.length > 0 && included.length === 0 && this.resources.matching(file).length === 0;
    return isLeftOut || excluded.length > 0;
  }

  positionOf(at: KeyPath): Position {
    return { file: this.source.file, line: this.lineOf(at) };
  }

  /** Throws if the choice may lack a job that was meant to be in it. */
  async choose(snapshot: Snapshot): Promise<Choice> {
    this.allowFor(snapshot.files);
    await requireSubmodules(snapshot, (path) => this.mayMatter(path));
    this.allowFor(snapshot.files);
    const { files, missingSubmodules = [] } = snapshot;
    const [unmatched, dropped] = [new Set(this.paths.keys()), new Set(this.paths.keys())];
    const idle = { include: new Set(this.include.keys()), exclude: new Set(this.exclude.keys()) };
    for (const path of missingSubmodules.map(anyFileIn)) {
      for (const index of this.excluded.matching(path)) idle.exclude.delete(index);
    }
    const [resources, unused] = [new Map<string, number[]>(), new Set(this.resourcePaths.keys())];
    const folders = new PackFolders(
      files,
      this.folder,
      this.localPacks.map(({ folder }) => folder),
    );
    const inPacks = new Map<number, string>();
    const candidates = files.filter((file) => {
      const declared = this.resources.matching(file);
      for (const index of declared) unused.delete(index);
      const [matches, included, excluded] = [
        this.pathsFor(file),
        this.included.matching(file),
        this.excluded.matching(file),
      ];
      for (const index of included) idle.include.delete(index);
      for (const index of excluded) idle.exclude.delete(index);
      for (const index of matches) unmatched.delete(index);
      if (file === this.source.file || this.isDropped(file, included, excluded)) return false;
      const pack = folders.packOf(file);
      for (const index of matches) void (pack === undefined ? dropped.delete(index) : inPacks.set(index, pack));
      if (declared.length > 0) resources.set(file, declared);
      return declared.length === 0 && pack === undefined && (matches.length > 0 || isWithin(file, this.folder));
    });
    this.stepsLeft = Infinity;
    for (const index of unmatched) throw this.noMatch(snapshot, this.pathKey(index), this.paths[index]);
    for (const [index, pack] of inPacks) if (dropped.has(index)) throw this.onlyPack(index, folders.written(pack));
    for (const index of unused) throw this.noMatch(snapshot, ['resources', index, 'path'], this.resourcePaths[index]);
    for (const index of idle.include) throw this.noMatch(snapshot, ['include', index], this.include[index]);

    const warn = (at: KeyPath, key: string, pattern = '', problem = 'matches no file'): string =>
      `${positionText(this.positionOf(at))}: ${key} ${quote(pattern)} ${problem}`;
    const unnamedPacks = folders.unnamed(this.drops);
    const left = 'matches no file that include and exclude leave';
    const warnings = [
      ...[...idle.exclude].map((index) => warn(['exclude', index], 'exclude', this.exclude[index])),
      ...[...dropped].map((index) => warn(this.pathKey(index), 'path', this.paths[index], left)),
      ...this.localPacks
        .filter(({ folder }) => this.excludes(inFolder(folder, `templates/any${JOB_TEMPLATE_ENDING}`)))
        .map(({ position }) => `${positionText(position)}: exclude drops this pack, so it deploys nothing`),
      ...unnamedPacks,
    ];
    return { candidates, resources, warnings, unnamedPacks, packOf: (file) => folders.packOf(file) };
  }

  private pathKey(index: number): KeyPath {
    return ['jobs', this.pathIndexes[index] ?? 0, 'path'];
  }

  private onlyPack(index: number, pack: string): FileError {
    const problem = `path ${quote(this.paths[index] ?? '')} matches only the files of a pack`;
    return new FileError(this.positionOf(this.pathKey(index)), problem, `Write pack = ${quote(pack)} in its place.`);
  }

  dropsAll(files: readonly string[]): boolean {
    this.allowFor(files);
    const answer = files.every(this.drops);
    this.stepsLeft = Infinity;
    return answer;
  }

  private allowFor(files: readonly string[]): void {
    this.stepsLeft = files.reduce((steps, file) => steps + file.length * STEPS_PER_CHARACTER, SPARE_STEPS);
  }

  private spend(steps: number): void {
    if ((this.stepsLeft -= steps) >= 0) return;
    throw new FileError(
      { file: this.source.file },
      'matching its globs against the files takes more work than the limit',
      'Use fewer or simpler globs in path, include and exclude, and start them with a plain folder.',
    );
  }

  private mayMatter(submodule: string): boolean {
    const mayHaveJobs =
      (isWithin(submodule, this.folder) || this.entries.reaches(submodule)) &&
      (this.include.length === 0 || this.included.reaches(submodule));
    return (
      (mayHaveJobs || this.resources.reaches(submodule)) && this.excluded.matching(anyFileIn(submodule)).length === 0
    );
  }

  private noMatch(snapshot: Snapshot, at: KeyPath, pattern = ''): FileError {
    const [key, removal] = at[0] === 'include' ? ['include', 'remove it too'] : ['path', 'remove its entry too'];
    const place = repositoryPath(this.folder, pattern) ?? '';
    const submodule = snapshot.missingSubmodules?.find((path) => isWithin(place, path));
    const [problem, hint] = submodule
      ? [`points into the submodule ${submodule}, which is missing`, whyMissing(snapshot, submodule)]
      : ['matches no file', `Correct it if it is mistyped or its files have moved. If they are gone, ${removal}.`];
    return new FileError(this.positionOf(at), `${key} ${quote(pattern)} ${problem}`, hint);
  }
}

function anyFileIn(folder: string): string {
  return `${folder}/any/file`;
}
