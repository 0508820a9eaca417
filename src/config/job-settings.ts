import { partsOf } from '../model/parts.js';
import { DEFAULT_JOB_SETTINGS, type JobSettings, type VariableSettings, type Value } from '../model/project.js';
import { checkChecks, markOfChecks, readCheck } from './checks.js';
import { packSourceOf } from './pack-entries.js';
import { repositoryPath } from './paths.js';
import type { JobEntry, ProjectFile, SettingsEntry } from './schema.js';
import type { KeyPath } from '../toml/lines.js';
import { keyError, quote, type TomlSource } from './toml.js';

const MOST_COPIED = 1_000_000;
/** Each file's settings are hashed, so a long text counts as many. */
const CHARACTERS_PER_SETTING = 100;
/** What an entry costs however little it says. */
const ENTRY_SIZE = 10;

/** Refuses a `[defaults]` or `[[jobs]]` table that contradicts itself. */
export function checkSettings(
  entry: SettingsEntry,
  at: KeyPath,
  source: TomlSource,
  checkPath: (path: string, at: KeyPath) => void,
): void {
  if (entry.regions && entry.stages) {
    throw keyError(source, [...at, 'stages'], 'cannot stand beside regions', 'Keep one: stages names the regions too.');
  }
  checkChecks(entry.verify ?? [], [...at, 'verify'], source);
  const staged = new Set<string>();
  entry.stages?.forEach((stage, index) => {
    const repeated = stage.find((region) => staged.has(region));
    if (repeated !== undefined) {
      const problem = `repeats the region ${quote(repeated)} of an earlier stage`;
      throw keyError(source, [...at, 'stages', index], problem, 'Put each region in one stage.');
    }
    for (const region of stage) staged.add(region);
  });
  entry.var_files?.forEach((path, index) => checkPath(path, [...at, 'var_files', index]));
  for (const [name, { var_files }] of Object.entries(entry.region ?? {})) {
    var_files?.forEach((path, index) => checkPath(path, [...at, 'region', name, 'var_files', index]));
  }
}

/**
 * Refuses entries that overlap so much that working out each file's settings would take too long. `matches` has the
 * indexes of the entries of each file.
 */
export function checkMerging(
  { defaults = {}, jobs = [] }: ProjectFile,
  matches: readonly (readonly number[])[],
  source: TomlSource,
): void {
  const [base, sizes] = [sizeOf(defaults), jobs.map(sizeOf)];
  let copied = 0;
  for (const indexes of new Map(matches.map((one) => [one.join(), one])).values()) {
    let size = base;
    for (const index of indexes) copied += ENTRY_SIZE + (size += sizes[index] ?? 0);
    if (copied <= MOST_COPIED) continue;
    const problem = `and [defaults] together hand their files more than the limit of ${MOST_COPIED} settings`;
    throw keyError(source, ['jobs'], problem, 'Move shared vars to a variable file, and let fewer entries overlap.');
  }
}

/** What an entry adds to the settings that are copied for each later entry. */
function sizeOf(entry: SettingsEntry): number {
  const tables = [entry, ...Object.values(entry.region ?? {})];
  const lists = [entry.regions, entry.stages?.flat(), entry.required_vars, ...tables.map(({ var_files }) => var_files)];
  const values = tables.flatMap(({ vars = {} }) => Object.values(vars)).map((value) => partsOf(value as Value));
  const inValues = values.reduce(
    (sum, { all, characters }) => sum + all + Math.floor(characters / CHARACTERS_PER_SETTING),
    0,
  );
  return lists.reduce((sum, list) => sum + (list?.length ?? 0), inValues + tables.length - 1);
}

/** From the indexes of the entries that match a file to its settings. Equal matches give the very same object. */
export function settingsResolver(
  folder: string,
  defaults: SettingsEntry,
  entries: readonly JobEntry[],
): (matches: readonly number[]) => JobSettings {
  const base = override(DEFAULT_JOB_SETTINGS, defaults, folder);
  const known = new Map<string, JobSettings>();
  return (matches) => {
    const key = matches.join();
    const settings =
      known.get(key) ?? matches.reduce((earlier, index) => override(earlier, entries[index] ?? {}, folder), base);
    known.set(key, settings);
    return settings;
  };
}

function override(earlier: JobSettings, entry: JobEntry, folder: string): JobSettings {
  const stages = entry.stages?.map((stage) => [...new Set(stage)]);
  const regions = stages?.flat() ?? (entry.regions && [...new Set(entry.regions)]);
  const byRegion = new Map(Object.entries(earlier.byRegion));
  for (const [name, own] of Object.entries(entry.region ?? {})) {
    byRegion.set(name, addVariables(byRegion.get(name) ?? { varFiles: [], vars: {} }, own, folder));
  }
  const { varFiles, vars } = addVariables(earlier, entry, folder);
  const pack = packSourceOf(entry, folder);
  const [verify, verifyFor] = [entry.verify?.map(readCheck) ?? earlier.verify, entry.verify_for ?? earlier.verifyFor];
  const checksMark = markOfChecks({ verify, verifyFor });
  return {
    varFiles,
    vars,
    format: pack ? null : (entry.format ?? earlier.format),
    regions: regions ?? earlier.regions,
    stages: regions ? (stages ?? null) : earlier.stages,
    soak: entry.soak ?? earlier.soak,
    namespace: entry.namespace ?? earlier.namespace,
    byRegion: Object.fromEntries(byRegion),
    requiredVars: entry.required_vars ?? earlier.requiredVars,
    dependsOn: entry.depends_on ?? earlier.dependsOn,
    onUnplaceable: entry.on_unplaceable ?? earlier.onUnplaceable,
    placementTimeout: entry.placement_timeout ?? earlier.placementTimeout,
    promoteAfter: entry.promote_after ?? earlier.promoteAfter,
    onDrift: entry.on_drift ?? earlier.onDrift,
    healAfter: entry.heal_after ?? earlier.healAfter,
    keepCount: entry.keep_count ?? earlier.keepCount,
    timeout: entry.timeout ?? earlier.timeout,
    protect: entry.protect ?? earlier.protect,
    verify,
    verifyFor,
    // Last, because V8 is slow to add to an object that starts as a copy.
    ...(pack && { pack }),
    ...(checksMark && { checksMark }),
  };
}

/** A variable file that is named again moves to its later, stronger place. */
function addVariables(
  earlier: VariableSettings,
  entry: Pick<SettingsEntry, 'var_files' | 'vars'>,
  folder: string,
): VariableSettings {
  const added = (entry.var_files ?? []).flatMap((path) => repositoryPath(folder, path) ?? []);
  const moved = new Set(added);
  return {
    varFiles: [...earlier.varFiles.filter((path) => !moved.has(path)), ...added],
    vars: entry.vars ? { ...earlier.vars, ...entry.vars } : earlier.vars,
  };
}
