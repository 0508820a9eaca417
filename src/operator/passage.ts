/** Which commit a pass goes by: the newest, unless that is unsafe or cannot be deployed. */
import { readable } from '../ledger/ledger.js';
import { DroverError, UnavailableError } from '../model/errors.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Cluster } from '../cluster/cluster.js';
import { atMost } from '../timing/timers.js';
import type { Fetched } from './fetcher.js';
import { ledgersOf } from './job-views.js';
import { recall } from './recall.js';
import type { Term } from './term.js';

const HEAD_PATIENCE = 2000;

export interface Passage {
  /** The jobs were looked at, be it by an earlier commit. */
  readonly looked: boolean;
  readonly failure?: unknown;
  /** The failure is not the commit's fault. */
  readonly cutOff: boolean;
}

/** A new leader's clone may have missed a force-push. Until it has fetched, it acts only if the ledger agrees with it. */
export async function mayGoBy(cluster: Cluster, term: Term, { snapshot, owner, at }: Fetched): Promise<boolean> {
  if (!term.options.leading || term.reconciler.survey || !snapshot.isTip || at >= term.startedAt) return true;
  const seen: string[] = [];
  const reads = ledgersOf(cluster).map(async (ledger) => {
    const commit = readable(await ledger.readHead(owner))?.commit;
    if (commit) seen.push(commit.sha);
  });
  await atMost(HEAD_PATIENCE, Promise.allSettled(reads));
  return seen.length > 0 && seen.every((sha) => sha === snapshot.commit?.sha);
}

/** Never rejects. */
export async function passOver(cluster: Cluster, term: Term, fetched: Fetched, fresh: boolean): Promise<Passage> {
  const { snapshot } = fetched;
  try {
    await term.pass({ snapshot, fresh }, { isNewest: true });
    return { looked: true, cutOff: false };
  } catch (failure) {
    if (!isMistake(failure)) return { looked: false, failure, cutOff: true };
    try {
      await term.refuse(snapshot, failure);
      const earlier = await lastGood(cluster, term, fetched);
      if (earlier) await term.pass({ snapshot: earlier, fresh }, { isNewest: false });
      return { looked: earlier !== null, failure, cutOff: false };
    } catch (error) {
      return isMistake(error)
        ? { looked: false, failure, cutOff: false }
        : { looked: false, failure: error, cutOff: true };
    }
  }
}

function isMistake(error: unknown): boolean {
  return error instanceof DroverError && !(error instanceof UnavailableError);
}

/** The commit that the ledger is at. A folder has none: what was deployed from it need not have been committed. */
async function lastGood(cluster: Cluster, term: Term, { snapshot: tip, owner }: Fetched): Promise<Snapshot | null> {
  if (!tip.isTip) return null;
  const held = term.reconciler.survey?.snapshot;
  const heads = ledgersOf(cluster).flatMap((ledger) => readable(ledger.head(owner))?.commit ?? []);
  const sha = heads.sort((a, b) => b.seenAt - a.seenAt)[0]?.sha ?? held?.commit?.sha;
  if (sha === undefined || sha === tip.commit?.sha) return null;
  return held?.commit?.sha === sha ? held : recall(tip, sha);
}
