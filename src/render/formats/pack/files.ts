/** The files that a pack is made of, be they in the repository or in a registry. */
import { encodingError } from '../../../model/encoding.js';
import { FileError } from '../../../model/errors.js';
import { inFolder, type PackSource, shownPath } from '../../../model/pack.js';
import type { FileTree } from '../../../model/snapshot.js';
import { whyMissing } from '../../../model/submodules.js';
import { decodeText } from '../../../model/text.js';
import { digest } from '../../hash.js';
import { checkSize, counted, LIMITS } from '../../limits.js';
import { ABSENT, type LoadedText, type World } from '../../world.js';
import { sharedTexts } from './shared-texts.js';

export class PackFiles {
  /** Where the files and folders that were looked at really are. */
  readonly visited = new Set<string>();
  private listed = 0;

  private constructor(
    private readonly world: World,
    private readonly source: PackSource,
    readonly tree: FileTree,
  ) {}

  static async open(world: World, source: PackSource): Promise<PackFiles> {
    const tree = source.registry ? await world.registries.open(source.registry) : world.scene.snapshot;
    return new PackFiles(world, source, tree);
  }

  shown(path: string): string {
    return shownPath(this.source, path);
  }

  realPath(path: string): string {
    try {
      const real = this.tree.realPath?.(path) ?? path;
      this.visited.add(real).add(path);
      return real;
    } catch (error) {
      throw this.named(path, error);
    }
  }

  async bytes(path: string): Promise<Uint8Array | undefined> {
    const bytes = await this.tree.read(path).catch((error: unknown) => Promise.reject(this.named(path, error)));
    if (bytes) checkSize(this.shown(path), bytes);
    return bytes;
  }

  async load(path: string): Promise<LoadedText> {
    const { registry } = this.source;
    if (!registry) return loadOwn(this.world, path);
    return sharedTexts(this.world).get(`${registry.url}\0${registry.ref}\0${path}`, () => this.read(path));
  }

  private async read(path: string): Promise<LoadedText> {
    const bytes = await this.bytes(path);
    const text = bytes ? decodeText(bytes) : '';
    return { text, garbled: bytes && encodingError(this.shown(path), bytes, text), digest: this.stampOf(path) };
  }

  /** As `load` gives it. */
  async digestOf(path: string): Promise<string> {
    if (this.source.registry) return this.stampOf(path);
    return this.world.knownDigest('text', path) ?? (await this.load(path)).digest;
  }

  stampOf(path: string): string {
    return this.tree.stamp(path) ?? ABSENT;
  }

  /** Changes whenever one of the files may have. */
  stampOfAll(paths: readonly string[]): string {
    return digest(JSON.stringify(paths.map((path) => [path, this.stampOf(path)])));
  }

  /** Every file below the folder, through links too. It throws rather than leave one out. */
  async list(folder: string): Promise<string[]> {
    const { tree } = this;
    const real = this.realPath(folder);
    const overlaps = (submodule: string): boolean =>
      `${real}/`.startsWith(`${submodule}/`) || submodule.startsWith(`${real}/`);
    await tree.fetchSubmodules?.(overlaps);
    const missing = tree.missingSubmodules?.find(overlaps);
    if (missing !== undefined) {
      const problem = `its files cannot be listed without the submodule ${missing}`;
      throw new FileError({ file: this.shown(folder) }, problem, whyMissing(tree, missing));
    }
    const paths: string[] = [];
    for (const below of filesBelow(tree.files, real)) {
      const path = `${folder}/${below}`;
      if (++this.listed > LIMITS.includedFiles) {
        const problem = `the pack has more than the limit of ${counted(LIMITS.includedFiles, 'files')} in templates/`;
        throw new FileError({ file: this.shown(folder) }, problem);
      }
      this.realPath(path);
      const inner = tree.stamp(path) === undefined ? await this.list(path) : [];
      // A link that leads nowhere stays on the list, so that reading it says so.
      paths.push(...(inner.length > 0 ? inner : [path]));
    }
    return paths;
  }

  private named(path: string, error: unknown): unknown {
    return error instanceof FileError ? new FileError({ file: this.shown(path) }, error.problem, error.hint) : error;
  }
}

/** A file of the repository itself. */
export function loadOwn(world: World, path: string): Promise<LoadedText> {
  return sharedTexts(world).get(path, () => world.loadText(path));
}

/** Undefined if there is no such file. */
export function textIn(file: string, { text, digest, garbled }: LoadedText): string | undefined {
  if (garbled) throw garbled;
  checkSize(file, text);
  return digest === ABSENT ? undefined : text;
}

/** `files` are sorted, and may be a great many. */
function filesBelow(files: readonly string[], folder: string): string[] {
  const prefix = inFolder(folder, '');
  let [low, high] = [0, files.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((files[middle] ?? '') < prefix) low = middle + 1;
    else high = middle;
  }
  const found: string[] = [];
  for (let file; (file = files[low++])?.startsWith(prefix);) found.push(file.slice(prefix.length));
  return found;
}
