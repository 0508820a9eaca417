import { positionText } from '../model/errors.js';
import type { Project } from '../model/project.js';
import type { Snapshot } from '../model/snapshot.js';
import { checkSettings, settingsResolver } from './job-settings.js';
import { isWithin, PathPatterns, repositoryPath } from './paths.js';
import { projectSchema, type ProjectFile } from './schema.js';
import { lineFinder, type KeyPath } from './toml-lines.js';
import { keyError, parseToml, quote, validate, type TomlSource } from './toml.js';

/** `defaults`, as the `drover.toml` in `source` changes them. */
export async function readProjectFile(source: TomlSource, snapshot: Snapshot, defaults: Project): Promise<Project> {
  const folder = snapshot.source.path;
  const data = validate(projectSchema, parseToml(source.text, source.file), source);
  check(data, source, folder);
  const { jobs = [], windows = [] } = data;
  const paths = jobs.map(({ path }) => path);
  const entries = new PathPatterns(folder, paths);
  if (data.prune) checkNothingHidden(data, source, snapshot, entries);
  const matches = new Map<string, readonly number[]>();
  const entriesFor = (file: string): readonly number[] => {
    const found = matches.get(file) ?? entries.matching(file);
    matches.set(file, found);
    return found;
  };
  const settingsOf = settingsResolver(folder, data.defaults ?? {}, jobs);
  const named = [data.defaults ?? {}, ...jobs].flatMap(({ regions = [], stages = [], region = {} }) => [
    ...regions,
    ...stages.flat(),
    ...Object.keys(region),
  ]);
  return {
    file: source.file,
    name: data.name ?? defaults.name,
    prune: data.prune ?? defaults.prune,
    concurrency: data.concurrency ?? defaults.concurrency,
    regionConcurrency: data.region_concurrency ?? defaults.regionConcurrency,
    windows: windows.length > 0 ? (await import('./windows.js')).readWindows(windows, source) : [],
    regions: [...new Set([...named, ...windows.flatMap(({ regions = [] }) => regions)])].sort(),
    paths,
    ...chooseFiles(data, source, snapshot, entriesFor),
    settingsFor: (file) => settingsOf(entriesFor(file)),
  };
}

/** The rules that the schema cannot state. */
function check(data: ProjectFile, source: TomlSource, folder: string): void {
  if (data.prune && data.name === undefined) {
    throw keyError(
      source,
      ['prune'],
      'needs a name',
      'Add name = "..." above it: only jobs deployed under that name are pruned.',
    );
  }
  const checkPath = (path: string, at: KeyPath): void => {
    if (repositoryPath(folder, path) !== undefined) return;
    throw keyError(source, at, `${quote(path)} is outside the repository`, 'Write it relative to drover.toml.');
  };
  for (const key of ['include', 'exclude'] as const) data[key]?.forEach((path, index) => checkPath(path, [key, index]));
  checkSettings(data.defaults ?? {}, ['defaults'], source, checkPath);
  data.jobs?.forEach((entry, index) => {
    checkPath(entry.path, ['jobs', index, 'path']);
    checkSettings(entry, ['jobs', index], source, checkPath);
  });
}

/** The jobs of a submodule that is not there would look deleted, and be stopped. */
function checkNothingHidden(
  { exclude = [] }: ProjectFile,
  source: TomlSource,
  snapshot: Snapshot,
  entries: PathPatterns,
): void {
  const folder = snapshot.source.path;
  const excluded = new PathPatterns(folder, exclude);
  const hidden = snapshot.missingSubmodules?.find(
    (path) => (isWithin(path, folder) || entries.reaches(path)) && excluded.matching(`${path}/any/file`).length === 0,
  );
  if (hidden === undefined) return;
  const problem = `is not safe while the submodule ${quote(hidden)}, which may hold jobs, is not checked out`;
  throw keyError(source, ['prune'], problem, 'Use a checkout that has it, or add it to exclude if it holds no jobs.');
}

function chooseFiles(
  { include = [], exclude = [], jobs = [] }: ProjectFile,
  source: TomlSource,
  { files, missingSubmodules = [], source: { path: folder } }: Snapshot,
  entriesFor: (file: string) => readonly number[],
): Pick<Project, 'candidates' | 'warnings' | 'drops'> {
  const [included, excluded] = [new PathPatterns(folder, include), new PathPatterns(folder, exclude)];
  const drops = (file: string): boolean =>
    (include.length > 0 && included.matching(file).length === 0) || excluded.matching(file).length > 0;
  const idle = { jobs: new Set(jobs.keys()), include: new Set(include.keys()), exclude: new Set(exclude.keys()) };
  for (const path of [...files, ...missingSubmodules.map((name) => `${name}/any/file`)]) {
    for (const index of excluded.matching(path)) idle.exclude.delete(index);
  }
  const candidates = files.filter((file) => {
    const matches = entriesFor(file);
    for (const index of included.matching(file)) idle.include.delete(index);
    if (file === source.file || drops(file)) return false;
    for (const index of matches) idle.jobs.delete(index);
    return matches.length > 0 || isWithin(file, folder);
  });

  const lineOf = lineFinder(source.text);
  const warn = (at: KeyPath, problem: string): string =>
    `${positionText({ file: source.file, line: lineOf(at) })}: ${problem}`;
  const left = include.length + exclude.length > 0 ? ' that include and exclude leave' : '';
  const warnings = [
    ...[...idle.include].map((index) =>
      warn(['include', index], `include ${quote(include[index] ?? '')} matches no file`),
    ),
    ...[...idle.exclude].map((index) =>
      warn(['exclude', index], `exclude ${quote(exclude[index] ?? '')} matches no file`),
    ),
    ...[...idle.jobs].map((index) =>
      warn(['jobs', index, 'path'], `path ${quote(jobs[index]?.path ?? '')} matches no file${left}`),
    ),
  ];
  return { candidates, warnings, drops };
}
