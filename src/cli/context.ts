/** Opens what a command needs, and closes it whatever happens. */
import { previewOption } from '../config/preview.js';
import { requireChoice } from '../config/settings-clusters.js';
import type { Settings } from '../config/settings.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Cluster } from '../cluster/cluster.js';
import { openCluster } from '../wiring/pass.js';
import { openSource } from '../wiring/source.js';

export async function withCluster<T>(settings: Settings, work: (cluster: Cluster) => Promise<T>): Promise<T> {
  const cluster = openCluster(settings);
  try {
    return await work(cluster);
  } finally {
    await cluster.close();
  }
}

export async function withSnapshot<T>(
  settings: Settings,
  dir: string | undefined,
  work: (snapshot: Snapshot) => Promise<T>,
): Promise<T> {
  const preview = previewOption(settings.options.preview);
  const source = await openSource(settings, dir);
  try {
    const snapshot = await source.snapshot();
    return await work(preview ? { ...snapshot, source: { ...snapshot.source, preview } } : snapshot);
  } finally {
    await source.close();
  }
}

export function withBoth<T>(
  settings: Settings,
  dir: string | undefined,
  work: (cluster: Cluster, snapshot: Snapshot) => Promise<T>,
): Promise<T> {
  requireChoice(settings, { forFolder: true });
  return withCluster(settings, (cluster) => withSnapshot(settings, dir, (snapshot) => work(cluster, snapshot)));
}
