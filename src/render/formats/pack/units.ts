/** From the entries that name packs to the templates that each is to render. */
import { posix } from 'node:path';
import { DroverError, FileError, UnavailableError } from '../../../model/errors.js';
import { inFolder, PACK_METADATA, type PackEntry, packFile, packName } from '../../../model/pack.js';
import type { Project } from '../../../model/project.js';
import { nearest } from '../../../model/text.js';
import { digest } from '../../hash.js';
import { counted, LIMITS } from '../../limits.js';
import { type Carried, memoize } from '../../memory.js';
import { type PackLayout, packsIn, type PackUnit } from '../../pack-unit.js';
import type { World } from '../../world.js';
import { PackFiles } from './files.js';
import { LayoutReader, type PackFolder } from './layout.js';

interface Opened {
  readonly files: PackFiles;
  /** Undefined if there is no such pack. */
  readonly top: PackLayout | undefined;
}

export class PackUnits {
  /** Those of the repository's own packs. */
  private readonly looked: PackFiles[] = [];
  private readonly opened = new Map<string, Promise<Opened>>();
  /** A digest of each pack's aliases, and of its helpers' names. */
  private readonly shapes = new Map<PackLayout, string>();
  private templates = 0;
  private tooMany: FileError | undefined;

  constructor(
    private readonly world: World,
    private readonly project: Project,
    private readonly folders: Carried<PackFolder>,
  ) {}

  /** Call it for every entry before `of`, so that too many templates are refused before any is rendered. */
  async count(entry: PackEntry): Promise<void> {
    const top = (await this.open(entry).catch(() => undefined))?.top;
    for (const { jobTemplates } of top ? packsIn(top) : []) this.templates += jobTemplates.length;
  }

  /** Throws a `FileError` if the entry or its pack is at fault, and an `UnavailableError` if its registry is down. */
  async of(entry: PackEntry): Promise<PackUnit[]> {
    const { project } = this;
    const { files, top } = await this.open(entry);
    if (!top) throw noPack(entry, files);
    if (this.templates > LIMITS.packJobs) throw (this.tooMany ??= tooMany(entry, this.templates));
    const packs = packsIn(top);
    const below = (path: string): string => posix.relative(`/${entry.folder}`, `/${path}`);
    const shape = memoize(this.shapes, top, () =>
      digest(JSON.stringify(packs.map(({ aliases, helpers }) => [aliases, helpers.map(below)]))),
    );
    return packs.flatMap((pack) =>
      pack.jobTemplates
        .filter((path) => entry.registry || !project.excludes(path))
        .map((path): PackUnit => {
          const whole = (own: string): string => digest(`${own}\0${shape}\0${pack.aliases.join('.')}`);
          return {
            file: packFile(entry, below(path), pack.aliases),
            path,
            entry,
            top,
            pack,
            project,
            load: () => files.load(path).then((loaded) => ({ ...loaded, digest: whole(loaded.digest) })),
            digest: () => files.digestOf(path).then(whole),
          };
        }),
    );
  }

  /** Those of the uncommitted paths that bear on which jobs the packs have. */
  uncommitted(): string[] {
    const visited = new Set(this.looked.flatMap((files) => [...files.visited]));
    const bears = (path: string): boolean =>
      visited.has(path) || [...path.matchAll(/\//g)].some(({ index }) => visited.has(path.slice(0, index)));
    return [...this.world.scene.snapshot.uncommitted].filter(bears);
  }

  private open(entry: PackEntry): Promise<Opened> {
    const read = async (): Promise<Opened> => {
      const files = await PackFiles.open(this.world, entry);
      if (!entry.registry) this.looked.push(files);
      return { files, top: await new LayoutReader(files, this.folders).read(entry.folder) };
    };
    return memoize(this.opened, `${packName(entry)}\0${entry.registry?.url}\0${entry.registry?.ref}`, read).catch(
      (error: unknown) => {
        const isRefusal =
          error instanceof DroverError && !(error instanceof FileError || error instanceof UnavailableError);
        throw isRefusal ? new FileError(entry.position, error.message, error.hint) : error;
      },
    );
  }
}

function tooMany({ position: { file } }: PackEntry, templates: number): FileError {
  const limit = counted(LIMITS.packJobs, 'job templates');
  const problem = `its packs have more than the limit of ${limit}: ${counted(templates, 'in all their entries')}`;
  return new FileError({ file }, problem, 'Spread the entries over several folders.');
}

function noPack({ position, folder, registry }: PackEntry, { tree }: PackFiles): FileError {
  const all = tree.files.filter((path) => posix.basename(path) === PACK_METADATA).map((path) => posix.dirname(path));
  const close = nearest(folder, all);
  const guess = close && `Did you mean "${registry ? posix.basename(close) : close}"?`;
  const problem = `${registry ? 'that commit of the registry has' : 'there is'} no ${inFolder(folder, PACK_METADATA)}`;
  return new FileError(position, problem, guess ?? 'If the pack is gone, remove its entry too.');
}
