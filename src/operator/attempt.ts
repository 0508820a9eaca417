/** Which commit a pass goes by: the newest, unless that is unsafe or cannot be deployed. */
import type { Cluster } from '../cluster/cluster.js';
import { readLedgers } from '../cluster/lookup.js';
import { syncedCommit } from '../ledger/heads.js';
import { readable } from '../ledger/ledger.js';
import { describeError, DroverError, UnavailableError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import type { Progress } from '../model/report.js';
import { redact } from '../model/secrets.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Reconciler } from '../reconcile/reconciler.js';
import { atMost } from '../timing/timers.js';
import type { Fetched } from './fetcher.js';

const HEAD_PATIENCE = 2000;
const LONGEST_HEAD_START = 250;

export type Attempt =
  | { readonly is: 'done'; readonly looked: true }
  /** Nothing of the commit can be deployed. `looked`: the jobs were compared with the last good commit instead. */
  | { readonly is: 'refused'; readonly looked: boolean; readonly error: unknown }
  /** The failure is not the commit's fault. */
  | { readonly is: 'cut off'; readonly looked: false; readonly error: unknown };

/** A new leader's clone may have missed a force-push. Until it has fetched, it acts only if the ledger agrees with it. */
export async function agreesWithLedger(cluster: Cluster, { snapshot, owner }: Fetched): Promise<boolean> {
  const seen: string[] = [];
  const reads = cluster.knownLedgers().map(async (ledger) => {
    const commit = readable(await ledger.readHead(owner))?.commit;
    if (commit) seen.push(commit.sha);
  });
  await atMost(HEAD_PATIENCE, Promise.allSettled(reads));
  return seen.length > 0 && seen.every((sha) => sha === snapshot.commit?.sha);
}

/** Never rejects. */
export async function attemptPass(
  cluster: Cluster,
  reconciler: Reconciler,
  fetched: Fetched,
  { fresh }: { fresh: boolean },
): Promise<Attempt> {
  try {
    if (!fresh && (await reconciler.startEdits(fetched.snapshot))) await headStart(reconciler);
    await reconciler.pass({ snapshot: fetched.snapshot, fresh });
    return { is: 'done', looked: true };
  } catch (error) {
    if (!isMistake(error)) return { is: 'cut off', looked: false, error };
    try {
      if (!reconciler.survey) await readLedgers(cluster);
      const snapshot = await lastGood(cluster, fetched, reconciler.survey?.snapshot);
      if (snapshot) await reconciler.pass({ snapshot, fresh });
      return { is: 'refused', looked: snapshot !== null, error };
    } catch (second) {
      return isMistake(second)
        ? { is: 'refused', looked: false, error }
        : { is: 'cut off', looked: false, error: second };
    }
  }
}

export function troubleOf(attempt: Attempt, { snapshot: { commit } }: Fetched): string | null {
  if (attempt.is === 'done') return null;
  const what =
    commit && attempt.is === 'refused' ? `commit ${shortSha(commit.sha)} cannot be deployed` : 'the pass failed';
  return `${what}: ${redact(describeError(attempt.error), [])}`;
}

/** A pass keeps the process busy, so it waits a moment for the first job to be registered. */
async function headStart(reconciler: Reconciler): Promise<void> {
  let over = (): void => undefined;
  const isOver = new Promise<void>((resolve) => (over = resolve));
  const moved = (_: string, { phase }: Progress): void =>
    void (phase === 'queued' || phase === 'registering' || over());
  reconciler.on('progress', moved).on('result', over);
  await atMost(LONGEST_HEAD_START, isOver);
  reconciler.off('progress', moved).off('result', over);
}

function isMistake(error: unknown): boolean {
  return error instanceof DroverError && !(error instanceof UnavailableError);
}

/**
 * The commit that the ledger is at. A folder has none: what was deployed from it need not have been committed, and going
 * back to the commit would undo that. `held` is the last pass's snapshot.
 */
async function lastGood(
  cluster: Cluster,
  { snapshot: tip, owner }: Fetched,
  held?: Snapshot,
): Promise<Snapshot | null> {
  const heads = cluster.knownLedgers().flatMap((ledger) => syncedCommit(ledger, owner) ?? []);
  const sha = heads.sort((a, b) => b.seenAt - a.seenAt)[0]?.sha ?? held?.commit?.sha;
  if (!tip.isTip || sha === undefined || sha === tip.commit?.sha) return null;
  if (held?.commit?.sha === sha) return held;
  const earlier = await tip.at?.(sha);
  return earlier ? { ...earlier, history: tip.history?.at(sha) } : null;
}
