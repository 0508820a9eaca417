/** Where in Git a job's variable gets its value. It needs no Nomad. */
import { posix } from 'node:path';
import { loadProject } from '../config/project.js';
import type { KeyPath } from '../toml/lines.js';
import { levantFiles } from '../levant/autoload.js';
import { entryFinder } from '../model/pack.js';
import type { Project, Value, VariableSettings } from '../model/project.js';
import type { Snapshot } from '../model/snapshot.js';
import { layersOf, type Reader, variablesRead } from '../render/git-variables.js';
import { memoize } from '../render/memory.js';
import { type Setting, type Settings, spellingsOf } from '../render/setting.js';
import { isTypoOf } from '../render/typos.js';
import { readVarFile } from '../render/var-files.js';
import { splitRead } from '../render/world.js';

export interface Definition {
  readonly file: string;
  /** The keys that lead to the value in that file. */
  readonly path: KeyPath;
  /** As `set` would be given it. For a list, a table or an expression, some text that changes when that does. */
  readonly text: string;
  readonly isSingle: boolean;
}

export class Definitions {
  private readonly files = new Map<string, Promise<Settings>>();
  private readonly slips = new Map<string, Promise<string[]>>();
  private candidates: ReadonlySet<string> | undefined;

  private constructor(
    readonly snapshot: Snapshot,
    readonly project: Project,
  ) {}

  static async in(snapshot: Snapshot): Promise<Definitions> {
    return new Definitions(snapshot, await loadProject(snapshot));
  }

  /** The strongest one. A name with dots may lead into a table. */
  async of(reader: Reader, name: string): Promise<Definition | undefined> {
    const [top = '', ...deeper] = name.split('.');
    const isOfDependency = this.project.settingsFor(reader.file).pack && deeper.length > 0;
    if (isOfDependency && variablesRead(reader.reads).includes(name)) return this.findInPack(reader, name);
    return (await this.find(reader, name, [])) ?? (deeper.length > 0 ? this.find(reader, top, deeper) : undefined);
  }

  /** Whether a pass looks for a job or a resource in the file. */
  covers(file: string): boolean {
    return (this.candidates ??= new Set(this.project.candidates)).has(file) || this.project.resources.has(file);
  }

  /** The names that would make the job `invalid`: a slip for one that has no value, or what a pack does not declare. */
  async straysOf(reader: Reader): Promise<string[]> {
    const read = variablesRead(reader.reads);
    const found = await Promise.all(read.map((name) => this.of(reader, name)));
    const wanting = read.filter((_, at) => found[at] === undefined);
    const pack = entryFinder(this.project.packs)(reader.file);
    const own = [
      ...(pack?.ownVars ?? []),
      ...(await Promise.all(pack?.ownVarFiles.map((file) => this.namesIn(file)) ?? [])).flat(),
    ];
    const slipsFor = (meant: string): Promise<string[]>[] =>
      this.layers(reader).flatMap(({ varFiles, vars }) => [
        Promise.resolve(Object.keys(vars).filter((name) => isTypoOf(name, meant))),
        ...varFiles.map((file) => this.slipsIn(file, meant)),
      ]);
    const slips = (await Promise.all(wanting.flatMap(slipsFor))).flat();
    return [...new Set([...own, ...slips])].filter((name) => !read.includes(name)).sort();
  }

  varFilesOf(reader: Reader): string[] {
    return this.layers(reader).flatMap(({ varFiles }) => varFiles);
  }

  /** Each file may spell a dependency's variable in its own way, and a table there replaces only what it has. */
  private async findInPack(reader: Reader, name: string): Promise<Definition | undefined> {
    const places = this.layers(reader).flatMap(({ varFiles, vars }): VariableSettings[] => [
      ...varFiles.map((file) => ({ varFiles: [file], vars: {} })),
      { varFiles: [], vars },
    ]);
    for (const place of places.reverse()) {
      for (const [top, deeper] of spellingsOf(name)) {
        const found = await this.find(reader, top, deeper, [place]);
        if (found) return found;
      }
    }
    return undefined;
  }

  private async find(
    reader: Reader,
    name: string,
    deeper: readonly string[],
    layers = this.layers(reader),
  ): Promise<Definition | undefined> {
    const { project } = this;
    for (const { varFiles, vars } of layers.toReversed()) {
      if (project.file !== null && Object.hasOwn(vars, name)) {
        return inside(project.file, project.keyOfVar(reader.file, reader.region, name), { value: vars[name] }, deeper);
      }
      for (const file of varFiles.toReversed()) {
        const setting = (await this.settingsIn(file)).get(name);
        if (setting) return inside(file, [name], setting, deeper);
      }
    }
    return undefined;
  }

  /** A template loads a `levant.yaml` by itself, and what it has read shows that it is a template. */
  private layers({ file, region, reads }: Reader): VariableSettings[] {
    const settings = this.project.settingsFor(file);
    const layers = layersOf(settings, region);
    if (settings.pack || layers.some(({ varFiles }) => varFiles.length > 0)) return layers;
    if (!reads.some((read) => splitRead(read)[0] === 'levant')) return layers;
    const loaded = levantFiles(posix.dirname(file), this.snapshot.source.path).find(
      (path) => this.snapshot.stamp(path) !== undefined,
    );
    return [{ varFiles: loaded ? [loaded] : [], vars: {} }, ...layers];
  }

  private slipsIn(file: string, meant: string): Promise<string[]> {
    return memoize(this.slips, `${meant} ${file}`, async () =>
      (await this.namesIn(file)).filter((name) => isTypoOf(name, meant)),
    );
  }

  private async namesIn(file: string): Promise<string[]> {
    return [...(await this.settingsIn(file)).keys()];
  }

  private settingsIn(file: string): Promise<Settings> {
    return memoize(this.files, file, async () => {
      const bytes = await this.snapshot.read(file);
      return bytes ? readVarFile(file, bytes) : new Map();
    });
  }
}

function inside(
  file: string,
  path: KeyPath,
  setting: Omit<Setting, 'position'>,
  deeper: readonly string[],
): Definition | undefined {
  let { value } = setting;
  for (const key of deeper) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as Record<string, Value>)[key];
  }
  const isSingle = value === null || (value !== undefined && typeof value !== 'object');
  const written = deeper.length === 0 && typeof value !== 'string' ? (setting.spelling ?? setting.hcl) : undefined;
  const text = written ?? (typeof value === 'string' ? value : JSON.stringify(value));
  return { file, path: [...path, ...deeper], text, isSingle };
}
