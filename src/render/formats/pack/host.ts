/** How one render reads a pack's files, and the files that its templates ask for. */
import { posix } from 'node:path';
import { FileError } from '../../../model/errors.js';
import type { PackHost } from '../../../pack/template.js';
import type { JobFiles } from '../../hcl/file-calls.js';
import { inRepository, type Trace } from '../../inputs.js';
import type { PackUnit } from '../../pack-unit.js';
import type { LoadedText } from '../../world.js';
import { loadOwn, type PackFiles, textIn } from './files.js';

/** What a template is told is the pack's folder. It is the same on every machine, and when the pack moves. */
export const PACK_PATH = '/pack';

/** What a file costs however short it is. Each job of a pack reads all of its helpers. */
const CHARACTERS_PER_FILE = 500;

/** A file of the repository, or else of the pack's registry. */
interface Place {
  readonly path: string;
  readonly inRegistry: boolean;
}

export class Host implements PackHost {
  /** From the environment. */
  tookValue = false;

  constructor(
    private readonly trace: Trace,
    private readonly unit: PackUnit,
    private readonly files: PackFiles,
  ) {}

  env(name: string): string | undefined {
    const value = this.trace.world.env(name);
    this.trace.noteNow(`env:${name}`);
    this.tookValue ||= value !== undefined;
    return value;
  }

  /** A file of the pack itself. Undefined if there is none. */
  own(path: string): Promise<string | undefined> {
    return this.text({ path, inRegistry: this.unit.entry.registry !== null });
  }

  /** As `own`, for many. They are paid for first, so that a job that the pass cannot take reads none of them. */
  async ownAll(paths: readonly string[]): Promise<(string | undefined)[]> {
    await this.trace.share.add(paths.length * CHARACTERS_PER_FILE);
    const inRegistry = this.unit.entry.registry !== null;
    const texts = [];
    for (const path of paths) texts.push(await this.text({ path, inRegistry }, 0));
    return texts;
  }

  async readFile(path: string): Promise<string> {
    const places = this.placesOf(path);
    for (const place of places) {
      if (!place.inRegistry) this.trace.included.add(place.path);
      const text = await this.text(place).catch((error: unknown) => {
        // The template's position will be put in front, so the message has to carry this file's own.
        throw error instanceof FileError ? new FileError({ file: path }, error.message, error.hint) : error;
      });
      if (text !== undefined) return text;
    }
    const names = places.map((place) => (place.inRegistry ? this.files.shown(place.path) : place.path));
    throw new FileError({ file: path }, `there is no such file (looked for ${names.join(', ')})`);
  }

  /** What HCL's own functions see, in the text that the template gives. */
  jobFiles(): JobFiles {
    const [local, { registry, folder }] = [this.trace.jobFiles('.'), this.unit.entry];
    const read: JobFiles['read'] = async (path) => {
      for (const place of this.placesOf(path)) {
        const bytes = await (place.inRegistry
          ? this.fromRegistry(place.path, () => this.files.bytes(place.path))
          : local.read(place.path));
        if (bytes) return this.counted(place, bytes);
      }
      return undefined;
    };
    const list: JobFiles['list'] = (path, pattern) => {
      if (!registry) return local.list(inRepository(folder, belowPack(path) ?? path), pattern);
      throw new FileError(
        { file: path },
        'fileset does not look into a registry',
        'Copy the pack into this repository.',
      );
    };
    return { read, list, exists: async (path) => (await read(path)) !== undefined };
  }

  /** Nomad Pack starts from its working directory, which was most likely that of drover.toml, or else the pack's. */
  private placesOf(path: string): Place[] {
    const { folder, registry } = this.unit.entry;
    const inPack = (below: string): Place => ({ path: inRepository(folder, below), inRegistry: registry !== null });
    const below = belowPack(path);
    if (below !== undefined) return [inPack(below)];
    const home = this.trace.world.scene.snapshot.source.path;
    const staysIn = (start: string): boolean => !/^\.\.(\/|$)/.test(posix.join(start, path));
    const near = staysIn(home) || !staysIn(folder) ? [{ path: inRepository(home, path), inRegistry: false }] : [];
    return staysIn(folder) && (registry || folder !== home) ? [...near, inPack(path)] : near;
  }

  private async text(place: Place, fee = CHARACTERS_PER_FILE): Promise<string | undefined> {
    const { trace, files } = this;
    const { path } = place;
    const loaded: LoadedText = await (place.inRegistry
      ? this.fromRegistry(path, () => files.load(path))
      : trace.text(path, () => loadOwn(trace.world, path)));
    const text = textIn(place.inRegistry ? files.shown(path) : path, loaded);
    if (place.inRegistry && text) trace.found.add(files.shown(path));
    await trace.share.add(fee + (text?.length ?? 0));
    return text;
  }

  private async fromRegistry<T>(path: string, load: () => Promise<T>): Promise<T> {
    const loaded = await this.trace.guard(`registry:${path}`, load);
    await this.trace.note(`registry:${path}`);
    return loaded;
  }

  /** The trace counts those of the repository itself. */
  private async counted({ inRegistry }: Place, bytes: Uint8Array): Promise<Uint8Array> {
    if (inRegistry) await this.trace.share.add(bytes.length);
    return bytes;
  }
}

function belowPack(path: string): string | undefined {
  return `${path}/`.startsWith(`${PACK_PATH}/`) ? `.${path.slice(PACK_PATH.length)}` : undefined;
}
