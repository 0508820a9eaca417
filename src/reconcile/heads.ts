/** Places a commit among those that the head records name, and makes it the newest. */
import { precedenceByAncestry, precedenceByBranches } from '../decide/precedence.js';
import type { Place } from '../decide/survey.js';
import { syncedCommit } from '../ledger/heads.js';
import type { Holder, Ledger } from '../ledger/ledger.js';
import type { SyncedCommit } from '../model/head.js';
import type { Ancestry } from '../model/history.js';
import { storedSource } from '../model/identity.js';
import type { JobRecord } from '../model/record.js';
import type { Snapshot, History } from '../model/snapshot.js';

/** Enough of an id to be unique among one repository's commits. */
const ANCESTOR_LENGTH = 16;
const MOST_ANCESTORS = 100;

/** How the snapshot's commit stands to those that the head records name. With `force`, it is ahead of any. */
export async function placeOf(
  ledgers: readonly Ledger[],
  holder: Holder,
  snapshot: Snapshot,
  { force, yields }: { force: boolean; yields?: boolean | undefined },
): Promise<Place> {
  const synced = ledgers.map((ledger) => [ledger.store.region, syncedCommit(ledger, holder)] as const);
  const heads = new Map(synced.map(([region, commit]) => [region, commit?.sha]));
  let place: Place = { precedence: 'ahead', other: null, heads };
  for (const commit of new Map(synced.flatMap(([, one]) => (one && !force ? [[one.sha, one]] : []))).values()) {
    const isBehind = yields && commit.ancestors?.some((start) => snapshot.commit?.sha.startsWith(start));
    const found = isBehind
      ? ({ precedence: 'older', other: commit.sha } as const)
      : await placeAgainst(snapshot, commit);
    if (found.precedence !== 'ahead') place = { ...found, heads };
    if (overtakerOf(place) !== null) break;
  }
  return place;
}

/**
 * A head belongs to one `name`, so a commit from before that was set or changed has a head of its own. If `records` show
 * that its jobs have since gone to another name of the same source, it is older than that name's commit too.
 */
export async function placeAmongNames(
  place: Place,
  ledgerOf: (region: string) => Ledger,
  records: readonly JobRecord[],
  { history }: Snapshot,
): Promise<Place> {
  const holders = new Map(records.map((record) => [`${record.key.region} ${record.owner}`, record]));
  for (const { key, owner: name, source } of overtakerOf(place) === null && history ? holders.values() : []) {
    const ledger = ledgerOf(key.region);
    await ledger.refresh({ name, source });
    const synced = syncedCommit(ledger, { name, source });
    if (history && synced && (await ancestryOf(history, synced)) === 'older')
      return { ...place, precedence: 'older', other: synced.sha };
  }
  return place;
}

async function ancestryOf(history: History, { ancestors, sha }: SyncedCommit): Promise<Ancestry> {
  return ancestors?.includes(history.sha.slice(0, ANCESTOR_LENGTH)) ? 'older' : history.compareWith(sha);
}

/** The commit that keeps a pass from writing anything, if there is one. */
export function overtakerOf({ precedence, other }: Place): string | null {
  return precedence === 'older' || precedence === 'aside' ? other : null;
}

async function placeAgainst(snapshot: Snapshot, synced: SyncedCommit): Promise<Omit<Place, 'heads'>> {
  const { history, branch, isTip: followed } = snapshot;
  if (!history) return { precedence: 'ahead', other: null };
  const candidate = { ancestry: await ancestryOf(history, synced), branch, followed };
  const precedence =
    precedenceByAncestry(candidate) ?? precedenceByBranches(candidate, synced, await history.branches());
  if (precedence !== 'ahead') return { precedence, other: synced.sha };
  if (synced.rival === undefined) return { precedence, other: null };
  // The synced commit may itself have been older than the one that it replaced.
  const behind = await placeAgainst(snapshot, { ...synced, sha: synced.rival, rival: undefined, ancestors: undefined });
  return behind.precedence === 'ahead' || synced.sha !== history.sha ? behind : { ...behind, precedence: 'unproved' };
}

export interface HeadMove {
  readonly snapshot: Snapshot;
  readonly place: Place;
  /** Where the commit's jobs go. A partial pass adds them to those that the head has. */
  readonly regions: readonly string[];
  readonly partial: boolean;
}

/**
 * Makes the snapshot's commit the newest in one region, and gives the regions that the head named before. Gives null if
 * another pass has moved the head since `place` was worked out.
 */
export async function moveHead(ledger: Ledger, holder: Holder, move: HeadMove): Promise<readonly string[] | null> {
  const { snapshot, place, regions, partial } = move;
  const { commit, source, branch, history } = snapshot;
  const compared = place.heads.get(ledger.store.region);
  const own = commit && commit.sha !== compared ? ((await history?.ancestors()) ?? []) : [];
  const follows = compared !== undefined && own.includes(compared);
  const unpushed = await isUnpushed(snapshot, commit?.sha === compared ? syncedCommit(ledger, holder) : undefined);
  let before: readonly string[] | null = null;
  await ledger.updateHead(holder, (head) => {
    before = [undefined, compared, commit?.sha].includes(head.commit?.sha) || commit === null ? head.regions : null;
    if (before === null) return head;
    const inherited = follows ? (head.commit?.ancestors ?? []) : [];
    const ancestors = [...new Set([...own.map((sha) => sha.slice(0, ANCESTOR_LENGTH)), ...inherited])];
    const next = commit && {
      ...{ sha: commit.sha, time: commit.time, seenAt: ledger.store.now(), ...(branch !== null && { branch }) },
      ancestors: ancestors.slice(0, MOST_ANCESTORS),
    };
    const kept = next && next.sha !== head.commit?.sha ? next : head.commit;
    return {
      ...head,
      source: storedSource(source, head.source),
      commit: kept && commit ? withDoubts(kept, place, { unpushed }) : kept,
      regions: partial ? [...new Set([...head.regions, ...regions])].sort() : regions,
    };
  });
  return before;
}

/** A detached HEAD is a CI runner's, and came from the origin. `same` is the head's commit, if it is the snapshot's. */
async function isUnpushed(
  { isTip, branch, remoteUrl, history }: Snapshot,
  same: SyncedCommit | undefined,
): Promise<boolean> {
  if (isTip || branch === null || remoteUrl === null || !history || (same && !same.unpushed)) return false;
  return !(await history.isPushed());
}

function withDoubts(synced: SyncedCommit, { precedence, other }: Place, now: { unpushed: boolean }): SyncedCommit {
  const { rival, unpushed, ...commit } = synced;
  return { ...commit, ...(now.unpushed && now), ...(precedence === 'unproved' && other !== null && { rival: other }) };
}
