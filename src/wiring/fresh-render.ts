import type { Cluster } from '../cluster/cluster.js';
import type { Rendering } from '../model/desired.js';
import type { Renderer, RenderRequest } from '../render/renderer.js';

/** Renders every job from its files, whatever the ledger says. `renderer` must be a new one. */
export async function renderAfresh(
  { cluster, renderer }: { cluster: Cluster; renderer: Renderer },
  request: Pick<RenderRequest, 'snapshot' | 'project' | 'selects'>,
): Promise<Rendering> {
  const defaults = { region: await cluster.defaultRegion(), namespace: cluster.settings.namespace };
  return renderer.render({ ...request, defaults, regions: cluster.knownRegions(), known: [], fresh: true });
}
