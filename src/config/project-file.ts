import { posix } from 'node:path';
import { packFile } from '../model/pack.js';
import type { Project } from '../model/project.js';
import type { Snapshot } from '../model/snapshot.js';
import { FileChooser } from './choose-files.js';
import { checkMerging, checkSettings, settingsResolver } from './job-settings.js';
import { checkOrigin } from './pack-entries.js';
import { repositoryPath } from './paths.js';
import { checkResourceEntry, resourceSettings } from './resource-settings.js';
import { projectSchema, type ProjectFile } from './schema.js';
import type { KeyPath } from '../toml/lines.js';
import { keyError, parseToml, quote, validate, type TomlSource } from './toml.js';

/** `defaults`, as the `drover.toml` in `source` changes them. */
export async function readProjectFile(source: TomlSource, snapshot: Snapshot, defaults: Project): Promise<Project> {
  const folder = snapshot.source.path;
  const data = parse(source, folder);
  const { jobs = [], windows = [], resources = [] } = data;
  const chooser = new FileChooser(data, source, folder);
  const settingsOf = settingsResolver(folder, data.defaults ?? {}, jobs);
  const chosen = await chooser.choose(snapshot);
  checkMerging(
    data,
    [...chosen.candidates, ...chooser.packs.map((entry) => packFile(entry))].map((file) => chooser.entriesFor(file)),
    source,
  );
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
    regions: [...new Set([...named, ...[...windows, ...resources].flatMap(({ regions = [] }) => regions)])].sort(),
    paths: chooser.paths,
    packs: chooser.packs,
    ...chosen,
    resources: new Map(
      [...chosen.resources].map(([file, matches]) => [file, resourceSettings(data, folder, { file, matches })]),
    ),
    drops: chooser.drops,
    excludes: chooser.excludes,
    settingsFor: (file) => settingsOf(chooser.entriesFor(file)),
    keyOfVar: (file, region, name) => keyOfVar(data, chooser.entriesFor(file), region, name),
    positionOfVar: (file, region, name) => chooser.positionOf(keyOfVar(data, chooser.entriesFor(file), region, name)),
  };
}

/** Whether a `drover.toml` in some other folder drops every one of `files`. */
export function dropsAll(source: TomlSource, files: readonly string[]): boolean {
  const folder = posix.dirname(source.file).replace(/^\.$/, '');
  return new FileChooser(parse(source, folder), source, folder).dropsAll(files);
}

function parse(source: TomlSource, folder: string): ProjectFile {
  const data = validate(projectSchema, parseToml(source.text, source.file), source);
  check(data, source, folder);
  return data;
}

/** The strongest place that sets the variable. */
function keyOfVar({ defaults, jobs }: ProjectFile, matches: readonly number[], region: string, name: string): KeyPath {
  const tables = [
    { at: ['defaults'], table: defaults },
    ...matches.map((index) => ({ at: ['jobs', index], table: jobs?.[index] })),
  ];
  const regional = tables.map(({ at, table }) => ({ at: [...at, 'region', region], table: table?.region?.[region] }));
  const found = [...tables, ...regional].findLast(({ table }) => Object.hasOwn(table?.vars ?? {}, name));
  return found ? [...found.at, 'vars', name] : [];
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
    checkOrigin(entry, ['jobs', index], source);
    const key = entry.pack === undefined ? 'path' : 'pack';
    checkPath(entry[key] ?? '', ['jobs', index, key]);
    checkSettings(entry, ['jobs', index], source, checkPath);
  });
  data.resources?.forEach((entry, index) => {
    checkPath(entry.path, ['resources', index, 'path']);
    checkResourceEntry(entry, index, source);
  });
}
