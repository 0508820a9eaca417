/** The images that jobs run, read from Nomad when a page asks for them, and once for each version. */
import type { Cluster } from '../cluster/cluster.js';
import { scrub } from '../model/secret-shapes.js';
import { readable } from '../ledger/ledger.js';
import { type ClusterKey, keyText } from '../model/identity.js';
import { groupsOf } from '../model/job.js';
import { mayHoldPrivate } from '../model/record.js';
import { MASK } from '../model/secrets.js';
import { readJob } from '../nomad/jobs.js';

export class LiveImages {
  private readonly known = new Map<string, { readonly mark: string; readonly images: Promise<readonly string[]> }>();

  of(cluster: Cluster, key: ClusterKey, version: number): Promise<readonly string[]> {
    const record = readable(cluster.ledger(key.region).record(key));
    // A job that was purged counts its versions from 0 again.
    const [name, mark] = [`${key.cluster} ${keyText(key)}`, `${record?.rollout.pin?.createIndex} ${version}`];
    const before = this.known.get(name);
    if (before?.mark === mark) return before.images;
    const images = readJob(cluster.nomad, key).then((job) => {
      const configs = (job ? groupsOf(job) : [])
        .flatMap(({ Tasks }) => Tasks ?? [])
        .map((task) => task['Config'] as { image?: unknown } | null);
      const found = configs.flatMap((config) => (typeof config?.image === 'string' ? config.image : []));
      return [...new Set(found.map((image) => (record && !mayHoldPrivate(record) ? scrub(image) : MASK)))];
    });
    this.known.set(name, { mark, images });
    images.catch(() => this.known.delete(name));
    return images;
  }
}
