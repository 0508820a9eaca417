/** The part of a pass that renders the entries with `pack`. Only a source that has one loads it. */
import type { PackRender } from '../model/desired.js';
import type { Project } from '../model/project.js';
import { eachInTurn } from '../timing/turns.js';
import type { PackFolder } from './formats/pack/layout.js';
import { PackUnits } from './formats/pack/units.js';
import type { Carried } from './memory.js';
import type { PackUnit } from './pack-unit.js';
import type { FileResult, Pass } from './pass.js';
import type { World } from './world.js';

export type { PackFolder };

/** Few, since each may fetch a registry. */
const ENTRIES_AT_ONCE = 8;

export interface PackResults {
  readonly results: readonly FileResult[];
  readonly packs: readonly PackRender[];
  readonly uncommitted: readonly string[];
}

export interface PackPassOptions {
  readonly world: World;
  readonly project: Project;
  readonly folders: Carried<PackFolder>;
  readonly concurrency: number;
}

export async function renderPacks(pass: Pass, options: PackPassOptions): Promise<PackResults> {
  const { world, project, folders, concurrency } = options;
  const finder = new PackUnits(world, project, folders);
  await eachInTurn(project.packs, ENTRIES_AT_ONCE, (entry) => finder.count(entry));
  const found = await eachInTurn(project.packs, ENTRIES_AT_ONCE, (entry) =>
    finder.of(entry).then(
      (units) => ({ units, failed: [] }),
      (error: unknown) => ({ units: [] as PackUnit[], failed: pass.failPack(entry, error) }),
    ),
  );
  const units = found.flatMap((one) => one.units);
  const rendered = await eachInTurn(units, concurrency, (unit) => pass.renderFile(unit.file, unit));
  const results = [...found.flatMap(({ failed }) => failed), ...rendered.flatMap((result) => result ?? [])];
  const packs = results.map(({ file, verdicts, problems }) => ({
    file,
    settings: project.settingsFor(file),
    inputs: verdicts.map(({ inputs }) => inputs),
    blanks: verdicts.filter((verdict) => verdict.kind === 'blank'),
    isBroken: problems.length > 0,
  }));
  return { results, packs, uncommitted: finder.uncommitted() };
}
