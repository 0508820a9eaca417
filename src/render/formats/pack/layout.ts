/** Finds out which templates a pack and its dependencies have. */
import { posix } from 'node:path';
import { FileError } from '../../../model/errors.js';
import { inFolder, JOB_TEMPLATE_ENDING, PACK_METADATA, PACK_VARIABLES } from '../../../model/pack.js';
import { counted, inMib, LIMITS } from '../../limits.js';
import type { Carried } from '../../memory.js';
import { type PackLayout, packsIn } from '../../pack-unit.js';
import { type PackFiles, textIn } from './files.js';
import { type Metadata, readMetadata } from './metadata.js';

const DEFINES = /\[\[-?\s*(?:define|block)\b/;

/** What one folder holds, whatever alias it has. */
export interface PackFolder extends Pick<PackLayout, 'jobTemplates' | 'helpers'> {
  readonly metadata: Metadata;
}

export class LayoutReader {
  private packs = 0;
  private characters = 0;

  /** `folders` spares reading a pack whose files are as they were. */
  constructor(
    private readonly files: PackFiles,
    private readonly folders: Carried<PackFolder>,
  ) {}

  /** Undefined if the folder is no pack. Throws a `FileError` for one that may lack a job that it is meant to have. */
  async read(folder: string): Promise<PackLayout | undefined> {
    const layout = await this.readPack(folder, []);
    if (!layout || packsIn(layout).some(({ jobTemplates }) => jobTemplates.length > 0)) return layout;
    const hint = `Add templates/NAME${JOB_TEMPLATE_ENDING}. To remove all of its jobs, remove its entry from drover.toml.`;
    throw new FileError({ file: this.files.shown(folder) || '.' }, 'the pack has no job template', hint);
  }

  private async readPack(folder: string, aliases: readonly string[]): Promise<PackLayout | undefined> {
    const own = await this.readFolder(folder);
    if (!own) return undefined;
    const { metadata, jobTemplates, helpers } = own;
    const dependencies: PackLayout[] = [];
    for (const { name, alias, position } of metadata.dependencies) {
      if (++this.packs > LIMITS.packDependencies || aliases.length >= LIMITS.packDepth) {
        const limit = `${counted(LIMITS.packDependencies, 'dependencies')}, ${LIMITS.packDepth} levels deep`;
        throw new FileError(position, `the pack passes the limit of ${limit}`, 'Check that none depends on itself.');
      }
      const inner = await this.readPack(inFolder(folder, `deps/${name}`), [...aliases, alias]);
      if (!inner) {
        const hint = 'Run "nomad-pack deps vendor", or copy or link the pack there, and commit it.';
        throw new FileError(position, `the dependency "${name}" is not in deps/${name}`, hint);
      }
      dependencies.push(inner);
    }
    const { name, values, turnedOff } = metadata;
    return { folder, name, aliases, metadata: values, jobTemplates, helpers, dependencies, turnedOff };
  }

  private async readFolder(folder: string): Promise<PackFolder | undefined> {
    const { files } = this;
    const [metadataFile, templates] = [inFolder(folder, PACK_METADATA), inFolder(folder, 'templates')];
    const paths = await files.list(templates);
    for (const path of [metadataFile, inFolder(folder, PACK_VARIABLES)]) files.realPath(path);
    const key = `${files.shown(folder)}\0${files.stampOfAll([metadataFile, ...paths])}`;
    const known = this.folders.get(key);
    if (known) return known;
    const text = await this.text(metadataFile);
    if (text === undefined) return undefined;
    const metadata = readMetadata(files.shown(metadataFile), text);
    const [jobTemplates, helpers] = [[] as string[], [] as string[]];
    for (const path of paths) {
      const role = this.roleOf(path, templates);
      if (role === 'job') jobTemplates.push(path);
      if (role === 'helper' || (role === 'job' && DEFINES.test((await this.text(path)) ?? ''))) helpers.push(path);
    }
    return this.folders.set(key, { metadata, jobTemplates, helpers });
  }

  private roleOf(path: string, templates: string): 'job' | 'helper' | 'other' {
    const file = this.files.shown(path);
    if (this.files.tree.stamp(path) === undefined) {
      throw new FileError({ file }, 'this is a symbolic link that leads to no file', 'Repair the link, or remove it.');
    }
    if (path.startsWith(`${templates}/_`)) return 'helper';
    if (path.endsWith(JOB_TEMPLATE_ENDING)) return 'job';
    if (!path.toLowerCase().endsWith(JOB_TEMPLATE_ENDING)) return 'other';
    const name = posix.basename(path).slice(0, -JOB_TEMPLATE_ENDING.length) + JOB_TEMPLATE_ENDING;
    throw new FileError({ file }, "a job template's ending must be in small letters", `Name it ${name}.`);
  }

  private async text(path: string): Promise<string | undefined> {
    const text = textIn(this.files.shown(path), await this.files.load(path));
    if ((this.characters += text?.length ?? 0) <= LIMITS.jobCharacters) return text;
    const problem = `the pack's templates together pass the limit of ${inMib(LIMITS.jobCharacters)}`;
    throw new FileError({ file: this.files.shown(path) }, problem, 'Split the pack.');
  }
}
