/** Whether another folder of the repository would be changed too, through a variable or through a file that it includes. */
import { posix } from 'node:path';
import { projectFiles } from '../config/project.js';
import { LEVANT_FILES } from '../levant/autoload.js';
import type { DesiredJob, Rendering } from '../model/desired.js';
import { packFile } from '../model/pack.js';
import type { Snapshot } from '../model/snapshot.js';
import { decodeText } from '../model/text.js';
import { hasJobLikeName } from '../render/discover.js';
import { FilePattern } from '../render/glob.js';
import { splitRead } from '../render/world.js';
import { type Definition, Definitions } from './definitions.js';
import { folderName, readerOf } from './uses.js';

/** Gives the path of a file once its symbolic links are followed. */
export type RealPath = (file: string) => string;
export type RenderFolder = (folder: Definitions) => Promise<Rendering>;
export type Test = (found: Definition | undefined) => boolean;

const FILE_CALL = /\b(?:file|filebase64)\s*\(|\bfileContents\b/;

export interface Neighbour {
  readonly definitions: Definitions;
  /** What its jobs read, but for their variable files. Only a render shows a path that is computed. */
  readonly reads: readonly string[];
  /** The texts that call a file function, and that do not render here. */
  readonly unrendered: readonly string[];
}

/** The other folders that have a `drover.toml`. One that cannot be read may share anything, and so throws. */
export function neighboursOf(snapshot: Snapshot, render: RenderFolder): Promise<Neighbour[]> {
  const folders = projectFiles(snapshot).map((file) => posix.dirname(file).replace(/^\.$/, ''));
  const others = folders.filter((path) => path !== snapshot.source.path);
  const open = async (path: string): Promise<Neighbour> => {
    const definitions = await Definitions.in({ ...snapshot, source: { ...snapshot.source, path } });
    const callers = new Map<string, string>();
    for (const file of definitions.project.candidates.filter(hasJobLikeName)) {
      const text = decodeText((await snapshot.read(file).catch(() => undefined)) ?? new Uint8Array());
      if (FILE_CALL.test(text)) callers.set(file, text);
    }
    const rendering = callers.size > 0 ? await render(definitions).catch(() => undefined) : undefined;
    const broken = new Set(rendering?.problems.map(({ file }) => file));
    for (const { file } of rendering?.jobs ?? []) if (!broken.has(file)) callers.delete(file);
    const included = (job: DesiredJob): string[] => {
      const varFiles = definitions.varFilesOf(readerOf(job)).map((file) => `text:${file}`);
      return readerOf(job).reads.filter((read) => !varFiles.includes(read));
    };
    const reads = new Set(rendering?.jobs.flatMap(included));
    return { definitions, reads: [...reads], unrendered: [...callers.values()] };
  };
  return Promise.all(others.map(open));
}

/** Each file of a neighbour is taken to use every variable that it is given. */
export async function otherFolder(
  neighbours: readonly Neighbour[],
  change: { readonly file: string; readonly name: string },
  { isHere, real }: { isHere: Test; real: RealPath },
): Promise<string | undefined> {
  for (const neighbour of neighbours) {
    const { snapshot, project } = neighbour.definitions;
    if (mayInclude(neighbour, change.file, real)) return folderName(snapshot);
    for (const file of [...project.candidates, ...project.packs.map((entry) => packFile(entry))]) {
      const settings = project.settingsFor(file);
      const isJobLike =
        !LEVANT_FILES.includes(posix.basename(file)) &&
        !/drover\.toml$/i.test(file) &&
        !settings.varFiles.includes(file);
      const near = ['.', snapshot.source.path, posix.dirname(file)].flatMap((folder) =>
        LEVANT_FILES.map((name) => posix.join(folder, name)),
      );
      const loaded = near.filter((path) => snapshot.stamp(path) !== undefined).map((path) => `text:${path}`);
      const reads = [...loaded, `override:${change.name}`];
      for (const region of isJobLike ? (settings.regions ?? ['', ...Object.keys(settings.byRegion)]) : []) {
        if (isHere(await neighbour.definitions.of({ file, region, reads }, change.name))) return folderName(snapshot);
      }
    }
  }
  return undefined;
}

function mayInclude({ reads, unrendered }: Neighbour, file: string, real: RealPath): boolean {
  const isRead = reads
    .map(splitRead)
    .some(([kind, name]) =>
      kind === 'file' || kind === 'text'
        ? real(name) === file
        : kind === 'files' && new FilePattern(name).matches(file),
    );
  return isRead || unrendered.some((text) => text.includes(posix.basename(file)));
}
