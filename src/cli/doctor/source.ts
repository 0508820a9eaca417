import { loadProject } from '../../config/project.js';
import type { Settings } from '../../config/settings.js';
import { type CheckProblem, tryChecks } from '../../kinds/job/try-checks.js';
import type { DesiredJob } from '../../model/desired.js';
import { keyText, shortSha } from '../../model/identity.js';
import { checkProviders } from '../../model/job.js';
import type { Snapshot } from '../../model/snapshot.js';
import { plural } from '../../model/text.js';
import { isQuery } from '../../model/verification.js';
import type { Cluster } from '../../cluster/cluster.js';
import { type Grant, grantsFor } from '../../nomad/grants.js';
import { forgeFor } from '../../wiring/forge.js';
import { renderAfresh } from '../../wiring/fresh-render.js';
import { createRenderer } from '../../wiring/pass.js';
import { ok, type Finding } from './checklist.js';
import type { Use } from './region.js';

export function examineGit({ commit, branch, remoteUrl, gitDir }: Snapshot): Finding {
  if (commit)
    return ok(`${shortSha(commit.sha)}${branch ? ` on ${branch}` : ''}${remoteUrl ? ` of ${remoteUrl}` : ''}`);
  const what = gitDir === null ? 'the folder is not in Git' : 'there is no commit yet';
  return { status: 'warning', detail: `${what}, so there are no commit statuses and no pruning` };
}

export async function examineForge(settings: Settings, snapshot: Snapshot): Promise<Finding> {
  let doubt: string | undefined;
  const forge = await forgeFor(settings, snapshot, (message) => (doubt = message));
  const none = 'none is set, so commits get no status. Set DROVER_FORGE_TOKEN, or --forge notes.';
  if (!forge) return { status: 'warning', detail: doubt ?? none };
  await forge.check();
  return ok(`${forge.label} can be read; only a sync shows whether the token may write statuses`);
}

/** Renders the jobs, and tells `found` where each one goes. */
export async function examineFiles(
  settings: Settings,
  cluster: Cluster,
  snapshot: Snapshot,
  found: (use: Use) => void,
): Promise<Finding> {
  const project = await loadProject(snapshot);
  await cluster.requireRegions(project.regions, project.file ?? 'drover.toml');
  const renderer = createRenderer(settings, cluster);
  const { jobs, problems } = await renderAfresh({ cluster, renderer }, { snapshot, project, selects: () => true });
  const ofEveryJob: Grant[] = settings.options['policy-override'] ? [{ kind: 'sentinel-override' }] : [];
  for (const desired of jobs) {
    const { job } = await desired.load();
    const ofChecks: Grant[] = desired.settings.verify.every(isQuery) ? [] : [{ kind: 'dispatch-job' }];
    const grants = [...grantsFor(job), ...ofChecks, ...ofEveryJob];
    found({ ...desired.key, grants, inConsul: checkProviders(job).has('consul') ? [desired.key.id] : [] });
  }
  for (const { region, namespace } of problems) {
    if (region === null || namespace === null || !cluster.knownRegions().includes(region)) continue;
    found({ region, namespace, grants: ofEveryJob, inConsul: [] });
  }
  const [problem] = problems;
  const others = problems.length > 1 ? ` (and ${problems.length - 1} more: "drover plan" lists them)` : '';
  if (problem) return { status: 'failed', detail: problem.summary + others };
  const queries = await checkProblems(cluster, jobs);
  const [fatal] = queries.filter(({ isFatal }) => isFatal);
  if (fatal) return { status: 'failed', detail: fatal.words };
  const warnings = [...project.warnings, ...queries.map(({ words }) => words)];
  if (jobs.length + project.resources.size === 0) {
    const [{ path }, hint] = [snapshot.source, project.unnamedPacks[0] ?? 'Name the folder that holds them.'];
    // Outside any folder of jobs, it can still check Nomad.
    return path === ''
      ? { status: 'warning', detail: `there are none here. ${hint}` }
      : { status: 'failed', detail: `there are none under ${path}. ${hint}` };
  }
  const count = plural(jobs.length, 'job');
  return warnings.length > 0 ? { status: 'warning', detail: [count, ...warnings].join('; ') } : ok(count);
}

async function checkProblems(cluster: Cluster, jobs: readonly DesiredJob[]): Promise<CheckProblem[]> {
  const tried = jobs.map(async (desired) => {
    // Another finding says so if Nomad cannot be read.
    const problems = await tryChecks(cluster, desired, { live: true, coming: jobs }).catch(() => []);
    return problems.map((one) => ({ ...one, words: `${keyText(desired.key)}, ${one.words}` }));
  });
  return (await Promise.all(tried)).flat();
}
