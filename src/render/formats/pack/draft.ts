/** Renders one job template of a pack, recording all that it reads. */
import { posix } from 'node:path';
import { FileError, withoutStackTraces } from '../../../model/errors.js';
import { inFolder, PACK_METADATA, PACK_VARIABLES } from '../../../model/pack.js';
import type { Value } from '../../../model/project.js';
import { type PackData, type PackTemplateInput, renderPackTemplate } from '../../../pack/template.js';
import { assembleDraft, type Draft, NoJob } from '../../draft.js';
import type { JobSource } from '../../format.js';
import { digestOfValue } from '../../git-values.js';
import type { Trace } from '../../inputs.js';
import { counted, LIMITS } from '../../limits.js';
import { memoize } from '../../memory.js';
import { type PackLayout, packsIn, type PackUnit } from '../../pack-unit.js';
import { JobVariables } from '../../variables.js';
import type { World } from '../../world.js';
import { outlineJob, parseHclJob } from '../hcl/parse-job.js';
import { type Declaration, readDeclarations } from './declarations.js';
import { Evaluator } from './evaluate.js';
import { PackFiles } from './files.js';
import { Host, PACK_PATH } from './host.js';
import { sharedTexts } from './shared-texts.js';
import { undeclaredAmong } from './undeclared.js';
import { PackValues } from './values.js';

/** Nomad Pack gives the `variable` blocks of the rendered text no values, so they keep their defaults. */
const NO_VARIABLES = { use: () => undefined, isOutside: () => false };

/** What it costs to copy one part of a value for the template. */
const CHARACTERS_PER_PART = 10;
/** What it costs each job to find one variable's value, and to record that. */
const WORK_PER_VARIABLE = 1500;

/** By a file's name and text. The jobs of a pack, and its entries, share them. */
const parsed = new WeakMap<World, Map<string, Declaration[]>>();

const named = new WeakMap<PackLayout, HelperNames>();

interface HelperNames {
  readonly paths: readonly string[];
  readonly names: ReadonlyMap<string, string>;
}

type Declared = ReadonlyMap<PackLayout, readonly Declaration[]>;

export async function draftPackJob(source: JobSource, region: string): Promise<Draft> {
  const { trace, text, parse } = source;
  const { pack: unit } = trace.unit;
  if (!unit) throw new Error(`${trace.unit.file} is not of a pack`);
  const files = await PackFiles.open(trace.world, unit.entry);
  const host = new Host(trace, unit, files);
  await host.own(unit.path);
  const variables = await JobVariables.gather(trace, region);
  if (variables.weight > LIMITS.largeRender) await trace.share.runAlone();
  const declared = await declarationsOf(trace, unit, { host, files });
  const values = new PackValues(trace, unit, variables, new Evaluator(trace, parse, region), region);
  const declarations = new Map(
    [...declared].flatMap(([pack, all]) => all.map((one) => [addressOf(pack, one.name), one] as const)),
  );
  values.note(declarations.keys());
  await values.requireDeclared(new Set(declarations.keys()));
  const data = await dataOf(unit, declared, values);
  await trace.share.add(values.parts * CHARACTERS_PER_PART);

  const [template, helpers] = [{ source: text, file: files.shown(unit.path) }, await helpersOf(unit, { host, files })];
  const result = await renderPackTemplate({
    source: template.source,
    file: template.file,
    helpers,
    pack: data.own,
    top: data.top,
    host,
    meter: trace.share,
    parsed: sharedTexts(trace.world).parsed,
  });
  await trace.share.raiseTo(result.text.length);
  const prefix = addressOf(unit.pack, '');
  const { names, warnings } = undeclaredAmong(result.missing, {
    declarations,
    prefix,
    sources: [template, ...helpers],
  });
  const asked = result.usedVariables.map((name) => prefix + name).filter((one) => declarations.has(one));
  const outside = asked.filter((one) => values.outside.has(one));
  trace.packReads = { asked, undeclared: names };
  if (result.text.trim() === '') throw noJob(unit.file, region, [...outside, ...result.unrepeatable]);
  const expanded = {
    source: result.text,
    locate: result.sourcePosition,
    warnings,
    unrepeatable: result.unrepeatable,
    outside,
    storable: outside.length === 0 && !host.tookValue ? result.text : text,
  };
  const hcl = { outline: outlineJob(trace, result.text), locate: expanded.locate, region, files: host.jobFiles() };
  const job = await parseHclJob(source, { ...hcl, variables: NO_VARIABLES });
  return {
    ...assembleDraft({ trace, text, variables, expanded, parsed: job }),
    gitDigest: (address) => digestOfValue(values.inGit(address) ?? declarations.get(address)?.default),
  };
}

