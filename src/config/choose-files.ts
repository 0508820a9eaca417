/** Which files `path`, `include` and `exclude` choose, and what it means when one of them matches nothing. */
import { FileError, type Position, positionText } from '../model/errors.js';
import type { Project } from '../model/project.js';
import type { Snapshot } from '../model/snapshot.js';
import { whyMissing } from '../model/submodules.js';
import { isWithin, PathPatterns, repositoryPath } from './paths.js';
import type { ProjectFile } from './schema.js';
import { requireSubmodules } from './submodules.js';
import { type KeyPath, lineFinder } from './toml-lines.js';
import { quote, type TomlSource } from './toml.js';

export class FileChooser {
  private readonly entries: PathPatterns;
  private readonly included: PathPatterns;
  private readonly excluded: PathPatterns;
  private readonly matches = new Map<string, readonly number[]>();
  private readonly lineOf: (path: KeyPath) => number | undefined;
  private readonly include: readonly string[];
  private readonly exclude: readonly string[];
  readonly paths: readonly string[];

  constructor(
    { include = [], exclude = [], jobs = [] }: ProjectFile,
    private readonly source: TomlSource,
    private readonly folder: string,
  ) {
    [this.include, this.exclude, this.paths] = [include, exclude, jobs.map(({ path }) => path)];
    this.entries = new PathPatterns(folder, this.paths);
    this.included = new PathPatterns(folder, include);
    this.excluded = new PathPatterns(folder, exclude);
    this.lineOf = lineFinder(source.text);
  }

  /** The indexes of the `[[jobs]]` entries that match. */
  entriesFor(file: string): readonly number[] {
    const found = this.matches.get(file) ?? this.entries.matching(file);
    this.matches.set(file, found);
    return found;
  }

  readonly drops = (file: string): boolean =>
    (this.include.length > 0 && this.included.matching(file).length === 0) || this.excluded.matching(file).length > 0;

  positionOf(at: KeyPath): Position {
    return { file: this.source.file, line: this.lineOf(at) };
  }

  /** Throws if the choice may lack a job that was meant to be in it. */
  async choose(snapshot: Snapshot): Promise<Pick<Project, 'candidates' | 'warnings'>> {
    await requireSubmodules(snapshot, (path) => this.mayHoldJobs(path));
    const { files, missingSubmodules = [] } = snapshot;
    const [unmatched, dropped] = [new Set(this.paths.keys()), new Set(this.paths.keys())];
    const idle = { include: new Set(this.include.keys()), exclude: new Set(this.exclude.keys()) };
    for (const path of [...files, ...missingSubmodules.map(anyFileIn)]) {
      for (const index of this.excluded.matching(path)) idle.exclude.delete(index);
    }
    const candidates = files.filter((file) => {
      const matches = this.entriesFor(file);
      for (const index of this.included.matching(file)) idle.include.delete(index);
      for (const index of matches) unmatched.delete(index);
      if (file === this.source.file || this.drops(file)) return false;
      for (const index of matches) dropped.delete(index);
      return matches.length > 0 || isWithin(file, this.folder);
    });
    for (const index of unmatched) throw this.noMatch(snapshot, ['jobs', index, 'path'], this.paths[index]);
    for (const index of idle.include) throw this.noMatch(snapshot, ['include', index], this.include[index]);

    const warn = (at: KeyPath, key: string, pattern = '', problem = 'matches no file'): string =>
      `${positionText(this.positionOf(at))}: ${key} ${quote(pattern)} ${problem}`;
    const left = 'matches no file that include and exclude leave';
    const warnings = [
      ...[...idle.exclude].map((index) => warn(['exclude', index], 'exclude', this.exclude[index])),
      ...[...dropped].map((index) => warn(['jobs', index, 'path'], 'path', this.paths[index], left)),
    ];
    return { candidates, warnings };
  }

  private mayHoldJobs(submodule: string): boolean {
    return (
      (isWithin(submodule, this.folder) || this.entries.reaches(submodule)) &&
      (this.include.length === 0 || this.included.reaches(submodule)) &&
      this.excluded.matching(anyFileIn(submodule)).length === 0
    );
  }

  private noMatch(snapshot: Snapshot, at: KeyPath, pattern = ''): FileError {
    const [key, removal] = at[0] === 'jobs' ? ['path', 'remove its entry too'] : ['include', 'remove it too'];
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
