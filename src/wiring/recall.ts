import type { Cluster } from '../cluster/cluster.js';
import { loadProject } from '../config/project.js';
import type { DesiredJob } from '../model/desired.js';
import { DroverError } from '../model/errors.js';
import { isSha, type JobKey, keyText, shortSha } from '../model/identity.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Renderer } from '../render/renderer.js';
import { renderAfresh } from './fresh-render.js';

/** Renders a job as an earlier commit has it, with today's values from outside Git. `renderer` must be a new one. */
export async function recallJob(
  tools: { cluster: Cluster; renderer: Renderer },
  from: Snapshot,
  { commit, key }: { commit: string; key: JobKey },
): Promise<DesiredJob> {
  const snapshot = isSha(commit)
    ? ((await from.at?.(commit)) ?? (await from.history?.filesAt(commit, from)))
    : undefined;
  if (!snapshot)
    throw new DroverError(
      `this folder is not in Git, so it has no commit ${shortSha(commit)}`,
      'Run it in a checkout.',
    );
  const project = await loadProject(snapshot);
  const { jobs, problems } = await renderAfresh(tools, { snapshot, project, selects: () => false });
  const job = jobs.find((one) => keyText(one.key) === keyText(key));
  if (job) return job;
  const why = problems.find(({ id }) => id === key.id || id === null)?.summary;
  throw new DroverError(
    `commit ${shortSha(commit)} does not give ${keyText(key)}`,
    why ?? 'Give the folder, --region and --namespace that it was deployed with.',
  );
}