/** As a closure of `draftPackJob`, it would keep each job's parsed templates in memory. */
function noJob(file: string, region: string, outside: readonly string[]): NoJob {
  return withoutStackTraces(() => new NoJob(file, region, outside));
}

interface Readers {
  readonly host: Host;
  readonly files: PackFiles;
}

function addressOf({ aliases }: PackLayout, name: string): string {
  return [...aliases, name].join('.');
}

async function declarationsOf({ world, share }: Trace, { top }: PackUnit, { host, files }: Readers): Promise<Declared> {
  const known = parsed.get(world) ?? new Map<string, Declaration[]>();
  parsed.set(world, known);
  const declared = new Map<PackLayout, Declaration[]>();
  let count = 0;
  for (const pack of packsIn(top)) {
    await host.own(inFolder(pack.folder, PACK_METADATA));
    const path = inFolder(pack.folder, PACK_VARIABLES);
    const [file, text] = [files.shown(path), await host.own(path)];
    if (text === undefined)
      throw new FileError({ file }, 'there is no such file', 'Every pack has one, even if empty.');
    const declarations = memoize(known, `${file}\0${text}`, () => readDeclarations(file, text));
    if ((count += declarations.length) > LIMITS.variableNames) {
      const problem = `the pack declares more than the limit of ${counted(LIMITS.variableNames, 'variables')}`;
      throw new FileError({ file }, problem, 'Split the pack.');
    }
    share.charge(declarations.length * WORK_PER_VARIABLE);
    declared.set(pack, declarations);
  }
  return declared;
}

async function dataOf(
  unit: PackUnit,
  declared: Declared,
  values: PackValues,
): Promise<Record<'top' | 'own', PackData>> {
  let own: PackData | undefined;
  const fill = async (pack: PackLayout): Promise<PackData> => {
    const [variables, dependencies] = [new Map<string, Value>(), new Map<string, PackData>()];
    for (const one of declared.get(pack) ?? [])
      variables.set(one.name, await values.valueOf(addressOf(pack, one.name), one));
    for (const inner of pack.dependencies) dependencies.set(inner.aliases.at(-1) ?? '', await fill(inner));
    const path = posix.join(PACK_PATH, posix.relative(`/${unit.top.folder}`, `/${pack.folder}`));
    const data = {
      name: pack.name,
      path,
      metadata: pack.metadata,
      variables: Object.fromEntries(variables),
      dependencies,
    };
    if (pack === unit.pack) own = data;
    return data;
  };
  const top = await fill(unit.top);
  return { top, own: own ?? top };
}

/** All the packs share one set of names. Where two define the same, the template's own pack comes last, and so wins. */
function helperNames({ top, pack: own }: PackUnit): HelperNames {
  const packs = [
    ...packsIn(top)
      .reverse()
      .filter(({ folder }) => folder !== own.folder),
    own,
  ];
  const names = new Map(
    packs.flatMap(({ name, folder, helpers }) =>
      helpers.map((path) => [path, `${name}/${path.slice(inFolder(folder, '').length)}`] as const),
    ),
  );
  return { paths: [...names.keys()], names };
}

async function helpersOf(unit: PackUnit, { host, files }: Readers): Promise<NonNullable<PackTemplateInput['helpers']>> {
  const all = named.get(unit.pack) ?? helperNames(unit);
  named.set(unit.pack, all);
  const paths = all.paths.filter((path) => path !== unit.path);
  const texts = await host.ownAll(paths);
  return paths.map((path, at) => ({
    name: all.names.get(path) ?? path,
    file: files.shown(path),
    source: texts[at] ?? '',
  }));
}
