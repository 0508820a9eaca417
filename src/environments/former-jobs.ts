/** Records describe the jobs as they are now. What an earlier commit had in their place is told from its files, unrendered. */
import { entryFinder, inFolder, JOB_TEMPLATE_ENDING, packFile } from '../model/pack.js';
import type { Located } from '../model/report.js';
import { decodeText } from '../model/text.js';
import { isNamedAsJob, isNeverJob } from '../render/discover.js';
import { holdsJob } from '../render/formats/index.js';
import type { Definitions } from './definitions.js';
import { withLinkedPaths } from './linked-paths.js';

const LABEL = /^[ \t]*job[ \t]+"([\w.-]+)"/m;

/** Its `id` is null unless the file spells it out. */
export interface FormerJob extends Located {
  readonly reads: readonly string[];
}

function unnamed(file: string): FormerJob {
  return { region: null, namespace: null, id: null, file, reads: [] };
}

/** The jobs, resources and entries of packs that `later` has moved, removed or excluded. */
export async function jobsGone(earlier: Definitions, later: Definitions): Promise<FormerJob[]> {
  const filesOf = ({ project }: Definitions): string[] => [
    ...project.candidates,
    ...project.resources.keys(),
    ...project.packs.map((entry) => packFile(entry)),
  ];
  const [kept, entryOf] = [new Set(filesOf(later)), entryFinder(earlier.project.packs)];
  const gone = filesOf(earlier).filter((file) => !kept.has(file));
  const packs = gone.flatMap((file) => {
    const pack = entryOf(file);
    if (!pack) return [];
    const own = [...pack.ownVars.map((name) => `var:${name}`), ...pack.ownVarFiles.map((path) => `file:${path}`)];
    return { ...unnamed(file), reads: [`files:${inFolder(pack.folder, '**')}`, ...own] };
  });
  return [
    ...packs,
    ...(await jobsIn(
      earlier,
      gone.filter((file) => !entryOf(file)),
    )),
  ];
}

/** Whatever may give a job in a pack. A registry's pack goes by its entry. */
export function packTemplates({ project, snapshot }: Definitions): FormerJob[] {
  const isTemplate = (path: string): boolean => path.endsWith(JOB_TEMPLATE_ENDING);
  const all = project.packs.length > 0 ? withLinkedPaths(new Set(snapshot.files.filter(isTemplate)), [snapshot]) : [];
  const dependencies = (path: string): string[] => path.match(/(?<=^(deps\/[^/]+\/)*deps\/)[^/]+/g) ?? [];
  return project.packs
    .flatMap((entry) => {
      const folder = inFolder(entry.folder, '');
      const below = [...all].filter((path) => path.startsWith(folder)).map((path) => path.slice(folder.length));
      return entry.registry ? packFile(entry) : below.map((path) => packFile(entry, path, dependencies(path)));
    })
    .map(unnamed);
}

/** Those of the files that hold a job. */
export async function jobsIn(at: Definitions, files: readonly string[]): Promise<FormerJob[]> {
  const jobs = files
    .filter((file) => !isNeverJob(file))
    .map(async (file): Promise<FormerJob | []> => {
      const text = await textOf(at, file);
      const isJob =
        isNamedAsJob(file) ||
        at.project.resources.has(file) ||
        holdsJob(file, text, at.project.settingsFor(file).format);
      return isJob ? { ...unnamed(file), id: LABEL.exec(text)?.[1] ?? null } : [];
    });
  return (await Promise.all(jobs)).flat();
}

/** Those of `jobsGone` that `later` has neither excluded nor plainly moved. */
export async function jobsRemoved(earlier: Definitions, later: Definitions): Promise<FormerJob[]> {
  const [gone, added] = await Promise.all([jobsGone(earlier, later), jobsGone(later, earlier)]);
  const markOf = async (at: Definitions, { id, file }: FormerJob): Promise<string> =>
    id ?? ((await textOf(at, file)) || file);
  const moved = new Set(await Promise.all(added.map((job) => markOf(later, job))));
  const excluded = new Set(earlier.project.candidates.filter((file) => later.project.drops(file)));
  const removed = gone.map(async (job) => (excluded.has(job.file) || moved.has(await markOf(earlier, job)) ? [] : job));
  return (await Promise.all(removed)).flat();
}

/** Empty if the commit does not have the file, or leaves it out. */
export async function textOf({ snapshot, project }: Definitions, file: string): Promise<string> {
  const bytes = project.drops(file) ? undefined : await snapshot.read(file).catch(() => undefined);
  return bytes ? decodeText(bytes) : '';
}
