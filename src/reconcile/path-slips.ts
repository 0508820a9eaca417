/** A slip in a `path` can still match some file. The job that it used to name then silently gets the defaults. */
import { PathPatterns } from '../config/paths.js';
import { pathsIn } from '../config/project.js';
import { mistypedPaths } from '../decide/removal.js';
import type { Rendering, RenderProblem } from '../model/desired.js';
import { keyText } from '../model/identity.js';
import type { Project } from '../model/project.js';
import type { JobRecord } from '../model/record.js';
import { redact } from '../model/secrets.js';
import type { Snapshot } from '../model/snapshot.js';

/** In a checkout, each costs two Git processes. A slip that one of them shows counts for every job. */
const MOST_COMMITS = 10;

/** Refuses the jobs of a file that would change, and whose last entry was lost to a path that differs by a letter or two. */
export async function withoutPathSlips(
  rendering: Rendering,
  {
    snapshot: { history, source, readAt },
    project,
    own,
  }: { snapshot: Snapshot; project: Project; own: readonly JobRecord[] },
): Promise<Rendering> {
  const { file: settings, paths } = project;
  if (!history || settings === null || paths.length === 0) return rendering;
  const specs = new Map(rendering.jobs.map(({ key, specHash }) => [keyText(key), specHash]));
  const changing = own.filter(({ key, specHash, inputs }) => specs.get(keyText(key)) !== specHash && !inputs.pack);
  const entries = changing.length > 0 ? new PathPatterns(source.path, paths) : undefined;
  const unnamed = changing.filter(({ file }) => entries?.matching(file).length === 0);
  const commits = [...new Set(unnamed.flatMap(({ commit }) => commit ?? []))].slice(0, MOST_COMMITS);
  const slipsSince = async (commit: string): Promise<ReturnType<typeof mistypedPaths>> => {
    const before = await (readAt?.(commit, settings) ?? history.fileAt(commit, settings)).catch(() => undefined);
    return before ? mistypedPaths(await pathsIn(before), paths) : [];
  };
  const slips = (await Promise.all(commits.map(slipsSince))).flat();
  if (slips.length === 0) return rendering;

  const lost = new PathPatterns(
    source.path,
    slips.map(({ was }) => was),
  );
  const slipOf = new Map(unnamed.map(({ file }) => [file, slips[lost.matching(file)[0] ?? -1]]));
  const problems = rendering.jobs.flatMap(({ key, file }): RenderProblem[] => {
    const slip = slipOf.get(file);
    const summary = `${file}: no [[jobs]] entry names it any more, and the path "${slip?.is}" may be a slip for "${slip?.was}". If it is meant, give the file an entry of its own`;
    return slip ? [{ ...key, file, outcome: 'invalid', summary: redact(summary, []) }] : [];
  });
  return {
    ...rendering,
    jobs: rendering.jobs.filter(({ file }) => !slipOf.get(file)),
    problems: [...rendering.problems, ...problems],
  };
}
