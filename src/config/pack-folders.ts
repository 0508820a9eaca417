/** Which folders of a repository are packs. Their files are no jobs by themselves. */
import { posix } from 'node:path';
import { inFolder, PACK_METADATA } from '../model/pack.js';
import { isWithin } from './paths.js';

const MOST_NAMED = 5;
const PACKS_OWN = /^(?:(?:templates|deps)\/|(?:metadata\.hcl|variables\.hcl|outputs\.tpl)$)/;

export class PackFolders {
  private readonly folders: Set<string>;

  /** `home` is the folder that Drover is given. The `named` ones count whatever they hold. */
  constructor(
    files: readonly string[],
    private readonly home: string,
    private readonly named: readonly string[] = [],
  ) {
    const described = new Set(files.flatMap(folderOfMetadata));
    this.folders = new Set(named);
    for (const file of described.size > 0 ? files : []) {
      for (const { index } of file.matchAll(/(?:^|\/)templates(?=\/)/g)) {
        if (described.has(file.slice(0, index))) this.folders.add(file.slice(0, index));
      }
    }
  }

  /** The outermost pack that has the file. A pack around `home` has only what Nomad Pack reads, and leaves room for jobs. */
  packOf(file: string): string | undefined {
    if (this.folders.size === 0) return undefined;
    const above = ['', ...[...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index))];
    return above.find(
      (folder) =>
        this.folders.has(folder) &&
        (!isWithin(this.home, folder) || PACKS_OWN.test(file.slice(inFolder(folder, '').length))),
    );
  }

  /** A sentence for each pack under `home` that no entry names, and that is not dropped or vendored. */
  unnamed(drops: (file: string) => boolean): string[] {
    const named = new Set(this.named);
    const idle = [...this.folders].filter((folder) => {
      const metadata = inFolder(folder, PACK_METADATA);
      return !named.has(folder) && isWithin(folder, this.home) && this.packOf(metadata) === folder && !drops(metadata);
    });
    const sentences = idle.slice(0, MOST_NAMED).map((folder) => {
      const entry = `[[jobs]] with pack = "${this.written(folder)}"`;
      return `${folder || 'The top folder'} is a pack that no entry names, so it deploys nothing. Add ${entry} to drover.toml, or exclude it there.`;
    });
    const more = idle.length - MOST_NAMED;
    return more > 0 ? [...sentences, `No entry names ${more} more of the packs.`] : sentences;
  }

  /** As drover.toml would name it. */
  written(folder: string): string {
    return posix.relative(`/${this.home}`, `/${folder}`) || '.';
  }
}

function folderOfMetadata(file: string): string[] {
  if (file === PACK_METADATA) return [''];
  return file.endsWith(`/${PACK_METADATA}`) ? [posix.dirname(file)] : [];
}
