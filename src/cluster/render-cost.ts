/** What a source took to render when it was last synced. It reads no record, and leaves the ledger's cache alone. */
import { decode } from '../ledger/codec.js';
import { HEAD } from '../ledger/formats/documents.js';
import { HEADS } from '../ledger/paths.js';
import { sameRepository, type SourceId } from '../model/identity.js';
import { isUnreadable } from '../model/record.js';
import { listVariables, readVariable } from '../nomad/variables.js';
import { atMost } from '../timing/timers.js';
import type { Cluster } from './cluster.js';

/** Every region in use has the same figure, so one that hangs is not waited for. */
const PATIENCE = 5000;

/** The most of any source in the repository, so that a preview, a new `name` and a moved folder start with it too. 0 if it cannot be read. */
export async function readRenderCost(cluster: Cluster, source: SourceId): Promise<number> {
  const { nomad, settings } = cluster;
  let most = 0;
  const readIn = async (region: string): Promise<void> => {
    const place = { region, namespace: settings.ledgerNamespace };
    const { stubs } = await listVariables(nomad, { ...place, path: HEADS });
    const variables = await Promise.all(stubs.map(({ Path }) => readVariable(nomad, { ...place, path: Path })));
    for (const head of variables.flatMap((variable) => (variable ? decode(HEAD, variable) : []))) {
      if (!isUnreadable(head) && sameRepository(head.source, source)) most = Math.max(most, head.renderCost ?? 0);
    }
  };
  const regions = await cluster.regions().catch(() => []);
  await atMost(PATIENCE, Promise.allSettled(regions.map(readIn)));
  return most;
}
