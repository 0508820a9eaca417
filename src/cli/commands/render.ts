import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { loadProject, projectOfOneFile } from '../../config/project.js';
import { jobMatcher } from '../../config/select.js';
import type { Settings } from '../../config/settings.js';
import type { DesiredJob, RenderedJob, RenderProblem } from '../../model/desired.js';
import { DroverError } from '../../model/errors.js';
import { keyText } from '../../model/identity.js';
import type { Named } from '../../model/report.js';
import { oneLine } from '../../model/text.js';
import { locateFolder } from '../../source/locate.js';
import { renderAfresh } from '../../wiring/fresh-render.js';
import { createRenderer } from '../../wiring/pass.js';
import { withBoth } from '../context.js';
import { print, printJson, warn } from '../output.js';

export function render(settings: Settings, path?: string): Promise<number> {
  const { only = [], json } = settings.options;
  const selects = jobMatcher(only);
  const single = path !== undefined && existsSync(path) && statSync(path).isFile() ? locateFile(path) : undefined;
  return withBoth(settings, single?.dir ?? path, async (cluster, snapshot) => {
    const renderer = createRenderer(settings, cluster);
    const project = await (single ? projectOfOneFile(snapshot, single.file) : loadProject(snapshot));
    await cluster.regions();
    const region = await cluster.defaultRegion();
    await cluster.requireRegions(project.regions, project.file ?? 'drover.toml');
    await cluster.requireRegions([region], '--region or NOMAD_REGION');
    const rendering = await renderAfresh({ cluster, renderer }, { snapshot, project, selects });
    const selected = rendering.jobs.filter(({ key, file }) => selects({ ...key, file }));
    const problems = rendering.problems.filter(selects);
    if (selected.length + problems.length === 0) {
      const what = only.length > 0 ? `--only ${only.join(', ')} matches no job` : 'found no job';
      const hint = project.unnamedPacks[0] ?? 'A job file has a top-level "job" block.';
      throw new DroverError(`${what} in ${path ?? 'this folder'}`, hint);
    }

    const jobs = await Promise.all(selected.map(async (desired) => ({ desired, rendered: await desired.load() })));
    // One file cannot show that no job uses a variable.
    const general = [...project.warnings, ...(single ? [] : rendering.warnings)];
    for (const warning of new Set([...general, ...jobs.flatMap(({ rendered }) => rendered.warnings)])) {
      warn(warning);
    }
    if (json) printJson(snapshot.commit?.sha ?? null, [...jobs.map(jobEntry), ...problems.map(problemEntry)]);
    else printSources(jobs, problems);
    return problems.length > 0 ? 1 : 0;
  });
}

interface Loaded {
  readonly desired: DesiredJob;
  readonly rendered: RenderedJob;
}

function jobEntry({ desired: { key, file }, rendered: { job, warnings } }: Loaded): Named & Record<string, unknown> {
  return { ...key, file, summary: `rendered from ${file}`, warnings, job };
}

function problemEntry({
  region,
  namespace,
  id,
  file,
  summary,
  outcome,
}: RenderProblem): Named & Record<string, unknown> {
  return { region, namespace, id, file, summary, outcome, warnings: [], job: null };
}

/** A single job has no heading, so that it can be piped whatever its format. */
function printSources(jobs: readonly Loaded[], problems: readonly RenderProblem[]): void {
  for (const [index, { desired, rendered }] of jobs.entries()) {
    const heading = jobs.length > 1 ? `# ${oneLine(`${keyText(desired.key)}, from ${desired.file}`)}\n` : '';
    print(`${index > 0 ? '\n' : ''}${heading}${rendered.text.trimEnd()}\n`);
  }
  for (const line of new Set(problems.map(({ outcome, summary }) => `${outcome}: ${summary}\n`))) {
    process.stderr.write(line);
  }
}

/** The folder whose settings apply to a file, and the file's path in that folder's repository. */
function locateFile(path: string): { dir: string; file: string } {
  const [folder, here] = [realpathSync.native(dirname(path)), realpathSync.native('.')];
  const { top, inGit } = locateFolder(folder);
  const start = folder.startsWith(here + sep) && (!inGit || here.startsWith(top)) ? here : folder;
  const highest = inGit ? top : start;
  let dir = folder;
  while (dir !== highest && !existsSync(join(dir, 'drover.toml'))) dir = dirname(dir);
  if (!existsSync(join(dir, 'drover.toml'))) dir = start;
  return { dir, file: relative(inGit ? top : dir, join(folder, basename(path))).replaceAll(sep, '/') };
}
