/** What Git gives each job, known without rendering it, so that it holds for a job that was recognised by its inputs. */
import { posix } from 'node:path';
import type { Position } from '../model/errors.js';
import type { JobSettings, Project, VariableSettings } from '../model/project.js';
import { stableJson } from '../model/stable-json.js';
import { digest } from './hash.js';
import { LIMITS } from './limits.js';
import { type Carried, memoize } from './memory.js';
import type { Size } from './setting.js';
import { VariableTotal } from './variable-total.js';
import { regionSettings, splitRead, type World } from './world.js';

/** What a name in a job's own map of variables costs the pass. */
const CHARACTERS_PER_NAME = 16;

/** One value, with no text of it. */
export interface GitVariable {
  readonly digest: string;
  /** The variable file that gives it. Undefined for `drover.toml`. */
  readonly position?: Position;
}

export type GitVariableMap = ReadonlyMap<string, GitVariable>;

export interface GitVarFile {
  readonly variables: GitVariableMap;
  readonly size: Size;
}

/** A job file in a region, and what a render of it read. */
export interface Reader {
  readonly file: string;
  readonly region: string;
  readonly reads: readonly string[];
}

/** The sources of a job's variables in one region, weakest first. */
export function layersOf(settings: JobSettings, region: string): VariableSettings[] {
  return [settings, regionSettings(settings, region) ?? { varFiles: [], vars: {} }];
}

/** The names that a render asked for, whether or not they had a value. */
export function variablesRead(reads: readonly string[]): string[] {
  return reads.map(splitRead).flatMap(([kind, name]) => (kind === 'var' || kind === 'override' ? [name] : []));
}

export class GitVariables {
  private readonly merged = new Map<JobSettings, Map<string, Promise<GitVariableMap>>>();

  constructor(
    private readonly world: World,
    private readonly project: Project,
    /** By the path and digest of a variable file. */
    private readonly files: Carried<GitVarFile>,
  ) {}

  /** Throws a `FileError` for a variable file that cannot be used. */
  of(reader: Reader): Promise<GitVariableMap> {
    const settings = this.project.settingsFor(reader.file);
    const shared = memoize(this.merged, settings, () => new Map<string, Promise<GitVariableMap>>());
    const key = `${reader.region}\0${this.autoloaded(reader) ?? ''}`;
    return memoize(shared, key, () => this.merge(reader.file, this.layers(reader)));
  }

  /** Where the value that `of` gave for `name` is written. */
  positionOf({ file, region }: Reader, name: string, { position }: GitVariable): Position {
    return position ?? this.project.positionOfVar(file, region, name);
  }

  varFilesOf(reader: Reader): string[] {
    return this.layers(reader).flatMap(({ varFiles }) => varFiles);
  }

  private autoloaded({ file, reads }: Reader): string | undefined {
    const folder = reads.some((read) => read.startsWith('levant:')) ? posix.dirname(file) : null;
    return folder !== null && reads.includes(`levant:${folder}`) ? this.world.levantFile(folder) : undefined;
  }

  private layers(reader: Reader): VariableSettings[] {
    const layers = layersOf(this.project.settingsFor(reader.file), reader.region);
    const found = layers.every(({ varFiles }) => varFiles.length === 0) && this.autoloaded(reader);
    return found ? [{ varFiles: [found], vars: {} }, ...layers] : layers;
  }

  private async merge(file: string, layers: readonly VariableSettings[]): Promise<GitVariableMap> {
    const merged = new Map<string, GitVariable>();
    const total = new VariableTotal(file, layers);
    for (const { varFiles, vars } of layers) {
      for (const path of varFiles) {
        const { variables, size } = await this.inFile(path);
        total.add(size);
        for (const [name, variable] of variables) merged.set(name, variable);
      }
      for (const [name, value] of Object.entries(vars)) merged.set(name, { digest: digest(stableJson([value])) });
    }
    this.world.allowance.draw(file, merged.size * CHARACTERS_PER_NAME - LIMITS.largeRender);
    return merged;
  }

  private async inFile(path: string): Promise<GitVarFile> {
    const known = this.files.get(`${path}\0${this.world.knownDigest('text', path)}`);
    if (known) return known;
    const loaded = await this.world.varFile(path);
    const entries = [...(loaded.settings ?? [])].map(([name, setting]): [string, GitVariable] => {
      const { value, hcl, spelling, position } = setting;
      const parts = value === undefined ? [null, hcl] : [value, ...(spelling === undefined ? [] : [spelling])];
      return [name, { digest: digest(stableJson(parts)), position }];
    });
    return this.files.set(`${path}\0${loaded.digest}`, {
      variables: new Map(entries),
      size: loaded.size ?? { tokens: 0, characters: 0 },
    });
  }
}
